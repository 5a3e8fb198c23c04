"""Find the best cut of each number column in a panel."""

import math
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Records
from core.data.bins import N_CODES
from core.grow.binned.rows import BinnedRows
from core.grow.binned.state import Growth, Panel, Search
from core.grow.binned.sums import sum_left
from core.grow.criteria import NO_SPLIT, TIE
from core.grow.limits import ENTROPY, POISSON
from core.intrinsics import signed
from core.jit import inlined
from core.lanes import WIDTH, Lanes, any_lane, load, log2, spread, store, where

_GAINS, _CUTS, _DIRECTIONS = range(3)


class Form(NamedTuple):
    """What scoring a cut involves."""

    n_present: int
    is_regression: np.bool_
    is_logarithmic: np.bool_
    least_rows: float
    is_constrained: np.bool_


class Best(NamedTuple):
    score: Lanes  # minus the cost of both sides, but for terms that are the same at every cut
    cut: Lanes  # negated if unknown values go right
    excess: Lanes  # the right side's weight less the left's


@inlined
def cut_numbers(
    binned: BinnedRows, growth: Growth, search: Search, panel: Panel, work: Any, entries: Records, n_lanes: int
) -> float:
    """Note the gain and the cut of the features in the first `n_lanes` of the panel, and give the greatest gain."""
    for lane in range(WIDTH if growth.is_constrained else 0):
        panel.answers[_DIRECTIONS * WIDTH + lane] = growth.limits.monotonic[panel.features[lane]]
    n_cuts, cuts = sum_left(binned, growth, panel, search.channel, work, entries, n_lanes)
    _best_cuts(growth, panel, work, cuts, n_cuts)
    greatest = NO_SPLIT
    for lane in range(n_lanes):
        slot, gain = panel.slots[lane], panel.answers[_GAINS * WIDTH + lane]
        search.gains[slot], search.cuts[slot] = gain, panel.answers[_CUTS * WIDTH + lane]
        greatest = max(greatest, gain)
    return greatest


@inlined
def _best_cuts(growth: Growth, panel: Panel, work: Any, cuts: Floats, n_cuts: int) -> None:
    criterion, sums, yes, no = growth.limits.criterion, panel.sums, np.bool_(True), np.bool_(False)
    is_regression, is_logarithmic = np.bool_(growth.n_classes == 0), np.bool_(criterion in (ENTROPY, POISSON))
    least_rows, is_constrained = float(growth.limits.min_samples_leaf), np.bool_(growth.is_constrained)
    form = Form(signed(work.n_present), is_regression, is_logarithmic, least_rows, is_constrained)
    is_plain = not is_logarithmic and least_rows == 1 and not is_constrained
    unknown_weight = spread(0.0)
    for channel in range(signed(is_regression), form.n_present + signed(is_regression)):
        unknown_weight += load(sums, channel * n_cuts)

    # First with the unknown values on the left, where they were summed, and then on the right.
    best, least_weight, sign = Best(spread(-math.inf), spread(0.0), spread(0.0)), unknown_weight, 1.0
    while True:
        given = cuts, sums, n_cuts, work, load(panel.answers, _DIRECTIONS), least_weight, sign, best
        # With its form known, LLVM makes the sweep a third as long.
        if is_plain and is_regression:
            best = _sweep(Form(signed(1), yes, no, 1.0, no), *given)
        elif is_plain and form.n_present == 2:
            best = _sweep(Form(signed(2), no, no, 1.0, no), *given)
        elif is_plain:
            best = _sweep(Form(form.n_present, no, no, 1.0, no), *given)
        else:
            best = _sweep(form, *given)
        if not any_lane(least_weight > 0.0):
            break
        _turn_unknown(sums, n_cuts, form.n_present + signed(is_regression) + (least_rows > 1))
        least_weight, sign = spread(0.0), -1.0

    score = best.score + _tilt(work) * where(best.cut > 0.0, best.cut, 0.0 - best.cut)
    gain = (score - _whole_score(form, sums, n_cuts, work.weight)) * (math.log(2.0) if criterion == POISSON else 1.0)
    store(panel.answers, _GAINS, where(score > -math.inf, where(gain > 0.0, gain, 0.0), NO_SPLIT))
    # Where no value is unknown, those that come later follow the heavier side.
    store(panel.answers, _CUTS, where((unknown_weight == 0.0) & (best.excess > 0.0), 0.0 - best.cut, best.cut))


