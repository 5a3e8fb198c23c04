"""Prune a tree by its weakest links, giving the best subtree for each ccp_alpha (Breiman et al. 1984, chapter 3)."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Ints, Records
from core.data.table import Sample
from core.jit import inlined, kernel
from core.model.tree import LEAF, Tree

_NONE = -1
_ROUNDING = 1e-10  # An alpha copied from the path, ours or scikit-learn's, prunes the link that it came from.

# A split, with the splits below it that fall when it does. Those that fall earlier wait in a skew heap.
_LINK = np.dtype(
    [
        ("alpha", np.float64),
        ("saved", np.float64),  # the risk that they save together
        ("added", np.float64),  # the leaves that they add
        ("left", np.int32),
        ("right", np.int32),
    ],
    align=True,
)


class Scored(NamedTuple):
    """A fold's tree, with its nodes' losses on the held-out rows as from `held_out_losses`."""

    tree: Tree
    losses: Floats


def weakest_link_alphas(tree: Tree, risks: Floats | None = None) -> Floats:
    """For each node, the ccp_alpha from which it is a leaf or gone: zero at a leaf, and never above its parent's.

    A node's risk is its impurity times its share of the weight, unless `risks` are given.
    """
    risks = tree.stats[:, 0] * (tree.weight / tree.weight[0]) if risks is None else risks
    alphas = np.zeros(tree.n_nodes)
    n_leaves = ((tree.kind == LEAF) | tree.is_split).astype(np.float64)
    _find_alphas(tree.child_start, risks, n_leaves, np.empty(tree.n_nodes, _LINK), alphas)
    return alphas * (1 - _ROUNDING)


def alpha_within_one_standard_error(tree: Tree, sample: Sample, folds: Iterable[Scored]) -> float:
    """The largest alpha whose cross-validated loss is within one standard error of the least.

    As in rpart, each subtree on the path stands for the geometric mean of the alphas for which it is the best.
    """
    path = np.unique(weakest_link_alphas(tree))
    candidates = np.append(np.sqrt(path[:-1]) * np.sqrt(path[1:]), np.inf)
    totals = np.zeros((2, len(candidates)))
    for fold in folds:
        totals += [path_totals(fold.tree, weakest_link_alphas(fold.tree), loss, candidates) for loss in fold.losses.T]
    loss, square = totals / sample.weights.sum()
    best = loss.argmin()
    error = np.sqrt(max(square[best] - loss[best] ** 2, 0.0) / len(sample.rows))
    chosen = np.flatnonzero(loss <= loss[best] + error + _ROUNDING * loss.max())[-1]
    return float(min(candidates[chosen], path[-1] * (1 + 2 * _ROUNDING)))


def path_totals(tree: Tree, alphas: Floats, amounts: Floats, candidates: Floats) -> Floats:
    """For each of the ascending candidates for alpha, the sum of `amounts` over the leaves of its subtree."""
    first = np.searchsorted(candidates, alphas)
    last = np.append(len(candidates), first[tree.parents()[1:]])
    changes = np.bincount(first, amounts, len(candidates) + 1) - np.bincount(last, amounts, len(candidates) + 1)
    return np.cumsum(changes[:-1], dtype=np.float64)


@kernel
def _find_alphas(child_start: Ints, risks: Floats, n_leaves: Floats, links: Records, alphas: Floats) -> None:
    for node in range(len(risks) - 1, -1, -1):
        if child_start[node] == child_start[node + 1]:
            continue
        saved, added, heap = risks[node], -1.0, np.int64(_NONE)
        for child in range(child_start[node], child_start[node + 1]):
            saved, added = saved - risks[child], added + n_leaves[child]
            if child_start[child] < child_start[child + 1]:
                heap = _merge(links, heap, np.int64(child))
        # A link below that is stronger than this one cannot outlive it.
        while heap != _NONE and links[heap].alpha * added > saved:
            saved, added = saved + links[heap].saved, added + links[heap].added
            heap = _merge(links, np.int64(links[heap].left), np.int64(links[heap].right))
        link = links[node]
        link.alpha, link.saved, link.added, link.left, link.right = saved / added, saved, added, heap, _NONE
        alphas[node] = max(link.alpha, 0.0)
    for node in range(len(risks)):
        for child in range(child_start[node], child_start[node + 1]):
            alphas[child] = min(alphas[child], alphas[node])


@inlined
def _merge(links: Records, first: Integer, second: Integer) -> np.int64:
    """Merge two skew heaps, the greatest alpha on top (Sleator and Tarjan 1986)."""
    top, last = np.int64(_NONE), np.int64(_NONE)
    while first != _NONE or second != _NONE:
        if first == _NONE or (second != _NONE and links[second].alpha > links[first].alpha):
            first, second = second, first
        if last == _NONE:
            top = np.int64(first)
        else:
            links[last].left = first
        if second == _NONE:
            break
        last, first = np.int64(first), np.int64(links[first].right)
        links[last].right = links[last].left
    return top
