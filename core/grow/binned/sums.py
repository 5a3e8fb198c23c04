"""Sum what goes left at each candidate cut of a panel's features, in whichever way suits the node.

Each thing that is summed has a channel: the classes that are present, or a regression's weighted target and then
its weight, and last the count of rows if leaves have a least size. A candidate is the last bin that goes left.
The first is UNKNOWN, so that its sums are those of the unknown values, and the last takes in every row.
"""

from typing import Any

import numpy as np

from core.arrays import Floats, Integer, Records, Rows
from core.data.bins import N_CODES, UNKNOWN
from core.grow.binned.rows import BinnedRows, prefetch_bin
from core.grow.binned.state import LOOKAHEAD, MOST_PAIRED_ROWS, Growth, Panel
from core.hashing import mix, uniform
from core.intrinsics import signed
from core.jit import inlined
from core.lanes import WIDTH, Lanes, from_bytes, load, spread, store, where

_FEATURE_SALT = 2  # A node's key with 0 and 1 gives its children's keys.


@inlined
def feature_key(work: Any, feature: Integer) -> np.uint64:
    return mix(mix(work.key, _FEATURE_SALT), feature)


@inlined
def sum_left(binned: BinnedRows, growth: Growth, panel: Panel, channel: Rows, work: Any, entries: Records) -> int:
    """Fill `panel.cuts` and `panel.sums`, and count the candidates."""
    is_regression, is_counted = growth.n_classes == 0, growth.limits.min_samples_leaf > 1
    n_channels, n_rows = work.n_present + is_regression + is_counted, len(entries)
    n_bins = _gather(binned, panel, entries)
    # Most nodes are small. To compare each of their rows with each other one costs less than a pass over the bins.
    pairing_cost, counting_cost = n_rows * n_rows * (1 + is_regression + is_counted), n_bins * (3 * n_channels + 6)
    is_paired = growth.limits.is_random or (pairing_cost <= counting_cost and n_rows <= MOST_PAIRED_ROWS)
    if growth.limits.is_random:
        n_cuts = 3
        store(panel.cuts, 1, _random_cuts(panel, work, n_rows))
    else:
        n_cuts = n_rows + 2 if is_paired else n_bins + 1
        for cut in range(1, n_cuts - 1):
            store(panel.cuts, cut, from_bytes(panel.bins[cut - 1]) if is_paired else spread(cut))
    store(panel.cuts, 0, spread(UNKNOWN))
    store(panel.cuts, n_cuts - 1, spread(N_CODES))

    sums, centre = panel.sums, work.centre
    for index in range(n_channels * n_cuts):
        store(sums, index, 0.0)
    for position in range(n_rows):
        entry, bins = entries[position], panel.bins[position]
        if is_regression:
            _add(panel.cuts, sums, is_paired, n_cuts, 0, bins, entry.weight * (entry.target - centre))
        _add(panel.cuts, sums, is_paired, n_cuts, channel[entry.label] + is_regression, bins, entry.weight)
        if is_counted:
            _add(panel.cuts, sums, is_paired, n_cuts, n_channels - 1, bins, 1.0)
    for first in range(0, 0 if is_paired else n_channels * n_cuts, n_cuts):
        running = spread(0.0)
        for index in range(first, first + n_cuts):
            running += load(sums, index)
            store(sums, index, running)
    return signed(n_cuts)


@inlined
def _gather(binned: BinnedRows, panel: Panel, entries: Records) -> int:
    """Fill `panel.bins`, and give the most bins that a lane has."""
    features, last = panel.features, np.uint64(len(entries) - 1)
    for position in range(len(entries)):
        ahead = entries[min(np.uint64(position + LOOKAHEAD), last)].row
        prefetch_bin(binned, ahead, 0)
        prefetch_bin(binned, ahead, binned.codes.shape[1] - 1)
        codes, bins = binned.codes[entries[position].row], np.uint64(0)
        for lane in range(WIDTH):
            bins |= np.uint64(codes[features[lane]]) << np.uint64(8 * lane)
        panel.bins[position] = bins
    n_bins = 0
    for lane in range(WIDTH):
        n_bins = max(n_bins, binned.n_bins[features[lane]])
    return n_bins


@inlined
def _random_cuts(panel: Panel, work: Any, n_rows: int) -> Lanes:
    """Evenly drawn from each lane's least known bin up to, but short of, its greatest."""
    least, greatest = spread(N_CODES), spread(UNKNOWN)
    for position in range(n_rows):
        bins = from_bytes(panel.bins[position])
        known = where(bins > spread(UNKNOWN), bins, spread(N_CODES))
        least, greatest = where(least > known, known, least), where(bins > greatest, bins, greatest)
    for lane in range(WIDTH):
        panel.answers[lane] = uniform(feature_key(work, panel.features[lane]))
    return least + (greatest - least) * load(panel.answers, 0)


@inlined
def _add(
    cuts: Floats, sums: Floats, is_paired: bool, n_cuts: int, channel: int, bins: np.uint64, amount: float
) -> None:
    """Add a row to every candidate that it goes left at, or else to its own bin in each lane's histogram."""
    first = channel * n_cuts
    if is_paired:
        lanes = from_bytes(bins)
        for cut in range(n_cuts):
            before = load(sums, first + cut)
            store(sums, first + cut, where(load(cuts, cut) >= lanes, before + amount, before))
    else:
        for lane in range(WIDTH):
            code = (bins >> np.uint64(8 * lane)) & np.uint64(0xFF)
            sums[(np.uint64(first) + code) * np.uint64(WIDTH) + np.uint64(lane)] += amount
