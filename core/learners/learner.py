"""The one interface of all algorithms: from a weighted sample and parameters to an estimator."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from core.arrays import Ints, Outputs
from core.data.schema import Task
from core.data.table import Sample
from core.errors import InputError
from core.learners.params import Params
from core.model.model import Estimator

BOTH_TASKS: tuple[Task, ...] = ("classification", "regression")


@dataclass(frozen=True)
class Run:
    """How a fit is run. Nothing here may change the trees that it grows."""

    threads: int = 1
    progress: Callable[[int, int], None] = lambda done, total: None  # may be called from any thread
    trees: range | None = None  # of an ensemble of independent trees, grow only these
    out_of_bag: bool = False  # whether the caller wants Fit.out_of_bag
    memory: int | None = None  # bytes; a forest that is on course to need more fails early
    cuttable: bool = False  # whether a search will cut the ensemble short: it needs values at splits, and no outputs


@dataclass(frozen=True, eq=False)
class Fit:
    estimator: Estimator
    outputs: Outputs | None = None  # for sample.rows, from a learner that has them without predicting
    out_of_bag: Outputs | None = None  # for sample.rows; NaN for a row that was in every bag
    details: dict[str, Any] = field(default_factory=dict)  # JSON facts for the Model, such as what pruning removed
    warnings: tuple[str, ...] = ()
    leaves: Ints | None = None  # for sample.rows, in a single tree; cheaper than `outputs`, and used in their place
    member_leaves: dict[int, Ints] = field(default_factory=dict)  # the same by tree, if known, under Run.cuttable


@dataclass(frozen=True)
class Learner[P: Params]:
    summary: str
    params: type[P]
    grow: Callable[[Sample, P, Run], Fit]
    tasks: tuple[Task, ...] = BOTH_TASKS
    # Where trees are independent: the very Fit of one run, from fits of consecutive `Run.trees` of n_estimators.
    join: Callable[[Sample, P, Run, Sequence[Fit]], Fit] | None = None

    def fit(self, sample: Sample, params: P, run: Run) -> Fit:
        """`params` must be resolved."""
        weighed = params.weigh(_near_one(sample))
        if not len(weighed.rows):
            raise InputError("Every training row has a weight of zero.", ("params", "class_weight"))
        fit = self.grow(_near_one(weighed), params, run)
        # A class of weight zero leaves the sample, and the learner's outputs then miss its rows.
        if len(weighed.rows) < len(sample.rows):
            return replace(fit, outputs=None, out_of_bag=None, leaves=None, member_leaves={})
        return fit


def _near_one(sample: Sample) -> Sample:
    """Bring extreme weights to where their squares are safe. A power of two changes no ratio, to the last bit."""
    exponent = math.frexp(sample.weights.max())[1]
    return sample if abs(exponent) <= 32 else replace(sample, weights=sample.weights * 2.0 ** -max(exponent, -1000))
