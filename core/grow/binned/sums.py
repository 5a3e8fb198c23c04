"""Sum what goes left at each candidate cut of a panel's features, in whichever way suits the node.

Each thing that is summed has a channel: the classes that are present, or a regression's weighted target and then
its weight, and last the count of rows if leaves have a least size. A candidate is the last bin that goes left.
The first is UNKNOWN, so that its sums are those of the unknown values, and the last takes in every row.
"""

from typing import Any, NamedTuple

import numpy as np
from numba.np.unsafe.ndarray import to_fixed_tuple

from core.arrays import Bytes, Floats, Integer, Records, Rows, Words
from core.data.bins import N_CODES, UNKNOWN
from core.grow.binned.rows import LOOKAHEAD, BinnedRows, n_prefetched
from core.grow.binned.state import MOST_PAIRED_ROWS, Growth, Panel
from core.hashing import mix, uniform
from core.intrinsics import prefetch, signed, stay_out_of_line
from core.jit import inlined, subroutine
from core.lanes import WIDTH, Lanes, from_bytes, load, spread, store, where

_FEATURE_SALT = 2  # A node's key with 0 and 1 gives its children's keys.


class Channels(NamedTuple):
    of_label: Rows
    is_regression: bool
    centre: float
    of_count: int  # the channel that counts rows; 0 if none does


@inlined
def feature_key(work: Any, feature: Integer) -> np.uint64:
    return mix(mix(work.key, _FEATURE_SALT), feature)


@inlined
def sum_left(
    binned: BinnedRows, growth: Growth, panel: Panel, of_label: Rows, work: Any, entries: Records, n_lanes: int
) -> tuple[int, Floats]:
    """Fill `panel.sums`. Give the number of candidates, and the array of their Lanes."""
    is_regression, is_counted = growth.n_classes == 0, growth.limits.min_samples_leaf > 1
    n_channels, n_rows, n_bins = work.n_present + is_regression + is_counted, len(entries), 0
    channels = Channels(of_label, is_regression, work.centre, (n_channels - 1) * is_counted)
    for lane in range(n_lanes):
        n_bins = max(n_bins, binned.n_bins[panel.features[lane]])
    # Most nodes are small. To compare each of their rows with each other one costs less than a pass over the bins.
    pairing_cost, binning_cost = n_rows * n_rows * (1 + is_regression + is_counted), n_bins * (3 * n_channels + 6)
    is_paired = pairing_cost <= binning_cost and n_rows <= MOST_PAIRED_ROWS
    n_cuts = 3 if growth.limits.is_random else n_rows + 2 if is_paired else n_bins + 1
    for index in range(n_channels * n_cuts):
        store(panel.sums, index, 0.0)
    stride = np.uint64(len(binned.n_bins))
    if not is_paired and not growth.limits.is_random:
        _fill_histograms(binned.codes, stride, panel.features, n_lanes, channels, entries, n_cuts, panel.sums)
        _accumulate(panel.sums, n_channels, n_cuts)
        return signed(n_cuts), panel.every_bin

    _gather(binned.codes, stride, panel.features, entries, panel.bins)
    store(panel.cuts, 0, spread(UNKNOWN))
    store(panel.cuts, n_cuts - 1, spread(N_CODES))
    if growth.limits.is_random:
        store(panel.cuts, 1, _random_cuts(panel, work, n_rows))
        _compare(channels, entries, panel.bins, panel.cuts, signed(3), panel.sums)  # Known, the short loop unrolls.
    else:
        for position in range(n_rows):
            store(panel.cuts, position + 1, from_bytes(panel.bins[position]))
        _compare(channels, entries, panel.bins, panel.cuts, n_cuts, panel.sums)
    return signed(n_cuts), panel.cuts


@subroutine
def _gather(codes: Bytes, stride: np.uint64, features: Words, entries: Records, bins: Words) -> None:
    stay_out_of_line()
    offsets, n_ahead = to_fixed_tuple(features, WIDTH), n_prefetched(len(entries))  # A tuple stays in registers.
    for position in range(len(entries)):
        if position < n_ahead:
            _prefetch_row(codes, stride, entries[position + LOOKAHEAD].row)
        row, word = entries[position].row * stride, np.uint64(0)
        for lane in range(WIDTH):
            word |= np.uint64(codes[row + offsets[lane]]) << np.uint64(8 * lane)
        bins[position] = word


