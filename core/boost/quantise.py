"""Round a row's gradient and hessian, and pack them with a count of one, so that a row is one integer add.

Integer sums are the same in any order, and a histogram less another is exact. Each tree scales the gradients by their
total rather than their largest, so no sum overflows and an outlier takes no more than its share of the range.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.hashing import mix
from core.jit import inlined

_HEADROOM = 15 / 16  # Rounding at random can raise a total: this leaves 30 standard deviations at the least.
_FEWEST_UNITS = 1 / 8  # With less of the hessian's range than this, a light row is lost in the rounding.
_MOST_COUNT_BITS = 22  # in a word that the gradient shares


class Packing(NamedTuple):
    """From the low bits up: the count, the hessian, the signed gradient. With two words, the gradient has the last."""

    n_words: int
    count_mask: int
    hessian_shift: int
    hessian_mask: int
    gradient_shift: int
    hessian_range: float  # what all rows' hessians add up to; zero if each is 1, and the count stands in for them
    gradient_range: float


def choose_packing(n_rows: int, has_unit_hessians: bool, light_share: float) -> Packing:
    """One word if it does justice to a row that has `light_share` of the total, else two."""
    count_bits = n_rows.bit_length()
    count_mask = (1 << count_bits) - 1
    if has_unit_hessians:
        return Packing(1, count_mask, 0, count_mask, count_bits, 0.0, _range(63 - count_bits))
    n_words, hessian_bits = 1, (64 - count_bits) // 2 - 1
    gradient_shift = count_bits + hessian_bits
    if light_share * _range(hessian_bits) < _FEWEST_UNITS or count_bits > _MOST_COUNT_BITS:
        n_words, hessian_bits, gradient_shift = 2, 63 - count_bits, 0
    ranges = _range(hessian_bits), _range(63 - gradient_shift)
    return Packing(n_words, count_mask, count_bits, (1 << hessian_bits) - 1, gradient_shift, *ranges)


def _range(bits: int) -> float:
    return _HEADROOM * 2.0**bits


@inlined
def quantise(
    packing: Packing, gradients: Floats, hessians: Floats, totals: Floats, key: np.uint64, start: int, words: Longs
) -> None:
    """Write the words of the rows from `start` on. A hash of the row rounds up or down, without bias."""
    gradient_scale, hessian_scale = packing.gradient_range / totals[0], packing.hessian_range / totals[1]
    first_words, last_words = words[0, start:], words[-1, start:]
    for row in range(len(gradients)):
        dither = np.int64(mix(key, start + row) >> np.uint64(32))
        gradient = np.int64(np.floor(gradients[row] * gradient_scale + (dither >> 16) * 2.0**-16))
        hessian = np.int64(hessians[row] * hessian_scale + (dither & 0xFFFF) * 2.0**-16)
        counted, shifted = (hessian << packing.hessian_shift) + 1, gradient << packing.gradient_shift
        if packing.n_words == 1:
            first_words[row] = counted + shifted
        else:
            first_words[row], last_words[row] = counted, shifted
