"""State a loss on a sample in units near one, so that no offset or scale of its numbers costs precision."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Outputs, Rows
from core.boost.gradients import BLOCK, LOGISTIC, PINBALL, POISSON, SOFTMAX, SQUARED, Objective
from core.data.table import Sample
from core.errors import InputError
from core.model.model import Link
from core.predict.links import LINKS
from core.threads import blocks, map_threads

_RAREST_SHARE = 1e-12  # of a class that the sample lacks
_FARTHEST = 1e100
_LIGHT_PERCENTILE = 10
_TAIL_ALLOWANCE = 4.0  # A mean error of up to so many median errors is no heavy tail.
_PROBED_ROWS = 1 << 14


class Start(NamedTuple):
    """A model's raw score is `offset + scale * score`, where scores are those of the Objective."""

    loss: int
    link: Link
    target: Floats
    scores: Floats  # (n_outputs,) before the first tree
    offset: float = 0.0
    scale: float = 1.0
    size: float = 1.0  # what a hessian of one stands for, in a row of weight one


@dataclass(frozen=True, eq=False)
class Problem:
    sample: Sample
    start: Start
    objective: Objective
    weight_scale: float  # what a weight of one in the Objective stands for

    @property
    def base(self) -> Floats:
        return self.start.offset + self.start.scale * self.start.scores

    @property
    def is_curved(self) -> bool:
        """Whether hessians change with the scores, and so may vanish."""
        return self.start.link != "identity"

    def as_gain(self, decrease: float) -> float:
        """The gain of a split that lowers the mean deviance by so much. Pinball gains are in signs, of no unit."""
        scale = 1.0 if self.start.loss == PINBALL else self.start.scale
        return decrease * len(self.sample.rows) / self.start.size / scale / scale

    def light_weight(self) -> float:
        """The weight of a light row that should still count."""
        return float(np.percentile(self.objective.weights[self._probed_rows()], _LIGHT_PERCENTILE))

    def tail_factor(self) -> float:
        """At most one: how much less than the mean a typical row's error is."""
        if self.start.loss not in (SQUARED, POISSON):
            return 1.0
        median = np.median(self.start.target[self._probed_rows()])
        errors = np.abs(self.start.target - median)
        typical, mean = np.median(errors[self._probed_rows()]), errors[self.sample.rows].mean()
        return min(1.0, float(_TAIL_ALLOWANCE * typical / mean)) if mean else 1.0

    def mean_loss(self, rows: Rows, weights: Floats) -> float:
        scores, target = self.objective.scores[rows // BLOCK, :, rows % BLOCK], self.start.target[rows]
        return float(np.average(_ROW_LOSSES[self.start.loss](scores, target, self.objective.quantile), weights=weights))

    def take_outputs(self, threads: int) -> Outputs:
        """The outputs of the sample's rows. Where they fit they overwrite the scores, to halve the memory."""
        scores, start, n_outputs = self.objective.scores, self.start, self.sample.table.n_outputs
        shape = len(scores), BLOCK, n_outputs
        outputs = scores.reshape(shape) if n_outputs == scores.shape[1] else np.empty(shape)

        def convert(run: range) -> None:
            by_row = scores[run.start : run.stop].transpose(0, 2, 1).reshape(-1, scores.shape[1])
            raw = start.offset + start.scale * by_row
            outputs[run.start : run.stop] = LINKS[start.link](raw).reshape(-1, BLOCK, n_outputs)

        map_threads(convert, blocks(len(scores), max(1, 16 // n_outputs)), threads)
        by_row, rows = outputs.reshape(-1, n_outputs), self.sample.rows
        return by_row[: len(rows)] if len(rows) == self.sample.table.n_rows else by_row[rows]

    def _probed_rows(self) -> Rows:
        return self.sample.rows[:: 1 + len(self.sample.rows) // _PROBED_ROWS]


def pose(sample: Sample, loss: str, quantile: float) -> Problem:
    cases = sample.as_cases()
    start = _STARTS[loss](cases, quantile)
    n_rows = sample.table.n_rows
    scores = np.empty((-(-n_rows // BLOCK), len(start.scores), BLOCK))
    scores[:] = start.scores[:, np.newaxis]
    normalisers = np.empty(n_rows if start.loss == SOFTMAX else 0)
    objective = Objective(start.loss, quantile, start.target, cases.weights.copy(), scores, normalisers)
    return Problem(sample, start, objective, float(sample.weights.max() / cases.weights.max()))


def leaf_quantiles(objective: Objective, leaves: Ints, n_nodes: int) -> Floats:
    """The quantile of each leaf's residuals, which is the best step where the hessian says nothing."""
    residuals = objective.target - objective.scores.ravel()[: len(leaves)]
    keys = np.where(objective.weights > 0, leaves, n_nodes).astype(np.min_scalar_type(n_nodes))
    order, ends = np.argsort(keys, kind="stable"), np.cumsum(np.bincount(keys, minlength=n_nodes))
    by_leaf = np.split(order, ends[:n_nodes])[:n_nodes]
    quantile, weights = objective.quantile, objective.weights
    return np.array([_quantile(residuals[rows], weights[rows], quantile) if len(rows) else 0.0 for rows in by_leaf])


def _quantile(values: Floats, weights: Floats, quantile: float) -> float:
    """The least value at which the weights, in order of value, reach that share of their total."""
    if weights.min() == weights.max():
        rank = math.ceil(quantile * len(values)) - 1
        return float(np.partition(values, rank)[rank])
    order = values.argsort()
    reached = weights[order].cumsum()
    return float(values[order[reached.searchsorted(quantile * reached[-1])]])


def _start_classes(sample: Sample, quantile: float) -> Start:
    totals = sample.class_totals()
    logs = np.log(np.maximum(totals / totals.sum(), _RAREST_SHARE))
    if len(logs) == 2:
        return Start(LOGISTIC, "logistic", sample.table.target, np.diff(logs))
    return Start(SOFTMAX, "softmax", sample.table.target, logs)


def _start_squared(sample: Sample, quantile: float) -> Start:
    target, scale = _near_one(sample)
    mean = np.average(target, weights=sample.weights)
    mean += np.average(target - mean, weights=sample.weights)  # what the first sum rounded away
    return Start(SQUARED, "identity", target - mean, np.zeros(1), float(mean) * scale, scale)


def _start_quantile(sample: Sample, quantile: float) -> Start:
    target, scale = _near_one(sample)
    centre = _quantile(target[sample.rows], sample.weights[sample.rows], quantile)
    return Start(PINBALL, "identity", target - centre, np.zeros(1), centre * scale, scale)


def _start_poisson(sample: Sample, quantile: float) -> Start:
    target, scale = _near_one(sample)
    mean = float(np.average(target, weights=sample.weights))
    if sample.table.target.min() < 0 or not mean:
        message = f"The loss 'poisson' needs {sample.table.schema.target.name!r} to be 0 or more, and not all 0."
        raise InputError(message, ("params", "loss"))
    return Start(POISSON, "exp", target / mean, np.zeros(1), math.log(mean * scale), size=mean * scale)


def _near_one(sample: Sample) -> tuple[Floats, float]:
    """The target over a power of two, which loses no bit, and that power. Rows outside the sample may be far off."""
    target = sample.table.target
    scale = math.ldexp(1.0, math.frexp(np.abs(target[sample.rows]).max())[1] - 1)
    return np.clip(target, -_FARTHEST * scale, _FARTHEST * scale) / scale, scale


def _log_sum_exp(scores: Floats) -> Floats:
    largest = scores.max(axis=1)
    total: Floats = largest + np.log(np.exp(scores - largest[:, np.newaxis]).sum(axis=1))
    return total


_STARTS: dict[str, Callable[[Sample, float], Start]] = {
    "log_loss": _start_classes,
    "squared_error": _start_squared,
    "absolute_error": _start_quantile,
    "quantile": _start_quantile,
    "poisson": _start_poisson,
}

_ROW_LOSSES: dict[int, Callable[[Floats, Floats, float], Floats]] = {
    LOGISTIC: lambda scores, y, _: np.logaddexp(0, scores[:, 0]) - y * scores[:, 0],
    SOFTMAX: lambda scores, y, _: _log_sum_exp(scores) - scores[np.arange(len(y)), y.astype(np.intp)],
    SQUARED: lambda scores, y, _: (y - scores[:, 0]) ** 2,
    PINBALL: lambda scores, y, quantile: (y - scores[:, 0]) * (quantile - (y < scores[:, 0])),
    POISSON: lambda scores, y, _: np.exp(scores[:, 0]) - y * scores[:, 0],
}
