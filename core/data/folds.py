"""Part a sample's rows into those to train on and those to score, in each of the ways that validation offers."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Labels, Longs
from core.data.table import Sample
from core.hashing import shuffle, tree_key
from core.jit import kernel

NEVER_SCORED = -1

_STREAM = -1  # No tree has this number, so folds and trees draw apart from one seed.


class Fold(NamedTuple):
    train: Sample
    test: Sample


@dataclass(frozen=True, eq=False)
class Folds:
    """Both sides of every fold hold rows. A sample too small for that gives fewer folds than were asked, or none."""

    sample: Sample
    scored_in: Ints  # (table.n_rows,) the fold that scores each row, or NEVER_SCORED
    count: int
    is_forward: bool = False  # whether a fold trains only on the rows before it

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, fold: int) -> Fold:
        trains = self.scored_in < fold if self.is_forward else self.scored_in != fold
        return Fold(self.sample.reweighted(trains), self.sample.reweighted(self.scored_in == fold))

    def __iter__(self) -> Iterator[Fold]:
        return (self[fold] for fold in range(self.count))


def shuffled_folds(sample: Sample, count: int, seed: int, groups: Floats | None = None) -> Folds:
    """Stratified by class. Rows with equal `groups` stay together, and a row whose group is NaN stands alone."""
    parts = _deal_rows(sample, np.ones(count), seed, groups)
    return _folds(sample, parts, int(parts.max()) + 1 if parts.any() else 0)


def shuffled_holdout(sample: Sample, share: float, seed: int, groups: Floats | None = None) -> Folds:
    """One fold that scores `share` of the rows, chosen as in `shuffled_folds`."""
    parts = _deal_rows(sample, np.array([1 - share, share]), seed, groups)
    return _folds(sample, parts - 1, int(parts.max()))


def forward_folds(sample: Sample, count: int, times: Floats) -> Folds:
    """Cut time into count + 1 runs of as many rows, and score each but the first."""
    return _forward(sample, np.arange(1, count + 1) / (count + 1), times)


def forward_holdout(sample: Sample, share: float, times: Floats) -> Folds:
    """One fold that scores the latest `share` of the rows."""
    return _forward(sample, np.array([1 - share]), times)


def labelled_folds(sample: Sample, labels: Floats) -> Folds:
    """A fold for each label. A row whose label is NaN is trained on in every fold."""
    labels = labels[sample.rows]
    is_known = ~np.isnan(labels)
    known = np.unique(labels[is_known])
    parts = np.where(is_known, np.searchsorted(known, labels), NEVER_SCORED)
    return _folds(sample, parts, 0 if len(known) == 1 and is_known.all() else len(known))


def no_folds(sample: Sample) -> Folds:
    return Folds(sample, np.empty(0, np.int32), 0)


def _folds(sample: Sample, parts: Ints | Longs, count: int, is_forward: bool = False) -> Folds:
    scored_in = np.full(sample.table.n_rows, NEVER_SCORED, np.int32)
    scored_in[sample.rows] = parts
    return Folds(sample, scored_in, count, is_forward)


def _forward(sample: Sample, shares: Floats, times: Floats) -> Folds:
    """A fold starts after each share of the rows. Equal times stay together, and an unknown time comes first."""
    times = np.nan_to_num(times[sample.rows], nan=-np.inf)
    ordered = np.sort(times)
    if ordered[0] == ordered[-1]:
        return no_folds(sample)
    second = ordered[np.searchsorted(ordered, ordered[0], side="right")]
    positions = np.minimum(np.rint(shares * len(times)).astype(np.intp), len(times) - 1)
    starts = np.unique(np.maximum(ordered[positions], second))
    return _folds(sample, np.searchsorted(starts, times, side="right") - 1, len(starts), is_forward=True)


def _deal_rows(sample: Sample, shares: Floats, seed: int, groups: Floats | None) -> Ints:
    """The part of each of the sample's rows."""
    labels = sample.table.labels[sample.rows]
    if groups is None:
        return _deal_units(labels, np.ones(len(labels), np.int64), shares, seed)
    _, group_of, sizes = np.unique(groups[sample.rows], return_inverse=True, return_counts=True, equal_nan=False)
    return _deal_units(np.bincount(group_of, labels) / sizes, sizes, shares, seed)[group_of]


def _deal_units(strata: Labels | Floats, sizes: Longs, shares: Floats, seed: int) -> Ints:
    # The parts are in balance whenever a stratum ends, so each gets its share of every stratum.
    order, parts = np.arange(len(sizes)), np.empty(len(sizes), np.int32)
    shuffle(order, tree_key(seed, _STREAM))
    _deal(order[np.argsort(strata[order], kind="stable")], sizes, 1 / shares, np.zeros(len(shares)), parts)
    return parts


@kernel
def _deal(order: Longs, sizes: Longs, inverse_shares: Floats, loads: Floats, parts: Ints) -> None:
    """Give each unit to the part that is furthest behind its share."""
    for unit in order:
        part = 0
        for other in range(1, len(loads)):
            if loads[other] < loads[part]:
                part = other
        parts[unit] = part
        loads[part] += sizes[unit] * inverse_shares[part]
