"""ID3, C4.5, C5.0 and pruning, as a client meets them."""

import pytest

from app.exports.schemas import VoteRules
from tests.support.problems import problem
from tests.support.service import ROOT, table

CHURN, RENTS = ROOT / "examples/churn.csv", ROOT / "examples/rents.csv"


def test_the_model_reports_its_size_before_and_after_pruning(train):
    full, pruned = (train(RENTS, "rent", params=params) for params in ({}, {"ccp_alpha": "cv"}))
    sizes = pruned["details"]["pruning"]
    assert (sizes["before"]["leaves"], sizes["after"]["leaves"]) == (full["size"]["leaves"], pruned["size"]["leaves"])
    assert pruned["size"]["leaves"] < full["size"]["leaves"]
    assert train(RENTS, "rent", params={"ccp_alpha": sizes["ccp_alpha"]})["size"] | {"bytes": 0} == pruned["size"] | {
        "bytes": 0
    }


def test_error_based_pruning_of_a_regression_is_refused_with_the_reason(service):
    response = service.submit(RENTS, "rent", wait=60, params={"pruning": "error_based"})
    assert "this is a regression" in problem(response, 422)


@pytest.mark.parametrize("algorithm", ["id3", "c45", "c50"])
def test_a_split_shows_the_gain_and_gain_ratio_that_chose_it(train, client, algorithm):
    model = train(table(c=list("pqrs") * 5, y=list("abde") * 5), algorithm=algorithm, validation="none")["id"]
    [split] = client.get(f"/models/{model}/rules").json()["splits"]
    assert split["stats"] == pytest.approx({"impurity": 2, "gain": 2, "gain_ratio": 1})
    assert client.get(f"/models/{model}/dot").text.count("gain ratio") == 1


def test_a_rule_set_is_searched_listed_and_drawn(train, client):
    search = {"grid": {"trials": [1, 3]}}
    model = train(CHURN, "churned", algorithm="c50", params={"rules": True}, search=search, weight="months")
    rules = VoteRules.model_validate(client.get(f"/models/{model['id']}/rules").json())
    assert len(rules.rules) == model["size"]["leaves"]
    assert model["scores"]["validation"]["roc_auc"] > 0.65
    assert "if no rule holds" in client.get(f"/models/{model['id']}/svg").text
