"""Draw the rows that one tree learns from. A bag is row weights, never a copy."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from core.arrays import Floats, Rows
from core.data.table import Sample
from core.hashing import below, mix, uniform
from core.jit import kernel

_BAG_SALT = 4  # The growers use the smaller ones.


@dataclass(frozen=True, eq=False)
class Bags:
    """With replacement a row's weight is its chance of being drawn, as in scikit-learn; without, the row keeps it."""

    sample: Sample
    n_draws: int
    replaces: bool

    @property
    def leaves_rows_out(self) -> bool:
        return self.replaces or self.n_draws < len(self.sample.rows)

    def draw(self, key: np.uint64) -> Sample:
        if not self.leaves_rows_out:
            return self.sample
        rows, counts = self.sample.rows, np.zeros(self.sample.table.n_rows)
        if not self.replaces:
            _draw_distinct(rows, self.n_draws, key, counts)
            return self.sample.reweighted(counts)
        if self.sample.is_unweighted:
            _draw_evenly(rows, self.n_draws, key, counts)
        else:
            _draw_by_weight(rows, *self._chances, self.n_draws, key, counts)
        return replace(self.sample, weights=counts)

    @cached_property
    def _chances(self) -> tuple[Floats, Rows]:
        reached = self.sample.weights[self.sample.rows].cumsum()
        reached *= len(reached) / reached[-1]
        reached[-1] = np.inf
        guide = np.empty(len(reached), np.uint32)
        _fill_guide(reached, guide)
        return reached, guide


@kernel
def _draw_distinct(rows: Rows, n_draws: int, key: np.uint64, counts: Floats) -> None:
    """Knuth's algorithm S."""
    key = mix(key, _BAG_SALT)
    for position in range(len(rows)):
        is_drawn = below(mix(key, position), len(rows) - position) < n_draws
        counts[rows[position]] = is_drawn
        n_draws -= int(is_drawn)


@kernel
def _draw_evenly(rows: Rows, n_draws: int, key: np.uint64, counts: Floats) -> None:
    key = mix(key, _BAG_SALT)
    for draw in range(n_draws):
        position = np.uint64(below(mix(key, draw), len(rows)))
        counts[position if len(rows) == len(counts) else rows[position]] += 1


@kernel
def _fill_guide(reached: Floats, guide: Rows) -> None:
    """Chen and Asau 1974: where the search for each whole number starts, so that a draw takes about two steps."""
    position = 0
    for whole in range(len(guide)):
        while reached[position] <= whole:
            position += 1
        guide[whole] = position


@kernel
def _draw_by_weight(rows: Rows, reached: Floats, guide: Rows, n_draws: int, key: np.uint64, counts: Floats) -> None:
    key = mix(key, _BAG_SALT)
    for draw in range(n_draws):
        point = uniform(mix(key, draw)) * len(rows)
        position = np.uint64(guide[min(int(point), len(rows) - 1)])
        while reached[position] <= point:
            position += np.uint64(1)
        counts[rows[position]] += 1