@inlined
def _prefetch_row(codes: Bytes, stride: np.uint64, row: Integer) -> None:
    prefetch(codes, signed(row * stride))
    prefetch(codes, signed(row * stride + stride) - 1)


@inlined
def _random_cuts(panel: Panel, work: Any, n_rows: int) -> Lanes:
    """Evenly drawn from each lane's least known bin up to, but short of, its greatest."""
    for lane in range(WIDTH):
        panel.answers[lane] = uniform(feature_key(work, panel.features[lane]))
    least, greatest = spread(N_CODES), spread(UNKNOWN)
    for position in range(n_rows):
        bins = from_bytes(panel.bins[position])
        known = where(bins > spread(UNKNOWN), bins, spread(N_CODES))
        least, greatest = where(least > known, known, least), where(bins > greatest, bins, greatest)
    return least + (greatest - least) * load(panel.answers, 0)


@inlined
def _compare(channels: Channels, entries: Records, bins: Words, cuts: Floats, n_cuts: int, sums: Floats) -> None:
    for position in range(len(entries)):
        entry, lanes = entries[position], from_bytes(bins[position])
        weight, first = entry.weight, channels.of_label[entry.label] * n_cuts
        if channels.is_regression:
            amount = weight * (entry.target - channels.centre)
            for cut in range(n_cuts):
                is_left = load(cuts, cut) >= lanes
                _add_where(is_left, amount, sums, cut)
                _add_where(is_left, weight, sums, n_cuts + cut)
        else:
            for cut in range(n_cuts):
                _add_where(load(cuts, cut) >= lanes, weight, sums, first + cut)
        for cut in range(n_cuts if channels.of_count else 0):
            _add_where(load(cuts, cut) >= lanes, 1.0, sums, channels.of_count * n_cuts + cut)


@inlined
def _add_where(mask: Any, amount: float, sums: Floats, index: int) -> None:
    store(sums, index, where(mask, load(sums, index) + amount, load(sums, index)))


@subroutine
def _fill_histograms(
    codes: Bytes,
    stride: np.uint64,
    features: Words,
    n_lanes: int,
    channels: Channels,
    entries: Records,
    n_cuts: int,
    sums: Floats,
) -> None:
    stay_out_of_line()
    offsets, size, n_ahead = to_fixed_tuple(features, WIDTH), np.uint64(n_cuts * WIDTH), n_prefetched(len(entries))
    for position in range(len(entries)):
        if position < n_ahead:
            _prefetch_row(codes, stride, entries[position + LOOKAHEAD].row)
        entry = entries[position]
        row, weight = entry.row * stride, entry.weight
        if channels.is_regression:
            amount = weight * (entry.target - channels.centre)
            for lane in range(WIDTH):  # A fixed length unrolls.
                if lane >= n_lanes:
                    break
                cell = np.uint64(codes[row + offsets[lane]] * WIDTH + lane)
                sums[cell] += amount
                sums[size + cell] += weight
        else:
            _add_to_bins(codes, row, offsets, n_lanes, weight, sums, channels.of_label[entry.label] * size)
    for position in range(len(entries) if channels.of_count else 0):
        _add_to_bins(
            codes, entries[position].row * stride, offsets, n_lanes, 1.0, sums, np.uint64(channels.of_count) * size
        )


@inlined
def _add_to_bins(
    codes: Bytes, row: np.uint64, offsets: Any, n_lanes: int, amount: float, sums: Floats, first: np.uint64
) -> None:
    for lane in range(WIDTH):
        if lane >= n_lanes:
            break
        sums[first + np.uint64(codes[row + offsets[lane]] * WIDTH + lane)] += amount


@inlined
def _accumulate(sums: Floats, n_channels: int, n_cuts: int) -> None:
    for channel in range(n_channels):
        running = spread(0.0)
        for index in range(channel * n_cuts, (channel + 1) * n_cuts):
            running += load(sums, index)
            store(sums, index, running)
