"""Walk rows through trees in their own form, whatever their kinds of split."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Integer, Ints, Longs, Outputs, Rows
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.model.tree import BLEND, THRESHOLD, Tree, branch_of, children_weight

_ROWS_PER_BLOCK = 4096  # Each tree is brought into cache once for so many rows.


class Walk(NamedTuple):
    trees: Tree  # as from join_trees
    roots: Longs
    weights: Floats
    votes: bool  # whether a tree gives its weight to the likeliest class of its blended answer

    def add_scores(self, columns: Columns, rows: Rows, scores: Outputs) -> None:
        n_nodes = self.trees.n_nodes
        _add_scores(
            self, columns, rows, np.empty(n_nodes, np.int32), np.empty(n_nodes), np.zeros(scores.shape[1]), scores
        )


def join_trees(trees: Sequence[Tree]) -> tuple[Tree, Longs]:
    """All the trees' nodes in one set of arrays, and where each root is."""
    if len(trees) == 1:
        return trees[0], np.zeros(1, np.int64)
    joined = {name: np.concatenate(arrays) for name, arrays in zip(Tree._fields, zip(*trees, strict=True), strict=True)}
    sizes = np.array([tree.n_nodes for tree in trees])
    for name in ("child_start", "key_start", "value_start"):
        ends = np.cumsum(sizes + 1) - 1
        shifts = np.cumsum(joined[name][ends]) - joined[name][ends]
        joined[name] = np.delete(joined[name] + np.repeat(shifts, sizes + 1), ends[:-1]).astype(np.int32)
    return Tree(**joined), np.cumsum(sizes) - sizes


def find_leaves(tree: Tree, columns: Columns, rows: Rows | None = None) -> Ints:
    """The leaf that each row reaches, or the split at which it would blend."""
    rows = all_rows(columns) if rows is None else rows
    leaves = np.zeros(len(rows), np.int32)
    _find_leaves(tree, columns, rows, np.empty(256, np.uint32), leaves)
    return leaves


def tree_outputs(tree: Tree, n_outputs: int, columns: Columns, rows: Rows | None = None) -> Outputs:
    """The tree's own values for each row, blended where it blends."""
    rows = all_rows(columns) if rows is None else rows
    outputs = np.zeros((len(rows), n_outputs))
    Walk(*join_trees([tree]), np.ones(1), votes=False).add_scores(columns, rows, outputs)
    return outputs


def leaf_outputs(tree: Tree, n_outputs: int, leaves: Ints) -> Outputs:
    outputs = np.zeros((len(leaves), n_outputs))
    _copy_values(tree, leaves, outputs)
    return outputs


def all_rows(columns: Columns) -> Rows:
    return np.arange(columns.shape[1], dtype=np.uint32)


@inlined
def descend(tree: Tree, columns: Columns, row: Integer, node: Integer) -> Integer:
    while tree.kind[node] >= THRESHOLD:
        branch = branch_of(tree, node, columns[tree.feature[node], row])
        if branch == BLEND:
            break
        node = tree.child_start[node] + branch
    return node


@kernel
def _find_leaves(tree: Tree, columns: Columns, rows: Rows, walking: Rows, leaves: Ints) -> None:
    # Rows take one step each in turn, so that no step waits for the one before it or for a guessed branch.
    for start in range(0, len(rows) if tree.kind[0] >= THRESHOLD else 0, len(walking)):
        n_walking = min(len(walking), len(rows) - start)
        for lane in range(n_walking):
            walking[lane] = start + lane
        while n_walking:
            n_lanes, n_walking = n_walking, 0
            for lane in range(n_lanes):
                position = walking[lane]
                node = np.uint32(leaves[position])
                branch = branch_of(tree, node, columns[np.uint32(tree.feature[node]), rows[position]])
                if branch != BLEND:
                    child = np.uint32(tree.child_start[node] + branch)
                    leaves[position], walking[np.uint64(n_walking)] = child, position
                    n_walking += tree.kind[child] >= THRESHOLD


@kernel
def _copy_values(tree: Tree, leaves: Ints, outputs: Outputs) -> None:
    for position, leaf in enumerate(leaves):
        for entry in range(tree.value_start[leaf], tree.value_start[leaf + 1]):
            outputs[position, tree.value_column[entry]] = tree.value[entry]


@kernel
def _add_scores(
    walk: Walk, columns: Columns, rows: Rows, pending: Ints, shares: Floats, answer: Floats, scores: Outputs
) -> None:
    trees = walk.trees
    for start in range(0, len(rows), _ROWS_PER_BLOCK):
        for index in range(len(walk.roots)):
            weight = walk.weights[index]
            for position in range(start, min(start + _ROWS_PER_BLOCK, len(rows))):
                node = descend(trees, columns, rows[position], walk.roots[index])
                if trees.kind[node] < THRESHOLD and not walk.votes:
                    _add_values(trees, node, weight, scores[position])
                    continue
                _blend(trees, columns, rows[position], node, pending, shares, answer)
                likeliest = 0
                for output in range(len(answer)):
                    likeliest = output if answer[output] > answer[likeliest] else likeliest
                for output in range(len(answer)):
                    scores[position, output] += weight * (output == likeliest if walk.votes else answer[output])
                    answer[output] = 0.0


@inlined
def _add_values(tree: Tree, leaf: Integer, share: float, totals: Floats) -> None:
    for entry in range(tree.value_start[leaf], tree.value_start[leaf + 1]):
        totals[tree.value_column[entry]] += share * tree.value[entry]


@inlined
def _blend(
    tree: Tree, columns: Columns, row: Integer, top: Integer, pending: Ints, shares: Floats, answer: Floats
) -> None:
    pending[0], shares[0] = top, 1.0
    n_pending = 1
    while n_pending:
        n_pending -= 1
        node, share = descend(tree, columns, row, signed(pending[n_pending])), shares[n_pending]
        if tree.kind[node] < THRESHOLD:
            _add_values(tree, node, share, answer)
            continue
        total = children_weight(tree, node)
        for child in range(tree.child_start[node], tree.child_start[node + 1]):
            if tree.weight[child] > 0:
                pending[n_pending], shares[n_pending] = child, share * (tree.weight[child] / total)
                n_pending += 1
