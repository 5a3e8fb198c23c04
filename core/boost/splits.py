"""Find a feature's best split from its cumulative histogram."""

from typing import Any, NamedTuple

import numpy as np

from core.arrays import Bytes, Floats, Longs
from core.boost.quantise import Packing
from core.boost.state import ABSENT, GRADIENT, HESSIAN, LEFT, NONE, RIGHT, SQUARES, Settings
from core.data.bins import UNKNOWN
from core.heap import argsort
from core.intrinsics import bits_float, float_bits, signed
from core.jit import inlined, subroutine

# The low bits of a gain give way to its cut, so that one integer maximum, which vectorises, finds both.
_CUT_MASK = (1 << 28) - 1

_NOISE_MULTIPLE = 25.0  # A gain must be five standard deviations clear of what rounding alone could give.
_FLOAT_NOISE = 1e-13
# The best parting of k categories that mean nothing gains about 2 / pi * k times the gradients' dispersion. Splits
# compete with a little more than that taken off, or a column of many categories would always win.
_LUCK = 0.8
_LEAST_MERIT = 0.01  # of the gain: a split that luck could explain still serves where there is no other
_CATEGORY_SUPPORT = 10  # Categories with fewer rows in a node stay together.
_CATEGORY_SMOOTHING = 10.0  # in rows of the node's mean hessian


class Scoring(NamedTuple):
    """How one node's words turn into values and gains."""

    packing: Packing
    gradient_unit: float
    hessian_unit: float
    hessian_noise: float  # the unit, if hessians were rounded
    l2: float
    lower: float
    upper: float
    min_samples_leaf: int
    min_gain: float
    luck: float  # the gain that one more category brings to a split by chance alone


@inlined
def scoring_of(settings: Settings, totals: Floats, node: Any) -> Scoring:
    packing = settings.packing
    noise = totals[HESSIAN] / packing.hessian_range if packing.hessian_range else 0.0
    units = totals[GRADIENT] / packing.gradient_range, noise if packing.hessian_range else 1.0
    # One more unit in each denominator keeps rows whose hessians all rounded down from promising a vast gain.
    l2, fewest = settings.l2 + noise, settings.min_samples_leaf
    luck = _LUCK * totals[SQUARES] / totals[HESSIAN]
    return Scoring(packing, units[0], units[1], noise, l2, node.lower, node.upper, fewest, settings.min_gain, luck)


@subroutine
def search_cuts(
    scoring: Scoring, counted: Longs, gradients: Longs, feature: int, direction: int, luck: float, best: Any
) -> bool:
    """Replace `best` if a cut of these bins has more merit, and say so. They come as their first and last word."""
    mask, last = scoring.packing.count_mask, len(counted) - 1
    value, parent = _fit(scoring, counted[last], gradients[last])
    has_unknown = counted[UNKNOWN] & mask > 0
    found, unknown_side = 0, RIGHT
    for side in range(RIGHT, LEFT - 1 if has_unknown else LEFT, -1):
        key = _best_cut(scoring, counted, gradients, side, direction, parent)
        if key & ~_CUT_MASK > found:
            found, unknown_side = key, side
    gain = bits_float(found & ~_CUT_MASK)
    merit = max(gain - luck, gain * _LEAST_MERIT)
    if merit < best.merit or (merit == best.merit and feature > best.feature):
        return False
    if gain < scoring.min_gain or gain <= _noise(scoring, counted[last], value) + _FLOAT_NOISE * parent:
        return False
    cut = _CUT_MASK - (found & _CUT_MASK)
    left, left_gradient = counted[cut] - unknown_side * counted[0], gradients[cut] - unknown_side * gradients[0]
    left_value = _fit(scoring, left, left_gradient)[0]
    right_value = _fit(scoring, counted[last] - left, gradients[last] - left_gradient)[0]
    next_bin = _first_reaching(counted, mask, (counted[cut] & mask) + 1)
    best.feature, best.cut, best.next_bin = feature, cut, next_bin if next_bin <= last else NONE
    best.unknown_side, best.left_count = unknown_side if has_unknown else ABSENT, left & mask
    best.gain, best.merit, best.middle = gain, merit, (left_value + right_value) / 2
    return True


