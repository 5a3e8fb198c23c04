"""Code each value as one byte, by bins that come from a sample's own rows."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Flags, Floats, Ints, Longs, Words
from core.data.table import Sample
from core.jit import inlined, kernel
from core.threads import map_threads

N_CODES = 256
UNKNOWN = 0  # the bin of an unknown value; the others count from 1, and category k is bin k + 1

_BINS_PER_SPARE = 5  # One bin in so many is kept back from the quantiles, for tails and gaps.
_BLOCK = 256  # values searched in lock step


class Bins(NamedTuple):
    """A category column with more levels than a byte can tell apart is wide, and has no codes.

    To merge its levels would lose them for good, or leak the target. Growers read it through `category_bin`.
    """

    codes: Bytes  # (n_features, table.n_rows); a number outside the sample gets the first bin that is not below it
    n_bins: Ints  # (n_features,) counting UNKNOWN; above N_CODES for a wide column
    low: Floats  # (n_features, N_CODES) of a number column, the least of the sample's values in each bin
    high: Floats  # the greatest; infinity past the last bin
    is_wide: Flags  # (n_features,)


def bin_sample(sample: Sample, max_bins: int, threads: int) -> Bins:
    """A number column gets at most `max_bins` bins, and a bin for each value if that is enough."""
    table = sample.table
    n_bins = table.n_categories + np.int32(1)
    edges = np.full((2, table.n_features, N_CODES), np.inf)
    bins = Bins(np.zeros(table.columns.shape, np.uint8), n_bins, edges[0], edges[1], n_bins > N_CODES)
    rows = None if len(sample.rows) == table.n_rows else sample.rows

    def bin_column(feature: int) -> None:
        values, codes = table.columns[feature], bins.codes[feature]
        if not table.n_categories[feature]:
            ordered = values.copy() if rows is None else values.take(rows)
            ordered.sort()
            known = ordered[: ordered.searchsorted(np.inf)]
            scratch = np.empty(N_CODES, np.int64), np.empty(N_CODES, np.int64), np.empty(N_CODES)
            n_bins[feature] = _find_bins(known, max_bins, *scratch, bins.low[feature], bins.high[feature])
            _code_numbers(values, bins.high[feature], int(n_bins[feature]), np.empty(_BLOCK, np.uint64), codes)
        elif not bins.is_wide[feature]:
            _code_categories(values, codes)

    map_threads(bin_column, range(table.n_features), threads)
    return bins


@inlined
def category_bin(value: float) -> int:
    return UNKNOWN if np.isnan(value) else int(value) + 1


@kernel
def _find_bins(
    ordered: Floats, max_bins: int, start: Longs, end: Longs, need: Floats, low: Floats, high: Floats
) -> int:
    """Cut the neediest run of values in two until there are enough: first the fullest, then the most spread out.

    So a dominant value costs one bin however many rows hold it, and a heavy tail is not left in a single bin.
    """
    if not len(ordered):
        return 1
    n_quantiles = max_bins - max_bins // _BINS_PER_SPARE
    start[0], end[0] = 0, len(ordered)
    need[0] = _need(ordered, start[0], end[0], False)
    n_runs = 1
    while n_runs < max_bins:
        by_spread = n_runs >= n_quantiles
        if n_runs == n_quantiles:
            for run in range(n_runs):
                need[run] = _need(ordered, start[run], end[run], by_spread)
        run = _neediest(need, n_runs)
        if need[run] < 0:
            break
        first, last = start[run], end[run]
        if by_spread:
            cut = _rank(ordered, first + 1, last - 1, ordered[first] / 2 + ordered[last - 1] / 2)
        else:
            parts = max(2, int((last - first) * n_quantiles / len(ordered) + 0.5))
            cut = first + (last - first) * (parts // 2) // parts
        cut = _nearest_change(ordered, first, last, cut)
        end[run], start[n_runs], end[n_runs] = cut, cut, last
        need[run], need[n_runs] = _need(ordered, first, cut, by_spread), _need(ordered, cut, last, by_spread)
        n_runs += 1
    for run in range(n_runs):
        code = 1
        for other in range(n_runs):
            code += start[other] < start[run]
        low[code], high[code] = ordered[start[run]], ordered[end[run] - 1]
    return n_runs + 1


@inlined
def _need(ordered: Floats, start: int, end: int, by_spread: bool) -> float:
    """Negative for a run of one value, which cannot be cut."""
    if ordered[start] == ordered[end - 1]:
        return -1.0
    return float(np.sqrt(end - start) * (ordered[end - 1] / 2 - ordered[start] / 2) if by_spread else end - start)


@inlined
def _neediest(need: Floats, n_runs: int) -> int:
    best, most = 0, need[0]
    for run in range(n_runs):
        if need[run] > most:
            best, most = run, need[run]
    return best


@inlined
def _rank(ordered: Floats, start: int, end: int, value: float) -> int:
    """The first position in [start, end) whose value is not below the given one; else `end`."""
    while start < end:
        middle = (start + end) >> 1
        if ordered[middle] < value:
            start = middle + 1
        else:
            end = middle
    return start


@inlined
def _nearest_change(ordered: Floats, start: int, end: int, position: int) -> int:
    """The position inside (start, end), nearest to the given one, at which a new value begins."""
    before = _rank(ordered, start, position, ordered[position])
    after = _rank(ordered, position, end, np.nextafter(ordered[position], np.inf))
    return before if after == end or (before > start and position - before <= after - position) else after


@kernel
def _code_numbers(values: Floats, high: Floats, n_bins: int, below: Words, codes: Bytes) -> None:
    # A binary search with no branches, one step at a time for a block of values, so that the loads overlap.
    first_step = 1
    while 2 * first_step < n_bins - 1:
        first_step *= 2
    for start in range(0, len(values), _BLOCK):
        block, coded = values[start : start + _BLOCK], codes[start : start + _BLOCK]
        for index in range(len(block)):
            below[index] = 0
        step = np.uint64(first_step)
        while step:
            for index in range(len(block)):
                below[index] += step * np.uint64(high[below[index] + step] < block[index])
            step >>= np.uint64(1)
        for index in range(len(block)):
            coded[index] = UNKNOWN if np.isnan(block[index]) else min(int(np.int64(below[index])) + 1, n_bins - 1)


@kernel
def _code_categories(values: Floats, codes: Bytes) -> None:
    for row in range(len(values)):
        codes[row] = category_bin(values[row])
