"""What each export promises, for models of every registered algorithm."""

from functools import cache

import numpy as np
import orjson
import pytest

from core.errors import InputError
from core.explain.explanations import explain
from core.export.bodies import exporter_of
from core.export.json.file import from_json, to_json
from core.export.picture import render
from core.learners.registry import LEARNERS
from core.predict.predictor import Predictor
from core.predict.rules import lone_tree
from core.predict.walk import find_leaves
from tests.support.engines import check_onnx, check_sql
from tests.support.rules import records_of, rules_that_hold
from tests.support.tables import random_table
from tests.support.trees import edge_rows, predict, trained

VARIANTS = [
    ("cart", {"pruning": "reduced_error"}),
    ("id3", {"pruning": "error_based"}),
    ("c45", {"pruning": "none"}),
    ("c50", {"rules": True}),
    ("c50", {"trials": 3}),
    ("bagging", {"estimator": "c45", "voting": "hard"}),
    ("adaboost", {"estimator": "id3"}),
    ("gradient_boosting", {"n_estimators": 1}),
]
CASES = [
    *(
        (name, {}, n_classes)
        for name in LEARNERS
        for n_classes in (0, 2, 3)
        if n_classes or len(LEARNERS[name].tasks) > 1
    ),
    *((name, params, 2) for name, params in VARIANTS),
]


@cache
def fitted(index):
    algorithm, params, n_classes = CASES[index]
    table = random_table(index, 150, n_classes)
    records = records_of(table.schema, table.columns)
    columns = {name: [record[name] for record in records] for name in records[0]}
    columns |= {"day": np.datetime_as_string(np.datetime64("2024-01-01") + table.target.argsort().argsort() % 100)}
    few = {"n_estimators": 3} if "n_estimators" in LEARNERS[algorithm].params.model_fields else {}
    return trained(columns | {"y": table.target}, algorithm=algorithm, params=few | params)


@pytest.fixture(params=range(len(CASES)), ids=lambda index: "-".join(map(str, CASES[index])))
def case(request):
    model, report = fitted(request.param)
    return model, report, edge_rows(model, request.param, 60)


def test_exactly_one_rule_holds_and_gives_the_prediction(case):
    model, report, columns = case
    document = orjson.loads(orjson.dumps(exporter_of(model).rules(model, 0), default=list))
    if document["kind"] != "partition":
        assert lone_tree(model.estimator.body) is None
        return
    tree = model.estimator.body.trees[0]
    rows = zip(records_of(model.schema, columns), find_leaves(tree, columns), *predict(model, columns), strict=True)
    for record, leaf, prediction, outputs in rows:
        if document["unknown_values"] == "routed" or None not in record.values():
            [rule] = rules_that_hold(document["rules"], record)
            assert rule["id"] == leaf
            if report.size.trees == 1:
                assert (rule["prediction"], rule.get("probabilities", [prediction])) == (prediction, outputs.tolist())


def test_it_can_be_drawn(case):
    model, _, _ = case
    assert b"</svg>" in render(exporter_of(model).dot(model, 0, 3, True), "svg")


def test_sql_agrees_with_prediction(case, database):
    model, _, columns = case
    check_sql(database, model, records_of(model.schema, columns))


def test_onnx_agrees_with_prediction_unless_it_blends_or_takes_a_median(case):
    model, _, columns = case
    body, records = model.estimator.body, records_of(model.schema, columns)
    if getattr(body, "blends", False) or getattr(body, "combiner", None) == "median":
        with pytest.raises(InputError, match="format=sql"):
            check_onnx(model, records)
    else:
        check_onnx(model, records)


def test_import_predicts_bit_for_bit(case):
    model, report, columns = case
    imported, its_report = from_json(orjson.loads(to_json(model, report)))
    assert its_report.model_dump() == report.model_dump()
    assert predict(imported, columns)[1].tobytes() == predict(model, columns)[1].tobytes()


def test_contributions_add_up_unless_it_is_no_sum(case):
    model, _, columns = case
    body, predictor = model.estimator.body, Predictor.of(model.estimator)
    combiner = getattr(body, "combiner", None)
    if combiner == "median" or body.kind == "rule_set" or (combiner == "vote" and body.blends):
        with pytest.raises(InputError, match="no sum of contributions"):
            explain(model, predictor, columns)
    else:
        found = explain(model, predictor, columns)
        assert found.base + found.contributions.sum(axis=1) == pytest.approx(found.score, abs=1e-9)
