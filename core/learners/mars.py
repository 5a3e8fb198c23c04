"""MARS (Friedman 1991): a sum of hinge functions and their products, with the defaults of R's earth."""

from functools import cache
from typing import Annotated, Self

import numpy as np
from pydantic import Field
from threadpoolctl import threadpool_limits

from core.arrays import Floats
from core.data.schema import Schema
from core.data.table import Sample
from core.errors import InputError
from core.learners.learner import Fit, Learner, Run
from core.learners.params import Params
from core.mars.backward import backward_pass
from core.mars.basis import Basis
from core.mars.forward import forward_pass
from core.mars.inputs import find_inputs
from core.mars.logistic import fit_logistic
from core.model.model import Estimator, Link, as_shares
from core.model.terms import MAX_DEGREE, MAX_TERMS, Term, Terms
from core.scaling import unit_scale

_MAX_RESPONSES = 32


class MarsParams(Params):
    max_degree: int = Field(
        1, ge=1, le=MAX_DEGREE, description="The most features in one term; 1 gives an additive model."
    )
    max_terms: Annotated[int, Field(ge=1, le=MAX_TERMS)] | None = Field(
        None,
        description="The most terms before pruning, with the constant; null for twice the columns, from 21 to 201.",
    )
    penalty: Annotated[float, Field(ge=0, le=1e6)] | None = Field(
        None, description="What pruning charges for a knot, in degrees of freedom; null for 2, or 3 with interactions."
    )
    random_state: int = Field(0, ge=0, lt=2**63, description="The seed of the validation folds.")

    def resolved(self, schema: Schema) -> Self:
        n_columns = sum(max(len(feature.categories) - 1, 1) for feature in schema.features)
        defaults = {"max_terms": min(max(2 * n_columns, 20), 200) + 1, "penalty": 2.0 if self.max_degree == 1 else 3.0}
        return self.model_copy(update={name: value for name, value in defaults.items() if getattr(self, name) is None})


def fit_mars(sample: Sample, params: MarsParams, run: Run) -> Fit:
    assert params.max_terms is not None
    assert params.penalty is not None
    _use_one_blas_thread()
    sample, table = sample.as_cases(), sample.table
    if table.n_classes:
        responses, unit, offset = _class_responses(sample), 1.0, 0.0
    else:
        responses, unit, offset = _centred_target(sample)
    inputs = find_inputs(sample, run.threads)
    basis = forward_pass(sample, inputs, responses, params.max_terms, params.max_degree, run.threads)
    kept, gains = backward_pass(basis, len(sample.rows), params.penalty)

    rotation, r = np.linalg.qr(basis.r[:, kept])
    solution = _class_solution(sample, basis, rotation, run) if table.n_classes else rotation.T @ basis.projections
    terms, scales = [basis.terms[index] for index in kept], np.array(basis.scales)[kept]
    coefficients = _in_own_units(np.linalg.solve(r, solution), scales, unit, terms, table.schema)
    coefficients[0] += offset
    body = Terms.of(terms, coefficients, means=r[0] / r[0, 0] / scales)
    link: Link = "identity" if not table.n_classes else "logistic" if table.n_classes == 2 else "softmax"
    return Fit(Estimator(body, _importances(terms, gains, table.n_features), link))


@cache
def _use_one_blas_thread() -> None:
    """BLAS sums in an order that depends on its threads. The limit stays, since fits run side by side."""
    import scipy.optimize  # noqa: F401  SciPy brings a BLAS of its own, which must be loaded to be limited.

    threadpool_limits(1, "blas")


def _centred_target(sample: Sample) -> tuple[Floats, float, float]:
    """The target less an offset and times a unit, so that its squares neither overflow nor swamp its differences."""
    target = sample.table.target[sample.rows]
    unit = unit_scale(np.abs(target).max())
    offset = np.partition(target, len(target) // 2)[len(target) // 2]
    return (target * unit - offset * unit)[np.newaxis], unit, float(offset)


def _class_responses(sample: Sample) -> Floats:
    """An indicator for each class but, of two, the first. Many classes share fewer responses, at random weights."""
    n_classes = sample.table.n_classes
    if n_classes <= _MAX_RESPONSES:
        scores = np.eye(n_classes)[1 if n_classes == 2 else 0 :]
    else:
        # A random projection nearly keeps every sum of squares (Johnson and Lindenstrauss 1984).
        scores = np.random.default_rng(0).normal(size=(_MAX_RESPONSES, n_classes))
    labels = sample.table.labels[sample.rows]
    return (scores - scores[:, labels[:1]]).take(labels, axis=1)  # One class alone gives exact zeros.


def _class_solution(sample: Sample, basis: Basis, rotation: Floats, run: Run) -> Floats:
    """The logistic model, in the coordinates of the kept terms' own orthonormal basis."""
    weights = sample.weights[sample.rows]
    length = np.sqrt(weights.sum())
    design = rotation.T @ basis.q
    design *= length / np.sqrt(weights)
    labels = sample.table.labels[sample.rows]
    solution: Floats = length * fit_logistic(design, labels, weights, sample.table.n_classes, run.threads)
    return solution


def _in_own_units(fitted: Floats, scales: Floats, unit: float, terms: list[Term], schema: Schema) -> Floats:
    """Undo the scaling, which is exact unless a term or its coefficient is beyond the range of a float."""
    with np.errstate(all="ignore"):
        factors = scales[:, np.newaxis] / unit
        coefficients = fitted * factors
        fits = np.isclose(coefficients / factors, fitted, rtol=1e-9, atol=1e-12).all(axis=1) & np.isfinite(0.5 / scales)
    if not fits.all():
        names = [schema.features[factor.feature].name for factor in terms[fits.argmin()]] + [schema.target.name]
        raise InputError(
            f"The values of {' and '.join(map(repr, names))} are too large or too small for a formula that joins "
            "them. Rescale these columns, or use a tree.",
            ("algorithm",),
        )
    return coefficients


def _importances(terms: list[Term], gains: Floats, n_features: int) -> Floats:
    totals = np.zeros(n_features)
    for term, gain in zip(terms, gains, strict=True):
        for factor in term:
            totals[factor.feature] += gain / len(term)
    return as_shares(totals)


MARS = Learner("A readable formula of hinge functions and their products (Friedman 1991).", MarsParams, fit_mars)
