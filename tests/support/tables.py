"""Coded tables for tests of the engine."""

import numpy as np

from core.data.schema import Feature, Schema, Target
from core.data.table import Sample, Table
from core.learners.learner import Run
from core.learners.registry import LEARNERS

# Each holds two pairs that float32, or a careless midpoint, would not tell apart.
CLOSE_OR_HUGE = [
    [1800000001, 1800000002, 1800000003, 1800000004],
    [1e-12, 2e-12, 3e-12, 4e-12],
    [0.00412, 0.00413, 0.00414, 0.00415],
    [0.3, 0.3, 0.30000000000000004, 0.30000000000000004],
    [1e308, 1.2e308, 1.6e308, 1.7e308],
    [-1.7e308, -1.6e308, 1.6e308, 1.7e308],
]


def coded_table(X, y, n_classes=0, categories=None):
    """X is (n_rows, n_features), as in scikit-learn; `categories` maps a column's index to its number of levels."""
    X = np.asarray(X, float).reshape(len(y), -1)
    categories = categories or {}
    features = [
        Feature(name=f"x{j}", type="category", categories=[f"c{level}" for level in range(categories[j])])
        if j in categories
        else Feature(name=f"x{j}", type="number")
        for j in range(X.shape[1])
    ]
    task = "classification" if n_classes else "regression"
    target = Target(name="y", task=task, classes=range(n_classes), positive=1 if n_classes == 2 else None)
    return Table(Schema(features=features, target=target), np.array(X.T, order="C"), np.array(y, float))


def random_table(seed, n_rows, n_classes, n_numbers=3, levels=(3, 7), missing=0.1):
    """Continuous, few-valued and category columns with gaps, and a noisy target that depends on all of them."""
    rng = np.random.default_rng(seed)
    numbers = [rng.normal(size=n_rows).round(0 if j % 3 == 2 else 6) for j in range(n_numbers)]
    codes = [rng.integers(count, size=n_rows) for count in levels]
    effects = [rng.normal(size=count)[code] for count, code in zip(levels, codes, strict=True)]
    signal = sum(numbers) + sum(effects) + rng.normal(size=n_rows)
    y = signal.argsort().argsort() * n_classes // n_rows if n_classes else signal
    X = np.column_stack([*numbers, *codes]).astype(float)
    X[rng.random(X.shape) < missing] = np.nan
    return coded_table(X, y, n_classes, {n_numbers + j: count for j, count in enumerate(levels)})


def fit(algorithm, table, weights=None, threads=1, **params):
    learner = LEARNERS[algorithm]
    sample = Sample.whole(table) if weights is None else Sample(table, np.array(weights, float))
    return learner.fit(sample, learner.params(**params).resolved(table.schema), Run(threads=threads))
