"""Natural logarithms of p-values and of Bonferroni multipliers, which stay finite however large the table."""

import math

import numpy as np

from core.arrays import Floats, Integer
from core.jit import inlined, kernel, subroutine

_PRECISION = 1e-14
_MAX_ITERATIONS = 10_000  # Convergence takes about the root of the degrees of freedom.


@kernel
def log_chi_square_tail(statistic: float, df: float) -> float:
    """The upper incomplete gamma function, by Abramowitz and Stegun 6.5.29 or 6.5.31."""
    if statistic <= 0 or df <= 0:
        return 0.0
    a, x = df / 2, statistic / 2
    if df == 1 and x < 500:
        return math.log(math.erfc(math.sqrt(x)))  # Most pairs of levels end here, at a fifth of the cost.
    log_front = a * math.log(x) - x - math.lgamma(a)
    if x < a + 1:
        term = total = 1 / a
        while term > total * _PRECISION:
            a += 1
            term *= x / a
            total += term
        return math.log1p(-total * math.exp(log_front))
    fraction = upper = x + 1 - a
    lower = 0.0
    for step in range(1, _MAX_ITERATIONS):
        upper, lower = _lentz(step * (a - step), x + 1 - a + 2 * step, upper, lower)
        fraction *= upper * lower
        if abs(upper * lower - 1) < _PRECISION:
            break
    return log_front - math.log(fraction)


@kernel
def log_f_tail(statistic: float, df: float, df_within: float) -> float:
    if statistic <= 0 or df_within <= 0:
        return 0.0
    a, b, odds = df_within / 2, df / 2, statistic * df / df_within
    log_front = b * math.log(odds) - (a + b) * math.log1p(odds) + math.lgamma(a + b) - math.lgamma(a) - math.lgamma(b)
    if odds > (b + 1) / (a + 1):
        return log_front - math.log(a * _beta_fraction(a, b, 1 / (1 + odds)))
    return math.log1p(-math.exp(log_front) / (b * _beta_fraction(b, a, odds / (1 + odds))))


@subroutine
def _beta_fraction(a: float, b: float, x: float) -> float:
    """The continued fraction of the incomplete beta function: Abramowitz and Stegun 26.5.8."""
    fraction, upper, lower = 1.0, 1.0, 0.0
    for step in range(1, _MAX_ITERATIONS):
        half = step // 2
        numerator = -(a + half) * (a + b + half) if step % 2 else half * (b - half)
        upper, lower = _lentz(numerator * x / ((a + step - 1) * (a + step)), 1.0, upper, lower)
        fraction *= upper * lower
        if step % 2 and abs(upper * lower - 1) < _PRECISION:
            break
    return fraction


@inlined
def _lentz(numerator: float, denominator: float, upper: float, lower: float) -> tuple[float, float]:
    """One more level of a continued fraction, whose value then grows by the product of the two results."""
    return denominator + numerator / upper, 1 / (denominator + numerator * lower)


@kernel
def log_ordered_groupings(n_levels: Integer, n_groups: Integer, has_floating: bool) -> float:
    """The ways to cut ordered levels into runs; a floating level joins any run or stands alone (Kass 1980)."""
    c, r = float(n_levels), float(n_groups)
    runs = math.lgamma(c) - math.lgamma(r) - math.lgamma(c - r + 1)
    return runs + math.log((r - 1 + r * (c - r)) / (c - 1)) if has_floating else runs


@kernel
def log_free_groupings(n_levels: Integer, n_groups: Integer, chances: Floats) -> float:
    """The Stirling number of the second kind. `chances` is room for n_groups + 1 numbers."""
    # The number itself overflows, so follow the chance that levels thrown at random have filled so many groups.
    for filled in range(n_groups + 1):
        chances[filled] = 1.0 if filled == 1 else 0.0
    for _ in range(n_levels - 1):
        for filled in range(n_groups, 0, -1):
            chances[filled] = (chances[filled] * filled + chances[filled - 1] * (n_groups - filled + 1)) / n_groups
    return float(np.log(chances[n_groups]) + n_levels * np.log(n_groups) - math.lgamma(n_groups + 1.0))
