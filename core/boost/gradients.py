"""Each row's gradient and hessian at its current score, in loops that vectorise."""

import math
from typing import Any, NamedTuple

import numpy as np
from numba import types

from core.arrays import Floats
from core.intrinsics import bits_float, float_bits, instruction
from core.jit import inlined, kernel, subroutine

LOGISTIC, SOFTMAX, SQUARED, PINBALL, POISSON = range(5)

BLOCK = 2048  # Floats are summed block by block, in an order that no number of threads changes.

_LARGEST_EXPONENT = 150.0  # so that no square or sum of gradients overflows
_ROUNDER = 1.5 * 2.0**52  # Adding it leaves the nearest whole number in a float's low bits.
_LOG_2 = math.log(2)
_TAYLOR = tuple(1 / math.factorial(power) for power in range(9, -1, -1))


class Objective(NamedTuple):
    """What a round's trees are fitted to. Each array covers all of the table's rows."""

    loss: int
    quantile: float
    target: Floats
    weights: Floats  # zero for a row that is not in this round's bag
    scores: Floats  # (n_blocks, n_outputs, BLOCK): one output of a block, and all outputs of a row, are both close
    normalisers: Floats  # for SOFTMAX, the log of the sum of exp(score) as the round began


@subroutine
def differentiate(objective: Objective, output: int, block: int, gradients: Floats, hessians: Floats) -> None:
    """Fill one block's gradients and hessians."""
    start = block * BLOCK
    scores, target, weights = objective.scores[block, output], objective.target[start:], objective.weights[start:]
    if objective.loss == LOGISTIC:
        for row in range(len(gradients)):
            odds = _exp(scores[row])
            miss = 1 / (1 + odds)
            gradients[row] = weights[row] * miss * (-1.0 if target[row] else odds)
            hessians[row] = weights[row] * miss * miss * odds
    elif objective.loss == SOFTMAX:
        n_classes, normalisers = objective.scores.shape[1], objective.normalisers[start:]
        redundancy = n_classes / max(n_classes - 1, 1)  # Friedman 2001, eq. 32
        for row in range(len(gradients)):
            probability = min(_exp(scores[row] - normalisers[row]), 1.0)
            gradients[row] = weights[row] * (probability - (target[row] == output))
            hessians[row] = weights[row] * redundancy * probability * (1 - probability)
    elif objective.loss == POISSON:
        for row in range(len(gradients)):
            mean = _exp(scores[row])
            gradients[row], hessians[row] = weights[row] * (mean - target[row]), weights[row] * mean
    else:
        for row in range(len(gradients)):
            error = scores[row] - target[row]
            if objective.loss == PINBALL:
                error = (error > 0) * (1 - objective.quantile) - (error < 0) * objective.quantile
            gradients[row], hessians[row] = weights[row] * error, weights[row]


@kernel
def normalise(objective: Objective, first_block: int, end_block: int, totals: Floats) -> None:
    """Set the normalisers of a run of blocks; `totals` is room for one block."""
    for block in range(first_block, end_block):
        scores, largest = objective.scores[block], objective.normalisers[block * BLOCK : (block + 1) * BLOCK]
        for row in range(len(largest)):
            largest[row], totals[row] = -np.inf, 0.0
        for output in range(len(scores)):
            for row in range(len(largest)):
                largest[row] = max(largest[row], scores[output, row])
        for output in range(len(scores)):
            for row in range(len(largest)):
                totals[row] += _exp(scores[output, row] - largest[row])
        for row in range(len(largest)):
            largest[row] += math.log(totals[row])


@inlined
def total_magnitude(values: Floats) -> float:
    total = 0.0
    for position in range(len(values)):
        total = _add_in_lanes(total, abs(values[position]))
    return total


@inlined
def total_square(values: Floats) -> float:
    total = 0.0
    for position in range(len(values)):
        total = _add_in_lanes(total, values[position] * values[position])
    return total


@inlined
def _exp(value: float) -> float:
    """Good to 1e-11. The C library's exp is a call, which keeps a loop from vectorising."""
    value = min(max(value, -_LARGEST_EXPONENT), _LARGEST_EXPONENT)
    rounded = value * (1 / _LOG_2) + _ROUNDER
    rest = value - (rounded - _ROUNDER) * _LOG_2
    series = 0.0
    for power in range(len(_TAYLOR)):
        series = series * rest + _TAYLOR[power]
    return float(bits_float(float_bits(series) + (float_bits(rounded) << 52)))


@instruction
def _add_in_lanes(typing: Any, total: Any, value: Any) -> Any:
    """An add that the compiler may regroup, once and for all, into a vector's lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(*args, flags=("reassoc",))

    return types.float64(types.float64, types.float64), emit
