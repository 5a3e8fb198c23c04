"""POST /splits gives the numbers of the textbooks."""

import json

import pytest

from tests.support.problems import problem
from tests.support.service import table
from tests.support.shared import shared_file

GAPS = table(
    x=[1, 2, 3, 4, None, None],
    c=["red", "red", "blue", "blue", "red", "blue"],
    d=["2024-01-01", "2024-01-02", "2024-01-05", "2024-01-06", "2024-01-01", "2024-01-01"],
    k=[5] * 6,
    y=["a", "a", "b", "b", "a", "b"],
)


def by_feature(response, name):
    assert response.status_code == 200, response.text
    return {split["feature"]: split[name] for split in response.json()["splits"]}


def post_file(client, name, target, **fields):
    form = {"target": target} | {field: json.dumps(value) for field, value in fields.items()}
    return client.post("/splits", data=form, files={"data": shared_file(f"data/{name}.csv").read_bytes()})


def test_the_weather_table_has_quinlans_numbers(client):
    response = post_file(client, "weather_nominal", "play")
    gains = {"outlook": 0.247, "temperature": 0.029, "humidity": 0.152, "windy": 0.048}
    assert by_feature(response, "gain") == pytest.approx(gains, abs=5e-4)
    outlook = [by_feature(response, name)["outlook"] for name in ("entropy", "split_information", "gain_ratio", "gini")]
    assert outlook == pytest.approx([0.694, 1.577, 0.156, 0.343], abs=5e-4)
    assert [branch["counts"] for branch in by_feature(response, "branches")["outlook"]] == [[3, 2], [0, 4], [2, 3]]
    assert (response.json()["best"], response.json()["entropy"]) == ("outlook", pytest.approx(0.940, abs=5e-4))


def test_a_branchs_conditions_narrow_the_rows_to_its_node(client):
    sunny = by_feature(post_file(client, "weather_nominal", "play"), "branches")["outlook"][0]["conditions"]
    response = post_file(client, "weather_nominal", "play", where=sunny)
    gains = {"outlook": 0, "temperature": 0.571, "humidity": 0.971, "windy": 0.020}
    assert by_feature(response, "gain") == pytest.approx(gains, abs=5e-4)
    assert (response.json()["rows"], response.json()["best"]) == (5, "humidity")


def test_numbers_are_cut_as_in_the_watermelon_book(client):
    response = post_file(client, "watermelon_3", "好瓜")
    found = [by_feature(response, name)[feature] for feature in ("密度", "含糖率") for name in ("threshold", "gain")]
    assert found == pytest.approx([0.381, 0.262, 0.126, 0.349], abs=1e-3)


def test_unknown_values_scale_the_gain_and_count_as_a_branch(client):
    response = client.post("/splits", json={"data": GAPS, "target": "y"})
    assert by_feature(response, "threshold") == {"x": 2.5, "c": None, "d": "2024-01-03", "k": None}
    x = [by_feature(response, name)["x"] for name in ("missing", "gain", "split_information")]
    assert x == pytest.approx([2, 2 / 3, 1.585], abs=5e-4)
    assert (by_feature(response, "branches")["k"], by_feature(response, "entropy")["k"]) == ([], 1)
    as_c45 = client.post("/splits", json={"data": GAPS, "target": "y", "algorithm": "c45"})
    assert (by_feature(as_c45, "threshold")["x"], as_c45.json()["best"]) == (2, "c")


@pytest.mark.parametrize(
    ("condition", "rows"),
    [
        ({"feature": "x", "op": "<=", "value": 2}, 2),
        ({"feature": "x", "op": ">", "value": 1, "or_unknown": True}, 5),
        ({"feature": "x", "op": "is_unknown"}, 2),
        ({"feature": "x", "op": "is_known"}, 4),
        ({"feature": "c", "op": "in", "value": ["RED"]}, 3),
        ({"feature": "d", "op": ">", "value": "2024-01-01"}, 3),
    ],
)
def test_where_takes_every_kind_of_condition(client, condition, rows):
    assert client.post("/splits", json={"data": GAPS, "target": "y", "where": [condition]}).json()["rows"] == rows


@pytest.mark.parametrize(
    ("condition", "words"),
    [
        ({"feature": "xx", "op": "is_known"}, "Did you mean 'x'"),
        ({"feature": "x", "op": "in", "value": [1]}, "is a number"),
        ({"feature": "x", "op": "<="}, "is a number"),
        ({"feature": "d", "op": "<=", "value": "soon"}, "ISO date"),
        ({"feature": "c", "op": "<=", "value": 1}, "is a category"),
        ({"feature": "c", "op": "in", "value": ["rde"]}, "no category 'rde'"),
        ({"feature": "x", "op": ">", "value": 9}, "No row meets"),
    ],
)
def test_a_condition_that_cannot_hold_is_refused(client, condition, words):
    assert words in problem(client.post("/splits", json={"data": GAPS, "target": "y", "where": [condition]}), 422)
