"""Score many small binary trees by applying each split to a whole block of rows at once.

Each row holds the leftmost leaf that it can still reach. Splits come in preorder, and those rows that stand on a
split's first leaf and go right move to the first leaf of its right side: a few byte operations, which vectorise.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Bytes, Columns, Floats, Ints, Longs, Outputs, Records, Rows
from core.jit import inlined, kernel
from core.model.additive import Additive
from core.model.tree import CATEGORIES, THRESHOLD, Tree
from core.predict.walk import join_trees

MOST_LEAVES = 256
_BLOCK = 256  # rows
_CUTS = 254  # thresholds that one byte can rank, beside zero for an unknown value
_MOST_OUTPUTS_PER_TREE = 8
_MOST_LOOKUP_BYTES = 1 << 24

# A row goes right if ((byte - wrap) & mask) > above, with the byte from the given plane.
SPLIT = np.dtype([("plane", np.uint32), *((name, np.uint8) for name in ("wrap", "mask", "above", "first", "right"))])


class Sweep(NamedTuple):
    """A plane is a byte for each row of a block: the rank of a number, or the way at eight category splits."""

    plane_features: Ints  # The planes of numbers come first.
    cuts: Floats  # (n_number_planes, 256) minus infinity, the ascending thresholds, then infinity
    lookups: Bytes  # (n_category_planes, largest category + 2); the last entry is for every unknown value
    splits: Records  # of SPLIT
    split_start: Longs  # (n_trees + 1,)
    table_start: Longs  # (n_trees + 1,) A table holds one output's value at each leaf of one tree.
    table_outputs: Longs
    tables: Floats  # (n_tables, most leaves)

    def add_scores(self, columns: Columns, rows: Rows, scores: Outputs) -> None:
        planes = np.zeros((len(self.plane_features) + 1, _BLOCK), np.uint8)
        _add_scores(self, columns, rows, planes, np.zeros((scores.shape[1], _BLOCK)), scores)


def lay_out_sweep(forest: Additive) -> Sweep | None:
    """None where walking the trees would be quicker."""
    tree, roots = join_trees(forest.trees)
    owners = np.repeat(np.arange(len(roots)), np.diff(roots, append=tree.n_nodes))
    first_leaves = np.zeros(tree.n_nodes, np.int64)
    _number_leaves(tree, np.ones(tree.n_nodes, np.int64), first_leaves)

    holders = np.repeat(np.arange(tree.n_nodes), np.diff(tree.value_start))
    at_leaf = ~tree.is_split[holders]
    holders = holders[at_leaf]
    pairs, table_of = np.unique(owners[holders] << 16 | tree.value_column[at_leaf], return_inverse=True)
    n_lookups = (np.count_nonzero(tree.kind == CATEGORIES) // 8 + 1) * (tree.key.max(initial=0) + 2)
    if len(pairs) > _MOST_OUTPUTS_PER_TREE * len(roots) or n_lookups > _MOST_LOOKUP_BYTES:
        return None
    tables = np.zeros((len(pairs), first_leaves.max() + 1))
    tables[table_of, first_leaves[holders]] = forest.weights[owners[holders]] * tree.value[at_leaf]

    splits = np.zeros(tree.n_nodes, SPLIT)
    number_features, cuts = _number_planes(tree, splits)
    category_features, lookups = _category_planes(tree, splits, len(cuts))
    nodes = np.flatnonzero(tree.is_split)
    splits["first"][nodes], splits["right"][nodes] = first_leaves[nodes], first_leaves[tree.child_start[nodes] + 1]
    preorder = nodes[np.lexsort((first_leaves[nodes], owners[nodes]))]  # Stable, so a parent precedes its left child.
    edges = np.arange(len(roots) + 1)
    return Sweep(
        np.array(number_features + category_features, np.int32),
        cuts,
        lookups,
        splits[preorder],
        np.searchsorted(owners[preorder], edges),
        np.searchsorted(pairs >> 16, edges),
        pairs & 0xFFFF,
        tables,
    )


def _by_feature(tree: Tree, kind: int) -> list[tuple[int, Longs]]:
    nodes = np.flatnonzero(tree.kind == kind)
    nodes = nodes[np.argsort(tree.feature[nodes], kind="stable")]
    features, starts = np.unique(tree.feature[nodes], return_index=True)
    return list(zip(features.tolist(), np.split(nodes, starts)[1:], strict=True))


def _number_planes(tree: Tree, splits: Records) -> tuple[list[int], Floats]:
    features: list[int] = []
    planes = []
    for feature, nodes in _by_feature(tree, THRESHOLD):
        thresholds, ranks = np.unique(tree.threshold[nodes], return_inverse=True)
        wraps = tree.unknown_branch[nodes]
        splits["plane"][nodes], splits["above"][nodes] = len(features) + ranks // _CUTS, ranks % _CUTS + 1 - wraps
        splits["wrap"][nodes], splits["mask"][nodes] = wraps, 0xFF
        for start in range(0, len(thresholds), _CUTS):
            features.append(feature)
            planes.append(thresholds[start : start + _CUTS])
    cuts = np.full((len(planes), 256), np.inf)
    for plane, thresholds in zip(cuts, planes, strict=True):
        plane[0], plane[1 : len(thresholds) + 1] = -np.inf, thresholds
    return features, cuts


def _category_planes(tree: Tree, splits: Records, first_plane: int) -> tuple[list[int], Bytes]:
    features: list[int] = []
    for feature, nodes in _by_feature(tree, CATEGORIES):
        plane, bit = np.divmod(np.arange(len(nodes)), 8)
        splits["plane"][nodes], splits["mask"][nodes] = first_plane + len(features) + plane, 1 << bit
        features += [feature] * (plane[-1] + 1)
    lookups = np.zeros((len(features), int(tree.key.max(initial=0)) + 2), np.uint8)
    nodes = np.flatnonzero((tree.kind == CATEGORIES) & (tree.unknown_branch == 1))
    np.bitwise_or.at(lookups[:, -1], splits["plane"][nodes] - first_plane, splits["mask"][nodes])
    lookups[:] = lookups[:, -1:]
    holders = np.repeat(np.arange(tree.n_nodes), np.diff(tree.key_start))
    differs = tree.key_branch != tree.unknown_branch[holders]
    flipped = splits[holders[differs]]
    np.bitwise_xor.at(lookups, (flipped["plane"] - first_plane, tree.key[differs].astype(np.intp)), flipped["mask"])
    return features, lookups


@kernel
def _number_leaves(tree: Tree, n_leaves: Longs, first_leaves: Longs) -> None:
    for node in range(len(n_leaves) - 1, -1, -1):
        if tree.kind[node] >= THRESHOLD:
            n_leaves[node] = n_leaves[tree.child_start[node]] + n_leaves[tree.child_start[node] + 1]
    for node in range(len(n_leaves)):
        if tree.kind[node] >= THRESHOLD:
            left = tree.child_start[node]
            first_leaves[left], first_leaves[left + 1] = first_leaves[node], first_leaves[node] + n_leaves[left]


@kernel
def _add_scores(sweep: Sweep, columns: Columns, rows: Rows, planes: Bytes, sums: Floats, scores: Outputs) -> None:
    leaves = planes[-1]
    for start in range(0, len(rows), _BLOCK):
        some, block = rows[start : start + _BLOCK], scores[start : start + _BLOCK]
        _fill_planes(sweep, columns, some, planes)
        for output in range(scores.shape[1]):
            for row in range(len(some)):
                sums[output, row] = block[row, output]
        for tree in range(len(sweep.split_start) - 1):
            _find_leaves(sweep.splits[sweep.split_start[tree] : sweep.split_start[tree + 1]], planes, leaves)
            for index in range(sweep.table_start[tree], sweep.table_start[tree + 1]):
                table, total = sweep.tables[index], sums[sweep.table_outputs[index]]
                for row in range(_BLOCK):
                    total[row] += table[leaves[row]]
        for output in range(scores.shape[1]):
            for row in range(len(some)):
                block[row, output] = sums[output, row]


@inlined
def _fill_planes(sweep: Sweep, columns: Columns, rows: Rows, planes: Bytes) -> None:
    for index, feature in enumerate(sweep.plane_features):
        column, plane = columns[feature], planes[index]
        if index < len(sweep.cuts):
            cuts = sweep.cuts[index]
            for row in range(len(rows)):
                # The count of cuts below the value, by a search with no branch; NaN is above none.
                value, rank = column[rows[row]], np.uint64(0)
                for step in (128, 64, 32, 16, 8, 4, 2, 1):
                    rank += np.uint64(cuts[rank + np.uint64(step - 1)] < value) * np.uint64(step)
                plane[row] = rank
        else:
            lookup = sweep.lookups[index - len(sweep.cuts)]
            last = len(lookup) - 1.0
            for row in range(len(rows)):
                value = column[rows[row]]
                plane[row] = lookup[np.uint32(value if value < last else last)]


@inlined
def _find_leaves(splits: Records, planes: Bytes, leaves: Bytes) -> None:
    leaves[:] = 0
    for split in splits:
        plane, wrap, mask, above = planes[split.plane], split.wrap, split.mask, split.above
        first, right = split.first, split.right
        for row in range(_BLOCK):
            moves = (leaves[row] == first) & (np.uint8(np.uint8(plane[row] - wrap) & mask) > above)
            leaves[row] = right if moves else leaves[row]
