import io
import warnings
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image

from app.tuning.plot import draw_curve
from core.evaluate.curve import Curve
from tests.support.service import ROOT, STEP, table
from tests.support.shared import shared_file

CHURN = ROOT / "examples" / "churn.csv"
GRIDS = [{"criterion": ["gini", "entropy"], "max_depth": [None, 4, 1, 2]}, {"min_samples_leaf": [5, 40]}]


@pytest.fixture(scope="module")
def tuned(train):
    return train(CHURN, "churned", search={"grid": GRIDS})


def texts_of(svg):
    return ["".join(text.itertext()) for text in ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")]


def test_the_model_is_the_best_candidate_and_says_that_its_score_is_optimistic(client, tuned):
    search = client.get(f"/models/{tuned['id']}/search").json()
    best = search["candidates"][search["best"]]
    assert (search["scoring"], len(search["candidates"]), best["rank"]) == ("accuracy", 10, 1)
    assert best["min"] <= best["mean"] <= best["max"]
    assert best["params"].items() <= tuned["params"].items()
    assert tuned["search"] == {"scoring": "accuracy", "candidates": 10, "params": best["params"], "score": best["mean"]}
    assert "best of 10 tries" in tuned["warnings"][-1]


def test_a_curve_has_a_line_for_each_combination_of_the_other_parameters(client, tuned):
    candidates = client.get(f"/models/{tuned['id']}/search").json()["candidates"]
    curve = client.get(f"/models/{tuned['id']}/curve?param=max_depth&format=json").json()
    assert [line["params"] for line in curve["lines"]] == [{"criterion": "gini"}, {"criterion": "entropy"}]
    for line in curve["lines"]:
        assert [point["value"] for point in line["points"]] == [1, 2, 4, None]
        for point in line["points"]:
            candidate = candidates[point["candidate"]]
            assert candidate["params"] == line["params"] | {"max_depth": point["value"]}
            assert (point["mean"], point["train_std"]) == (candidate["mean"], candidate["train_std"])
    assert curve["best"]["mean"] == max(candidate["mean"] for candidate in candidates[:8])


def test_a_curve_comes_as_svg_unless_png_is_asked_for(client, tuned):
    svg = client.get(f"/models/{tuned['id']}/curve")
    assert svg.headers["content-type"] == "image/svg+xml"
    assert {"max_depth", "accuracy", "validation", "training", "criterion = entropy"} <= set(texts_of(svg.content))
    png = client.get(f"/models/{tuned['id']}/curve?param=criterion&format=png")
    assert (png.headers["content-type"], Image.open(io.BytesIO(png.content)).format) == ("image/png", "PNG")


def test_a_users_text_stays_text_in_a_curve(client, train):
    target = "$a^$ <b> & 流失\x01"
    data = table(x=range(40), **{target: ["好", "$坏$"] * 20})
    model = train(data, target, search={"grid": {"class_weight": [None, {"$坏$": 2}]}})
    texts = texts_of(client.get(f"/models/{model['id']}/curve").content)
    assert {"cart predicting $a^$ <b> & 流失 ", '{"$坏$": 2}'} <= set(texts)


@pytest.mark.parametrize(
    "values", [[3], [1, 2, 3], [1e-5, 1e-4, 1e-3, 0.1], [0, 1e-4, 1e-3, 0.1], [*range(60), None], [True, False]]
)
def test_any_values_and_any_number_of_lines_can_be_drawn(values):
    scores = {"candidate": 0, "std": 0.1, "train_mean": 1, "train_std": 0, "rank": 1}
    points = [{"value": value, "mean": None if step == 1 else 0.5, **scores} for step, value in enumerate(values)]
    lines = [{"params": {"random_state": seed}, "points": points} for seed in range(9)]
    with warnings.catch_warnings(action="error"):
        svg = draw_curve(Curve(param="p", scoring="mae", method="5 folds", lines=lines, best=points[0]), "y", "svg")
    assert "5 folds; the best 7 of 9 lines" in texts_of(svg)


def test_a_parameter_that_was_not_searched_is_refused_with_those_that_were(client, tuned):
    for curve_format in "json", "svg":
        response = client.get(f"/models/{tuned['id']}/curve?param=depth&format={curve_format}")
        assert response.status_code == 422
        assert "Did you mean 'max_depth'" in response.json()["detail"]


def test_a_model_without_a_search_has_no_candidates_and_no_curve(client, train):
    model = train(STEP)
    for route in "search", "curve":
        response = client.get(f"/models/{model['id']}/{route}")
        assert (response.status_code, "without a search" in response.json()["detail"]) == (404, True)


@pytest.mark.parametrize(
    ("fields", "loc"),
    [
        ({"search": {"grid": [{"max_depth": [1]}, {"max_depth": [2, -1]}]}}, ["search", "grid", 1, "max_depth"]),
        ({"search": {"grid": {"max_depth": 3}}}, ["search", "grid", "max_depth"]),
        ({"validation": {"folds": 1}}, ["validation", "folds"]),
        ({"validation": 5}, ["validation"]),
    ],
)
def test_a_bad_search_or_validation_is_refused_before_a_job_starts_by_its_one_fault(service, fields, loc):
    response = service.submit(STEP, **fields)
    assert response.status_code == 422
    assert [error["loc"] for error in response.json()["errors"]] == [loc]


def test_a_full_tree_on_titanic_shows_its_honest_score_unasked(train):
    model = train(shared_file("data/titanic.csv"), "Survived")
    assert model["scores"]["train"]["accuracy"] == pytest.approx(0.98, abs=0.01)
    assert model["scores"]["validation"]["accuracy"] == pytest.approx(0.78, abs=0.02)
    assert any("overfits" in warning for warning in model["warnings"])


@pytest.mark.parametrize("limit", ["min_impurity_split", "min_impurity_decrease"])
def test_tuning_a_tree_on_titanic_reaches_about_082(client, train, limit):
    grids = [
        {"criterion": ["entropy"], limit: np.linspace(0, 1, 50).tolist()},
        {"criterion": ["gini"], limit: np.linspace(0, 0.5, 50).tolist()},
        {"max_depth": list(range(2, 10))},
        {"min_samples_split": list(range(2, 29, 2))},
    ]
    model = train(shared_file("data/titanic.csv"), "Survived", search={"grid": grids}, validation={"folds": 5})
    assert model["search"]["candidates"] == 122
    assert model["search"]["score"] == pytest.approx(0.82, abs=0.015)
