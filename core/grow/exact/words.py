"""Keep each column's rows in order of value, as words that pack the value's rank, the class and the row."""

import numpy as np

from core.arrays import Bytes, Integer, Ints, Labels, Rows, Words
from core.data.sorting import ROW_MASK
from core.data.table import Sample
from core.errors import InputError
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.threads import map_threads

_ROW_BITS, _LABEL_BITS = 26, 12
_LABEL_SHIFT, _RANK_SHIFT = np.uint64(_ROW_BITS), np.uint64(_ROW_BITS + _LABEL_BITS)
_ROW, _LABEL = np.uint64((1 << _ROW_BITS) - 1), np.uint64((1 << _LABEL_BITS) - 1)
_BELOW_RANK = np.uint64((1 << (_ROW_BITS + _LABEL_BITS)) - 1)
_UNKNOWN_RANK = _ROW
_LONG_RUN = 48
_NOT_SAMPLED = np.uint16(1 << _LABEL_BITS)


def presorted_lists(sample: Sample, features: Ints, threads: int) -> Words:
    """(len(features) + 1, at least n_samples): a list for each feature, unknown values last, then one in row order.

    A node owns the same stretch of every list.
    """
    table, rows = sample.table, sample.rows
    if table.n_rows >= _ROW or table.n_classes > _LABEL:
        raise InputError(f"An exact search takes under {_ROW:,} rows and {_LABEL:,} classes. Set max_bins.")
    columns = table.sorted(threads)
    tags = np.where(sample.weights > 0, table.labels, _NOT_SAMPLED)
    # An odd number of cache lines, so that a node's stretches do not all fall in one cache set.
    lists = np.empty((len(features) + 1, 8 * (len(rows) // 8 + 1 | 1)), np.uint64)

    def fill(position: int) -> None:
        _fill(columns.order[features[position]], columns.n_known[features[position]], tags, lists[position])

    map_threads(fill, range(len(features)), threads)
    _fill(rows, 0, tags, lists[-1])
    return lists


@kernel
def _fill(order: Rows, n_known: int, tags: Labels, words: Words) -> None:
    rank, filled = np.uint64(0), np.uint64(0)
    for position in range(len(order)):
        row = np.uint64(order[position] & ROW_MASK)
        rank = rank + np.uint64(order[position] > ROW_MASK) if position < n_known else _UNKNOWN_RANK
        words[filled] = rank << _RANK_SHIFT | np.uint64(tags[row]) << _LABEL_SHIFT | row
        filled += np.uint64(tags[row] != _NOT_SAMPLED)


@inlined
def row_of(word: np.uint64) -> np.uint64:
    return word & _ROW


@inlined
def label_of(word: np.uint64) -> np.uint64:
    return (word >> _LABEL_SHIFT) & _LABEL


@inlined
def differ(word: np.uint64, other: np.uint64) -> bool:
    """Whether their values do."""
    return bool((word ^ other) > _BELOW_RANK)


@inlined
def count_below(words: Words, rank: np.uint64) -> int:
    """How many words have a lower rank. The search moves by selects, since its branches cannot be predicted."""
    start, length = 0, len(words)
    while length > 1:
        half = length >> 1
        start += half if words[np.uint64(start + half - 1)] >> _RANK_SHIFT < rank else 0
        length -= half
    return start + signed(words[np.uint64(start)] >> _RANK_SHIFT < rank)


@inlined
def count_known(words: Words) -> int:
    return count_below(words, _UNKNOWN_RANK) if words[len(words) - 1] >> _RANK_SHIFT == _UNKNOWN_RANK else len(words)


@inlined
def run_length(words: Words) -> int:
    """How many words of an ascending list share the first one's value."""
    return count_below(words, (words[0] >> _RANK_SHIFT) + np.uint64(1))


@inlined
def has_long_runs(words: Words) -> bool:
    """Whether the list ascends through so few values that finding each run's end beats stepping to it."""
    spread = (words[len(words) - 1] >> _RANK_SHIFT) - (words[0] >> _RANK_SHIFT)
    return bool(spread < np.uint64(len(words) // _LONG_RUN))


@inlined
def count_positives(words: Words) -> int:
    """Of two classes, the second's rows."""
    positives = np.uint64(0)
    for position in range(len(words)):
        positives += words[position] & (np.uint64(1) << _LABEL_SHIFT)
    return signed(positives >> _LABEL_SHIFT)


@inlined
def copy(source: Words, target: Words, count: Integer) -> None:
    for position in range(count):
        target[position] = source[position]


@inlined
def partition(words: Words, sides: Bytes, spare: Words) -> int:
    """Put the rows of side 0 first, keeping their order, and count them. Both stores happen, so nothing branches."""
    n_left, n_right = np.uint64(0), np.uint64(0)
    for position in range(len(words)):
        word = words[position]
        side = np.uint64(sides[row_of(word)])
        words[n_left] = word
        spare[n_right] = word
        n_left += np.uint64(1) - side
        n_right += side
    copy(spare, words[signed(n_left) :], signed(n_right))
    return signed(n_left)
