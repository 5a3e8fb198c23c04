"""C5.0's last steps on a tree that C4.5 has pruned: a global pass of pruning, and smoothed probabilities."""

import math

import numpy as np

from core.arrays import Floats
from core.model.draft import collapse
from core.model.tree import HIDDEN_LEAF, Tree
from core.prune.subtrees import training_errors
from core.prune.weakest_links import path_totals, weakest_link_alphas


def prune_globally(tree: Tree) -> Tree:
    """Cut the weakest links while the training errors stay within one standard error of the whole tree's."""
    errors = training_errors(tree)
    alphas = weakest_link_alphas(_hide_empty_leaves(tree), errors)
    path = np.unique(alphas)
    totals = path_totals(tree, alphas, errors, path)
    allowed = totals[0] + math.sqrt(max(totals[0] * (1 - totals[0] / tree.weight[0]), 0.0))
    return collapse(tree, alphas <= path[totals <= allowed][-1])


def limit_leaves(tree: Tree, most: int) -> Tree:
    """The largest subtree on the path of weakest links that has no more leaves than this."""
    if tree.n_leaves <= most:
        return tree
    alphas = weakest_link_alphas(tree, training_errors(tree))
    path = np.unique(alphas)
    return collapse(tree, alphas <= path[path_totals(tree, alphas, np.ones(tree.n_nodes), path) <= most][0])


def smooth(tree: Tree, class_factors: Floats) -> Tree:
    """Make each probability (count + prior) / (n + 1), undoing the factors by which the classes were weighed."""
    n_classes = len(class_factors)
    counts = tree.node_values(n_classes)
    counts *= np.where(tree.weight > 0, tree.weight, tree.weight[tree.parents()])[:, None]
    counts += counts[0] / counts[0].sum()
    counts /= class_factors
    counts /= counts.sum(axis=1, keepdims=True)
    return _hide_empty_leaves(tree)._replace(
        value_start=np.arange(tree.n_nodes + 1, dtype=np.int32) * np.int32(n_classes),
        value_column=np.tile(np.arange(n_classes, dtype=np.uint16), tree.n_nodes),
        value=counts.ravel(),
    )


def _hide_empty_leaves(tree: Tree) -> Tree:
    return tree._replace(kind=np.where(tree.weight > 0, tree.kind, HIDDEN_LEAF).astype(np.uint8))
