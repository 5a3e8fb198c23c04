"""Merge sibling leaves, from the bottom up, while the entropy or the variance rises by less than a threshold."""

import numpy as np

from core.arrays import Flags, Floats
from core.data.table import Sample
from core.model.tree import Tree
from core.predict.walk import find_leaves
from core.prune.subtrees import subtree_sums


def cheap_merges(tree: Tree, rises: Floats, merge_threshold: float) -> Flags:
    """A split's children all become leaves only if no split below it is worth keeping."""
    is_kept = tree.is_split & (rises >= merge_threshold)
    return np.logical_not(subtree_sums(tree, is_kept.astype(np.float64)))


def impurity_rises(tree: Tree, impurities: Floats) -> Floats:
    """At each split, its own impurity less the weighted mean of its children's."""
    return impurities - _children_means(tree, impurities[1:])


def feature_gains(tree: Tree, n_features: int) -> Floats:
    """The weighted drop in impurity that each feature brings to the tree as it stands, pruned or not."""
    gains = np.where(tree.is_split, tree.weight * np.maximum(impurity_rises(tree, tree.stats[:, 0]), 0.0), 0.0)
    return np.bincount(tree.feature, gains, n_features)[:n_features].astype(np.float64)


def variance_rises(tree: Tree, sample: Sample) -> Floats:
    """The variance of each split's children's means. They come from the rows, since a tree may hold medians."""
    target, weights = sample.table.target[sample.rows], sample.weights[sample.rows]
    leaves = find_leaves(tree, sample.table.columns, sample.rows)
    sums = np.bincount(leaves, weights * (target - target.mean()), tree.n_nodes).astype(np.float64)
    means = subtree_sums(tree, sums) / tree.weight
    return _children_means(tree, (means[1:] - means[tree.parents()[1:]]) ** 2)


def _children_means(tree: Tree, below_root: Floats) -> Floats:
    sums = np.bincount(tree.parents()[1:], tree.weight[1:] * below_root, tree.n_nodes)
    return sums / np.where(tree.weight > 0, tree.weight, 1.0)
