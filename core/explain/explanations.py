"""Explain rows' predictions: a base, and one contribution for each feature."""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Longs, Outputs
from core.export.bodies import exporter_of
from core.model.model import Model
from core.predict.links import LINKS
from core.predict.predictor import Predictor, decide


class Explanations(NamedTuple):
    outputs: Outputs  # as prediction gives them
    predicted: Longs  # (n_rows,) each row's class; zeros for regression
    explained: Longs  # (n_rows,) the class that the rest speaks of
    score: Floats  # (n_rows,) before the link
    base: Floats  # (n_rows,)
    contributions: Floats  # (n_rows, n_features) which add up to score - base


def explain(
    model: Model,
    predictor: Predictor,
    columns: Columns,
    of_class: int | None = None,
    threshold: float | None = None,
    threads: int = 1,
) -> Explanations:
    """Unless a class is given, speaks of the positive one, or with more than two classes of the predicted one."""
    estimator, target = model.estimator, model.schema.target
    shapley = exporter_of(model).shapley
    scores = predictor.scores(columns, threads=threads)
    outputs = LINKS[estimator.link](scores)
    predicted = decide(outputs, estimator.costs, target.positive, threshold)
    of_class = target.positive if of_class is None else of_class
    explained = predicted if of_class is None else np.full(len(scores), of_class)

    # Two classes can share one score, which is the second's. The first's is its negative.
    is_shared = estimator.link == "logistic"
    score_columns = np.zeros_like(explained) if is_shared else explained
    base, contributions = np.empty(len(scores)), np.empty(columns.shape[::-1])
    for output in np.unique(score_columns).tolist():
        rows = score_columns == output
        base[rows], contributions[rows] = shapley(estimator.body, columns.compress(rows, axis=1), output, threads)
    score = scores[np.arange(len(scores)), score_columns]
    if is_shared and of_class == 0:
        score, base, contributions = 0 - score, 0 - base, 0 - contributions  # Negation would print -0.0.
    return Explanations(outputs, predicted, explained, score, base, contributions)
