"""The parameters of post-pruning, and the one path from a grower of single trees to a pruned estimator."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from pydantic import Field

from core.data.folds import shuffled_folds, shuffled_holdout
from core.data.schema import Schema
from core.data.table import Sample
from core.errors import InputError
from core.grow.multiway.refit import entropy_terms, gini_terms, impurities
from core.learners.learner import Fit
from core.learners.params import TreeParams
from core.model.draft import collapse
from core.model.forest import Forest
from core.model.model import Estimator, as_shares
from core.model.tree import Tree
from core.prune.entropy import cheap_merges, feature_gains, impurity_rises, variance_rises
from core.prune.error_based import prune_by_estimated_errors
from core.prune.reduced_error import no_better_than_leaves
from core.prune.subtrees import held_out_losses
from core.prune.weakest_links import Scored, alpha_within_one_standard_error, weakest_link_alphas

_ALPHA_FOLDS = 10  # as in rpart

Pruning = Annotated[
    Literal["none", "reduced_error", "entropy", "error_based"], Field(description="How the grown tree is cut back.")
]
Confidence = Annotated[
    float, Field(gt=0, le=0.5, description="The chance that a leaf errs more than its estimate; lower prunes more.")
]


class PruningParams(TreeParams):
    pruning: Pruning = "none"
    pruning_fraction: float = Field(0.33, gt=0, lt=1, description="The share of rows that `reduced_error` holds out.")
    merge_threshold: float = Field(
        0.5, ge=0, description="`entropy` merges leaves if the entropy in bits, or the variance, rises by less."
    )
    confidence: Confidence = 0.25
    ccp_alpha: Annotated[float, Field(ge=0)] | Literal["cv"] = Field(
        0.0, description="The cost of a leaf in weakest-link pruning, which comes last; `cv` cross-validates it."
    )

    @property
    def prunes(self) -> bool:
        return self.pruning != "none" or self.ccp_alpha != 0

    @property
    def allows_cutting(self) -> bool:
        """Whether a search may apply limits of growth to the finished tree; it takes ccp_alpha last itself."""
        return self.pruning == "none" and self.ccp_alpha != "cv"

    def resolved(self, schema: Schema) -> Self:
        if self.pruning == "error_based" and not schema.target.classes:
            raise InputError(
                "error_based pruning bounds a count of wrong classes, and this is a regression. "
                "Use reduced_error, entropy or ccp_alpha.",
                ("params", "pruning"),
            )
        return super().resolved(schema)

    def cuttable(self) -> frozenset[str]:
        return frozenset(() if self.ccp_alpha == "cv" else ("ccp_alpha",))


@dataclass(frozen=True)
class Pruner:
    params: PruningParams
    grow: Callable[[Sample], Tree]  # with values at every node; its first stat is the impurity
    criterion: str

    def fit(self, sample: Sample, stat_names: tuple[str, ...]) -> Fit:
        grown, tree = METHODS[self.params.pruning](self, sample)
        alpha = self._cross_validate(tree, sample) if self.params.ccp_alpha == "cv" else self.params.ccp_alpha
        if alpha > 0:
            tree = collapse(tree, weakest_link_alphas(tree) <= alpha)
        importances = as_shares(feature_gains(tree, sample.table.n_features))
        estimator = Estimator(Forest.single(tree, sample.table.n_outputs, stat_names), importances)
        details = {"pruning": {**_sizes(grown, tree), "ccp_alpha": alpha}} if self.params.prunes else {}
        return Fit(estimator, details=details)

    def _cross_validate(self, tree: Tree, sample: Sample) -> float:
        def score(train: Sample, test: Sample) -> Scored:
            fold_tree = METHODS[self.params.pruning](self, train)[1]
            return Scored(fold_tree, held_out_losses(fold_tree, test, self.criterion == "absolute_error"))

        folds = shuffled_folds(sample, _ALPHA_FOLDS, self.params.random_state)
        return alpha_within_one_standard_error(tree, sample, (score(*fold) for fold in folds))


def _sizes(grown: Tree, pruned: Tree) -> dict[str, Any]:
    trees = {"before": grown, "after": pruned}
    return {when: {"leaves": tree.n_leaves, "depth": tree.depth} for when, tree in trees.items()}


def _unpruned(pruner: Pruner, sample: Sample) -> tuple[Tree, Tree]:
    tree = pruner.grow(sample)
    return tree, tree


def _reduced_error(pruner: Pruner, sample: Sample) -> tuple[Tree, Tree]:
    folds = shuffled_holdout(sample, pruner.params.pruning_fraction, pruner.params.random_state)
    if not len(folds):  # A single row is a leaf already.
        return _unpruned(pruner, sample)
    train, held_out = folds[0]
    tree = pruner.grow(train)
    return tree, collapse(tree, no_better_than_leaves(tree, held_out, pruner.criterion == "absolute_error"))


def _entropy(pruner: Pruner, sample: Sample) -> tuple[Tree, Tree]:
    tree = pruner.grow(sample)
    if not sample.table.n_classes:
        rises = variance_rises(tree, sample)
    else:
        entropies = tree.stats[:, 0] if pruner.criterion == "entropy" else impurities(tree, entropy_terms)
        rises = impurity_rises(tree, entropies)
    return tree, collapse(tree, cheap_merges(tree, rises, pruner.params.merge_threshold))


def _error_based(pruner: Pruner, sample: Sample) -> tuple[Tree, Tree]:
    tree = pruner.grow(sample)
    impurity = gini_terms if pruner.criterion == "gini" else entropy_terms
    return tree, prune_by_estimated_errors(tree, sample.as_cases(), pruner.params.confidence, impurity)


# Each gives the tree as it was grown, and as it is pruned.
METHODS: dict[str, Callable[[Pruner, Sample], tuple[Tree, Tree]]] = {
    "none": _unpruned,
    "reduced_error": _reduced_error,
    "entropy": _entropy,
    "error_based": _error_based,
}
