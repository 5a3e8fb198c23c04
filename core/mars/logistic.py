"""Fit a logistic model of two or more classes, with a ridge that keeps it finite where the classes are separable."""

import numpy as np

from core.arrays import Floats, Labels
from core.threads import blocks, map_threads

RIDGE = 0.01  # A prior under which one standard deviation of a term moves the log odds by about 10.
_MAX_ITERATIONS = 100
_TOLERANCE = 1e-8  # the least drop in the mean log loss for which to go on
_BLOCK_CELLS = 1 << 16  # of scores, so that a block stays in the processor's cache


def fit_logistic(design: Floats, labels: Labels, weights: Floats, n_classes: int, threads: int) -> Floats:
    """Coefficients, (n_terms, n_classes), or (n_terms, 1) for the log odds of the second of two classes.

    `design` is (n_terms, n_rows). Its terms are uncorrelated with mean squares of one, which suits L-BFGS.
    """
    from scipy.optimize import minimize

    shape, total = (len(design), 1 if n_classes == 2 else n_classes), weights.sum()
    parts = [slice(block.start, block.stop) for block in blocks(len(labels), _BLOCK_CELLS // n_classes)]

    def objective(flat: Floats) -> tuple[float, Floats]:
        def of_part(part: slice) -> tuple[float, Floats]:
            return _log_loss(flat.reshape(shape), design[:, part], labels[part], weights[part])

        loss, gradient = RIDGE * flat @ flat / 2, RIDGE * flat
        for part_loss, part_gradient in map_threads(of_part, parts, threads):
            loss, gradient = loss + part_loss, gradient + part_gradient.ravel()
        return float(loss / total), gradient / total

    options = {"maxiter": _MAX_ITERATIONS, "ftol": _TOLERANCE, "gtol": _TOLERANCE, "maxcor": 30}
    solution: Floats = minimize(objective, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options).x
    return solution.reshape(shape)


def _log_loss(coefficients: Floats, design: Floats, labels: Labels, weights: Floats) -> tuple[float, Floats]:
    """The weighted sum over these rows, and its gradient."""
    n_scores = coefficients.shape[1]
    scores = np.zeros((max(n_scores, 2), len(labels)))  # With one score, that of the first class is zero.
    np.matmul(coefficients.T, design, out=scores[-n_scores:])
    scores -= scores.max(axis=0)
    actual = labels.astype(np.intp) * len(labels) + np.arange(len(labels))
    actual_scores = scores.take(actual)
    errors = np.exp(scores, out=scores)
    sums = errors.sum(axis=0)
    errors *= weights / sums
    errors.ravel()[actual] -= weights
    return float(weights @ (np.log(sums) - actual_scores)), design @ errors[-n_scores:].T
