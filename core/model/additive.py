"""Restate a forest as a plain sum over its leaves, which is what SQL, ONNX and Shapley values are built on."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.model.forest import Forest
from core.model.tree import Tree


class Additive(NamedTuple):
    """The scores are (base + the sum of weight * values, tree by tree) / divisor."""

    trees: tuple[Tree, ...]
    weights: Floats
    base: Floats
    divisor: float


def as_additive(forest: Forest) -> Additive:
    """Not for a median of several trees. For a vote, it holds for the rows that no tree blends."""
    trees = tuple(map(_with_votes, forest.trees)) if forest.combiner == "vote" else forest.trees
    divisor = 1.0 if forest.combiner == "sum" else float(np.cumsum(forest.weights)[-1])
    return Additive(trees, forest.weights, forest.base, divisor)


def is_median(forest: Forest) -> bool:
    return forest.combiner == "median" and len(forest.trees) > 1


def _with_votes(tree: Tree) -> Tree:
    """Each node that has values keeps a one for its likeliest class, the first on ties."""
    counts = np.diff(tree.value_start)
    ranked = np.lexsort((-tree.value, np.repeat(np.arange(tree.n_nodes), counts)))
    likeliest = ranked[tree.value_start[:-1][counts > 0]]
    return tree._replace(
        value_start=np.cumsum(np.concatenate([[0], counts > 0]), dtype=np.int32),
        value_column=tree.value_column[likeliest],
        value=np.ones(len(likeliest)),
    )
