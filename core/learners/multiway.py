"""What ID3, C4.5 and C5.0 share: their parameters as a method of growth, and growth followed by C4.5's collapse."""

from dataclasses import dataclass
from typing import Annotated, Self

import numpy as np
from pydantic import Field

from core.arrays import Ints
from core.data.schema import Task
from core.data.table import Sample
from core.grow.limits import UNLIMITED
from core.grow.multiway.expand import STAT_NAMES
from core.grow.multiway.grower import Grower, catalog_of
from core.grow.multiway.search import Catalog, Method
from core.learners.learner import Fit, Run
from core.learners.params import CountOrShare, TreeParams, count_of
from core.learners.pruning import Pruner, PruningParams
from core.model.draft import collapse
from core.model.tree import Tree
from core.prune.subtrees import subtree_sums, training_errors

MinCases = Annotated[
    CountOrShare, Field(description="The fewest cases that two branches of a split must have: a count, or a share.")
]


class MultiwayParams(TreeParams):
    def task(self) -> Task | None:
        return "classification"

    def method(self, sample: Sample) -> Method:
        """C4.5's way, for a sample whose weights count cases."""
        min_leaf = count_of(self.min_samples_leaf, len(sample.rows))
        return Method(
            is_id3=False,
            has_subsets=False,
            max_depth=self.max_depth or UNLIMITED,
            min_split=float(max(count_of(self.min_samples_split, len(sample.rows)), 2 * min_leaf)),
            min_leaf=float(min_leaf),
            min_gain=0.0,
            min_weighted_gain=self.min_impurity_decrease * len(sample.rows),
            average_share=1.0,
            n_classes=int(np.count_nonzero(sample.class_totals())),
        )


class PrunedMultiwayParams(MultiwayParams, PruningParams):
    pass


@dataclass(frozen=True, eq=False)
class Nursery:
    """Grows trees on any parts or weightings of one sample, whose columns it ranks once."""

    params: MultiwayParams
    catalog: Catalog
    features: Ints
    threads: int

    @classmethod
    def of(cls, sample: Sample, params: MultiwayParams, threads: int) -> Self:
        return cls(params, catalog_of(sample, threads), np.arange(sample.table.n_features, dtype=np.int32), threads)

    def grow(self, sample: Sample) -> Tree:
        sample = sample.as_cases()
        method = self.params.method(sample)
        tree = Grower(method, self.catalog, self.features, self.threads).grow(sample)
        if method.is_id3:
            return tree
        # Even unpruned, C4.5 drops a subtree that gets no more of the training cases right than a leaf would.
        errors = training_errors(tree)
        return collapse(tree, subtree_sums(tree, np.where(tree.is_split, 0.0, errors)) >= errors - 1e-3)


def fit_multiway(sample: Sample, params: PrunedMultiwayParams, run: Run) -> Fit:
    return Pruner(params, Nursery.of(sample, params, run.threads).grow, "entropy").fit(sample, STAT_NAMES)
