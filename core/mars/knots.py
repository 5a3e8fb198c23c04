"""Score all the factors that one input can add to one parent term, in a single pass over the rows.

A candidate h lowers the residual sum of squares by (r·h)² / (h·h - Σ(q·h)²), where r is the residual and the q are
the model's orthonormal basis. Friedman's update (1991, eq. 52) gives a hinge's products from those of the next knot.
Here the denominator is also kept from step to step, so a pass covers the newest q alone, not the whole basis.
"""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs, Rows
from core.jit import inlined, kernel
from core.mars.inputs import Input
from core.model.terms import ABOVE

TIE = 1e-9  # Gains as close as this, relatively, go to the earlier candidate.
_ALPHA = 0.05  # the chance that a run of noise is taken for a bend


class Guards(NamedTuple):
    """What a candidate must rest on. Only rows where its parent is not zero count."""

    min_span: int  # the fewest rows from one knot to the next, or under an indicator
    end_span: int  # the fewest rows beyond a knot
    novelty: float  # the least share of its square that lies outside the basis

    @classmethod
    def of(cls, n_inputs: int, n_rows: int, is_interaction: bool) -> Guards:
        """Friedman 1991, eqs. 43 and 45."""
        min_span = max(int(math.log2(-n_inputs * n_rows / math.log1p(-_ALPHA)) / 2.5), 1)
        end_span = int(3 - math.log2(_ALPHA / n_inputs))
        if is_interaction:
            # Products that rest on few rows, or that nearly cancel each other, extrapolate wildly.
            return cls(min_span, 2 * end_span, 0.01)
        return cls(min_span, min(end_span, n_rows // 3), 1e-9)


class Candidates(NamedTuple):
    """An entry for each of an input's points, and a last one for its line, x - the pivot."""

    unexplained: Floats  # h·h - Σ(q·h)²
    overlap: Floats  # h·line - Σ(q·h)(q·line)
    floor: Floats  # what `unexplained` must exceed; infinity where there are too few rows


class Best(NamedTuple):
    point: int  # -1 if there is none
    point_gain: float  # beyond that of the line
    line_gain: float  # zero for indicators, and where the model has the line already


def start_candidates(source: Input, rows: Rows, parent: Floats, guards: Guards) -> Candidates:
    """`parent` holds the parent term's values on `rows`, which are all those where it is not zero."""
    n_entries = len(source.points) + 1
    counts, moments = np.zeros(n_entries, np.int64), np.zeros((n_entries, 3))
    candidates = Candidates(np.zeros(n_entries), np.zeros(n_entries), np.full(n_entries, np.inf))
    _add_moments(source, rows, parent, counts, moments)
    if source.op == ABOVE:
        _hinge_squares(source, moments, candidates)
        _admit_knots(counts, len(rows), guards, candidates)
    else:
        candidates.unexplained[:-1] = moments[:-1, 0]
        admitted = np.flatnonzero(np.minimum(counts, len(rows) - counts)[:-1] >= guards.min_span)
        candidates.floor[admitted] = guards.novelty * moments[admitted, 0]
    return candidates


def best_candidate(source: Input, rows: Rows, vectors: Floats, n_new: int, candidates: Candidates) -> Best:
    """`vectors` is (len(rows), width): the parent times each of `n_new` new q, then times each residual."""
    products = np.zeros((len(source.points) + 1, vectors.shape[1]))
    if source.op == ABOVE:
        _hinge_products(source, rows, vectors, np.zeros((len(products), 2, vectors.shape[1])), products)
    else:
        _indicator_products(source, rows, vectors, products)
    return Best(*_choose(products, n_new, candidates))


@inlined
def _past_knot(source: Input, value: float, knot: int) -> float:
    # Sums of distances from the nearest knot keep their digits under any offset, as sums of the values would not.
    return float((source.fill if np.isnan(value) else value) * source.scale - source.points[knot] * source.scale)


@kernel
def _add_moments(source: Input, rows: Rows, parent: Floats, counts: Longs, moments: Floats) -> None:
    for position in range(len(rows)):
        code = source.codes[rows[position]]
        distance = _past_knot(source, source.values[rows[position]], code) if source.op == ABOVE else 0.0
        square = parent[position] * parent[position]
        counts[code] += 1
        moments[code, 0] += square
        moments[code, 1] += square * distance
        moments[code, 2] += square * distance * distance


@kernel
def _hinge_squares(source: Input, moments: Floats, candidates: Candidates) -> None:
    """Sweep from each end to the pivot, carrying the sums of parent² times 1, the hinge and its square."""
    knots, pivot, line = source.points, source.pivot, len(source.points)
    mass = first = second = 0.0
    for knot in range(line - 1, pivot - 1, -1):
        gap = _past_knot(source, knots[min(knot + 1, line - 1)], knot)
        second += gap * (2 * first + gap * mass) + moments[knot, 2]
        first += gap * mass + moments[knot, 1]
        mass += moments[knot, 0]
        candidates.unexplained[knot] = second
        candidates.overlap[knot] = second + _past_knot(source, knots[knot], pivot) * first
    candidates.unexplained[line] = second
    mass = first = second = 0.0
    for knot in range(pivot):
        candidates.unexplained[knot] = second
        candidates.overlap[knot] = _past_knot(source, knots[knot], pivot) * first - second
        gap = _past_knot(source, knots[knot + 1], knot)
        mass, first = mass + moments[knot, 0], first - moments[knot, 1]
        second += gap * (2 * first + gap * mass) + moments[knot, 2]
        first += gap * mass
    candidates.unexplained[line] += second


@kernel
def _admit_knots(counts: Longs, n_rows: int, guards: Guards, candidates: Candidates) -> None:
    line = len(counts) - 1
    candidates.floor[line] = guards.novelty * candidates.unexplained[line]
    n_passed, next_allowed = counts[0], guards.end_span
    for knot in range(1, line):
        n_passed += counts[knot]
        if counts[knot] and next_allowed <= n_passed <= n_rows - guards.end_span:
            candidates.floor[knot] = guards.novelty * candidates.unexplained[knot]
            next_allowed = n_passed + guards.min_span


@kernel
def _hinge_products(source: Input, rows: Rows, vectors: Floats, sums: Floats, products: Floats) -> None:
    knots, pivot, line, width = source.points, source.pivot, len(source.points), vectors.shape[1]
    for position in range(len(rows)):
        code = source.codes[rows[position]]
        distance = _past_knot(source, source.values[rows[position]], code)
        for vector in range(width):
            entry = vectors[position, vector]
            sums[code, 0, vector] += entry
            sums[code, 1, vector] += entry * distance
    for vector in range(width):
        mass = above = 0.0
        for knot in range(line - 1, pivot - 1, -1):
            above += _past_knot(source, knots[min(knot + 1, line - 1)], knot) * mass + sums[knot, 1, vector]
            mass += sums[knot, 0, vector]
            products[knot, vector] = above
        mass = below = 0.0
        for knot in range(pivot):
            products[knot, vector] = below
            mass += sums[knot, 0, vector]
            below += _past_knot(source, knots[knot + 1], knot) * mass - sums[knot, 1, vector]
        products[line, vector] = above - below


@kernel
def _indicator_products(source: Input, rows: Rows, vectors: Floats, products: Floats) -> None:
    for position in range(len(rows)):
        code = source.codes[rows[position]]
        for vector in range(vectors.shape[1]):
            products[code, vector] += vectors[position, vector]


@kernel
def _choose(products: Floats, n_new: int, candidates: Candidates) -> tuple[int, float, float]:
    """A mirrored pair spans what the line and one hinge do, so each hinge is scored with the line taken out."""
    unexplained, overlap, floor = candidates
    line, width = len(products) - 1, products.shape[1]
    for entry in range(line + 1):
        for vector in range(n_new):
            unexplained[entry] -= products[entry, vector] * products[entry, vector]
            overlap[entry] -= products[entry, vector] * products[line, vector]
    per_line = 1 / unexplained[line] if unexplained[line] > floor[line] else 0.0
    line_gain = 0.0
    for vector in range(n_new, width):
        line_gain += products[line, vector] * products[line, vector] * per_line
    best, best_gain = -1, 0.0
    for point in range(line):
        slope = overlap[point] * per_line
        square = unexplained[point] - slope * overlap[point]
        if square > floor[point]:
            gain = 0.0
            for vector in range(n_new, width):
                product = products[point, vector] - slope * products[line, vector]
                gain += product * product
            if gain / square > best_gain * (1 + TIE):
                best, best_gain = point, gain / square
    return best, best_gain, line_gain
