from contextlib import suppress
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import orjson
import pytest

from core.errors import InputError
from core.explain.explanations import explain
from core.export.bodies import exporter_of
from core.export.json.file import from_json, to_json
from core.export.onnx.file import to_onnx
from core.export.sql.select import to_sql
from core.model.artifact import FORMAT_VERSION
from core.predict.predictor import Predictor
from core.report import FeatureReport
from tests.support.trees import SHAPES, edge_rows, ladder, predict, random_model

VERSION_1 = orjson.loads(Path(__file__).with_name("version_1.json").read_bytes())


def exported(model):
    """With a report that says no more than the schema does."""
    target = model.schema.target
    report = {
        "task": target.task,
        "classes": list(target.classes),
        "positive_class": None if target.positive is None else target.classes[target.positive],
        "features": [
            FeatureReport(**feature.model_dump(), missing=0, importance=0) for feature in model.schema.features
        ],
    }
    return orjson.loads(to_json(model, from_json(VERSION_1)[1].model_copy(update=report)))


@pytest.mark.parametrize("shape", [*SHAPES, "deep"])
def test_export_then_import_keeps_every_bit(shape):
    model = ladder(3000) if shape == "deep" else random_model(0, shape, blends=len(shape) % 2 == 0)
    imported, report = from_json(exported(model))
    assert (imported.schema, report.size.leaves) == (model.schema, model.estimator.body.size().leaves)
    for tree, original in zip(imported.estimator.body.trees, model.estimator.body.trees, strict=True):
        assert [(a.dtype, a.shape, a.tobytes()) for a in tree] == [(a.dtype, a.shape, a.tobytes()) for a in original]
    columns = edge_rows(model, 0)
    assert predict(imported, columns)[1].tobytes() == predict(model, columns)[1].tobytes()


def test_an_export_of_the_first_version_still_loads():
    model, _ = from_json(VERSION_1)
    assert predict(model, np.array([[np.nan, 0.4, 0.4000000001]]))[0] == list("aab")
    assert next(iter(exporter_of(model).rules_text(model, 0))).startswith("Rule 1: IF (x <= 0.4 or unknown) THEN y = a")


def test_a_newer_version_is_refused_by_number_whatever_else_it_holds():
    with pytest.raises(InputError, match=f"version {FORMAT_VERSION + 1}.*version {FORMAT_VERSION}"):
        from_json({"format": "treeserve", "format_version": FORMAT_VERSION + 1, "novelty": []})


def changed(content, path, value):
    content = orjson.loads(orjson.dumps(content))
    reduce(getitem, path[:-1], content)[path[-1]] = value
    return content


@pytest.mark.parametrize(
    ("path", "value"),
    [
        ("format", "lightgbm"),
        ("link", "logistic"),
        ("costs", [[1.0]]),
        ("importances", []),
        ("schema.features", []),
        ("schema.target.positive", 2),
        ("schema.target.classes", ["a", "a"]),
        ("report.algorithm", "oracle"),
        ("report.features", []),
        ("body.kind", ["forest"]),
        ("body.combiner", "median"),
        ("body.base", [0.0, 1.0]),
        ("body.weights", [0.0]),
        ("body.trees.0.child_start", [1, 1, 3, 3]),
        ("body.trees.0.child_start", [0, 2, 3, 3]),
        ("body.trees.0.child_start", [1, 4, 4, 4]),
        ("body.trees.0.feature", [1, 0, 0]),
        ("body.trees.0.feature", [-1, 0, 0]),
        ("body.trees.0.kind", [5, 0, 0]),
        ("body.trees.0.unknown_branch", [2, 0, 0]),
        ("body.trees.0.threshold", [float("nan"), 0, 0]),
        ("body.trees.0.weight", [7, 0, 0]),
        ("body.trees.0.stats", [[0.0]]),
        ("body.trees.0.value_column", [0, 1, 0, 2]),
        ("body.trees.0.value", [0.5, 0.5, 1, 7]),
    ],
)
def test_a_fault_is_refused_with_its_place(path, value):
    steps = [int(step) if step.isdigit() else step for step in path.split(".")]
    with pytest.raises(InputError, match=f"wrong at {path}"):
        from_json(changed(VERSION_1, steps, value))


def places(content):
    pending = [((), content)]
    while pending:
        path, value = pending.pop()
        children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
        for key, child in children:
            yield (*path, key)
            pending.append(((*path, key), child))


@pytest.mark.parametrize("shape", ["tree", "lone booster"])
def test_a_damaged_file_is_refused_or_works_everywhere(shape):
    content, rng = exported(random_model(2, shape, n_splits=7)), np.random.default_rng(0)
    paths = [path for path in places(content) if path[0] != "report"]
    values = [0, 1, 2, 3, 4, 9, -1, -2, 0.5, 1e308, 2**31 - 1, 2**70, None, True, "x", "\ud800", [], {}]
    accepted = 0
    for _ in range(600):
        try:
            model, _ = from_json(changed(content, paths[rng.integers(len(paths))], values[rng.integers(len(values))]))
        except InputError:
            continue
        accepted += 1
        found = explain(model, Predictor.of(model.estimator), edge_rows(model, 0, 20))
        assert np.isfinite(found.outputs).all()
        assert list(exporter_of(model).rules_text(model, 0))
        assert exporter_of(model).dot(model, 0, None, True)
        assert to_sql(model)
        with suppress(InputError):  # if it now blends
            assert to_onnx(model)
    assert 20 < accepted < 300
