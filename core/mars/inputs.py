"""Turn a sample's columns into the inputs from which terms are built: knots for numbers, indicators for the rest."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Labels, Rows
from core.data.sorting import ROW_MASK
from core.data.table import Sample
from core.grow.thresholds import threshold_between
from core.jit import kernel
from core.model.terms import ABOVE, EQUALS, UNKNOWN
from core.scaling import unit_scale
from core.threads import map_threads

_FEW_VALUES = 100  # Up to so many, each is a knot.
_ROWS_A_KNOT = 4
_MAX_KNOTS = 500  # Finer knots add nothing to a fit, and the sums for these stay in the processor's cache.
_MAX_LEVELS = 2**16 - 1  # the heaviest of a column's categories, whose codes fit Labels


class Input(NamedTuple):
    """One way to use a feature: a candidate factor for each of `points`."""

    feature: int
    op: int  # ABOVE for hinges in either direction, EQUALS or UNKNOWN
    points: Floats  # ascending knots, category indices, or one zero
    codes: Labels  # (table.n_rows,) the last knot at or below a row, or its indicator; len(points) for no indicator
    values: Floats  # the table's column
    fill: float
    pivot: int = 0  # the knot at the mean. Hinges point away from it, which keeps an outlier out of most of them.
    scale: float = 1.0  # a power of two that brings the column's range to about one


def find_inputs(sample: Sample, threads: int) -> list[Input]:
    table = sample.table
    order, n_known = table.sorted(threads)
    in_sample = sample.weights > 0

    def inputs_of(feature: int) -> list[Input]:
        rows = order[feature, : n_known[feature]] & ROW_MASK
        rows = rows if len(sample.rows) == table.n_rows else rows[in_sample[rows]]
        if not len(rows):
            return []
        values = table.columns[feature]
        varies = values[rows[0]] < values[rows[-1]]
        inputs = [(_categories if table.n_categories[feature] else _hinges)(sample, feature, rows)] if varies else []
        if len(rows) < len(sample.rows):
            inputs.append(Input(feature, UNKNOWN, np.zeros(1), (~np.isnan(values)).astype(np.uint16), values, 0.0))
        return inputs

    return [found for inputs in map_threads(inputs_of, range(table.n_features), threads) for found in inputs]


def _categories(sample: Sample, feature: int, rows: Rows) -> Input:
    values = sample.table.columns[feature]
    totals = np.bincount(values[rows].astype(np.intp), sample.weights[rows], sample.table.n_categories[feature])
    heaviest = np.argsort(-totals, kind="stable")[: min(np.count_nonzero(totals), _MAX_LEVELS)]
    levels = np.sort(heaviest)
    code_of = np.full(len(totals), len(levels), np.uint16)
    code_of[levels] = np.arange(len(levels))
    codes = code_of[np.where(np.isnan(values), heaviest[0], values).astype(np.intp)]
    return Input(feature, EQUALS, levels.astype(np.float64), codes, values, float(heaviest[0]))


def _hinges(sample: Sample, feature: int, rows: Rows) -> Input:
    """`rows` are those with a known value, in its order."""
    values = sample.table.columns[feature]
    ordered = values.take(rows)
    weights = np.ones(len(rows)) if sample.is_unweighted else sample.weights.take(rows)
    reached = weights.cumsum()
    knots = _knots(ordered, bool(sample.table.is_date[feature]))
    median = float(ordered[reached.searchsorted(reached[-1] / 2)])
    starts = ordered.searchsorted(knots[1:])
    codes = np.full(len(values), knots[1:].searchsorted(median, "right"), np.uint16)
    codes[rows] = np.repeat(np.arange(len(knots), dtype=np.uint16), np.diff(starts, prepend=0, append=len(rows)))
    scale = unit_scale(ordered[-1] / 2 - ordered[0] / 2) / 2
    mean = (ordered * scale - median * scale) @ weights / reached[-1]
    pivot = (knots[1:] * scale - median * scale).searchsorted(mean, "right")
    return Input(feature, ABOVE, knots, codes, values, median, int(pivot), scale)


def _knots(ordered: Floats, is_date: bool) -> Floats:
    """Every value but the greatest if they are few; else short numbers near quantiles, denser in the tails."""
    anchors = ordered[np.flatnonzero(np.append(ordered[1:] > ordered[:-1], True))]
    leeway, n_quantiles = 0.01, min(max(len(ordered) // _ROWS_A_KNOT, _FEW_VALUES), _MAX_KNOTS)
    if len(anchors) > n_quantiles:
        quantiles = (1 - np.cos(np.linspace(0, np.pi, n_quantiles))) / 2
        anchors, leeway = np.unique(ordered[np.rint(quantiles * (len(ordered) - 1)).astype(np.intp)]), 0.49
    knots = anchors[:-1].copy()
    _shorten(anchors, leeway, is_date, knots)
    return knots


@kernel
def _shorten(anchors: Floats, leeway: float, is_date: bool, knots: Floats) -> None:
    """Move each knot to a short number, by at most `leeway` times the gap to its nearer neighbour."""
    for index in range(len(knots)):
        anchor = anchors[index]
        reach = leeway * min(anchors[index + 1] - anchor, anchor - anchors[index - 1] if index else np.inf)
        # A number's threshold strays by a hundredth of this from the middle, and a date's by all of it.
        window = reach if is_date else 100 * reach
        if np.isfinite(abs(anchor) + window):
            short = threshold_between(anchor - window, anchor + window, is_date)
            knots[index] = short if abs(short - anchor) <= reach else anchor
