"""The values of chosen nodes, without the memory that those of all nodes would take for many classes."""

import numpy as np

from core.arrays import Floats, Ints, Outputs
from core.jit import kernel
from core.model.tree import Tree, children_weight


def values_at(tree: Tree, nodes: Ints, n_outputs: int) -> Outputs:
    """The rows of `tree.node_values` for these nodes."""
    values = np.zeros((len(nodes), n_outputs))
    _add_values(tree, nodes, np.empty(tree.n_nodes, np.int32), np.empty(tree.n_nodes), values)
    return values


@kernel
def _add_values(tree: Tree, nodes: Ints, pending: Ints, shares: Floats, values: Outputs) -> None:
    for position in range(len(nodes)):
        pending[0], shares[0] = nodes[position], 1.0
        n_pending = 1
        while n_pending:
            n_pending -= 1
            node, share = pending[n_pending], shares[n_pending]
            for entry in range(tree.value_start[node], tree.value_start[node + 1]):
                values[position, tree.value_column[entry]] += share * tree.value[entry]
            if tree.value_start[node] == tree.value_start[node + 1]:
                total = children_weight(tree, node)
                for child in range(tree.child_start[node], tree.child_start[node + 1]):
                    if tree.weight[child] > 0:
                        pending[n_pending], shares[n_pending] = child, share * (tree.weight[child] / total)
                        n_pending += 1
