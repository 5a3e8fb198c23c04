"""Predictions and scores, by the short cut and by the route."""

import csv
import io
import json
import math

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from app.predictions.routes import Predictions
from tests.support.problems import problem
from tests.support.service import STEP, table

SHOP = table(
    price=[1, 2, 3, 7, 8, 9, 1, 2],
    colour=["red", "red", "red", "red", "red", "red", "blue", "blue"],
    y=["no", "no", "no", "yes", "yes", "yes", "yes", "yes"],
)
ROWS = [{"price": 1, "colour": "red"}, {"price": 1, "colour": "blue"}]
CSV = "id,colour,price\n007,red,1\n008,blue,1\n"


@pytest.fixture(scope="module")
def url(service):
    model = service.train(SHOP)
    service.predict(model, ROWS)  # From now on it is loaded, and the short cut applies.
    return f"/models/{model['id']}/predict"


@pytest.mark.parametrize(
    "request_",
    [
        {"json": ROWS},
        {"json": {"data": ROWS}},
        {"json": [[1, "red"], [1, "blue"]]},
        {"json": {"data": [[1, "red"], [1, "blue"]], "read": {}}},
        {"json": table(colour=["red", "blue"], price=[1, 1])},
        {"json": {"data": table(colour=["red", "blue"], price=[1, 1], extra=[0, 0])}},
        {"content": CSV},
        {"content": CSV, "headers": {"content-type": "application/x-www-form-urlencoded"}},
        {"content": "\n".join(map(json.dumps, ROWS))},
        {"files": {"data": ("rows.csv", CSV)}},
    ],
)
def test_rows_may_come_in_any_form(client, url, request_):
    assert client.post(url, **request_).json() == {
        "model": url.split("/")[2],
        "predictions": ["no", "yes"],
        "classes": ["no", "yes"],
        "probabilities": [[1, 0], [0, 1]],
        "warnings": [],
    }


def test_a_stored_dataset_can_be_predicted(client, url):
    dataset = client.post("/datasets", content=CSV).json()["id"]
    assert client.post(url, json={"dataset": dataset}).json()["predictions"] == ["no", "yes"]


@pytest.mark.parametrize(
    "query", ["", "threshold=0", "probabilities=false", "unseen=error", "allow_absent=1", "threshold=2"]
)
@pytest.mark.parametrize(
    "body",
    [
        *map(json.dumps, [ROWS, ROWS[0], {"price": None, "colour": "teal"}, {"price": 1}, {"price": "x", "colour": 1}]),
        *["[]", "{}", "[[1]]", "[1, 2]", "7", '{"data": null}', '{"price": [1], "colour": {}}', '[{"price": 1}, []]'],
    ],
)
def test_the_short_cut_answers_as_the_route_does_and_within_its_schema(client, url, query, body):
    short, routed = (client.post(f"{url}?{query}{extra}", content=body) for extra in ("", "&format=json"))
    assert (short.status_code, short.text) == (routed.status_code, routed.text)
    if short.status_code == 200:
        assert Predictions.model_validate_json(short.text).model_dump(exclude_unset=True) == short.json()
    else:
        problem(short, 422)


@pytest.mark.parametrize("number", ["Infinity", "1e999"])
def test_an_infinite_number_is_a_problem(client, url, number):
    assert "'price'" in problem(client.post(url, content=f'{{"price": {number}, "colour": "red"}}'), 422)


def test_the_nan_that_python_writes_is_a_missing_value(client, url):
    nan, null = (client.post(url, content=f'{{"price": {cell}, "colour": "red"}}').json() for cell in ("NaN", "null"))
    assert nan == null


def test_an_absent_feature_is_refused_unless_allowed(client, url):
    assert "'colour'" in problem(client.post(url, json={"price": 1, "color": "red"}), 422)
    assert client.post(f"{url}?allow_absent=true", json={"price": 1}).json()["predictions"] == ["no"]


def test_an_unseen_category_is_reported_or_refused(client, url):
    row = {"price": 1, "colour": "teal"}
    assert "teal" in client.post(url, json=row).json()["warnings"][0]
    assert "teal" in json.loads(client.post(f"{url}?format=csv", json=row).headers["treeserve-warnings"])[0]
    assert "teal" in problem(client.post(f"{url}?unseen=error", json=row), 422)


@pytest.mark.parametrize("labels", [[2, 10], ["10", "2"], [False, True]])
def test_labels_keep_their_type(service, labels):
    model = service.train(table(x=[1, 2, 8, 9], y=[labels[1]] * 2 + [labels[0]] * 2))
    answer = service.predict(model, [{"x": 9}, {"x": 1}])
    assert repr(answer["predictions"]) == repr(answer["classes"]) == repr(labels)


