"""AdaBoost: SAMME for classes (Zhu, Zou, Rosset and Hastie 2009), and AdaBoost.R2 for numbers (Drucker 1997)."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.schema import Schema
from core.data.table import Sample
from core.ensemble.bags import Bags
from core.ensemble.watch import Watch
from core.errors import InputError
from core.hashing import tree_key
from core.learners.learner import Fit, Learner, Run
from core.learners.members import AnyMemberParams, Member, TreeCount
from core.learners.params import Count
from core.model.forest import Forest
from core.model.model import Estimator, as_shares
from core.predict.walk import tree_outputs

_LEAST_WEIGHT = 2.0**-52  # of a total of one, as in scikit-learn: no row ever drops out
_ROUNDING = 1e-12

# From each row's error, as a share of the largest, to its loss.
_LOSSES: dict[str, Callable[[Floats], Floats]] = {
    "linear": lambda errors: errors,
    "square": np.square,
    "exponential": lambda errors: -np.expm1(-errors),
}


class AdaBoostParams(AnyMemberParams):
    n_estimators: TreeCount = 50
    learning_rate: float = Field(1.0, ge=1e-100, le=1e100, description="Scales each tree's weight and its reweighting.")
    loss: Literal["linear", "square", "exponential"] = Field(
        "linear", description="In regression, how a row's error raises its weight."
    )
    max_depth: Count | Literal["auto"] | None = Field(  # type: ignore[assignment]
        "auto",
        description="The most splits from the root to a leaf; null for no limit. "
        "`auto` is 1 with classes and 3 for regression, and no limit for `c45`, which prunes itself.",
    )

    def resolved(self, schema: Schema) -> Self:
        if self.max_depth != "auto":
            return super().resolved(schema)
        max_depth = None if self.estimator == "c45" else 1 if schema.target.classes else 3
        return self.model_copy(update={"max_depth": max_depth}).resolved(schema)

    def cuttable(self) -> frozenset[str]:
        return frozenset({"n_estimators"})


class Round(NamedTuple):
    member: Member
    say: float  # the tree's weight in the ensemble
    error: float


def fit_adaboost(sample: Sample, params: AdaBoostParams, run: Run) -> Fit:
    table, watch = sample.table, Watch(params.n_estimators, run.progress, run.memory)
    trees, says, gains = [], [], np.zeros(table.n_features)
    for last in islice(_rounds(sample, params, run), params.n_estimators):
        trees.append(last.member.tree)
        says.append(last.say)
        gains += last.say * last.member.importances
        watch.note(last.member.tree)
    forest = Forest(tuple(trees), np.array(says), "vote" if table.n_classes else "median", np.zeros(table.n_outputs))
    why = "the weighted error reached that of chance" if last.error else "the last one makes no error"
    warning = f"AdaBoost stopped at {len(trees):,} of {params.n_estimators:,} trees: {why}."
    return Fit(Estimator(forest, as_shares(gains)), warnings=(warning,) if len(trees) < params.n_estimators else ())


def _rounds(sample: Sample, params: AdaBoostParams, run: Run) -> Iterator[Round]:
    """Until a tree is perfect, or no better than chance."""
    table, truth, weights = sample.table, sample.select(sample.table.target), sample.weights[sample.rows]
    grow_member = params.members(sample, table.n_features, replace(run, cuttable=False))
    n_choices = max(int(np.count_nonzero(sample.class_totals())), 2)  # With two, SAMME's formulas are R2's.
    for index in count():
        weights /= weights.sum()
        np.maximum(weights, _LEAST_WEIGHT, out=weights)
        key = tree_key(params.random_state, index)
        member = grow_member(_bag(sample, weights, key), key, run.threads)
        answers = _answers(member, sample)
        losses = (answers != truth).astype(np.float64) if table.n_classes else _losses(answers - truth, params.loss)
        error = float((weights * losses).sum())
        is_useless = error >= 1 - 1 / n_choices - _ROUNDING
        if is_useless and index:
            return
        if is_useless and (table.n_classes or not _beats_the_mean(answers, truth, weights)):
            raise InputError(
                "AdaBoost's first tree is no better than chance, so there is nothing to boost. "
                "Raise max_depth, or add features that tell more of the target.",
                ("params", "max_depth"),
            )
        if is_useless or not error:
            yield Round(member, 1.0, error)
            return
        say = params.learning_rate * math.log((1 - error) / error * (n_choices - 1))
        yield Round(member, say, error)
        # The rows that did well lose weight, in place of the others' gaining it, so that nothing overflows.
        weights *= np.exp(say * (losses - losses.max()))


def _bag(sample: Sample, weights: Floats, key: np.uint64) -> Sample:
    """SAMME weighs the rows, and R2 draws them by their weights."""
    spread = weights
    if len(weights) < sample.table.n_rows:
        spread = np.zeros(sample.table.n_rows)
        spread[sample.rows] = weights
    weighed = replace(sample, weights=spread)
    return weighed if sample.table.n_classes else Bags(weighed, len(weights), replaces=True).draw(key)


def _answers(member: Member, sample: Sample) -> Floats:
    """Each row's class, or its predicted value."""
    table, tree = sample.table, member.tree
    if member.leaves is None:
        outputs = tree_outputs(tree, table.n_outputs, table.columns, sample.rows)
    else:
        outputs = tree.node_values(table.n_outputs)
    answers: Floats = outputs.argmax(axis=1).astype(np.float64) if table.n_classes else outputs[:, 0]
    return answers if member.leaves is None else answers.take(sample.select(member.leaves))


def _losses(residuals: Floats, loss: str) -> Floats:
    errors = np.abs(residuals)
    return _LOSSES[loss](errors / (errors.max() or 1.0))


def _beats_the_mean(answers: Floats, truth: Floats, weights: Floats) -> bool:
    """R2's loss is relative to the worst row's, so it reaches a half also where all errors are small and alike."""
    errors = np.abs(answers - truth), np.abs(truth - np.average(truth, weights=weights))
    return bool(np.average(errors[0], weights=weights) < np.average(errors[1], weights=weights) * (1 - _ROUNDING))


ADABOOST = Learner(
    "Small trees grown in turn, each on rows weighted toward the last one's errors.", AdaBoostParams, fit_adaboost
)
