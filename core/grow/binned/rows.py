"""Lay a sample's bins out row by row, once for all the trees that grow on it."""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Columns, Flags, Floats, Integer, Ints, Rows
from core.data.bins import N_CODES, Bins, bin_sample, category_bin
from core.data.table import Sample
from core.grow.thresholds import threshold_between
from core.intrinsics import prefetch, signed
from core.jit import inlined, kernel
from core.threads import blocks, map_threads

LOOKAHEAD = 24  # rows between the request for a row's bins and their use

_CACHED_ROWS = 256
_ROWS_PER_BLOCK = 1 << 16
_ROWS_PER_TILE = 64


class BinnedRows(NamedTuple):
    """Deep in a tree a node's rows lie far apart, and this way all the bins of one come in a cache line or two."""

    codes: Bytes  # flat (table.n_rows, n_features)
    columns: Columns  # read only for a category column that has too many levels for a byte
    n_bins: Ints  # (n_features,) counting UNKNOWN
    is_category: Flags
    thresholds: Floats  # (n_features, N_CODES) between each bin and the next; infinity from the last on
    rows: Rows  # those of the sample


class Column(NamedTuple):
    """One feature of BinnedRows."""

    codes: Bytes
    stride: np.uint64
    is_wide: bool
    values: Floats


def bin_rows(sample: Sample, max_bins: int, threads: int) -> BinnedRows:
    table = sample.table
    bins = bin_sample(sample, max_bins, threads)
    codes = np.empty((table.n_rows, table.n_features), np.uint8)
    pieces = blocks(table.n_rows, _ROWS_PER_BLOCK)
    map_threads(lambda piece: _transpose(bins.codes, piece.start, piece.stop, codes), pieces, threads)
    thresholds = np.full((table.n_features, N_CODES), np.inf)
    _fill_thresholds(bins, table.n_categories, table.is_date, thresholds)
    return BinnedRows(codes.reshape(-1), table.columns, bins.n_bins, table.n_categories > 0, thresholds, sample.rows)


@inlined
def column_of(binned: BinnedRows, feature: Integer) -> Column:
    is_wide = binned.n_bins[feature] > N_CODES
    return Column(binned.codes[feature:], np.uint64(len(binned.n_bins)), is_wide, binned.columns[feature])


@inlined
def bin_of(column: Column, row: Integer) -> np.uint64:
    if column.is_wide:
        return np.uint64(category_bin(column.values[row]))
    return np.uint64(column.codes[row * column.stride])


@inlined
def prefetch_bin(column: Column, row: Integer) -> None:
    prefetch(column.codes, signed(row * column.stride))


@inlined
def n_prefetched(n_rows: int) -> int:
    """For how many of a node's rows to look ahead. A small node's are in cache since its parent was split."""
    return (n_rows - LOOKAHEAD) & -_CACHED_ROWS


@kernel
def _transpose(by_feature: Bytes, start: int, end: int, by_row: Bytes) -> None:
    for tile in range(start, end, _ROWS_PER_TILE):
        rows = by_row[tile : min(tile + _ROWS_PER_TILE, end)]
        for feature in range(len(by_feature)):
            codes = by_feature[feature, tile:]
            for row in range(len(rows)):
                rows[row, feature] = codes[row]


@kernel
def _fill_thresholds(bins: Bins, n_categories: Ints, is_date: Flags, thresholds: Floats) -> None:
    for feature in range(len(thresholds)):
        for code in range(1, 0 if n_categories[feature] else bins.n_bins[feature] - 1):
            low, high = bins.high[feature, code], bins.low[feature, code + 1]
            thresholds[feature, code] = threshold_between(low, high, is_date[feature])
