import math

import pytest

from tests.support.service import ROOT

CHURN, RENTS = ROOT / "examples/churn.csv", ROOT / "examples/rents.csv"
FLAT = {"district": "Harbour", "area": 80, "rooms": 3, "built": None, "balcony": "yes"}


@pytest.mark.parametrize(
    ("algorithm", "grid"), [("chaid", {"max_depth": [1, 3, 2]}), ("mars", {"max_terms": [2, 21, 3]})]
)
def test_validation_and_search_find_the_candidate_that_fits(train, algorithm, grid):
    model = train(RENTS, "rent", algorithm=algorithm, search={"grid": grid}, validation={"folds": 3}, weight="rooms")
    [(name, values)] = grid.items()
    alone = train(RENTS, "rent", algorithm=algorithm, params={name: values[1]}, validation={"folds": 3}, weight="rooms")
    assert model["params"] == alone["params"]
    assert model["scores"]["train"]["rmse"] == pytest.approx(alone["scores"]["train"]["rmse"])
    assert alone["scores"]["validation"]["r2"] > 0.7
    assert max(model["features"], key=lambda feature: feature["importance"])["name"] == "area"


@pytest.mark.parametrize("algorithm", ["chaid", "mars"])
def test_classes_are_learned(train, algorithm):
    assert train(CHURN, "churned", algorithm=algorithm)["scores"]["validation"]["roc_auc"] > 0.75


def test_chaid_shows_each_splits_test_in_its_rules_and_its_picture(train, client):
    model = train(CHURN, "churned", algorithm="chaid", params={"max_depth": 1})
    [split] = client.get(f"/models/{model['id']}/rules").json()["splits"]
    stats = split["stats"]
    assert stats["df"] == len(split["children"]) - 1
    assert stats["p"] == pytest.approx(math.exp(stats["log_p"]))
    dot = client.get(f"/models/{model['id']}/dot").text
    assert f"chi square {stats['chi_square']:.3g}" in dot
    assert f"p {stats['p']:.3g}" in dot


def test_the_mars_formula_gives_what_predict_gives(train, client, service):
    def factor(feature, op, value, if_unknown):
        if (x := FLAT[feature]) is None:
            return if_unknown
        if op in ("equals", "is_unknown"):
            return x == value
        return {"above": max(0, x - value), "below": max(0, value - x), "linear": x - value}[op]

    model = train(RENTS, "rent", algorithm="mars", params={"max_degree": 2})
    rules = client.get(f"/models/{model['id']}/rules").json()
    rent = sum(term["coefficients"][0] * math.prod(factor(**f) for f in term["factors"]) for term in rules["terms"])
    assert rules["kind"] == "terms"
    assert service.predict(model, FLAT)["predictions"] == pytest.approx([rent], rel=1e-12)
    assert client.get(f"/models/{model['id']}/rules?format=text").text == rules["formula"] + "\n"
