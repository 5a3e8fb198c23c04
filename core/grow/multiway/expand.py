"""The loop that splits one node after another, depth first, until it is done or needs its caller."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Ints, Longs
from core.grow.multiway.cases import add_cases, drain
from core.grow.multiway.routing import Route, Splits, at, divide, leave
from core.grow.multiway.search import NO_SPLIT, SLACK, Catalog, Found, Method, Scratch, choose, search
from core.jit import inlined, kernel
from core.model.tree import BLEND, CATEGORIES, HIDDEN_LEAF, INTERVALS, THRESHOLD

DONE = -1
FRESH, SEARCHED, SET_ASIDE = range(3)  # what the caller has done with the node at which the loop starts
STAT_NAMES = ("impurity", "gain", "gain_ratio")
HIGH = 0  # Until thresholds are placed, a cut holds its lower neighbour, and its upper one in this stat.

_MOST_EMPTY_LEAVES = 255  # Levels with no cases at a split of a wider column share one leaf.


class Growth(NamedTuple):
    splits: Splits
    stats: Floats
    used: Longs  # nodes and keys


@kernel
def expand(
    method: Method,
    catalog: Catalog,
    features: Ints,
    growth: Growth,
    route: Route,
    scratch: Scratch,
    found: Found,
    node: Integer,
    state: int,
    pause_from: int,
) -> Integer:
    """Grow on from a node. Returns DONE, or a node that has `pause_from` cases or for which there may be no room."""
    nodes, most_branches = growth.splits.nodes, len(route.level_branch) + 3
    while True:
        cases, feature = route.cases[at(route, node)], NO_SPLIT
        total, heaviest, _ = drain(scratch.whole, add_cases(scratch.whole, np.int64(0), cases))
        size, is_pure = (len(cases), total == heaviest) if method.is_id3 else (total, total - heaviest < SLACK)
        may_split = not is_pure and size >= method.min_split - SLACK and route.spans[node].depth < method.max_depth
        if may_split and state != SET_ASIDE and nodes[node].kind != HIDDEN_LEAF:
            if state == FRESH:
                room = min(len(nodes) - growth.used[0], len(growth.splits.key) - growth.used[1])
                if len(cases) >= pause_from or room < most_branches:
                    return node
                search(method, catalog, cases, total, features, scratch, found)
            feature = choose(method, catalog.in_average, found.candidates, total, features)
        state = FRESH
        if feature != NO_SPLIT:
            _attach(method, catalog, growth, route, found, node, feature)
            node = divide(route, growth.splits, node)
            continue
        while True:
            if node == 0:
                return DONE
            parent = route.spans[node].parent
            node = leave(route, nodes, node)
            if node != parent:
                break


@inlined
def _attach(
    method: Method, catalog: Catalog, growth: Growth, route: Route, found: Found, node: Integer, feature: Integer
) -> None:
    """Make a leaf the split that was found, with leaves for children."""
    split, candidate = growth.splits.nodes[node], found.candidates[feature]
    growth.stats[node, 1], growth.stats[node, 2] = candidate.gain, candidate.gain / candidate.split_info
    split.feature, split.first_child, split.first_key = feature, growth.used[0], growth.used[1]
    if catalog.level_start[feature] < catalog.level_start[feature + 1]:
        _list_levels(method, catalog, growth, route, found, node)
    else:
        low, high = -np.inf, np.inf
        for case in route.cases[at(route, node)]:
            rank, value = catalog.ranks.of_rows[feature, case.key], route.columns[feature, case.key]
            low = value if (rank <= candidate.cut) & (value > low) else low
            high = value if (rank > candidate.cut) & (value < high) else high
        split.kind, split.n_children, split.threshold, growth.stats[node, HIGH] = THRESHOLD, 2, low, high
    split.unknown_branch = BLEND
    if method.is_id3:
        if split.kind == THRESHOLD:  # which has no third branch for the stop at an unknown value
            split.kind, split.n_keys = INTERVALS, 2
            growth.splits.key[split.first_key], growth.splits.key[split.first_key + 1] = split.threshold, np.inf
            growth.splits.key_branch[split.first_key], growth.splits.key_branch[split.first_key + 1] = 0, 1
        split.unknown_branch = split.n_children
        growth.splits.nodes[split.first_child + split.n_children].kind = HIDDEN_LEAF
        split.n_children += 1
    growth.used[0] += split.n_children
    growth.used[1] += split.n_keys


@inlined
def _list_levels(method: Method, catalog: Catalog, growth: Growth, route: Route, found: Found, node: Integer) -> None:
    split = growth.splits.nodes[node]
    start, end = catalog.level_start[split.feature], catalog.level_start[split.feature + 1]
    branches, has_rows = found.branches[start:end], catalog.has_rows[start:end]
    split.kind, split.n_children = CATEGORIES, found.candidates[split.feature].cut
    if not split.n_children:
        is_wide = len(branches) > _MOST_EMPTY_LEAVES
        for level in range(len(branches)):
            branches[level] = has_rows[level] and not is_wide
        for case in route.cases[at(route, node)]:
            rank = catalog.ranks.of_rows[split.feature, case.key]
            if rank < len(branches):
                branches[rank] = True
        for level in range(len(branches)):
            has_branch = branches[level]
            branches[level] = split.n_children if has_branch else -1
            split.n_children += has_branch
    shared = split.n_children
    for level in range(len(branches)):
        # ID3's hidden leaf gives what the shared leaf would, and needs no list.
        if has_rows[level] and not (branches[level] < 0 and method.is_id3):
            entry = split.first_key + split.n_keys
            growth.splits.key[entry] = level
            growth.splits.key_branch[entry] = branches[level] if branches[level] >= 0 else shared
            split.n_keys, split.n_children = split.n_keys + 1, max(split.n_children, shared + (branches[level] < 0))
