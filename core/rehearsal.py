"""Tiny jobs that between them call every kernel, so that each is compiled or loaded before a real job needs it."""

from typing import Any

import numpy as np

from core.data.detect import type_table
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.explain.explanations import explain
from core.export.bodies import exporter_of
from core.predict.predictor import Predictor
from core.spec import TrainingSpec
from core.train import train

_FEW = {"n_estimators": 4}

# The slowest to compile come first, so that processes which share them out finish together.
REHEARSALS: list[list[dict[str, Any]]] = [
    [
        {},
        {"target": "number", "params": {"pruning": "reduced_error", "ccp_alpha": 0.01}},
        {"target": "three", "search": {"grid": {"max_depth": [1, 2], "min_impurity_decrease": [0, 0.1]}}},
    ],
    [{"algorithm": "chaid", "target": target} for target in ("two", "three", "number")],
    [
        {"algorithm": "random_forest", "params": _FEW, "search": {"grid": {"max_depth": [1, 2]}}},
        {"algorithm": "extra_trees", "target": "number", "params": {**_FEW, "max_samples": 0.5}},
        {"algorithm": "adaboost", "params": _FEW},
        {"algorithm": "adaboost", "target": "number", "params": _FEW},
    ],
    [{"algorithm": "c45"}, {"algorithm": "c50", "params": {"rules": True}}, {"algorithm": "id3"}],
    [{"algorithm": "gradient_boosting", "target": "three", "params": {**_FEW, "early_stopping": True}}],
    [{"algorithm": "mars", "params": {"max_degree": 2}}],
]


def rehearse(requests: list[dict[str, Any]]) -> None:
    rng = np.random.default_rng(0)
    x, level = rng.normal(size=100), rng.integers(4, size=100)
    number = x + level + rng.normal(size=100) / 3
    columns = {"x": x, "level": np.array(list("abcd"))[level], "number": number}
    columns |= {"two": number > 1.5, "three": np.digitize(number, [1, 2])}
    cells = [column.tolist() for column in columns.values()]
    typed = type_table(RawTable.of_columns(list(columns), cells, ReadOptions()))
    for request in requests:
        fields = {"target": "two", "features": ["x", "level"], "validation": {"folds": 2}, **request}
        model = train(typed, TrainingSpec.model_validate(fields)).model
        exporter = exporter_of(model)
        list(exporter.rules_text(model, 0))
        if model.algorithm == "gradient_boosting":
            explain(model, Predictor.of(model.estimator), np.zeros((2, 1)))


def warm_training() -> None:
    for requests in REHEARSALS:
        rehearse(requests)
