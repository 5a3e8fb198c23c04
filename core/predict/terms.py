"""Score rows with MARS terms."""

import sys

import numpy as np

from core.arrays import Columns, Floats, Ints, Outputs, Records, Rows
from core.jit import inlined, kernel
from core.model.terms import Terms, factor_value

_LARGEST = sys.float_info.max


def score_terms(terms: Terms, columns: Columns, rows: Rows) -> Outputs:
    scores = np.zeros((len(rows), terms.n_outputs))
    _add_terms(terms.factors, terms.factor_start, terms.coefficients, columns, rows, scores)
    return scores


@inlined
def _finite(value: float) -> float:
    """A hinge grows without bound, so a far-out value could otherwise give infinity, and then NaN."""
    return min(max(value, -_LARGEST), _LARGEST)


@kernel
def _add_terms(
    factors: Records, factor_start: Ints, coefficients: Floats, columns: Columns, rows: Rows, scores: Outputs
) -> None:
    for position in range(len(rows)):
        for term in range(len(coefficients)):
            product = 1.0
            for index in range(factor_start[term], factor_start[term + 1]):
                factor = factors[index]
                x = columns[factor.feature, rows[position]]
                product = _finite(product * _finite(factor_value(factor.op, factor.value, factor.fill, x)))
            for output in range(scores.shape[1]):
                scores[position, output] = _finite(scores[position, output] + coefficients[term, output] * product)
