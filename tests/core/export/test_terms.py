import json
import subprocess
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pytest

from core.errors import InputError
from core.explain.explanations import explain
from core.export.bodies import exporter_of
from core.export.json.file import from_json, to_json
from core.model.terms import OP_NAMES
from core.predict.predictor import Predictor
from tests.support.engines import check_onnx, check_sql, encode
from tests.support.trees import predict, trained

ODD_NAME = 'w "net" <kg> & {a|b}'
COLOURS = ["C:\\N\\", "红, 绿", "unknown"]


def records(seed, n_rows, colours=COLOURS):
    rng = np.random.default_rng(seed)
    columns = {
        "size": rng.normal(size=n_rows).round(3).tolist(),
        ODD_NAME: rng.uniform(-3, 1, n_rows).round(2).tolist(),
        "since": [str(datetime(2020, 1, 1) + timedelta(int(day)))[:10] for day in rng.integers(900, size=n_rows)],
        "颜色": rng.choice(colours, n_rows).tolist(),
    }
    return [{name: None if rng.random() < 0.1 else cells[i] for name, cells in columns.items()} for i in range(n_rows)]


def signal(record):
    size, days = (
        record["size"] or 0,
        (datetime.fromisoformat(record["since"] or "2021-01-01") - datetime(2021, 1, 1)).days,
    )
    bends = abs(size) * (1 + 2 * (record["颜色"] == COLOURS[0])) + max(days, 0) / 100
    return bends + (record[ODD_NAME] or -1) + 3 * (record["size"] is None)


