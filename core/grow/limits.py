"""What the exact and the binned grower of binary trees both take and both give."""

from typing import NamedTuple

from core.arrays import Floats, Ints
from core.jit import kernel
from core.model.tree import Tree

GINI, ENTROPY, SQUARED_ERROR, POISSON, ABSOLUTE_ERROR = range(5)
CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "squared_error": SQUARED_ERROR,
    "poisson": POISSON,
    "absolute_error": ABSOLUTE_ERROR,
}

UNLIMITED = 2**31 - 1
STAT_NAMES = ("impurity", "gain")


class Limits(NamedTuple):
    """A tree's parameters as plain numbers, resolved against its sample."""

    criterion: int
    is_random: bool  # one random cut for each feature, in place of its best
    max_depth: int
    max_leaf_nodes: int
    min_samples_split: int
    min_samples_leaf: int
    min_impurity_decrease: float
    min_impurity_split: float
    max_features: int  # for each split; a feature that is constant in the node does not count
    features: Ints  # those that this tree may use; a tie goes to the one listed first
    monotonic: Ints  # (n_features,) as from monotonic_directions
    discounts_groupings: bool  # whether a binned split of categories is credited only with its gain above chance
    describes_splits: bool  # whether every node keeps its values and STAT_NAMES; an ensemble's trees save the room


class Grown(NamedTuple):
    tree: Tree
    leaves: Ints  # (table.n_rows,) the leaf of each row in the sample, and -1 for the others
    gains: Floats  # (n_features,) the weighted drop in impurity that each feature brought


@kernel
def is_worth_splitting(gain: float, share: float, min_impurity_decrease: float) -> bool:
    """`share` is the node's of the root's weight. The slack, for rounding, is scikit-learn's."""
    return gain * share + 2.0**-52 >= min_impurity_decrease
