"""Gradient boosting (Friedman 2001), with trees grown leaf by leaf on histograms."""

import math
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from core.boost.booster import draw_bags, start_booster
from core.boost.layout import lay_out
from core.boost.losses import Problem, pose
from core.boost.quantise import choose_packing
from core.boost.state import Settings
from core.data.folds import shuffled_holdout
from core.data.schema import Schema, Task
from core.data.table import Sample
from core.errors import InputError
from core.learners.learner import Fit, Learner, Run
from core.learners.params import (
    LARGEST_COUNT,
    Count,
    MaxBins,
    MaxFeatures,
    MaxLeafNodes,
    MinSamplesLeaf,
    Monotonic,
    Share,
    TreeParams,
    count_of,
    features_per_split,
    monotonic_directions,
)
from core.model.forest import Forest
from core.model.model import Estimator, as_shares
from core.model.tree import Tree

# Where hessians vanish, Newton's method takes wild steps. These two keep a rare class or count from diverging.
_LARGEST_STEP = 2.0  # of a raw score, by one tree
_LEAST_L2 = 1e-3  # in hessians of a light row

Inside = Annotated[float, Field(gt=0, lt=1)]


class GradientBoostingParams(TreeParams):
    n_estimators: Count = Field(100, description="Rounds: each adds a tree, or with over two classes a tree a class.")
    learning_rate: float = Field(0.1, ge=1e-9, le=10, description="The weight of each tree.")
    loss: Literal["log_loss", "squared_error", "absolute_error", "quantile", "poisson"] | None = Field(
        None, description="What the trees lower; null for `log_loss` with classes, else `squared_error`."
    )
    quantile: Inside | None = Field(None, description="The quantile that the loss `quantile` predicts.")
    max_leaf_nodes: MaxLeafNodes = 31
    min_samples_leaf: MinSamplesLeaf = 20
    l2_regularization: float = Field(0.0, ge=0, description="Added to each leaf's hessian, to shrink small leaves.")
    subsample: Share = Field(1.0, description="The chance that a row is used in a round.")
    max_features: MaxFeatures = None
    max_bins: MaxBins = 255
    monotonic_cst: Monotonic = None
    early_stopping: bool = Field(False, description="Hold out rows, and keep the rounds that serve them best.")
    validation_fraction: Inside = Field(0.1, description="The share of the rows that early stopping holds out.")
    n_iter_no_change: Count = Field(10, description="Stop early after so many rounds that bring no new best.")
    tol: float = Field(1e-7, ge=0, description="A new best must lower the held-out loss by this share of the first.")

    def task(self) -> Task | None:
        if self.loss is None:
            return None
        return "classification" if self.loss == "log_loss" else "regression"

    def resolved(self, schema: Schema) -> Self:
        task = schema.target.task
        if self.task() not in (None, task):
            raise InputError(
                f"The loss {self.loss!r} serves {self.task()}, and this task is {task}.", ("params", "loss")
            )
        if self.loss == "quantile" and self.quantile is None:
            raise InputError("The loss 'quantile' needs quantile, a number between 0 and 1.", ("params", "quantile"))
        monotonic_directions(self.monotonic_cst, schema)
        default = "log_loss" if task == "classification" else "squared_error"
        return super().resolved(schema).model_copy(update={"loss": self.loss or default})

    def cuttable(self) -> frozenset[str]:
        return frozenset(() if self.early_stopping else {"n_estimators"})

    def settings(self, problem: Problem) -> Settings:
        sample, start = problem.sample, problem.start
        n_samples, light = len(sample.rows), problem.light_weight()
        min_samples_leaf = count_of(self.min_samples_leaf, n_samples)
        max_depth = self.max_depth or LARGEST_COUNT
        n_leaves = min(self.max_leaf_nodes or n_samples, n_samples // min_samples_leaf, 2 ** min(max_depth, 32))
        has_unit_hessians = sample.is_unweighted and not problem.is_curved
        light_share = 1.0 if has_unit_hessians else light * problem.tail_factor() / n_samples
        l2 = min(self.l2_regularization / problem.weight_scale / start.size, 1e100)
        return Settings(
            max_leaf_nodes=max(n_leaves, 1),
            max_depth=max_depth,
            min_samples_split=max(count_of(self.min_samples_split, n_samples), 2 * min_samples_leaf),
            min_samples_leaf=min_samples_leaf,
            max_features=features_per_split(self.max_features, sample.table.n_features),
            min_gain=problem.as_gain(self.min_impurity_decrease),
            l2=l2 + _LEAST_L2 * light * problem.is_curved,
            max_step=_LARGEST_STEP / self.learning_rate if problem.is_curved else math.inf,
            packing=choose_packing(n_samples, has_unit_hessians, light_share),
        )


class Patience:
    """Follows the loss on held-out rows, to say how many rounds are worth keeping."""

    def __init__(self, problem: Problem, held_out: Sample, params: GradientBoostingParams) -> None:
        self._problem, self._rows, self._weights = problem, held_out.rows, held_out.weights[held_out.rows]
        self._patience = params.n_iter_no_change
        self._least_drop = params.tol * abs(problem.mean_loss(self._rows, self._weights))
        self._best_loss = math.inf
        self.best_round = 0

    def runs_out(self, n_rounds: int) -> bool:
        loss = self._problem.mean_loss(self._rows, self._weights)
        if loss < self._best_loss - self._least_drop:
            self._best_loss, self.best_round = loss, n_rounds
        return n_rounds - self.best_round >= self._patience


def fit_gradient_boosting(sample: Sample, params: GradientBoostingParams, run: Run) -> Fit:
    held_out = None
    if params.early_stopping:
        sample, held_out = _hold_out(sample, params)
    quantile = params.quantile if params.loss == "quantile" else None
    problem = pose(sample, str(params.loss), quantile or 0.5)
    patience = Patience(problem, held_out, params) if held_out else None
    settings = params.settings(problem)
    directions = monotonic_directions(params.monotonic_cst, sample.table.schema)
    layout, edges = lay_out(sample, params.max_bins, directions, run.threads)
    bags = draw_bags(problem, held_out.rows if held_out else sample.rows[:0], params.subsample, params.random_state)

    trees: list[Tree] = []
    gains = kept_gains = np.zeros(sample.table.n_features)
    n_outputs = len(problem.base)
    with start_booster(problem, layout, edges, settings, run.threads) as booster:
        for index in range(params.n_estimators):
            for tree, tree_gains in booster.grow_round(params.random_state, index, next(bags), params.learning_rate):
                trees.append(tree)
                gains = gains + tree_gains
            run.progress(len(trees), params.n_estimators * n_outputs)
            if patience and patience.runs_out(index + 1):
                break
            if not patience or patience.best_round == index + 1:
                kept_gains = gains
    del layout, booster

    kept = trees[: patience.best_round * n_outputs] if patience else trees
    forest = Forest(tuple(kept), np.full(len(kept), params.learning_rate), "sum", problem.base)
    estimator = Estimator(forest, as_shares(kept_gains), problem.start.link)
    warnings = () if len(sample.rows) >= settings.min_samples_split else (_too_few_rows(sample, settings),)
    if patience:
        return Fit(estimator, details={"rounds": patience.best_round}, warnings=warnings)
    return Fit(estimator, problem.take_outputs(run.threads), warnings=warnings)


def _too_few_rows(sample: Sample, settings: Settings) -> str:
    return (
        f"A split needs {settings.min_samples_split} rows and there are {len(sample.rows)}, so every prediction is "
        "the same. Lower min_samples_leaf or min_samples_split."
    )


def _hold_out(sample: Sample, params: GradientBoostingParams) -> tuple[Sample, Sample]:
    folds = shuffled_holdout(sample, params.validation_fraction, params.random_state)
    if not folds:
        message = f"{len(sample.rows)} rows are too few to hold any out. Set early_stopping to false."
        raise InputError(message, ("params", "early_stopping"))
    return folds[0]


GRADIENT_BOOSTING = Learner(
    "Small trees in sequence, each correcting those before it.", GradientBoostingParams, fit_gradient_boosting
)
