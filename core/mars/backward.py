"""The backward pass: drop the least useful term again and again, and keep the model with the best GCV."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.mars.basis import Basis

_EXACT = 1e-20  # A residual under this share of the total is rounding error, which must not choose among exact fits.


class Pruned(NamedTuple):
    kept: Longs  # ascending indices of the basis' terms, the constant first
    gains: Floats  # for each of them, the squares that it explains beyond the terms that would be dropped after it


def backward_pass(basis: Basis, n_rows: int, penalty: float) -> Pruned:
    order, gains = _rank_terms(basis)
    later_gains = np.append(gains[:0:-1].cumsum()[::-1], 0.0)
    squares = np.maximum(basis.residual_squares() + later_gains, _EXACT * basis.total_squares)
    n_terms = np.arange(1, len(order) + 1)
    # Friedman 1991, eqs. 30 and 32: a coefficient for each term, and `penalty` for each knot, which two terms share.
    freedom = n_rows - n_terms - penalty * (n_terms - 1) / 2
    gcv = np.divide(squares, freedom**2, out=np.full(len(order), np.inf), where=freedom > 0)
    best = np.argsort(order[: gcv.argmin() + 1])
    return Pruned(order[best], gains[best])


def _rank_terms(basis: Basis) -> tuple[Longs, Floats]:
    """The terms from the last dropped, the constant, to the first, and what dropping each cost."""
    # Row j is the direction that term j alone gives the model: its coefficient is this row times the projections.
    duals = np.linalg.inv(basis.r)
    remaining = list(range(1, len(duals)))
    order, gains = np.zeros(len(duals), np.int64), np.zeros(len(duals))
    while remaining:
        directions = duals[remaining] / np.linalg.norm(duals[remaining], axis=1, keepdims=True)
        losses = np.square(directions @ basis.projections).sum(axis=1)
        weakest, rank = int(losses.argmin()), len(remaining)
        order[rank], gains[rank] = remaining.pop(weakest), losses[weakest]
        duals -= np.outer(duals @ directions[weakest], directions[weakest])
    return order, gains
