"""The trees that bagging and AdaBoost combine: their parameters, and one way to grow any kind."""

from collections.abc import Callable
from dataclasses import replace
from typing import Annotated, Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from core.arrays import Floats, Ints
from core.data.schema import Schema, Task
from core.data.table import Sample
from core.errors import InputError
from core.grow.limits import STAT_NAMES
from core.hashing import shuffle
from core.learners.c45 import C45Params
from core.learners.cart import CartParams
from core.learners.id3 import Id3Params, MinGain
from core.learners.learner import Fit, Run
from core.learners.multiway import Nursery, PrunedMultiwayParams
from core.learners.params import Count, MaxBins, features_per_split
from core.learners.pruning import Pruner
from core.model.forest import Forest
from core.model.model import as_shares
from core.model.tree import Tree

TreeCount = Annotated[Count, Field(description="The number of trees.")]

_MULTIWAY: dict[str, type[PrunedMultiwayParams]] = {"id3": Id3Params, "c45": C45Params}


class Member(NamedTuple):
    tree: Tree
    importances: Floats
    leaves: Ints | None  # (table.n_rows,) of every row of the ensemble's sample, if growth found them all


GrowMember = Callable[[Sample, np.uint64, int], Member]  # from its bag, its key and its threads


class MemberParams(CartParams):
    max_bins: MaxBins = 255

    @property
    def discounts_groupings(self) -> bool:
        return False

    def members(self, sample: Sample, n_features: int, run: Run) -> GrowMember:
        """Prepare the sample once, for trees that each draw `n_features` of its features."""
        grower = self.grower(sample, run.threads)
        limits = self.limits(sample, describes_splits=run.cuttable or self.prunes)
        per_split = features_per_split(self.max_features, n_features)
        limits = limits._replace(max_features=per_split, discounts_groupings=self.discounts_groupings)

        def grow(bag: Sample, key: np.uint64, threads: int) -> Member:
            # Nearly all small nodes tie, and the forest is the better if each tree breaks ties in its own order.
            own = limits._replace(features=_draw_features(sample, n_features, key))
            if self.prunes:
                pruner = Pruner(self, lambda part: grower(part, own, key, threads).tree, str(self.criterion))
                return _member(pruner.fit(bag, STAT_NAMES))
            tree, leaves, gains = grower(bag, own, key, threads)
            return Member(_without_stats(tree), as_shares(gains), leaves if self.max_bins or bag is sample else None)

        return grow


class AnyMemberParams(MemberParams):
    estimator: Literal["cart", "id3", "c45"] = Field(
        "cart", description="The kind of tree. Its own defaults hold for the parameters that are not given."
    )
    min_gain: MinGain = 0.0

    def task(self) -> Task | None:
        return "classification" if self.estimator in _MULTIWAY else super().task()

    def resolved(self, schema: Schema) -> Self:
        kind = _MULTIWAY.get(self.estimator, CartParams)
        settled: dict[str, Any] = {}
        if self.estimator in _MULTIWAY:
            if not schema.target.classes:
                raise InputError(f"{self.estimator} serves classification only. Use cart.", ("params", "estimator"))
            settled = {"criterion": "entropy", "max_bins": None} | vars(self._multiway().resolved(schema))
        for name in ("min_gain", *CartParams.model_fields):
            harmless = type(self).model_fields[name].default, settled.get(name)
            if name not in kind.model_fields and getattr(self, name) not in harmless:
                message = f"{name} does not apply to the estimator {self.estimator!r}. Leave it out."
                raise InputError(message, ("params", name))
        return super().resolved(schema).model_copy(update=settled)

    def members(self, sample: Sample, n_features: int, run: Run) -> GrowMember:
        if self.estimator not in _MULTIWAY:
            return super().members(sample, n_features, run)
        params = self._multiway()
        nursery = Nursery.of(sample, params, run.threads)

        def grow(bag: Sample, key: np.uint64, threads: int) -> Member:
            own = replace(nursery, features=_draw_features(sample, n_features, key), threads=threads)
            return _member(Pruner(params, own.grow, "entropy").fit(bag, ()))

        return grow

    def _multiway(self) -> PrunedMultiwayParams:
        kind = _MULTIWAY[self.estimator]
        return kind(**{name: getattr(self, name) for name in self.model_fields_set & kind.model_fields.keys()})


def _draw_features(sample: Sample, count: int, key: np.uint64) -> Ints:
    features = np.arange(sample.table.n_features)
    shuffle(features, ~key)  # The key itself is the root's.
    return features[:count].astype(np.int32)


def _member(fit: Fit) -> Member:
    assert isinstance(fit.estimator.body, Forest)
    return Member(_without_stats(fit.estimator.body.trees[0]), fit.estimator.importances, None)


def _without_stats(tree: Tree) -> Tree:
    return tree._replace(stats=np.empty((tree.n_nodes, 0)))
