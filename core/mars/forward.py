"""The forward pass: add the best mirrored pair of hinges, line or indicator to the best parent, while it helps."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Rows
from core.data.table import Sample
from core.jit import kernel
from core.mars.basis import Basis
from core.mars.inputs import Input
from core.mars.knots import TIE, Best, Candidates, Guards, best_candidate, start_candidates
from core.model.terms import ABOVE, BELOW, LINEAR, Factor, Term, factor_value
from core.threads import map_threads

LEAST_GAIN = 0.001  # in R², for a step to be taken or a line to be bent
_MAX_PARENTS = 20  # searched at a step, by their last gains (Friedman 1993, Fast MARS)
_ROWS_FOR_THREADS = 5000  # With fewer, a pass is over before another thread could start it.


@dataclass(eq=False)
class Parent:
    """A term on which others may be built."""

    term: Term
    positions: Rows  # of the sample's rows, those where it is not zero
    values: Floats  # there, as in the basis
    scale: float
    last_gain: float = np.inf
    n_seen: int = 0  # how much of the basis `candidates` take account of
    candidates: dict[int, Candidates] = field(default_factory=dict)  # by input


class Step(NamedTuple):
    gain: float
    parent: Parent
    source: Input
    factors: list[Factor]


def forward_pass(
    sample: Sample, inputs: list[Input], responses: Floats, max_terms: int, max_degree: int, threads: int
) -> Basis:
    root_weights = np.sqrt(sample.weights[sample.rows])
    basis = Basis(root_weights, responses, max_terms)
    least_gain = LEAST_GAIN * basis.total_squares
    parents = [Parent((), np.arange(len(root_weights), dtype=np.uint32), root_weights, 1.0)]
    while basis.room and basis.residual_squares() > least_gain:
        steps = [step for parent in _promising(parents) for step in _steps(parent, sample, inputs, basis, threads)]
        most = max((step.gain for step in steps), default=0.0)
        if most <= least_gain:
            break
        step = next(step for step in steps if step.gain >= most * (1 - TIE))
        children = [child for factor in step.factors if (child := _extend(basis, sample, step, factor))]
        if not children:
            break
        parents += [child for child in children if len(child.term) < max_degree]
    return basis


def _promising(parents: list[Parent]) -> list[Parent]:
    """The constant and the best of the others, in their order. The rest give up their memory."""
    resting = sorted(parents[1:], key=lambda parent: -parent.last_gain)[_MAX_PARENTS:]
    for parent in resting:
        parent.n_seen, parent.candidates = 0, {}
    return [parent for parent in parents if parent not in resting]


def _steps(parent: Parent, sample: Sample, inputs: list[Input], basis: Basis, threads: int) -> list[Step]:
    """The best step from this parent with each input whose feature it does not hold yet."""
    rows, new = sample.rows[parent.positions], basis.q[parent.n_seen :]
    guards = Guards.of(max(len(inputs), 1), len(rows), is_interaction=bool(parent.term))
    if len(rows) <= guards.end_span:
        parent.last_gain = 0.0
        return []
    vectors = np.empty((len(rows), len(new) + len(basis.residuals)))
    _times_parent(new, basis.residuals, parent.positions, parent.values, vectors)

    def step_with(index: int) -> Step:
        source = inputs[index]
        if not parent.n_seen:
            parent.candidates[index] = start_candidates(source, rows, parent.values, guards)
        best = best_candidate(source, rows, vectors, len(new), parent.candidates[index])
        return _step(parent, source, best, basis)

    used = {factor.feature for factor in parent.term}
    usable = [index for index, source in enumerate(inputs) if source.feature not in used]
    steps = map_threads(step_with, usable, threads if len(rows) >= _ROWS_FOR_THREADS else 1)
    parent.n_seen, parent.last_gain = len(basis.terms), max((step.gain for step in steps), default=0.0)
    return steps


def _step(parent: Parent, source: Input, best: Best, basis: Basis) -> Step:
    point, gain = best.point, best.line_gain + best.point_gain
    if source.op != ABOVE:
        ops = [source.op]
    elif best.point_gain <= LEAST_GAIN * basis.total_squares or (best.line_gain and basis.room < 2):
        ops, point, gain = [LINEAR], source.pivot, best.line_gain
    else:
        scored, mirrored = (ABOVE, BELOW) if point >= source.pivot else (BELOW, ABOVE)
        ops = [scored, mirrored] if best.line_gain else [scored]  # With the line in the model, a mirror adds nothing.
    factors = [Factor(source.feature, op, float(source.points[point]), source.fill) for op in ops]
    return Step(gain, parent, source, factors)


def _extend(basis: Basis, sample: Sample, step: Step, factor: Factor) -> Parent | None:
    """Add the step's parent times one of its factors to the basis, if that is anything new."""
    parent, source = step.parent, step.source
    column = np.zeros(len(sample.rows))
    _times_factor(factor, source, sample.rows, parent.positions, parent.values, column)
    term, scale = (*parent.term, factor), parent.scale * source.scale
    if not basis.add(term, column, scale):
        return None
    positions = np.flatnonzero(column != 0)
    return Parent(term, positions.astype(np.uint32), column[positions], scale)


@kernel
def _times_parent(new: Floats, residuals: Floats, positions: Rows, parent: Floats, vectors: Floats) -> None:
    for index in range(len(positions)):
        for vector in range(len(new)):
            vectors[index, vector] = parent[index] * new[vector, positions[index]]
        for vector in range(len(residuals)):
            vectors[index, len(new) + vector] = parent[index] * residuals[vector, positions[index]]


@kernel
def _times_factor(factor: Factor, source: Input, rows: Rows, positions: Rows, parent: Floats, column: Floats) -> None:
    value, fill = factor.value * source.scale, factor.fill * source.scale
    for index in range(len(positions)):
        x = source.values[rows[positions[index]]] * source.scale
        column[positions[index]] = parent[index] * factor_value(factor.op, value, fill, x)
