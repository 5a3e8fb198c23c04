"""The one way from coded rows to a model's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np

from core.arrays import Columns, Floats, Ints, Longs, Outputs, Rows
from core.model.model import BODIES, Estimator, Link
from core.predict.combine import walk_forest
from core.predict.links import LINKS
from core.predict.terms import score_terms
from core.predict.walk import all_rows

Scorer = Callable[[Columns, Rows], Outputs]

SCORERS: dict[str, Callable[[Any], Scorer]] = {
    "forest": lambda forest: partial(walk_forest, forest),
    "rule_set": lambda rules: partial(walk_forest, rules),
    "terms": lambda terms: partial(score_terms, terms),
}


@dataclass(frozen=True, eq=False)
class Predictor:
    """An estimator laid out for prediction. Any number of threads may share one."""

    body: Any
    link: Link
    costs: Floats | None
    used_features: Ints

    @classmethod
    def of(cls, estimator: Estimator, threads: int = 1) -> Self:
        return cls(estimator.body, estimator.link, estimator.costs, estimator.body.used_features())

    def save(self, path: Path) -> None:
        """Write a file that processes of this release can map and share. It is derived, and can be made again."""
        joblib.dump((self.body.kind, self.body.pack(), self.link, self.costs, self.used_features), path)

    @classmethod
    def load(cls, path: Path) -> Self:
        kind, packed, *rest = joblib.load(path, mmap_mode="c")
        return cls(BODIES[kind].unpack(packed), *rest)

    def scores(self, columns: Columns, rows: Rows | None = None, threads: int = 1) -> Outputs:
        """Raw scores, before the link, for the given rows or for all."""
        return SCORERS[self.body.kind](self.body)(columns, all_rows(columns) if rows is None else rows)

    def outputs(self, columns: Columns, rows: Rows | None = None, threads: int = 1) -> Outputs:
        return LINKS[self.link](self.scores(columns, rows, threads))


def decide(
    probabilities: Outputs, costs: Floats | None = None, positive: int | None = None, threshold: float | None = None
) -> Longs:
    """Each row's class: the positive one from the threshold on, else the cheapest or likeliest; the first on ties."""
    if threshold is not None and positive is not None:
        return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
    classes: Longs = probabilities.argmax(axis=1) if costs is None else (probabilities @ costs.T).argmin(axis=1)
    return classes
