"""Warn of the usual mistakes in a training table."""

from collections.abc import Iterator

import numpy as np

from core.arrays import Flags, Floats, Longs
from core.data.cells import quote, quote_some
from core.data.table import Table

_FEWEST_ROWS_OF_A_CLASS = 5
_FEWEST_ROWS_TO_SUSPECT = 20
_ROWS_SCREENED = 100
_SUSPICIOUS_ERROR = 0.15  # on the screened rows, as a share of a blind guess's error
_TELLING_ERROR = 0.02  # on all rows


def find_mistakes(table: Table) -> Iterator[str]:
    names, target = [feature.name for feature in table.schema.features], table.schema.target
    # A few rows clear most columns, and only the others are read whole.
    rows = _rows_to_screen(table)
    screened = table.columns[:, rows]
    seems_constant = _are_constant(screened)
    if constant := [names[index] for index in np.flatnonzero(seems_constant) if _are_constant(table.columns[index])]:
        yield f"These columns are constant or empty, so nothing can be learned from them: {quote_some(constant)}."
    if _are_constant(table.target):
        yield f"The target {quote(target.name)} has only one {'class' if target.classes else 'value'}."
        return
    if leaks := [
        names[index]
        for index in np.flatnonzero(~seems_constant & (table.n_rows >= _FEWEST_ROWS_TO_SUSPECT))
        if _relative_error(table, index, rows) <= _SUSPICIOUS_ERROR
        and _relative_error(table, index, slice(None)) <= _TELLING_ERROR
    ]:
        yield (
            f"Each of these columns alone gives away the target {quote(target.name)}: {quote_some(leaks)}. "
            "If one is known only after the outcome, it leaks the answer: list it under ignore."
        )
    counts = np.bincount(table.labels).tolist() if target.classes else []
    if rare := [label for label, count in zip(target.classes, counts, strict=True) if count < _FEWEST_ROWS_OF_A_CLASS]:
        yield (
            f"These classes of {quote(target.name)} are rare, with fewer than {_FEWEST_ROWS_OF_A_CLASS} rows each: "
            f"{quote_some(rare)}. Check their spelling, add rows, or merge them with other classes."
        )


def _rows_to_screen(table: Table) -> Longs:
    """Spread over the table, and again over the rows outside its commonest class."""
    others = np.flatnonzero(table.labels != np.bincount(table.labels).argmax())
    spread = np.arange(0, table.n_rows, table.n_rows // _ROWS_SCREENED + 1)
    return np.union1d(spread, others[:: len(others) // _ROWS_SCREENED + 1])


def _are_constant(values: Floats) -> Flags:
    """Along the last axis. One value with some gaps is not constant: the gaps may tell something."""
    return np.asarray((values == values[..., :1]).all(axis=-1) | np.isnan(values).all(axis=-1))


def _relative_error(table: Table, feature: np.int64, rows: Longs | slice) -> float:
    """The error of guessing the target from this column alone, as a share of the error of guessing blind."""
    values, is_category = table.columns[feature, rows], bool(table.n_categories[feature])
    if table.n_classes:
        return _relative_mistakes(values, table.labels[rows].astype(np.int64), is_category)
    if is_category or 2 * np.count_nonzero(known := ~np.isnan(values)) < len(values):
        return 1.0
    with np.errstate(all="ignore"):
        return float(np.sqrt(abs(1 - np.corrcoef(values[known], table.target[rows][known])[0, 1] ** 2)))


def _relative_mistakes(values: Floats, labels: Longs, is_category: bool) -> float:
    """Guess each value's commonest class. A lone category is no evidence, nor is a class that keeps changing."""
    counts = np.bincount(labels)
    groups = np.unique(values, return_inverse=True)[1]
    pairs, sizes = np.unique(groups * len(counts) + labels, return_counts=True)
    starts = np.flatnonzero(np.diff(pairs // len(counts), prepend=-1))
    largest = np.maximum.reduceat(sizes * len(counts) + pairs % len(counts), starts)
    right, guesses = np.divmod(largest, len(counts))
    free = np.count_nonzero(counts) - 1  # Each class must begin somewhere.
    unproven = np.count_nonzero(right == 1) if is_category else max(np.count_nonzero(np.diff(guesses)) - free, 0)
    blind = len(labels) - counts.max() - free
    return float((len(labels) - right.sum() + unproven) / blind) if blind >= _FEWEST_ROWS_OF_A_CLASS else 1.0
