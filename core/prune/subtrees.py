"""What the methods of pruning share: sums over subtrees, and each node's errors as a leaf."""

import numpy as np

from core.arrays import Columns, Floats, Ints, Rows
from core.data.table import Sample
from core.jit import kernel
from core.model.tree import BLEND, THRESHOLD, Tree, branch_of, children_weight


def subtree_sums(tree: Tree, amounts: Floats) -> Floats:
    """Each node's amount plus those of all the nodes below it."""
    sums = amounts.astype(np.float64)
    _add_up(tree.child_start, sums)
    return sums


def training_errors(tree: Tree) -> Floats:
    """The weight that each node of a classification tree would get wrong as a leaf."""
    errors: Floats = tree.weight * (1 - np.maximum.reduceat(tree.value, tree.value_start[:-1]))
    return errors


def answers(tree: Tree, n_classes: int) -> Floats:
    """What each node would predict as a leaf: a number, or the index of the first of its likeliest classes."""
    if not n_classes:
        return tree.node_values(1)[:, 0]
    starts = tree.value_start[:-1]
    is_likeliest = tree.value == np.repeat(np.maximum.reduceat(tree.value, starts), np.diff(tree.value_start))
    return np.minimum.reduceat(np.where(is_likeliest, tree.value_column, n_classes), starts).astype(np.float64)


def held_out_losses(tree: Tree, sample: Sample, is_absolute: bool) -> Floats:
    """(n_nodes, 2): the weighted loss of each node as a leaf on the rows that reach it, and that of its square.

    The loss is one for a wrong class, else the squared or absolute error. A row that blends counts in fractions.
    """
    table, losses = sample.table, np.zeros((tree.n_nodes, 2))
    power = 0 if table.n_classes else 1 if is_absolute else 2
    stack = np.empty(tree.n_nodes, np.int32), np.empty(tree.n_nodes)
    predicted = answers(tree, table.n_classes)
    _add_losses(tree, predicted, table.columns, table.target, sample.weights, sample.rows, power, *stack, losses)
    return losses


@kernel
def _add_up(child_start: Ints, sums: Floats) -> None:
    for node in range(len(sums) - 1, -1, -1):
        for child in range(child_start[node], child_start[node + 1]):
            sums[node] += sums[child]


@kernel
def _add_losses(
    tree: Tree,
    predicted: Floats,
    columns: Columns,
    target: Floats,
    weights: Floats,
    rows: Rows,
    power: int,
    pending: Ints,
    pending_weights: Floats,
    losses: Floats,
) -> None:
    for row in rows:
        node, weight, n_pending = np.int64(0), weights[row], 0
        while True:
            error = abs(predicted[node] - target[row])
            loss = min(error, 1.0) if power == 0 else error if power == 1 else error * error
            losses[node, 0] += weight * loss
            losses[node, 1] += weight * loss * loss
            if tree.kind[node] >= THRESHOLD:
                branch = branch_of(tree, node, columns[tree.feature[node], row])
                if branch != BLEND:
                    node = np.int64(tree.child_start[node] + branch)
                    continue
                scale = weight / children_weight(tree, node)
                for child in range(tree.child_start[node], tree.child_start[node + 1]):
                    pending[n_pending], pending_weights[n_pending] = child, scale * tree.weight[child]
                    n_pending += tree.weight[child] > 0
            if not n_pending:
                break
            n_pending -= 1
            node, weight = np.int64(pending[n_pending]), pending_weights[n_pending]
