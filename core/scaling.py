"""Bring numbers to where their squares can neither overflow nor vanish."""

import math


def unit_scale(magnitude: float) -> float:
    """The factor that brings a magnitude into [0.5, 1) and changes no digit."""
    return math.ldexp(1.0, -max(math.frexp(magnitude)[1], -1000))
