"""Other programs' results on the public tables, with each table coded as those programs saw it."""

import csv
import json
from functools import cache

import numpy as np

from core.data.schema import Feature, Schema, Target
from core.data.table import Table
from core.predict.predictor import Predictor
from tests.support.shared import shared_file
from tests.support.tables import fit

CLASSIFICATION_TABLES = (
    *("weather_nominal", "weather_numeric", "contact_lenses", "watermelon_2", "watermelon_3", "iris", "labor", "vote"),
    *("soybean", "diabetes", "titanic", "credit_g", "mushroom", "telco_churn", "adult"),
)


def reference_result(data, variant):
    return json.loads(shared_file(f"reference/{data}.{variant}.json").read_text(encoding="utf-8"))


@cache
def reference_table(data, variant):
    """Levels and classes are in order of first appearance, as in the result."""
    result = reference_result(data, variant)
    with shared_file(f"data/{data}.csv").open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    features, columns = [], []
    for name, kind in result["features"].items():
        cells = [row[name] for row in rows]
        levels = tuple(dict.fromkeys(filter(None, cells))) if kind == "category" else ()
        code = levels.index if levels else float
        features.append(Feature(name=name, type=kind, categories=levels))
        columns.append([code(cell) if cell else np.nan for cell in cells])
    target = Target(name=result["target"], task=result["task"], classes=result.get("classes") or ())
    labels = [(target.classes.index if target.classes else float)(row[target.name]) for row in rows]
    return Table(Schema(features=features, target=target), np.array(columns, float), np.array(labels, float))


def held_out_outputs(algorithm, table, **params):
    """Each row's outputs from the model that did not see it, on the results' ten folds."""
    folds, outputs = np.arange(table.n_rows) % 10, np.empty((table.n_rows, table.n_outputs))
    for fold in range(10):
        estimator = fit(algorithm, table, folds != fold, **params).estimator
        outputs[folds == fold] = Predictor.of(estimator).outputs(table.columns)[folds == fold]
    return outputs
