"""The one array form of a tree, which every learner makes and every pruner, predictor and exporter reads."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Floats, Integer, Ints, Labels
from core.jit import inlined, kernel

LEAF = 0
HIDDEN_LEAF = 1  # where a tree stops at an unknown value; a rule like any other, but left out of the tree's size
THRESHOLD = 2  # branch 0 if value <= threshold, else 1. A threshold of infinity parts known values from unknown.
CATEGORIES = 3  # the key_branch of the key that equals the value; a category that is not listed counts as unknown
INTERVALS = 4  # the key_branch of the first key that is >= the value; the last key is infinity

BLEND = -1  # as unknown_branch: follow every branch, each in proportion to its child's weight


class Tree(NamedTuple):
    """Nodes in breadth-first order, the root first.

    Each `*_start` array has n_nodes + 1 entries, and node i owns [start[i], start[i + 1]) of what it indexes.
    """

    kind: Bytes  # (n_nodes,)
    feature: Ints  # (n_nodes,) zero at a leaf
    threshold: Floats  # (n_nodes,) zero unless the kind is THRESHOLD
    unknown_branch: Ints  # (n_nodes,) the branch that an unknown value takes, or BLEND; zero at a leaf
    n_samples: NDArray[np.uint32]  # (n_nodes,) training rows
    weight: Floats  # (n_nodes,) their total weight
    stats: Floats  # (n_nodes, n_stats) as named by Forest.stat_names; ensembles keep none
    child_start: Ints  # indexes the nodes: branch b of node i is node child_start[i] + b
    key_start: Ints
    key: Floats  # ascending within a node
    key_branch: Ints
    value_start: Ints  # Every leaf has values. A split may; if not, they are the weighted mean of its children's.
    value_column: Labels  # the output that a value belongs to, ascending within a node; outputs not listed are zero
    value: Floats  # a class's probability, a predicted number or a term of a raw score

    @property
    def n_nodes(self) -> int:
        return len(self.kind)

    @property
    def n_leaves(self) -> int:
        return int(np.count_nonzero(self.kind == LEAF))

    @property
    def depth(self) -> int:
        return _depth(self.child_start)

    @property
    def is_split(self) -> NDArray[np.bool_]:
        return self.kind >= THRESHOLD

    def children(self, node: int) -> range:
        return range(self.child_start[node], self.child_start[node + 1])

    def parents(self) -> Ints:
        """Each node's parent; -1 for the root."""
        return np.repeat(np.arange(-1, self.n_nodes, dtype=np.int32), np.diff(self.child_start, prepend=0))

    def depths(self) -> Ints:
        depths = np.zeros(self.n_nodes, np.int32)
        _fill_depths(self.child_start, depths)
        return depths

    def node_values(self, n_outputs: int) -> Floats:
        """(n_nodes, n_outputs): what each node would answer if it were a leaf."""
        values = np.zeros((self.n_nodes, n_outputs))
        _fill_values(self, values)
        return values


@inlined
def branch_of(tree: Tree, node: Integer, value: float) -> int:
    """The branch that a value takes at a split, or BLEND."""
    if np.isnan(value):
        return int(tree.unknown_branch[node])
    if tree.kind[node] == THRESHOLD:
        return int(value > tree.threshold[node])
    low, end = np.int64(tree.key_start[node]), np.int64(tree.key_start[node + 1])
    high = end
    while low < high:
        middle = (low + high) >> 1
        if tree.key[middle] < value:
            low = middle + 1
        else:
            high = middle
    if low < end and (tree.kind[node] == INTERVALS or tree.key[low] == value):
        return int(tree.key_branch[low])
    return int(tree.unknown_branch[node])


@inlined
def children_weight(tree: Tree, node: Integer) -> float:
    total = 0.0
    for child in range(tree.child_start[node], tree.child_start[node + 1]):
        total += tree.weight[child]
    return total


@kernel
def _depth(child_start: Ints) -> int:
    depth = 0
    level_start = child_start[0]
    while level_start < len(child_start) - 1:
        level_start = child_start[level_start]
        depth += 1
    return depth


@kernel
def _fill_depths(child_start: Ints, depths: Ints) -> None:
    for node in range(len(depths)):
        for child in range(child_start[node], child_start[node + 1]):
            depths[child] = depths[node] + 1


@kernel
def _fill_values(tree: Tree, values: Floats) -> None:
    for node in range(len(tree.kind) - 1, -1, -1):
        for entry in range(tree.value_start[node], tree.value_start[node + 1]):
            values[node, tree.value_column[entry]] = tree.value[entry]
        if tree.value_start[node] == tree.value_start[node + 1]:
            total = children_weight(tree, node)
            for child in range(tree.child_start[node], tree.child_start[node + 1]):
                for output in range(values.shape[1]):
                    values[node, output] += values[child, output] * (tree.weight[child] / total)
