"""The one way from coded rows to a model's answers."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, Self, cast

import joblib
import numpy as np

from core.arrays import Columns, Floats, Ints, Longs, Outputs, Rows
from core.model.model import Estimator, Link
from core.predict.forests import forest_scorer
from core.predict.links import LINKS
from core.predict.terms import score_terms
from core.predict.walk import all_rows
from core.threads import blocks, map_threads

Scorer = Callable[[Columns, Rows], Outputs]

# From a body and a number of threads to the function that gives its raw scores.
SCORERS: dict[str, Callable[[Any, int], Any]] = {
    "forest": forest_scorer,
    "rule_set": forest_scorer,
    "terms": lambda terms, threads: partial(score_terms, terms),
}

_FEWEST_SHARED_ROWS, _MOST_ROWS_PER_BLOCK = 1024, 16384


@dataclass(frozen=True, eq=False)
class Predictor:
    """An estimator laid out for prediction. Any number of threads may share one."""

    scorer: Scorer
    link: Link
    costs: Floats | None
    used_features: Ints

    @classmethod
    def of(cls, estimator: Estimator, threads: int = 1) -> Self:
        body = estimator.body
        return cls(SCORERS[body.kind](body, threads), estimator.link, estimator.costs, body.used_features())

    def save(self, path: Path) -> None:
        """Write a file that processes of this release can map and share. It is derived, and can be made again."""
        joblib.dump(self, path)

    @classmethod
    def load(cls, path: Path) -> Self:
        return cast(Self, joblib.load(path, mmap_mode="c"))

    def scores(self, columns: Columns, rows: Rows | None = None, threads: int = 1) -> Outputs:
        """Raw scores, before the link, for the given rows or for all."""
        return self._apply("identity", columns, rows, threads)

    def outputs(self, columns: Columns, rows: Rows | None = None, threads: int = 1) -> Outputs:
        return self._apply(self.link, columns, rows, threads)

    def _apply(self, link: Link, columns: Columns, rows: Rows | None, threads: int) -> Outputs:
        chosen = all_rows(columns) if rows is None else rows
        if len(chosen) <= _FEWEST_SHARED_ROWS:
            return LINKS[link](self.scorer(columns, chosen))
        outputs = np.empty((len(chosen), self._apply(link, columns, chosen[:0], 1).shape[1]))

        def fill(block: range) -> None:
            outputs[block.start : block.stop] = LINKS[link](self.scorer(columns, chosen[block.start : block.stop]))

        map_threads(fill, blocks(len(chosen), min(-(-len(chosen) // threads), _MOST_ROWS_PER_BLOCK)), threads)
        return outputs


def decide(
    probabilities: Outputs, costs: Floats | None = None, positive: int | None = None, threshold: float | None = None
) -> Longs:
    """Each row's class: the positive one from the threshold on, else the cheapest or likeliest; the first on ties."""
    if threshold is not None and positive is not None:
        return np.where(probabilities[:, positive] >= threshold, positive, 1 - positive)
    classes: Longs = probabilities.argmax(axis=1) if costs is None else (probabilities @ costs.T).argmin(axis=1)
    return classes
