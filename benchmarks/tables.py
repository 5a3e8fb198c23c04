"""Generated tables whose targets need deep trees: interactions, curves and noise."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Shape = Literal["dense", "mixed"]

_MIXED_LEVELS = (2, 2, 2, 3, 4, 5, 7, 10, 16, 30, 50, 100)  # of its whole-number columns
_MIXED_CATEGORIES = (3, 6, 12, 40)


@dataclass(frozen=True)
class Generated:
    X: NDArray[np.float64]  # (n_rows, n_features); a category is its code
    y: NDArray[np.float64]
    n_classes: int  # zero for regression
    categories: dict[int, int]  # column -> levels


def generate(shape: Shape, n_rows: int, n_classes: int, seed: int = 0, missing: float = 0.0) -> Generated:
    """`dense` is 28 continuous columns; `mixed` is 4 continuous, 12 few-valued and 4 category columns.

    Every seed draws from the same distribution, so another seed gives test rows.
    """
    rng, truth = np.random.default_rng(seed), np.random.default_rng(2027)
    categories: dict[int, int] = {}
    if shape == "dense":
        X = rng.normal(size=(n_rows, 28))
        effects = X
    else:
        counts = (*_MIXED_LEVELS, *_MIXED_CATEGORIES)
        X = np.column_stack([rng.normal(size=(n_rows, 4)), *(rng.integers(count, size=n_rows) for count in counts)])
        categories = dict(enumerate(_MIXED_CATEGORIES, 4 + len(_MIXED_LEVELS)))
        effects = X.copy()
        for column, count in enumerate(counts, 4):
            levels = truth.normal(size=count) if column in categories else np.linspace(-1.5, 1.5, count)
            effects[:, column] = levels[X[:, column].astype(np.intp)]
    slopes = truth.permutation(0.75 ** np.arange(X.shape[1]))
    signal = effects @ slopes + effects[:, 0] * effects[:, 5] + np.sin(2 * effects[:, 1]) + np.abs(effects[:, -1])
    y = signal + rng.normal(scale=0.1 if n_classes > 2 else 0.7, size=n_rows)
    if n_classes:
        spread = truth.normal(0.8, 2.0, size=100_000)
        y = np.searchsorted(np.quantile(spread, np.arange(1, n_classes) / n_classes), y).astype(np.float64)
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return Generated(X, y, n_classes, categories)
