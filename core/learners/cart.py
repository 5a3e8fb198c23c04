"""CART (Breiman et al. 1984): one binary tree, for classes or for numbers."""

from collections.abc import Callable
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from core.data.schema import Schema, Task
from core.data.table import Sample
from core.errors import InputError
from core.grow.binned.grower import BinnedGrower
from core.grow.exact.grower import grow_exact
from core.grow.limits import CRITERIA, ENTROPY, POISSON, STAT_NAMES, UNLIMITED, Grown, Limits
from core.hashing import tree_key
from core.learners.learner import Fit, Learner, Run
from core.learners.params import (
    MaxBins,
    MaxFeatures,
    MaxLeafNodes,
    Monotonic,
    TreeParams,
    count_of,
    features_per_split,
    monotonic_directions,
)
from core.learners.pruning import Pruner, PruningParams
from core.model.forest import Forest
from core.model.model import Estimator, as_shares

Splitter = Annotated[Literal["best", "random"], Field(description="Try each feature's best cut, or a random one.")]
Grower = Callable[[Sample, Limits, np.uint64, int], Grown]  # with the tree's key and its threads


class BinaryTreeParams(TreeParams):
    """How a binary tree grows, alone or in an ensemble."""

    criterion: Literal["gini", "entropy", "squared_error", "absolute_error", "poisson"] | None = Field(
        None, description="The impurity that splits lower; null for `gini` with classes, else `squared_error`."
    )
    splitter: Splitter = "best"
    max_features: MaxFeatures = None
    max_leaf_nodes: MaxLeafNodes = None
    min_impurity_split: float = Field(0.0, ge=0, description="A node whose own impurity is at most this is a leaf.")
    max_bins: MaxBins = None
    monotonic_cst: Monotonic = None

    def task(self) -> Task | None:
        if self.criterion is None:
            return None
        return "classification" if CRITERIA[self.criterion] <= ENTROPY else "regression"

    def resolved(self, schema: Schema) -> Self:
        task = schema.target.task
        if self.task() not in (None, task):
            message = f"The criterion {self.criterion!r} serves {self.task()}, and this task is {task}."
            raise InputError(message, ("params", "criterion"))
        monotonic_directions(self.monotonic_cst, schema)
        default = "gini" if task == "classification" else "squared_error"
        max_bins = None if self.criterion == "absolute_error" else self.max_bins  # A median needs every row in order.
        return (
            super().resolved(schema).model_copy(update={"criterion": self.criterion or default, "max_bins": max_bins})
        )

    def grower(self, sample: Sample, threads: int) -> Grower:
        """For any number of trees on this sample, however each of them weighs its rows."""
        return grow_exact if self.max_bins is None else BinnedGrower(sample, self.max_bins, threads).grow

    def limits(self, sample: Sample, describes_splits: bool) -> Limits:
        table, n_samples = sample.table, len(sample.rows)
        criterion = CRITERIA[str(self.criterion)]
        if criterion == POISSON and (table.target.min() < 0 or not table.target[sample.rows].any()):
            message = f"The criterion 'poisson' needs {table.schema.target.name!r} to be 0 or more, and not all 0."
            raise InputError(message, ("params", "criterion"))
        return Limits(
            criterion=criterion,
            is_random=self.splitter == "random",
            max_depth=self.max_depth or UNLIMITED,
            max_leaf_nodes=self.max_leaf_nodes or UNLIMITED,
            min_samples_split=count_of(self.min_samples_split, n_samples),
            min_samples_leaf=count_of(self.min_samples_leaf, n_samples),
            min_impurity_decrease=self.min_impurity_decrease,
            min_impurity_split=self.min_impurity_split,
            max_features=features_per_split(self.max_features, table.n_features),
            features=np.arange(table.n_features, dtype=np.int32),
            monotonic=monotonic_directions(self.monotonic_cst, table.schema),
            discounts_groupings=False,
            describes_splits=describes_splits,
        )


class CartParams(PruningParams, BinaryTreeParams):
    def resolved(self, schema: Schema) -> Self:
        if self.pruning == "error_based" and any((self.monotonic_cst or {}).values()):
            message = "error_based pruning moves branches, which would break monotonic_cst. Use another method."
            raise InputError(message, ("params", "pruning"))
        return super().resolved(schema)

    def cuttable(self) -> frozenset[str]:
        limits = {"max_depth", "min_samples_split", "min_impurity_decrease", "min_impurity_split"}
        return super().cuttable() | (limits if self.allows_cutting and not self.max_leaf_nodes else set())


def fit_cart(sample: Sample, params: CartParams, run: Run) -> Fit:
    def grow(part: Sample) -> Grown:
        limits = params.limits(part, describes_splits=True)
        return params.grower(part, run.threads)(part, limits, tree_key(params.random_state, 0), run.threads)

    if params.prunes:
        return Pruner(params, lambda part: grow(part).tree, str(params.criterion)).fit(sample, STAT_NAMES)
    tree, leaves, gains = grow(sample)
    estimator = Estimator(Forest.single(tree, sample.table.n_outputs, STAT_NAMES), as_shares(gains))
    return Fit(estimator, leaves=leaves[sample.rows])


CART = Learner("One tree of binary splits, each the best that an exact search finds.", CartParams, fit_cart)
