"""Share a MARS model's raw score among the features: each term's distance from its mean, equally among its own."""

from dataclasses import replace

import numpy as np

from core.arrays import Columns, Floats
from core.model.terms import Terms
from core.predict.terms import score_terms
from core.predict.walk import all_rows


def term_shares(terms: Terms, columns: Columns, output: int, threads: int) -> tuple[float, Floats]:
    """The mean score in one output, and the (n_rows, n_features) contributions that lead from it to each row's."""
    coefficients, degrees = terms.coefficients[:, output], np.diff(terms.factor_start)
    term_of = np.repeat(np.arange(len(degrees)), degrees)
    used, column_of = np.unique(terms.factors["feature"], return_inverse=True)
    # A feature's contribution is itself a sum of the terms, so one scoring with a column for each gives them all.
    shares = np.zeros((len(degrees), len(used)))
    np.add.at(shares, (term_of, column_of), coefficients[term_of] / degrees[term_of])
    shares[0] = -terms.means @ shares
    contributions = np.zeros(columns.shape[::-1])
    contributions[:, used] = score_terms(replace(terms, coefficients=shares), columns, all_rows(columns))
    return float(terms.means @ coefficients), contributions