@cache
def mars(n_classes):
    rows = records(0, 1500)
    y = np.array(list(map(signal, rows))) + np.random.default_rng(0).normal(0, 0.3, 1500)
    y = np.array(["<b>", "fig", "it's"])[y.argsort().argsort() * n_classes // 1500] if n_classes else y
    columns = {name: [row[name] for row in rows] for name in rows[0]}
    return trained(columns | {"y": y}, algorithm="mars", params={"max_degree": 2})


@pytest.fixture(params=[0, 2, 3, "constant"])
def model(request):
    constant = request.param == "constant"
    return (trained({"size": [5] * 4, "y": list("aaab")}, algorithm="mars") if constant else mars(request.param))[0]


NEW_ROWS = records(1, 200, [*COLOURS, "teal"])


def factor_of(factor, record):
    x, value = record[factor["feature"]], factor["value"]
    if x in (None, "teal"):
        return factor["if_unknown"]
    if factor["op"] in ("equals", "is_unknown"):
        return x == value
    past = (
        (datetime.fromisoformat(x) - datetime.fromisoformat(value)).total_seconds() if isinstance(x, str) else x - value
    )
    return {"above": max(past, 0), "below": max(-past, 0), "linear": past}[factor["op"]]


def term_values(rules, rows):
    return np.array(
        [[np.prod([factor_of(f, row) for f in term["factors"]]) for term in rules["terms"]] for row in rows]
    )


def test_the_test_model_has_every_kind_of_factor():
    assert set(mars(0)[0].estimator.body.factors["op"]) == set(range(len(OP_NAMES)))


def test_the_json_rules_give_the_scores_that_prediction_gives(model):
    rules = json.loads(json.dumps(exporter_of(model).rules(model, 0), allow_nan=False))
    scores = term_values(rules, NEW_ROWS) @ [term["coefficients"] for term in rules["terms"]]
    assert scores == pytest.approx(Predictor.of(model.estimator).scores(encode(model, NEW_ROWS)), rel=1e-12)


def test_the_text_is_the_formula_with_what_unknown_values_count_as():
    x = np.tile(np.arange(-5, 4), 30)
    model = trained({"x": x, "y": 1.5 + 2 * np.maximum(x + 2, 0)}, algorithm="mars")[0]
    constant, hinge = model.estimator.body.coefficients[:, 0].tolist()
    lines = [f"y = {constant!r}", f"  + {hinge!r}".removesuffix(".0") + " * max(0, x + 2)"]
    assert list(exporter_of(model).rules_text(model, 0)) == [*lines, "", "# An unknown x counts as -1."]
    assert (constant, hinge) == pytest.approx((1.5, 2))


def test_there_is_no_second_tree(model):
    with pytest.raises(InputError, match="one formula"):
        exporter_of(model).rules(model, 1)


@pytest.mark.parametrize("max_depth", [None, 1])
def test_the_picture_leads_from_the_constant_to_each_term_through_its_factors(model, max_depth):
    dot = exporter_of(model).dot(model, 0, max_depth, False)
    graph = json.loads(subprocess.run(["dot", "-Tjson"], input=dot.encode(), capture_output=True, check=True).stdout)
    nodes, parents = graph["objects"], {edge["head"]: edge["tail"] for edge in graph.get("edges", ())}
    drawn = {}
    for index, node in enumerate(nodes):
        factors = []
        while index in parents:
            factors.insert(0, next(step["text"] for step in nodes[index]["_ldraw_"] if "text" in step))
            index = parents[index]
        drawn[node["name"]] = " * ".join(factors) or "1"
    terms = exporter_of(model).rules(model, 0)["terms"]
    expected = {str(term["id"]): term["text"] for term in terms if len(term["factors"]) <= (max_depth or 2)}
    assert {name: text for name, text in drawn.items() if name.isdigit()} == expected


def test_contributions_share_each_terms_distance_from_its_mean_among_its_features():
    model = mars(0)[0]
    rules, names = exporter_of(model).rules(model, 0), [feature.name for feature in model.schema.features]
    distances = term_values(rules, NEW_ROWS) - term_values(rules, records(0, 1500)).mean(axis=0)
    expected = np.zeros((len(NEW_ROWS), len(names)))
    for term, distance in zip(rules["terms"], distances.T, strict=True):
        for factor in term["factors"]:
            expected[:, names.index(factor["feature"])] += term["coefficients"][0] * distance / len(term["factors"])
    explained = explain(model, Predictor.of(model.estimator), encode(model, NEW_ROWS))
    assert explained.contributions == pytest.approx(expected, abs=1e-9)


def test_the_base_and_the_contributions_add_up_to_the_score(model):
    explained = explain(model, Predictor.of(model.estimator), encode(model, NEW_ROWS))
    assert explained.base + explained.contributions.sum(axis=1) == pytest.approx(explained.score)


def test_sql_agrees_with_prediction(database, model):
    check_sql(database, model, NEW_ROWS)


def test_onnx_agrees_with_prediction(model):
    check_onnx(model, NEW_ROWS)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_a_json_export_comes_back_as_the_same_model(n_classes):
    model, report = mars(n_classes)
    restored, columns = from_json(json.loads(to_json(model, report)))[0], encode(model, NEW_ROWS)
    assert predict(restored, columns)[1].tolist() == predict(model, columns)[1].tolist()
    assert to_json(restored, report) == to_json(model, report)


@pytest.mark.parametrize(
    "change",
    [
        {"factors": []},
        {"coefficients": [1, 2]},
        {"factors": [{"feature": 4, "op": "above", "value": 0, "fill": 0}]},
        {"factors": [{"feature": 0, "op": "between", "value": 0, "fill": 0}]},
        {"factors": [{"feature": 0, "op": "equals", "value": 0, "fill": 0}]},
        {"factors": [{"feature": 0, "op": "above", "value": -1e308, "fill": 1e308}]},
        {"factors": [{"feature": 2, "op": "above", "value": 1e30, "fill": 0}]},
        {"factors": [{"feature": 3, "op": "equals", "value": 3, "fill": 0}]},
    ],
)
def test_a_damaged_term_is_refused_at_import(change):
    content = json.loads(to_json(*mars(0)))
    content["body"]["terms"][1] |= change
    with pytest.raises(InputError, match=r"wrong at body\.terms\.1"):
        from_json(content)
