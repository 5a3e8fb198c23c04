"""The terms chosen so far, kept orthonormal, and what they leave of the response."""

import numpy as np

from core.arrays import Floats
from core.model.terms import Term

_DEPENDENT = 1e-8  # the share of a column's length below which nothing of it is new
_CANCELLED = 0.1  # Past this loss of length, one round of Gram-Schmidt leaves the result short of orthogonal.


class Basis:
    """A QR factorisation that grows by a column at a time. Every vector is scaled by the root of the row weights."""

    def __init__(self, root_weights: Floats, responses: Floats, max_terms: int) -> None:
        """`responses` is (n_responses, n_rows). The basis starts with the constant."""
        self.terms: list[Term] = []
        self.scales: list[float] = []  # by which each term was multiplied to give its column
        self.residuals = responses * root_weights
        self._q = np.empty((max_terms, len(root_weights)))  # Rows that are never written cost no memory.
        self._r = np.zeros((max_terms, max_terms))
        self._projections = np.empty((max_terms, len(responses)))
        self.add((), root_weights, 1.0)
        self.total_squares = self.residual_squares()

    @property
    def q(self) -> Floats:
        """(n_terms, n_rows)"""
        return self._q[: len(self.terms)]

    @property
    def r(self) -> Floats:
        """(n_terms, n_terms): column j is term j in the coordinates of q."""
        return self._r[: len(self.terms), : len(self.terms)]

    @property
    def projections(self) -> Floats:
        """(n_terms, n_responses): the responses in the coordinates of q."""
        return self._projections[: len(self.terms)]

    @property
    def room(self) -> int:
        """For more terms."""
        return len(self._q) - len(self.terms)

    def residual_squares(self) -> float:
        return float(np.vdot(self.residuals, self.residuals))

    def add(self, term: Term, column: Floats, scale: float) -> bool:
        """Add the term, unless the basis spans its column already."""
        index, length = len(self.terms), np.linalg.norm(column)
        coordinates = self.q @ column
        column = column - coordinates @ self.q
        if np.linalg.norm(column) < _CANCELLED * length:
            correction = self.q @ column
            column -= correction @ self.q
            coordinates += correction
        new_length = np.linalg.norm(column)
        if new_length <= _DEPENDENT * length:
            return False
        direction = np.divide(column, new_length, out=self._q[index])
        self._r[: index + 1, index] = *coordinates, new_length
        self._projections[index] = self.residuals @ direction
        self.residuals -= np.outer(self._projections[index], direction)
        self.terms.append(term)
        self.scales.append(scale)
        return True