def test_times_a_second_apart_are_told_apart(service):
    times = table(x=[f"2027-01-15T08:00:0{second}" for second in range(4)], y="aabb")
    model = service.train(times)
    assert (model["size"]["leaves"], service.predict(model, times)["predictions"]) == (2, list("aabb"))


def test_an_infinite_number_in_parquet_is_never_taken_for_a_missing_one(service, tmp_path):
    pq.write_table(pa.table({"x": [3, -math.inf, 4, math.inf, None, None], "y": list("aaaabb")}), tmp_path / "t")
    assert "Column 'x', row 2" in problem(service.submit(tmp_path / "t", wait=500), 422)


def test_a_parquet_dictionary_is_read_by_its_values(service, client, tmp_path):
    model = service.train(table(c=["ash", "ash", "elm", "elm", "oak", "oak"], y="aabbdd"))
    pq.write_table(pa.table({"c": pa.array(["oak", "elm", "ash"]).dictionary_encode()}), tmp_path / "t")
    answer = client.post(f"/models/{model['id']}/predict", content=(tmp_path / "t").read_bytes()).json()
    assert answer["predictions"] == list("dba")


@pytest.mark.parametrize(
    ("levels", "cells", "expected"), [([-4, 7, 5_000_000_000], "7 7.0 -4", "bba"), (["007", "7", "8"], "7 007", "ba")]
)
def test_categories_that_look_like_numbers_are_found_in_a_csv(service, client, levels, cells, expected):
    model = service.train(table(k=levels * 2, y="abdabd"), types={"k": "category"})
    answer = client.post(f"/models/{model['id']}/predict", content="\n".join(["k", *cells.split()])).json()
    assert (answer["predictions"], answer["warnings"]) == (list(expected), [])


def test_regression_has_no_classes_and_takes_no_threshold(service, client):
    model = service.train(table(x=[1, 2, 8, 9], y=[0.5, 0.5, 2.5, 2.5]))
    assert service.predict(model, {"x": 9}) == {"model": model["id"], "predictions": [2.5], "warnings": []}
    assert "two classes" in problem(client.post(f"/models/{model['id']}/predict?threshold=0.5", json={"x": 9}), 422)


def test_the_positive_class_wins_from_the_threshold_on(service):
    model = service.train(table(x=[5] * 4, y=["no", "no", "no", "yes"]))
    assert [service.predict(model, {"x": 5}, threshold=at)["predictions"] for at in (0.25, 0.26)] == [["yes"], ["no"]]


def test_a_file_answer_holds_kept_columns_predictions_probabilities_and_rules(client, url):
    answer = client.post(f"{url}?keep=id&rule=true", content=CSV, headers={"accept": "text/csv"})
    rules = client.post(f"{url}?rule=true", json=ROWS).json()["rules"]
    rows = list(csv.DictReader(io.StringIO(answer.content.decode("utf-8-sig"))))
    assert list(rows[0]) == ["id", "prediction", "probability_no", "probability_yes", "rule"]
    assert [(row["id"], row["prediction"], int(row["rule"])) for row in rows] == [
        ("007", "no", rules[0]),
        ("008", "yes", rules[1]),
    ]
    assert rules[0] != rules[1]

    parquet = client.post(f"{url}?format=parquet&probabilities=false", content=CSV).content
    assert pq.read_table(io.BytesIO(parquet)).to_pydict() == {"prediction": ["no", "yes"]}
    assert client.post(f"{url}?keep=id", content=CSV).json()["kept"] == {"id": ["007", "008"]}
    assert "'ID2'" in problem(client.post(f"{url}?format=csv&keep=ID2", content=CSV), 422)


def test_a_large_table_keeps_its_order_and_a_bad_last_row_is_still_refused(service, client):
    url = f"/models/{service.train(STEP)['id']}/predict"
    values = np.random.default_rng(0).uniform(0, 10, 200_000).tolist()
    body, expected = "x\n" + "\n".join(map(repr, values)), ["a" if x <= 5 else "b" for x in values]
    assert client.post(url, content=body).json()["predictions"] == expected
    assert (
        client.post(f"{url}?format=csv&probabilities=false", content=body).text.replace('"', "").split()[1:] == expected
    )
    assert "'oops'" in problem(client.post(f"{url}?format=csv", content=body + "\noops"), 422)


def test_evaluate_scores_a_table_that_holds_the_target(client, url):
    url = url.replace("predict", "evaluate")
    assert client.post(url, json={"data": SHOP}).json()["accuracy"] == 1
    assert client.post(f"{url}?threshold=0", json={"data": SHOP}).json()["accuracy"] == 5 / 8
    assert "'y'" in problem(client.post(url, content=CSV), 422)
