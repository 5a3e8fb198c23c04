"""Path-dependent Shapley values of one tree, by quadrature, in one pass over its nodes for a block of rows.

On the way to a node, let z be the share of the training weight that passes the splits on one feature, and o the share
of the row that does: one or zero, or a fraction after blending. With a(t) = z (1 - t) + o t, a leaf gives a feature

    value * (o - z) * the integral over [0, 1] of the product of the other features' a(t),

which is the Shapley value of Lundberg et al. 2020 in Owen's 1972 integral form. The integrand is a polynomial, so
Gauss-Legendre quadrature is exact. As in Linear TreeSHAP (Yu et al. 2022), each branch accounts for all the leaves
below it at once, less what the feature's previous branch, with z', o' and a', already gave them. That difference is

    (o z' - z o') / a' * (the product of the other features' a above) * (the subtree's mean value, weighted by a).

Every factor but the first is a product or a mean of shares, so depth costs no precision.
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Integer, Ints, Records
from core.jit import inlined, kernel, subroutine
from core.model.tree import BLEND, THRESHOLD, Tree, branch_of, children_weight

_LANES = 256  # A lane is one row at one point. This many fill the vector units, and a few levels stay in the L1 cache.
_TINY = 1e-150  # keeps 0 / 0 at zero below a branch that neither the row nor any training weight takes

_LEVEL = np.dtype(
    [
        ("node", np.int64),
        ("child", np.int64),  # the one being visited
        ("earlier", np.int64),  # the nearest level above that splits on the same feature; level 0 stands for none
        ("total", np.float64),  # the children's weight
        ("z", np.float64),  # of the child being visited
        ("cover", np.float64),  # the child's share of all training weight
    ]
)


class Term(NamedTuple):
    """What is explained: weight * (the tree's value in one output - centre)."""

    output: int
    weight: float
    centre: float  # Taking off an offset that all leaves share changes no contribution, and keeps their digits.


class Workspace(NamedTuple):
    """The splits on the path being visited, from level 1 on. Arrays of floats are (n_levels, n_lanes)."""

    levels: Records
    o: Floats
    branch: Floats  # that the lane's row takes
    inverse: Floats  # 1 / a'
    above: Floats
    below: Floats
    t: Floats  # (n_lanes,)
    level_of: Ints  # (n_features,) the lowest level that splits on the feature
    sums: Floats  # (n_features, n_lanes)


def workspace(depth: int, n_points: int, n_features: int, n_rows: int) -> Workspace:
    n_lanes = max(min(_LANES, n_points * n_rows), n_points)
    o, branch, inverse, above, below = np.empty((5, depth + 2, n_lanes))
    per_feature = np.zeros(n_features, np.int32), np.zeros((n_features, n_lanes))
    return Workspace(np.zeros(depth + 2, _LEVEL), o, branch, inverse, above, below, np.empty(n_lanes), *per_feature)


@kernel
def add_tree(
    tree: Tree, term: Term, features: Ints, quadrature: Floats, columns: Columns, work: Workspace, contributions: Floats
) -> float:
    """Add to the (n_features, n_rows) contributions of a tree that has splits, and return its expected value."""
    n_points, n_rows = quadrature.shape[1], columns.shape[1]
    block = len(work.t) // n_points
    expected = 0.0
    for first in range(0, n_rows, block):
        size = min(block, n_rows - first)
        for point in range(n_points):
            for lane in range(point * size, (point + 1) * size):
                work.t[lane], work.above[0, lane], work.o[0, lane] = quadrature[0, point], quadrature[1, point], 1.0
        expected = _visit(tree, term, columns, first, size, n_points * size, work)
        for feature in features:
            for point in range(n_points):
                sums, totals = work.sums[feature, point * size :], contributions[feature, first:]
                for row in range(size):
                    totals[row] += sums[row]
                    sums[row] = 0.0
    return expected


@subroutine
def _visit(tree: Tree, term: Term, columns: Columns, first: int, size: int, n_lanes: int, work: Workspace) -> float:
    work.levels[0].z = work.levels[0].cover = 1.0
    expected, level = 0.0, 1
    _enter(tree, 0, level, columns, first, size, n_lanes, work)
    while True:
        split = work.levels[level]
        split.child += 1
        if split.child == tree.child_start[split.node + 1]:
            work.level_of[tree.feature[split.node]] = split.earlier
            level -= 1
            if level == 0:
                return expected
        elif tree.kind[split.child] >= THRESHOLD:
            _take_branch(tree, level, n_lanes, work)
            level += 1
            _enter(tree, split.child, level, columns, first, size, n_lanes, work)
            continue
        else:
            value = _leaf_value(tree, split.child, term)
            if value == 0:
                continue
            _take_branch(tree, level, n_lanes, work)
            expected += split.cover * value
            below = work.below[level + 1]
            for lane in range(n_lanes):
                below[lane] = value
        _credit_branch(tree, level, n_lanes, work)


@inlined
def _enter(
    tree: Tree, node: Integer, level: int, columns: Columns, first: int, size: int, n_lanes: int, work: Workspace
) -> None:
    split, feature = work.levels[level], tree.feature[node]
    split.node, split.child, split.total = node, tree.child_start[node] - 1, children_weight(tree, node)
    split.earlier = work.level_of[feature]
    work.level_of[feature] = level

    branch, values = work.branch[level], columns[feature, first:]
    for row in range(size):
        branch[row] = branch_of(tree, node, values[row])
    for lane in range(n_lanes - size):
        branch[lane + size] = branch[lane]

    t, inverse, above, below = work.t, work.inverse[level], work.above[level], work.below[level]
    z, o = work.levels[split.earlier].z, work.o[split.earlier]
    for lane in range(n_lanes):
        inverse[lane] = 1 / (_mix(z, o[lane], t[lane]) + _TINY)
    z, o, previous = work.levels[level - 1].z, work.o[level - 1], work.above[level - 1]
    for lane in range(n_lanes):
        above[lane] = previous[lane] * _mix(z, o[lane], t[lane]) * inverse[lane]
    for lane in range(n_lanes):
        below[lane] = 0.0


@inlined
def _take_branch(tree: Tree, level: int, n_lanes: int, work: Workspace) -> None:
    split = work.levels[level]
    share, taken = tree.weight[split.child] / split.total, float(split.child - tree.child_start[split.node])
    split.z, split.cover = work.levels[split.earlier].z * share, work.levels[level - 1].cover * share
    o, earlier_o, branch = work.o[level], work.o[split.earlier], work.branch[level]
    for lane in range(n_lanes):
        o[lane] = earlier_o[lane] * (1.0 if branch[lane] == taken else share if branch[lane] == BLEND else 0.0)


@inlined
def _credit_branch(tree: Tree, level: int, n_lanes: int, work: Workspace) -> None:
    split = work.levels[level]
    z, earlier_z, o, earlier_o = split.z, work.levels[split.earlier].z, work.o[level], work.o[split.earlier]
    t, inverse, above = work.t, work.inverse[level], work.above[level]
    below, subtree, sums = work.below[level], work.below[level + 1], work.sums[tree.feature[split.node]]
    # Two loops, since LLVM does not vectorise one that needs many checks for overlap.
    for lane in range(n_lanes):
        sums[lane] += (o[lane] * earlier_z - z * earlier_o[lane]) * inverse[lane] * above[lane] * subtree[lane]
    for lane in range(n_lanes):
        below[lane] += _mix(z, o[lane], t[lane]) * inverse[lane] * subtree[lane]


@inlined
def _mix(z: float, o: float, t: float) -> float:
    return z + (o - z) * t


@inlined
def _leaf_value(tree: Tree, leaf: Integer, term: Term) -> float:
    value = 0.0
    for entry in range(tree.value_start[leaf], tree.value_start[leaf + 1]):
        if tree.value_column[entry] == term.output:
            value = tree.value[entry]
    return term.weight * (value - term.centre)
