"""Find the best cut of each number column in a panel."""

import math
from typing import Any

from core.arrays import Floats, Records
from core.data.bins import N_CODES
from core.grow.binned.rows import BinnedRows
from core.grow.binned.state import Growth, Panel, Search
from core.grow.binned.sums import sum_left
from core.grow.criteria import NO_SPLIT, TIE
from core.grow.limits import ENTROPY, POISSON
from core.jit import inlined
from core.lanes import WIDTH, Lanes, any_lane, load, log2, spread, store, where

_GAINS, _CUTS, _DIRECTIONS = range(3)


@inlined
def cut_numbers(
    binned: BinnedRows, growth: Growth, search: Search, panel: Panel, work: Any, entries: Records, n_lanes: int
) -> None:
    """Note the gain and the cut of the features in the first `n_lanes` of `panel.slots`."""
    for lane in range(WIDTH):
        feature = search.drawn[panel.slots[min(lane, n_lanes - 1)]]
        panel.features[lane] = feature
        panel.answers[_DIRECTIONS * WIDTH + lane] = growth.limits.monotonic[feature]
    _best_cuts(growth, panel, work, sum_left(binned, growth, panel, search.channel, work, entries, n_lanes))
    for lane in range(n_lanes):
        search.gains[panel.slots[lane]] = panel.answers[_GAINS * WIDTH + lane]
        search.cuts[panel.slots[lane]] = panel.answers[_CUTS * WIDTH + lane]


@inlined
def _best_cuts(growth: Growth, panel: Panel, work: Any, n_cuts: int) -> None:
    """A side's score is minus its cost, but for terms that are the same at every cut."""
    criterion, sums, n_present = growth.limits.criterion, panel.sums, work.n_present
    is_regression, is_logarithmic = growth.n_classes == 0, criterion in (ENTROPY, POISSON)
    least_rows, count_channel = float(growth.limits.min_samples_leaf), n_present + is_regression
    tilt = TIE * work.cost / N_CODES  # towards the lowest of the cuts that tie
    best, best_cut, best_excess = spread(-math.inf), spread(0.0), spread(0.0)

    unknown_weight = spread(0.0)
    for channel in range(is_regression, count_channel):
        unknown_weight += load(sums, channel * n_cuts)
    # First with the unknown values on the left, where they were summed, and then on the right.
    least_weight, sign = unknown_weight, 1.0
    while True:
        for cut in range(1, n_cuts - 1):
            left_total, right_total, left_terms, right_terms = spread(0.0), spread(0.0), spread(0.0), spread(0.0)
            left, right = left_total, right_total
            for channel in range(n_present):
                left, right = _sides(sums, n_cuts, channel, cut)
                left_total += left
                right_total += right
                left_terms += left * (log2(left) if is_logarithmic else left)
                right_terms += right * (log2(right) if is_logarithmic else right)
            left_weight, right_weight = _sides(sums, n_cuts, 1, cut) if is_regression else (left_total, right_total)
            is_allowed = (left_weight > least_weight) & (right_weight > 0.0)
            if is_logarithmic:
                score = left_terms + right_terms - left_total * log2(left_weight) - right_total * log2(right_weight)
                is_allowed &= (left_total > 0.0) & (right_total > 0.0)  # Poisson's sides need events.
            else:
                score = left_terms / left_weight + right_terms / right_weight
            if least_rows > 1:
                n_left, n_right = _sides(sums, n_cuts, count_channel, cut)
                is_allowed &= (n_left >= least_rows) & (n_right >= least_rows)
            if growth.is_constrained:
                is_allowed &= _is_monotonic(
                    work, left / left_weight, right / right_weight, load(panel.answers, _DIRECTIONS)
                )
            score = where(is_allowed, score - tilt * load(panel.cuts, cut), -math.inf)
            best_cut = where(score > best, sign * load(panel.cuts, cut), best_cut)
            best_excess = where(score > best, right_weight - left_weight, best_excess)
            best = where(score > best, score, best)
        if not any_lane(least_weight > 0.0):
            break
        _turn_unknown(sums, n_cuts, count_channel + (least_rows > 1))
        least_weight, sign = spread(0.0), -1.0

    best += tilt * where(best_cut > 0.0, best_cut, 0.0 - best_cut)
    gain = (best - _whole_score(sums, n_cuts, work, is_logarithmic)) * (math.log(2.0) if criterion == POISSON else 1.0)
    store(panel.answers, _GAINS, where(best > -math.inf, where(gain > 0.0, gain, 0.0), NO_SPLIT))
    # Where no value is unknown, those that come later follow the heavier side.
    store(panel.answers, _CUTS, where((unknown_weight == 0.0) & (best_excess > 0.0), 0.0 - best_cut, best_cut))


@inlined
def _sides(sums: Floats, n_cuts: int, channel: int, cut: int) -> tuple[Lanes, Lanes]:
    """An empty right side is exactly zero, since the last candidate added the same rows in the same order."""
    left = load(sums, channel * n_cuts + cut)
    return left, load(sums, channel * n_cuts + n_cuts - 1) - left


@inlined
def _whole_score(sums: Floats, n_cuts: int, work: Any, is_logarithmic: bool) -> Lanes:
    score = spread(0.0)
    for channel in range(work.n_present):
        total = load(sums, channel * n_cuts + n_cuts - 1)
        score += total * (log2(total / work.weight) if is_logarithmic else total / work.weight)
    return score


@inlined
def _is_monotonic(work: Any, left: Lanes, right: Lanes, direction: Lanes) -> Any:
    lower, upper = where(direction > 0.0, left, right) + work.centre, where(direction > 0.0, right, left) + work.centre
    is_kept = (lower >= work.lower) & (upper >= lower) & (work.upper >= upper)
    return is_kept | (direction == 0.0)


@inlined
def _turn_unknown(sums: Floats, n_cuts: int, n_channels: int) -> None:
    for first in range(0, n_channels * n_cuts, n_cuts):
        for index in range(first + 1, first + n_cuts - 1):
            store(sums, index, load(sums, index) - load(sums, first))
