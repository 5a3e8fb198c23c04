"""Bagging (Breiman 1996), random forests (Breiman 2001) and extra trees (Geurts, Ernst and Wehenkel 2006)."""

from collections.abc import Sequence
from threading import Lock
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field

from core.arrays import Longs
from core.data.schema import Schema, Task
from core.data.table import Sample
from core.ensemble.bags import Bags
from core.ensemble.tally import Tally
from core.ensemble.watch import Watch
from core.errors import InputError
from core.hashing import tree_key
from core.learners.cart import Splitter
from core.learners.learner import Fit, Learner, Run
from core.learners.members import AnyMemberParams, MemberParams, TreeCount
from core.learners.params import CountOrShare, features_per_split
from core.model.forest import Forest
from core.model.model import Estimator, as_shares
from core.model.tree import Tree
from core.threads import map_threads

_WHOLE_SHARE = 2.0**40  # Importances add up as integers, so that no order or grouping of the trees changes them.

Bootstrap = Annotated[bool, Field(description="Whether each tree draws its rows with replacement.")]


class AveragingParams(MemberParams):
    n_estimators: TreeCount = 100
    bootstrap: Bootstrap = True
    max_samples: CountOrShare | None = Field(
        None, description="Rows drawn for each tree: a count or a share; null or 1 for as many as there are."
    )
    max_features_per_tree: CountOrShare | None = Field(
        None, description="Features drawn for each tree: a count or a share; null for all."
    )
    voting: Literal["soft", "hard"] = Field("soft", description="Average the probabilities, or count the trees' votes.")

    def task(self) -> Task | None:
        return super().task() or ("classification" if self.voting == "hard" else None)

    def resolved(self, schema: Schema) -> Self:
        if self.voting == "hard" and not schema.target.classes:
            raise InputError("Hard voting needs classes, and this is a regression.", ("params", "voting"))
        return super().resolved(schema)

    def cuttable(self) -> frozenset[str]:
        limits = {"max_depth", "min_samples_split"} if not self.prunes and not self.max_leaf_nodes else set()
        return frozenset({"n_estimators", *limits})

    @property
    def discounts_groupings(self) -> bool:
        return self.splitter == "best"

    def bags(self, sample: Sample) -> Bags:
        n_rows, asked = len(sample.rows), self.max_samples or 1
        n_draws = asked if asked > 1 else max(int(asked * n_rows), 1)
        return Bags(sample, min(int(n_draws), n_rows), self.bootstrap)


class BaggingParams(AveragingParams, AnyMemberParams):
    n_estimators: TreeCount = 10

    def cuttable(self) -> frozenset[str]:
        return super().cuttable() if self.estimator == "cart" else frozenset({"n_estimators"})


class RandomForestParams(AveragingParams):
    max_features: CountOrShare | Literal["auto", "sqrt", "log2"] | None = Field(  # type: ignore[assignment]
        "auto",
        description="Features drawn for each split: a count, a share, `sqrt` or `log2`; null for all. "
        "`auto` is `sqrt` with classes, else all.",
    )

    def resolved(self, schema: Schema) -> Self:
        settled = {"max_features": "sqrt" if schema.target.classes else None} if self.max_features == "auto" else {}
        return super().resolved(schema).model_copy(update=settled)


class ExtraTreesParams(RandomForestParams):
    splitter: Splitter = "random"
    bootstrap: Bootstrap = False


def fit_bagging(sample: Sample, params: AveragingParams, run: Run) -> Fit:
    indices = range(params.n_estimators) if run.trees is None else run.trees
    n_features = sample.table.n_features
    grow_member = params.members(sample, features_per_split(params.max_features_per_tree, n_features), run)
    bags, watch = params.bags(sample), Watch(len(indices), run.progress, run.memory)
    tally = _tally(bags, params, run) if run.trees is None and not run.cuttable else None
    member_leaves = {}
    shares, adding = np.zeros(n_features, np.int64), Lock()
    n_last = len(indices) % run.threads  # The last trees share the threads that would stand idle.

    def grow(index: int) -> Tree:
        key = tree_key(params.random_state, index)
        bag = bags.draw(key)
        member = grow_member(bag, key, run.threads // n_last if indices.stop - index <= n_last else 1)
        if tally:
            tally.add(index, member.tree, member.leaves, bag)
        if run.cuttable and member.leaves is not None:
            member_leaves[index] = sample.select(member.leaves)
        with adding:
            shares[:] += np.rint(member.importances * _WHOLE_SHARE).astype(np.int64)
        watch.note(member.tree)
        return member.tree

    trees = map_threads(grow, indices, run.threads)
    estimator = _estimator(trees, shares, sample, params)
    if tally:
        return Fit(estimator, *tally.close())
    return Fit(estimator, details={"shares": shares.tolist()}, member_leaves=member_leaves)


def join_bagging(sample: Sample, params: AveragingParams, run: Run, fits: Sequence[Fit]) -> Fit:
    trees = [tree for fit in fits if isinstance(fit.estimator.body, Forest) for tree in fit.estimator.body.trees]
    bags = params.bags(sample)
    tally = _tally(bags, params, run)

    def add(index: int) -> None:
        tally.add(index, trees[index], None, bags.draw(tree_key(params.random_state, index)))

    map_threads(add, range(len(trees)), run.threads)
    importances = np.sum([fit.details["shares"] for fit in fits], axis=0)
    return Fit(_estimator(trees, importances, sample, params), *tally.close())


def _tally(bags: Bags, params: AveragingParams, run: Run) -> Tally:
    return Tally(bags.sample, params.voting == "hard", run.out_of_bag and bags.leaves_rows_out)


def _estimator(trees: Sequence[Tree], importances: Longs, sample: Sample, params: AveragingParams) -> Estimator:
    base = np.zeros(sample.table.n_outputs)
    forest = Forest(tuple(trees), np.ones(len(trees)), "vote" if params.voting == "hard" else "mean", base)
    return Estimator(forest, as_shares(importances.astype(np.float64)))


BAGGING = Learner(
    "The average of trees, each grown on a bootstrap of the rows.", BaggingParams, fit_bagging, join=join_bagging
)
RANDOM_FOREST = Learner(
    "Bagging in which each split sees only some of the features.", RandomForestParams, fit_bagging, join=join_bagging
)
EXTRA_TREES = Learner(
    "The average of trees whose cuts are drawn at random.", ExtraTreesParams, fit_bagging, join=join_bagging
)
