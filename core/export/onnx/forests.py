"""Write a forest's raw scores with ONNX's TreeEnsemble, whose splits are binary and whose leaves hold one value."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Floats, Longs
from core.errors import InputError
from core.export.branches import branch_codes, branch_intervals
from core.export.node_values import values_at
from core.export.onnx.graph import INT64, ML, Graph
from core.model.additive import Additive, as_additive, is_median
from core.model.forest import Forest
from core.model.tree import CATEGORIES, Tree

_AT_MOST, _MEMBER = 0, 6  # TreeEnsemble's modes
_LARGEST_SIZE = 1 << 30  # bytes, half of what a protocol buffer can hold
_BYTES_A_NODE = 24


class _Test(NamedTuple):
    child: int  # where a row goes if the test holds
    at_most: float = 0.0
    members: Sequence[int] = ()
    takes_unknown: bool = False


def forest_to_onnx(forest: Forest, graph: Graph) -> str:
    additive = as_additive(forest)
    # ONNX Runtime 1.32 merges tests whose leaves have the same value, even for different outputs. So only boosted
    # trees, which each serve one output, keep their values in their leaves.
    is_boosted = forest.combiner == "sum" and all(np.ptp(tree.value_column) == 0 for tree in forest.trees)
    _refuse_what_onnx_lacks(forest, 1 if is_boosted else forest.n_outputs)
    total = (_sum_in_place if is_boosted else _sum_by_lookup)(additive, graph)
    return graph.add("Div", graph.add("Add", total, graph.constant(additive.base)), graph.constant(additive.divisor))


def _refuse_what_onnx_lacks(forest: Forest, values_a_leaf: int) -> None:
    size = sum(tree.n_nodes * (_BYTES_A_NODE + 4 * values_a_leaf) + 8 * len(tree.key) for tree in forest.trees)
    if forest.blends:
        reason = "ONNX's trees cannot blend branches at an unknown value, as this model does. Use format=sql or json"
    elif is_median(forest):
        reason = "ONNX's trees cannot take a weighted median, as this model does. Use format=sql or json"
    elif size > _LARGEST_SIZE:
        reason = "This model is too large for an ONNX file. Use format=joblib, or train fewer or smaller trees"
    else:
        return
    raise InputError(f"{reason}.", ("format",))


def _sum_in_place(additive: Additive, graph: Graph) -> str:
    entries = [tree.value_start[:-1][~tree.is_split] for tree in additive.trees]
    targets = [tree.value_column[at].astype(np.int64) for tree, at in zip(additive.trees, entries, strict=True)]
    values = [
        weight * tree.value[at] for tree, weight, at in zip(additive.trees, additive.weights, entries, strict=True)
    ]
    return _ensemble(graph, additive.trees, len(additive.base), np.concatenate(targets), np.concatenate(values))


def _sum_by_lookup(additive: Additive, graph: Graph) -> str:
    """Find each tree's leaf, and add the leaves' distributions in the order of the trees, so that ties fall alike."""
    leaves = [np.flatnonzero(~tree.is_split).astype(np.int32) for tree in additive.trees]
    targets = np.repeat(np.arange(len(leaves)), list(map(len, leaves)))
    positions = np.concatenate([np.arange(len(nodes), dtype=np.float64) for nodes in leaves])
    found = graph.add("Cast", _ensemble(graph, additive.trees, len(leaves), targets, positions), to=INT64)
    total = graph.constant(0.0)
    for index, (tree, weight, nodes) in enumerate(zip(additive.trees, additive.weights, leaves, strict=True)):
        distributions = graph.constant(weight * values_at(tree, nodes, len(additive.base)))
        leaf = graph.add("Gather", found, graph.constant(index), axis=1)
        total = graph.add("Add", total, graph.add("Gather", distributions, leaf))
    return total


def _ensemble(graph: Graph, trees: Sequence[Tree], n_targets: int, targets: Longs, values: Floats) -> str:
    """`targets` and `values` have an entry for each leaf, tree by tree."""
    columns = {feature: position for position, feature in enumerate(graph.features)}
    rows: list[tuple[Any, ...]] = []
    roots, members, n_leaves = [], [], 0
    for tree in trees:
        roots.append(len(rows))
        chains = {node: _chain(tree, node) for node in np.flatnonzero(tree.is_split).tolist()}
        chains = chains or {0: ([_never(tree)], 0)}  # Even a lone leaf needs a node above it.
        is_leaf, lengths = ~tree.is_split, np.zeros(tree.n_nodes, np.int64)
        lengths[list(chains)] = [len(tests) for tests, _ in chains.values()]
        ids = np.where(is_leaf, n_leaves + is_leaf.cumsum() - 1, len(rows) + lengths.cumsum() - lengths)
        places = list(zip(ids.tolist(), is_leaf.astype(int).tolist(), strict=True))
        for node, (tests, last) in chains.items():
            column = columns.get(tree.feature.item(node), 0)
            for test in tests:
                otherwise = places[last] if test is tests[-1] else (len(rows) + 1, 0)
                mode = _MEMBER if test.members else _AT_MOST
                rows.append((column, mode, test.at_most, int(test.takes_unknown), *places[test.child], *otherwise))
                members += [*test.members, math.nan] if test.members else []
        n_leaves += int(is_leaf.sum())
    features, modes, splits, takes_unknown, true_ids, true_leaves, false_ids, false_leaves = zip(*rows, strict=True)
    return graph.add(
        "TreeEnsemble",
        graph.add("Concat", *graph.features.values(), axis=1),
        domain=ML,
        n_targets=n_targets,
        tree_roots=roots,
        nodes_featureids=features,
        nodes_modes=np.array(modes, np.uint8),
        nodes_splits=np.array(splits),
        nodes_missing_value_tracks_true=takes_unknown,
        nodes_truenodeids=true_ids,
        nodes_trueleafs=true_leaves,
        nodes_falsenodeids=false_ids,
        nodes_falseleafs=false_leaves,
        membership_values=np.array(members, np.float64) if members else None,
        leaf_targetids=targets.tolist(),
        leaf_weights=values,
    )


def _chain(tree: Tree, node: int) -> tuple[list[_Test], int]:
    """A split as binary tests that are tried in turn, and the child for a row that passes none."""
    children = tree.children(node)
    unknown = children[tree.unknown_branch.item(node)]
    if tree.kind.item(node) == CATEGORIES:
        listed = zip(children, branch_codes(tree, node), strict=True)
        tests = [_Test(child, members=codes) for child, codes in listed if codes and child != unknown]
        return tests or [_never(tree)], unknown
    spans = sorted(zip(branch_intervals(tree, node), children, strict=True))
    tests = [_Test(child, high, takes_unknown=child == unknown) for (low, high), child in spans if low < high]
    # The last interval needs no test, unless it has to be told from the unknown values.
    if any(test.takes_unknown for test in tests):
        return tests[:-1] or [_never(tree)], tests[-1].child
    return tests, unknown


def _never(tree: Tree) -> _Test:
    """For a split that sends all rows one way. Two tests may share a leaf, as the last node is, but not a subtree."""
    return _Test(tree.n_nodes - 1, -math.inf)
