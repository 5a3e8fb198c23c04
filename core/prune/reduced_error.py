"""Prune every subtree that does no better than a leaf on held-out rows (Quinlan 1987)."""

import numpy as np

from core.arrays import Flags, Floats, Ints
from core.data.table import Sample
from core.jit import kernel
from core.model.tree import Tree
from core.prune.subtrees import held_out_losses

_ROUNDING = 1e-12  # Equal errors, summed in another order, must still tie.


def no_better_than_leaves(tree: Tree, held_out: Sample, is_absolute: bool) -> Flags:
    to_leaf = np.zeros(tree.n_nodes, np.bool_)
    _mark(tree.child_start, held_out_losses(tree, held_out, is_absolute)[:, 0].copy(), to_leaf)
    return to_leaf


@kernel
def _mark(child_start: Ints, losses: Floats, to_leaf: Flags) -> None:
    for node in range(len(losses) - 1, -1, -1):
        below = 0.0
        for child in range(child_start[node], child_start[node + 1]):
            below += losses[child]
        if child_start[node] < child_start[node + 1]:
            to_leaf[node] = losses[node] <= below * (1 + _ROUNDING)
            losses[node] = min(losses[node], below)
