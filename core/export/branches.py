"""The known values that each branch of a split is for."""

import math

from core.model.tree import BLEND, THRESHOLD, Tree


def blends(tree: Tree) -> bool:
    """Whether an unknown value can follow several branches."""
    return bool(tree.unknown_branch.min() == BLEND)


def branch_intervals(tree: Tree, node: int) -> list[tuple[float, float]]:
    """For a threshold or intervals, each branch's (low, high]. Where it has none, low is not below high."""
    intervals = [(math.inf, -math.inf)] * len(tree.children(node))
    keys = [(tree.threshold.item(node), 0), (math.inf, 1)] if tree.kind.item(node) == THRESHOLD else _keys(tree, node)
    previous = -math.inf
    for key, branch in keys:
        intervals[branch] = min(intervals[branch][0], previous), key
        previous = key
    return intervals


def branch_codes(tree: Tree, node: int) -> list[list[int]]:
    """For a split by categories, those that it lists for each branch."""
    codes: list[list[int]] = [[] for _ in tree.children(node)]
    for key, branch in _keys(tree, node):
        codes[branch].append(int(key))
    return codes


def _keys(tree: Tree, node: int) -> list[tuple[float, int]]:
    keys = slice(tree.key_start.item(node), tree.key_start.item(node + 1))
    return list(zip(tree.key[keys].tolist(), tree.key_branch[keys].tolist(), strict=True))
