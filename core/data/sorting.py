"""Sort each column once, so that growth, folds and candidates touch integers only."""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Longs, Rows, Words
from core.intrinsics import float_bits
from core.jit import inlined, kernel
from core.threads import map_threads

NEW_VALUE = np.uint32(1 << 31)  # set on an entry whose value is greater than the one before it
ROW_MASK = np.uint32((1 << 31) - 1)

_SIGN = np.uint64(1 << 63)
_LONGEST_INSERTION_SORT = 32


class SortedColumns(NamedTuple):
    order: Rows  # (n_features, n_rows): row | NEW_VALUE, by value and then by row; unknown values last, unflagged
    n_known: Longs  # (n_features,)


def sort_columns(columns: Columns, threads: int) -> SortedColumns:
    order = np.empty(columns.shape, np.uint32)
    n_known = map_threads(lambda index: _sort_column(columns[index], order[index]), range(len(columns)), threads)
    return SortedColumns(order, np.array(n_known, np.int64))


def _sort_column(values: Floats, order: Rows) -> int:
    # NumPy sorts plain words with vector instructions, several times as fast as it argsorts floats. So each word
    # packs a value's high bits and its row, and the few runs that only the lost bits can order are sorted again.
    row_bits = max(len(values) - 1, 1).bit_length()
    words = np.empty(len(values), np.uint64)
    n_known, is_lossless = _pack(values, row_bits, words, order)
    words = words[:n_known]
    words.sort()
    position = _unpack(values, row_bits, is_lossless, words, 0, order)
    while position < n_known:
        end = _run_end(words, row_bits, position)
        run = words[position:end]
        run[:] = run[np.argsort(values[run & np.uint64((1 << row_bits) - 1)], kind="stable")]
        position = _unpack(values, row_bits, is_lossless, words, position, order)
    return n_known


@inlined
def _ordered_bits(value: float) -> np.uint64:
    bits = float_bits(value + 0.0)  # Adding zero turns -0.0 into 0.0.
    return np.uint64(bits) ^ _SIGN if bits >= 0 else np.uint64(-bits)


@kernel
def _pack(values: Floats, row_bits: int, words: Words, order: Rows) -> tuple[int, bool]:
    row_mask = np.uint64((1 << row_bits) - 1)
    n_known = 0
    lost = np.uint64(0)
    for row in range(len(values)):
        is_known = not np.isnan(values[row])
        bits = _ordered_bits(values[row] if is_known else 0.0)
        lost |= bits & row_mask
        words[np.uint64(n_known)] = (bits & ~row_mask) | np.uint64(row)
        n_known += is_known
    if n_known < len(values):
        position = n_known
        for row in range(len(values)):
            if np.isnan(values[row]):
                order[position] = row
                position += 1
    return n_known, lost == 0


@kernel
def _run_end(words: Words, row_bits: int, start: int) -> int:
    end = start + 1
    while end < len(words) and (words[end] ^ words[start]) >> np.uint64(row_bits) == 0:
        end += 1
    return end


@kernel
def _unpack(values: Floats, row_bits: int, is_lossless: bool, words: Words, start: int, order: Rows) -> int:
    """Write `order` from `start` on. Stop early, and say where, at a long run that is still out of order."""
    row_mask = np.uint64((1 << row_bits) - 1)
    if is_lossless:
        previous_word = ~np.uint64(0)
        for position in range(len(words)):
            word = words[position]
            order[position] = (word & row_mask) | (NEW_VALUE if (word ^ previous_word) > row_mask else np.uint32(0))
            previous_word = word
        return len(words)
    while start < len(words):
        order[start] = (words[start] & row_mask) | NEW_VALUE
        end = start + 1
        if end < len(words) and (words[end] ^ words[start]) <= row_mask:
            end = _run_end(words, row_bits, start)
            if end - start <= _LONGEST_INSERTION_SORT:
                _insertion_sort(values, row_mask, words[start:end])
            previous = -np.inf
            for position in range(start, end):
                row = words[position] & row_mask
                if values[row] < previous:
                    return start
                order[position] = row | (NEW_VALUE if values[row] > previous else np.uint32(0))
                previous = values[row]
        start = end
    return start


@inlined
def _insertion_sort(values: Floats, row_mask: np.uint64, run: Words) -> None:
    for position in range(1, len(run)):
        word = run[position]
        slot = position
        while slot > 0 and values[run[slot - 1] & row_mask] > values[word & row_mask]:
            run[slot] = run[slot - 1]
            slot -= 1
        run[slot] = word