@inlined
def _sweep(
    form: Form,
    cuts: Floats,
    sums: Floats,
    n_cuts: int,
    work: Any,
    directions: Lanes,
    least_weight: Lanes,
    sign: float,
    best: Best,
) -> Best:
    """Improve on `best` with the candidates whose left side weighs more than `least_weight`."""
    best_score, best_cut, best_excess = best
    for cut in range(1, n_cuts - 1):
        left, right = _sides(sums, n_cuts, signed(0), cut)
        left_total, right_total, left_terms, right_terms = left, right, _term(form, left), _term(form, right)
        for channel in range(1, form.n_present):
            left, right = _sides(sums, n_cuts, channel, cut)
            left_total, right_total = left_total + left, right_total + right
            left_terms, right_terms = left_terms + _term(form, left), right_terms + _term(form, right)
        weights = _sides(sums, n_cuts, signed(1), cut) if form.is_regression else (left_total, right_total)
        is_allowed = (weights[0] > least_weight) & (weights[1] > 0.0)
        if form.is_logarithmic:
            score = left_terms + right_terms - left_total * log2(weights[0]) - right_total * log2(weights[1])
            is_allowed &= (left_total > 0.0) & (right_total > 0.0)  # Poisson's sides need events.
        else:
            score = left_terms / weights[0] + right_terms / weights[1]
        if form.least_rows > 1:
            n_left, n_right = _sides(sums, n_cuts, form.n_present + signed(form.is_regression), cut)
            is_allowed &= (n_left >= form.least_rows) & (n_right >= form.least_rows)
        if form.is_constrained:
            is_allowed &= _is_monotonic(work, left / weights[0], right / weights[1], directions)
        score = where(is_allowed, score - _tilt(work) * load(cuts, cut), -math.inf)
        best_cut = where(score > best_score, sign * load(cuts, cut), best_cut)
        best_excess = where(score > best_score, weights[1] - weights[0], best_excess)
        best_score = where(score > best_score, score, best_score)
    return Best(best_score, best_cut, best_excess)


@inlined
def _tilt(work: Any) -> float:
    """Taken off a score for each bin of its cut, so that the lowest of those that tie wins."""
    return float(TIE / N_CODES * work.cost)


@inlined
def _term(form: Form, total: Lanes) -> Lanes:
    return total * (log2(total) if form.is_logarithmic else total)


@inlined
def _sides(sums: Floats, n_cuts: int, channel: int, cut: int) -> tuple[Lanes, Lanes]:
    """An empty right side is exactly zero, since the last candidate added the same rows in the same order."""
    left = load(sums, channel * n_cuts + cut)
    return left, load(sums, channel * n_cuts + n_cuts - 1) - left


@inlined
def _whole_score(form: Form, sums: Floats, n_cuts: int, weight: float) -> Lanes:
    total, terms = spread(0.0), spread(0.0)
    for channel in range(form.n_present):
        whole = load(sums, channel * n_cuts + n_cuts - 1)
        total, terms = total + whole, terms + _term(form, whole)
    return terms - total * math.log2(weight) if form.is_logarithmic else terms / weight


@inlined
def _is_monotonic(work: Any, left: Lanes, right: Lanes, direction: Lanes) -> Any:
    lower, upper = where(direction > 0.0, left, right) + work.centre, where(direction > 0.0, right, left) + work.centre
    return ((lower >= work.lower) & (upper >= lower) & (work.upper >= upper)) | (direction == 0.0)


@inlined
def _turn_unknown(sums: Floats, n_cuts: int, n_channels: int) -> None:
    for channel in range(n_channels):
        unknown = load(sums, channel * n_cuts)
        for index in range(channel * n_cuts + 1, (channel + 1) * n_cuts - 1):
            store(sums, index, load(sums, index) - unknown)
