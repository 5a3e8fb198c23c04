"""A tree while it is grown or pruned, with its nodes in any order, and the step that makes it a Tree."""

from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, Labels, Records
from core.jit import kernel
from core.model.tree import LEAF, THRESHOLD, Tree

# One record a node, since growth touches all of a node's fields at once. The fields mean what they do in Tree.
NODE = np.dtype(
    [
        ("threshold", np.float64),
        ("weight", np.float64),
        ("kind", np.int32),
        ("feature", np.int32),
        ("unknown_branch", np.int32),
        ("n_samples", np.uint32),
        ("first_child", np.int32),  # Siblings are adjacent.
        ("n_children", np.int32),
        ("first_key", np.int32),
        ("n_keys", np.int32),
        ("first_value", np.int32),
        ("n_values", np.int32),
    ],
    align=True,
)


class Draft(NamedTuple):
    """Node 0 is the root. Only what it reaches is read, and of a leaf only its kind, size, stats and values."""

    nodes: Records  # (capacity,) of NODE
    stats: Floats  # (capacity, n_stats)
    key: Floats
    key_branch: Ints
    value_column: Labels
    value: Floats


def empty_draft(n_nodes: int, n_stats: int, n_keys: int, n_values: int) -> Draft:
    """Room for so much. Pages that are never written cost no memory, so a loose upper bound will do."""
    keys = np.empty(n_keys), np.empty(n_keys, np.int32)
    values = np.empty(n_values, np.uint16), np.empty(n_values)
    return Draft(np.empty(n_nodes, NODE), np.empty((n_nodes, n_stats)), *keys, *values)


def to_draft(tree: Tree) -> Draft:
    """A draft whose nodes keep the tree's numbers and may be edited; the other arrays are the tree's own."""
    nodes = np.empty(tree.n_nodes, NODE)
    for name in ("threshold", "weight", "kind", "feature", "unknown_branch", "n_samples"):
        nodes[name] = getattr(tree, name)
    for first, count, starts in (
        ("first_child", "n_children", tree.child_start),
        ("first_key", "n_keys", tree.key_start),
        ("first_value", "n_values", tree.value_start),
    ):
        nodes[first], nodes[count] = starts[:-1], np.diff(starts)
    return Draft(nodes, tree.stats, tree.key, tree.key_branch, tree.value_column, tree.value)


def finish(draft: Draft) -> tuple[Tree, Ints]:
    """The tree, and for each of its nodes the draft's number. The order in which a draft was filled leaves no trace."""
    order = np.empty(len(draft.nodes), np.int32)
    n_nodes, n_keys, n_values = _breadth_first(draft.nodes, order)
    tree = Tree(
        kind=np.empty(n_nodes, np.uint8),
        feature=np.empty(n_nodes, np.int32),
        threshold=np.empty(n_nodes),
        unknown_branch=np.empty(n_nodes, np.int32),
        n_samples=np.empty(n_nodes, np.uint32),
        weight=np.empty(n_nodes),
        stats=np.empty((n_nodes, draft.stats.shape[1])),
        child_start=np.empty(n_nodes + 1, np.int32),
        key_start=np.empty(n_nodes + 1, np.int32),
        key=np.empty(n_keys),
        key_branch=np.empty(n_keys, np.int32),
        value_start=np.empty(n_nodes + 1, np.int32),
        value_column=np.empty(n_values, np.uint16),
        value=np.empty(n_values),
    )
    _gather(draft, order, tree)
    return tree, order[:n_nodes]


def collapse(tree: Tree, to_leaf: Flags) -> Tree:
    """Turn the marked splits, which must hold values of their own, into leaves."""
    draft = to_draft(tree)
    draft.nodes["kind"][to_leaf & tree.is_split] = LEAF
    return finish(draft)[0]


@kernel
def _breadth_first(nodes: Records, order: Ints) -> tuple[int, int, int]:
    order[0] = 0
    position, n_nodes, n_keys, n_values = 0, 1, 0, 0
    while position < n_nodes:
        node = nodes[order[position]]
        position += 1
        n_values += node.n_values
        if node.kind >= THRESHOLD:
            n_keys += node.n_keys if node.kind > THRESHOLD else 0
            for branch in range(node.n_children):
                order[n_nodes] = node.first_child + branch
                n_nodes += 1
    return n_nodes, n_keys, n_values


@kernel
def _gather(draft: Draft, order: Ints, tree: Tree) -> None:
    n_nodes = len(tree.kind)
    child, key, value = 1, 0, 0
    for index in range(n_nodes):
        node = draft.nodes[order[index]]
        is_split = node.kind >= THRESHOLD
        tree.kind[index] = node.kind
        tree.feature[index] = node.feature if is_split else 0
        tree.threshold[index] = node.threshold if node.kind == THRESHOLD else 0.0
        tree.unknown_branch[index] = node.unknown_branch if is_split else 0
        tree.n_samples[index] = node.n_samples
        tree.weight[index] = node.weight
        for stat in range(tree.stats.shape[1]):
            tree.stats[index, stat] = draft.stats[order[index], stat]
        tree.child_start[index], tree.key_start[index], tree.value_start[index] = child, key, value
        child += node.n_children if is_split else 0
        if node.kind > THRESHOLD:
            for entry in range(node.first_key, node.first_key + node.n_keys):
                tree.key[key], tree.key_branch[key] = draft.key[entry], draft.key_branch[entry]
                key += 1
        for entry in range(node.first_value, node.first_value + node.n_values):
            tree.value_column[value], tree.value[value] = draft.value_column[entry], draft.value[entry]
            value += 1
    tree.child_start[n_nodes], tree.key_start[n_nodes], tree.value_start[n_nodes] = child, key, value
