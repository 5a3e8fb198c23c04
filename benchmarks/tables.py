"""The tables that are timed: public ones, and generated ones with interactions, curves and noise."""

import sys
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from tests.support.shared import SHARED

Shape = Literal["dense", "mixed", "narrow", "wide", "sorted", "nearly constant", "many categories", "weighted"]

_MIXED_LEVELS = (2, 2, 2, 3, 4, 5, 7, 10, 16, 30, 50, 100)  # of its whole-number columns
_MIXED_CATEGORIES = (3, 6, 12, 40)
_CONTINUOUS_COLUMNS = {"dense": 28, "narrow": 5, "wide": 1000, "sorted": 28, "nearly constant": 28}


@dataclass(frozen=True)
class Generated:
    X: NDArray[np.float64]  # (n_rows, n_features); a category is its code
    y: NDArray[np.float64]
    n_classes: int  # zero for regression
    categories: dict[int, int]  # column -> levels
    weights: NDArray[np.float64] | None = None

    def frame(self) -> pd.DataFrame:
        """Columns x0, x1, ... and y, with categories as text; and w, if there are weights."""
        frame = pd.DataFrame(self.X).add_prefix("x")
        for column, count in self.categories.items():
            codes = np.nan_to_num(self.X[:, column], nan=-1).astype(np.int32)
            frame[f"x{column}"] = pd.Categorical.from_codes(codes, [f"c{level}" for level in range(count)])
        if self.weights is not None:
            frame["w"] = self.weights
        return frame.assign(y=self.y.astype(np.int64) if self.n_classes else self.y)

    def rows(self, chosen: NDArray[np.bool_]) -> Generated:
        weights = None if self.weights is None else self.weights[chosen]
        return replace(self, X=self.X[chosen], y=self.y[chosen], weights=weights)

    def score(self, predictions: NDArray[np.float64]) -> float:
        if self.n_classes:
            return float(np.mean(predictions == self.y))
        return float(1 - np.mean((predictions - self.y) ** 2) / self.y.var())


def generate(shape: Shape, n_rows: int, n_classes: int, seed: int = 0, missing: float = 0.0) -> Generated:
    """`dense` is 28 continuous columns; `mixed` is 4 continuous, 12 few-valued and 4 category columns.

    `narrow` and `wide` are dense with 5 and 1,000 columns, `sorted` has its rows in the order of the target, and
    `nearly constant` has zeros in 98 cells of 100. `many categories` is mixed with 10,000 levels in its last column,
    and `weighted` is mixed with log-normal row weights.

    Every seed draws from the same distribution, so another seed gives test rows.
    """
    rng, truth = np.random.default_rng(seed), np.random.default_rng(2027)
    categories: dict[int, int] = {}
    if shape in _CONTINUOUS_COLUMNS:
        X = effects = rng.normal(size=(n_rows, _CONTINUOUS_COLUMNS[shape]))
        if shape == "nearly constant":
            X *= 5 * (rng.random(X.shape) < 0.02)
    else:
        counts = [*_MIXED_LEVELS, *_MIXED_CATEGORIES]
        if shape == "many categories":
            counts[-1] = 10_000
        X = np.column_stack([rng.normal(size=(n_rows, 4)), *(rng.integers(count, size=n_rows) for count in counts)])
        categories = dict(enumerate(counts[len(_MIXED_LEVELS) :], 4 + len(_MIXED_LEVELS)))
        effects = X.copy()
        for column, count in enumerate(counts, 4):
            levels = truth.normal(size=count) if column in categories else np.linspace(-1.5, 1.5, count)
            effects[:, column] = levels[X[:, column].astype(np.intp)]
    slopes = truth.permutation(0.75 ** np.arange(X.shape[1]))
    partner = min(5, X.shape[1] - 1)
    signal = effects @ slopes + effects[:, 0] * effects[:, partner] + np.sin(2 * effects[:, 1]) + np.abs(effects[:, -1])
    y = signal + rng.normal(scale=0.1 if n_classes > 2 else 0.7, size=n_rows)
    if shape == "sorted":
        X, y = X[y.argsort()], np.sort(y)
    if n_classes:
        spread = truth.normal(0.8, 2.0, size=100_000)
        y = np.searchsorted(np.quantile(spread, np.arange(1, n_classes) / n_classes), y).astype(np.float64)
    if missing:
        X[rng.random(X.shape) < missing] = np.nan
    return Generated(X, y, n_classes, categories, rng.lognormal(size=n_rows) if shape == "weighted" else None)


@dataclass(frozen=True)
class Case:
    shape: Shape | Literal["adult", "titanic"]
    n_rows: int
    n_classes: int = 2
    missing: float = 0.0

    def __str__(self) -> str:
        task = f"{self.n_classes} classes" if self.n_classes else "regression"
        return f"{self.shape}, {self.n_rows:,} rows, {task}" + (f", {self.missing:.0%} missing" if self.missing else "")

    def is_at_hand(self) -> bool:
        if self.shape in ("adult", "titanic") and not (SHARED / "data" / f"{self.shape}.csv").exists():
            print(f"Left out: {self.shape}.csv is not in {SHARED / 'data'}. Set TREESERVE_SHARED.", file=sys.stderr)
            return False
        return True

    def train(self) -> Generated:
        if self.shape == "adult" or self.shape == "titanic":
            return _public(self.shape)
        return generate(self.shape, self.n_rows, self.n_classes, 0, self.missing)

    def test(self, n_rows: int = 20_000) -> Generated:
        """A public table is scored on its training rows."""
        if self.shape == "adult" or self.shape == "titanic":
            return self.train()
        return generate(self.shape, n_rows, self.n_classes, 1, self.missing)


def _public(name: str) -> Generated:
    frame = pd.read_csv(SHARED / "data" / f"{name}.csv")
    frame = frame.drop(columns=["PassengerId", "Name", "Ticket", "Cabin"], errors="ignore")
    y = pd.factorize(frame.pop("class" if name == "adult" else "Survived"), sort=True)[0]
    categories = {}
    for index, column in enumerate(frame):
        if not pd.api.types.is_numeric_dtype(frame[column]):
            codes, levels = pd.factorize(frame[column])
            frame[column], categories[index] = np.where(codes < 0, np.nan, codes), len(levels)
    return Generated(frame.to_numpy(np.float64), y.astype(np.float64), 2, categories)
