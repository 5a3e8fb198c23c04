"""Walk rows through one tree in its own form, whatever its kinds of split."""

import numpy as np

from core.arrays import Columns, Floats, Integer, Ints, Outputs, Rows
from core.jit import inlined, kernel
from core.model.tree import BLEND, THRESHOLD, Tree, branch_of, children_weight


def find_leaves(tree: Tree, columns: Columns, rows: Rows | None = None) -> Ints:
    """The leaf that each row reaches, or the split at which it would blend."""
    rows = all_rows(columns) if rows is None else rows
    leaves = np.empty(len(rows), np.int32)
    _find_leaves(tree, columns, rows, leaves)
    return leaves


def tree_outputs(tree: Tree, n_outputs: int, columns: Columns, rows: Rows | None = None) -> Outputs:
    """The tree's own values for each row, blended where it blends."""
    rows = all_rows(columns) if rows is None else rows
    outputs = np.zeros((len(rows), n_outputs))
    _add_outputs(tree, columns, rows, np.empty(tree.n_nodes, np.int32), np.empty(tree.n_nodes), outputs)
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
def _find_leaves(tree: Tree, columns: Columns, rows: Rows, leaves: Ints) -> None:
    for position in range(len(rows)):
        leaves[position] = descend(tree, columns, rows[position], 0)


@kernel
def _copy_values(tree: Tree, leaves: Ints, outputs: Outputs) -> None:
    for position, leaf in enumerate(leaves):
        for entry in range(tree.value_start[leaf], tree.value_start[leaf + 1]):
            outputs[position, tree.value_column[entry]] = tree.value[entry]


@kernel
def _add_outputs(tree: Tree, columns: Columns, rows: Rows, pending: Ints, shares: Floats, outputs: Outputs) -> None:
    for position in range(len(rows)):
        pending[0], shares[0] = 0, 1.0
        n_pending = 1
        while n_pending:
            n_pending -= 1
            node, share = descend(tree, columns, rows[position], np.int64(pending[n_pending])), shares[n_pending]
            if tree.kind[node] < THRESHOLD:
                for entry in range(tree.value_start[node], tree.value_start[node + 1]):
                    outputs[position, tree.value_column[entry]] += share * tree.value[entry]
                continue
            total = children_weight(tree, node)
            for child in range(tree.child_start[node], tree.child_start[node + 1]):
                if tree.weight[child] > 0:
                    pending[n_pending], shares[n_pending] = child, share * (tree.weight[child] / total)
                    n_pending += 1
