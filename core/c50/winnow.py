"""Winnowing: grow a tree on half of the rows, and drop the features that do not help it on the other half."""

from collections.abc import Callable

import numpy as np

from core.arrays import Ints
from core.data.folds import shuffled_holdout
from core.data.table import Sample
from core.model.tree import CATEGORIES, Tree
from core.prune.subtrees import held_out_losses


def winnow(sample: Sample, grow: Callable[[Sample, Ints], Tree], seed: int) -> Ints:
    """The features to keep; all of them, if half of the rows are too few to split."""
    features = np.arange(sample.table.n_features, dtype=np.int32)
    halves = shuffled_holdout(sample, 0.5, seed)
    if not len(halves):
        return features
    train, test = halves[0]
    tree = grow(train, features)
    used = np.unique(tree.feature[tree.is_split])
    if not len(used):
        return features
    errors = _errors(tree, test)
    helpful = used[[_errors(_blind_to(tree, feature), test) >= errors for feature in used]]
    if 0 < len(helpful) < len(used) and _errors(grow(train, helpful), test) <= errors:
        return helpful
    return used


def _errors(tree: Tree, test: Sample) -> float:
    return float(held_out_losses(tree, test, is_absolute=False)[~tree.is_split, 0].sum())


def _blind_to(tree: Tree, feature: int) -> Tree:
    """The tree as if the feature's value were always unknown."""
    is_blind = tree.is_split & (tree.feature == feature)
    # No value is listed among keys of minus one, nor among a threshold's, which has none.
    key = np.where(np.repeat(is_blind, np.diff(tree.key_start)), -1.0, tree.key)
    return tree._replace(kind=np.where(is_blind, CATEGORIES, tree.kind).astype(np.uint8), key=key)
