"""Choose the number that a rule prints and the model uses to separate two neighbouring values."""

import math

import numpy as np

from core.jit import inlined, kernel

_TOLERANCE = 0.005  # of the gap, from its midpoint
_LARGEST_EXPONENT = 308
_POWERS_OF_TEN = np.array([float(f"1e{exponent}") for exponent in range(_LARGEST_EXPONENT + 1)])
_DATE_STEPS = (86400.0, 3600.0, 60.0, 1.0)


@kernel
def threshold_between(low: float, high: float, is_date: bool) -> float:
    """A short number t near the midpoint with low <= t < high; for dates, a whole day, hour, minute or second."""
    middle = low / 2 + high / 2  # Halves cannot overflow.
    if is_date:
        for step in _DATE_STEPS:
            candidate = np.floor(middle / step) * step
            if low <= candidate < high:
                return float(candidate)
    reach = (high / 2 - low / 2) * (2 * _TOLERANCE)
    if reach > 1e-300:
        # A window of 2 * reach holds at most one multiple of a wider step, and always one of the next finer step.
        exponent = math.ceil(math.log10(2 * reach))
        for finer in range(2):
            candidate = _round_to_power(middle, exponent - finer)
            if abs(candidate - middle) <= reach and low <= candidate < high:
                return candidate + 0.0
    return middle if low <= middle < high else low


@inlined
def _round_to_power(value: float, exponent: int) -> float:
    # One multiplication or division of two exact numbers gives the double nearest to the decimal.
    power = _POWERS_OF_TEN[abs(exponent)]
    return float(np.rint(value / power) * power if exponent >= 0 else np.rint(value * power) / power)