@inlined
def _best_cut(scoring: Scoring, counted: Longs, gradients: Longs, side: int, direction: int, parent: float) -> int:
    """The greatest gain with unknown values on the given side, and in its low bits the first cut that has it."""
    total, total_gradient = counted[-1], gradients[-1]
    unknown, unknown_gradient = side * counted[UNKNOWN], side * gradients[UNKNOWN]
    mask, fewest = scoring.packing.count_mask, scoring.min_samples_leaf
    first = _first_reaching(counted, mask, (unknown & mask) + fewest)
    end = _first_reaching(counted, mask, (unknown & mask) + (total & mask) - fewest + 1)
    is_free = direction == 0 and scoring.lower == -np.inf and scoring.upper == np.inf
    best = 0
    for cut in range(np.uint64(first), np.uint64(end)):
        left, left_gradient = counted[cut] - unknown, gradients[cut] - unknown_gradient
        if is_free:  # The same sum of scores as below, with one division for two.
            g_left, h_left = _unpack(scoring, left, left_gradient)
            g_right, h_right = _unpack(scoring, total - left, total_gradient - left_gradient)
            h_left, h_right = h_left + scoring.l2, h_right + scoring.l2
            score = (g_left * g_left * h_right + g_right * g_right * h_left) / (h_left * h_right)
        else:
            left_value, left_score = _fit(scoring, left, left_gradient)
            right_value, right_score = _fit(scoring, total - left, total_gradient - left_gradient)
            score = left_score + right_score if direction * (right_value - left_value) >= 0 else -np.inf
        best = max(best, (float_bits(score - parent) & ~_CUT_MASK) | (_CUT_MASK - signed(cut)))
    return best


@inlined
def _first_reaching(counted: Longs, mask: int, count: int) -> int:
    """The first bin after UNKNOWN whose cumulative count is at least the given one, or the number of bins."""
    below, length = 0, len(counted)
    while length > 1:
        half = length >> 1
        below += half * (counted[np.uint64(below + half)] & mask < count)
        length -= half
    return below + 1


@inlined
def _fit(scoring: Scoring, counted: int, gradients: int) -> tuple[float, float]:
    """The best value within the bounds, and twice the loss that it saves: Chen and Guestrin 2016, eq. 4 to 6."""
    gradient, hessian = _unpack(scoring, counted, gradients)
    hessian += scoring.l2
    value = -gradient / hessian
    value = value if value > scoring.lower else scoring.lower
    value = value if value < scoring.upper else scoring.upper
    return value, -value * (2 * gradient + hessian * value)


@inlined
def _unpack(scoring: Scoring, counted: int, gradients: int) -> tuple[float, float]:
    packing = scoring.packing
    hessian = (counted >> packing.hessian_shift) & packing.hessian_mask
    return (gradients >> packing.gradient_shift) * scoring.gradient_unit, hessian * scoring.hessian_unit


@inlined
def _noise(scoring: Scoring, counted: int, value: float) -> float:
    """The gain that rounding can feign among rows that all want the same value."""
    hessian = _unpack(scoring, counted, 0)[1]
    # Rounding a row has a variance of a quarter at most, and less for one far below a unit.
    variance = min((counted & scoring.packing.count_mask) / 4, hessian / scoring.hessian_unit)
    variance *= scoring.gradient_unit**2 + (value * scoring.hessian_noise) ** 2
    return _NOISE_MULTIPLE * variance / (hessian + scoring.l2)


@subroutine
def rank_categories(scoring: Scoring, counted: Longs, gradients: Longs, keys: Floats, ranks: Longs) -> int:
    """Order a feature's categories by their values (Fisher 1958), so that it can be searched as a number.

    `ranks` gets the two cumulative words in that order, with the rare categories pooled where a number has its
    unknown values, and then the category at each place. Gives the number of places.
    """
    mask, support = scoring.packing.count_mask, min(_CATEGORY_SUPPORT, scoring.min_samples_leaf)
    total, total_gradient = counted[-1], gradients[-1]
    gradient, hessian = _unpack(scoring, total, total_gradient)
    mean, smoothing = gradient / (hessian + scoring.l2), _CATEGORY_SMOOTHING * hessian / (total & mask) + scoring.l2
    order, codes, n_ranked = ranks[2], ranks[3], signed(0)
    for code in range(len(counted)):
        if _in_bin(counted, code) & mask >= support:
            gradient, hessian = _unpack(scoring, _in_bin(counted, code), _in_bin(gradients, code))
            keys[n_ranked], codes[n_ranked] = (mean * hessian - gradient) / (hessian + smoothing), code
            n_ranked += 1
    argsort(keys, order, n_ranked)
    for place in range(n_ranked, 0, -1):
        code = codes[order[place - 1]]
        ranks[0, place], ranks[1, place], order[place] = total, total_gradient, code
        total, total_gradient = total - _in_bin(counted, code), total_gradient - _in_bin(gradients, code)
    ranks[0, 0], ranks[1, 0] = total, total_gradient
    return n_ranked + 1


@subroutine
def mark_sides(count_mask: int, counted: Longs, order: Longs, split: Any, sides: Bytes) -> None:
    """Turn a split of the ranked categories into a side for each."""
    for code in range(len(counted)):
        sides[code] = split.unknown_side if _in_bin(counted, code) & count_mask else ABSENT
    for place in range(1, len(order)):
        sides[order[place]] = LEFT if place <= split.cut else RIGHT
    split.unknown_side = sides[UNKNOWN]


@inlined
def _in_bin(cumulative: Longs, code: int) -> int:
    return int(cumulative[code] - (cumulative[code - 1] if code else 0))
