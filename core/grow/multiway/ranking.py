"""Put a node's cases in the order of one feature, by the ranks of its values."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Longs, Records, Rows
from core.data.sorting import NEW_VALUE, ROW_MASK
from core.data.table import Table
from core.grow.multiway.cases import CASE
from core.jit import inlined, kernel, subroutine
from core.threads import map_threads

_MOST_CELLS = 1 << 16  # of a histogram of ranks by classes
_MOST_DIGIT_BITS = 11
_FEW_CASES = 24


class Ranks(NamedTuple):
    of_rows: Rows  # (n_features, n_rows) a category's code, or the count of smaller values; `counts` if unknown
    counts: Longs  # (n_features,)


class Sorter(NamedTuple):
    sides: Records  # (2, n_cases + 1) of CASE, keyed by rank
    cells: Floats  # zero between uses
    buckets: Rows


def rank_columns(table: Table, threads: int) -> Ranks:
    order, n_known = table.sorted(threads)
    ranks = np.empty_like(order)

    def rank(feature: int) -> int:
        if not (n_levels := int(table.n_categories[feature])):
            return _rank(order[feature], int(n_known[feature]), ranks[feature])
        ranks[feature] = np.fmin(table.columns[feature], n_levels)
        return n_levels

    return Ranks(ranks, np.array(map_threads(rank, range(table.n_features), threads), np.int64))


def empty_sorter(n_cases: int) -> Sorter:
    buckets = np.empty(1 << _MOST_DIGIT_BITS, np.uint32)
    return Sorter(np.empty((2, n_cases + 1), CASE), np.zeros(min(_MOST_CELLS, 4 * n_cases)), buckets)


@subroutine
def order_cases(
    sorter: Sorter, cases: Records, ranks: Rows, n_ranks: Integer, n_classes: Integer, may_pool: bool
) -> tuple[int, int]:
    """Order the cases whose value is known. Returns the side that holds them, and how many there are.

    With `may_pool`, cases of one rank and class may be added up, which for a column of few values saves the sort.
    """
    if may_pool and (n_ranks + 1) * n_classes <= min(len(sorter.cells), 4 * len(cases)):
        return 0, _pool(sorter, cases, ranks, n_ranks, n_classes)
    count, lowest, highest = np.uint64(0), np.int64(n_ranks), np.int64(0)
    for case in cases:
        rank, entry = np.int64(ranks[case.key]), sorter.sides[0, count]
        entry.weight, entry.key, entry.label = case.weight, rank, case.label
        count += np.uint64(rank < n_ranks)
        lowest, highest = min(lowest, rank), max(highest, rank if rank < n_ranks else np.int64(0))
    ordered, spare = sorter.sides[0][:count], sorter.sides[1][:count]
    if count > _FEW_CASES:
        return _radix_sort(ordered, spare, sorter.buckets, lowest, highest), len(ordered)
    # Counting the cases that come before each one has no branch to mispredict.
    for position in range(len(ordered)):
        before = 0
        for other in range(len(ordered)):
            before += ordered[other].key < ordered[position].key + (other < position)
        spare[before] = ordered[position]
    return 1, len(ordered)


@inlined
def _pool(sorter: Sorter, cases: Records, ranks: Rows, n_ranks: Integer, n_classes: Integer) -> int:
    for case in cases:
        sorter.cells[ranks[case.key] * np.uint64(n_classes) + case.label] += case.weight
    count, cell = np.uint64(0), np.uint64(0)
    for rank in range(n_ranks + 1):
        for label in range(n_classes):
            entry = sorter.sides[0, count]
            entry.weight, entry.key, entry.label = sorter.cells[cell], rank, label
            count += np.uint64((sorter.cells[cell] > 0) & (rank < n_ranks))
            sorter.cells[cell] = 0.0
            cell += np.uint64(1)
    return int(np.int64(count))


@inlined
def _radix_sort(source: Records, target: Records, buckets: Rows, lowest: Integer, highest: Integer) -> int:
    # Few cases get narrow digits, or clearing the buckets would cost more than filling them.
    n_bits, widest = _bit_length(highest - lowest), min(_bit_length(len(source)) + 1, _MOST_DIGIT_BITS)
    n_passes = (n_bits + widest - 1) // widest
    width = (n_bits + n_passes - 1) // max(n_passes, 1)
    mask = (1 << width) - 1
    for digit in range(n_passes):
        shift = digit * width
        for bucket in range(mask + 1):
            buckets[bucket] = 0
        for case in source:
            buckets[np.uint64((case.key - lowest) >> shift & mask)] += 1
        filled = 0
        for bucket in range(mask + 1):
            buckets[bucket], filled = filled, filled + buckets[bucket]
        for case in source:
            slot = np.uint64((case.key - lowest) >> shift & mask)
            target[buckets[slot]] = case
            buckets[slot] += 1
        source, target = target, source
    return n_passes % 2


@inlined
def _bit_length(number: Integer) -> int:
    length = 0
    while number >> length > 0:
        length += 1
    return length


@kernel
def _rank(order: Rows, n_known: int, ranks: Rows) -> int:
    count = 0
    for entry in order[:n_known]:
        count += entry >= NEW_VALUE
        ranks[entry & ROW_MASK] = count - 1
    for entry in order[n_known:]:
        ranks[entry] = count
    return count
