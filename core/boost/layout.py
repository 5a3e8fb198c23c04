"""Lay a sample's bins out so that a row reaches its histograms in as few adds and cache lines as can be."""

from bisect import bisect_right
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Flags, Floats, Ints, Longs, Records
from core.data.bins import N_CODES, UNKNOWN, Bins, bin_sample
from core.data.table import Sample
from core.jit import kernel
from core.threads import blocks, map_threads

GROUP_WIDTH = 16  # The histograms of so many bundles fit in the first-level cache.
NARROW = -1

_ROWS_PER_JOINT_BIN = 16  # With fewer, taking a bundle's histogram apart costs more than the bundle saves.
_PACKING_BLOCK = 2048

FEATURE = np.dtype(
    [
        ("start", np.int64),  # of its bins in a node's histogram, and in Edges
        ("n_bins", np.int64),
        ("first_bin", np.int64),  # 1 if no value is unknown, so that a bundle spends nothing on UNKNOWN
        ("stride", np.int64),  # what one of its bins is worth in its bundle's code
        ("wide", np.int64),  # its row of Layout.wide_codes, or NARROW
        ("direction", np.int64),  # as from monotonic_directions
        ("is_category", np.bool_),
        ("is_date", np.bool_),
    ],
    align=True,
)

# Features with few bins share one byte, so that a row costs them one add. Their joint histogram is then taken apart.
BUNDLE = np.dtype([(name, np.int64) for name in ("start", "size", "first_member", "end_member")])


class Layout(NamedTuple):
    features: Records  # of FEATURE
    bundles: Records  # of BUNDLE: the narrow ones, N_CODES apart, and then one for each wide feature
    members: Longs  # the features of each bundle, by falling stride; a constant feature is in none
    codes: Bytes  # as in Bins, to part rows by one feature
    wide_codes: NDArray[np.uint32]  # (n_wide, n_rows) for features with more than N_CODES bins
    packed: Bytes  # (n_groups, n_rows, at most GROUP_WIDTH) the narrow bundles' codes, to fill histograms


class Edges(NamedTuple):
    """The least and the greatest of the sample's values in each bin of a number feature, from its `start` on."""

    low: Floats
    high: Floats


def lay_out(sample: Sample, max_bins: int | None, directions: Ints, threads: int) -> tuple[Layout, Edges]:
    """With no `max_bins`, each distinct value is a bin."""
    table = sample.table
    bins = bin_sample(sample, max_bins or N_CODES - 1, threads)
    features = np.zeros(table.n_features, FEATURE)
    features["n_bins"], features["direction"], features["is_date"] = bins.n_bins, directions, table.is_date
    features["is_category"] = table.n_categories > 0
    is_wide = bins.is_wide | ((bins.n_bins == N_CODES) & (max_bins is None) & ~features["is_category"])
    features["wide"] = np.where(is_wide, np.cumsum(is_wide) - 1, NARROW)
    features["first_bin"] = (bins.codes.min(axis=1) != UNKNOWN) & ~is_wide

    wide_codes, levels = _code_wide(sample, np.flatnonzero(is_wide), threads)
    features["n_bins"][is_wide] = [1 + len(values) for values in levels]
    features["start"] = np.cumsum(features["n_bins"]) - features["n_bins"]
    bundles, members = _bundle(features, min(N_CODES, len(sample.rows) // _ROWS_PER_JOINT_BIN))

    n_narrow = len(bundles) - len(wide_codes)
    n_groups = max(1, -(-n_narrow // GROUP_WIDTH))
    packed = np.zeros((n_groups, table.n_rows, max(1, -(-n_narrow // n_groups))), np.uint8)
    layout = Layout(features, bundles, members, bins.codes, wide_codes, packed)
    map_threads(lambda rows: _pack(layout, rows.start, rows.stop), blocks(table.n_rows, 16 * _PACKING_BLOCK), threads)
    return layout, _edges(bins, features, is_wide, levels)


def _code_wide(sample: Sample, wide: Longs, threads: int) -> tuple[NDArray[np.uint32], list[Floats]]:
    """A bin for every category or distinct value; and for each feature, the value of each bin after UNKNOWN."""
    table = sample.table
    codes = np.empty((len(wide), table.n_rows), np.uint32)

    def code(position: int) -> Floats:
        values, n_categories = table.columns[wide[position]], table.n_categories[wide[position]]
        is_known = ~np.isnan(values)
        levels = np.arange(float(n_categories)) if n_categories else np.unique(values[is_known & (sample.weights > 0)])
        ranks = values if n_categories else levels[:-1].searchsorted(values)
        codes[position] = np.where(is_known, 1 + ranks, UNKNOWN)
        return levels

    return codes, map_threads(code, range(len(wide)), threads)


def _edges(bins: Bins, features: Records, is_wide: Flags, levels: list[Floats]) -> Edges:
    def join(edges: Floats) -> Floats:
        parts = [row[:n_bins] for row, n_bins in zip(edges, features["n_bins"], strict=True)]
        for feature, values in zip(np.flatnonzero(is_wide), levels, strict=True):
            parts[feature] = np.append(np.nan, values)
        return np.concatenate(parts)

    return Edges(join(bins.low), join(bins.high))


def _bundle(features: Records, capacity: int) -> tuple[Records, Longs]:
    """Start a bundle with the largest feature left, and add the largest that fits while any does. Sets the strides."""
    sizes = (features["n_bins"] - features["first_bin"]).tolist()
    narrow = np.flatnonzero(features["wide"] == NARROW).tolist()
    left = sorted((feature for feature in narrow if sizes[feature] > 1), key=sizes.__getitem__)
    bundles: list[tuple[int, int, int, int]] = []
    members: list[int] = []
    while left:
        bundle = [left.pop()]
        size = sizes[bundle[0]]
        while n_fitting := bisect_right(left, capacity // size, key=sizes.__getitem__):
            bundle.append(left.pop(n_fitting - 1))
            size *= sizes[bundle[-1]]
        bundles.append((N_CODES * len(bundles), size, len(members), len(members) + len(bundle)))
        members += bundle
        for feature in bundle:
            size //= sizes[feature]
            features["stride"][feature] = size
    start = N_CODES * len(bundles)
    for feature in np.flatnonzero(features["wide"] != NARROW).tolist():
        bundles.append((start, sizes[feature], len(members), len(members) + 1))
        members.append(feature)
        features["stride"][feature] = 1
        start += sizes[feature]
    return np.array(bundles, BUNDLE), np.array(members, np.int64)


@kernel
def _pack(layout: Layout, first_row: int, end_row: int) -> None:
    width = layout.packed.shape[2]
    for start in range(first_row, end_row, _PACKING_BLOCK):
        end = min(start + _PACKING_BLOCK, end_row)
        for index in range(len(layout.bundles) - len(layout.wide_codes)):
            packed, place = layout.packed[index // width, start:end], np.uint64(index % width)
            for member in layout.members[layout.bundles[index].first_member : layout.bundles[index].end_member]:
                codes = layout.codes[member, start:end]
                first_bin, stride = layout.features[member].first_bin, layout.features[member].stride
                for row in range(len(codes)):
                    packed[row, place] += (codes[row] - first_bin) * stride
