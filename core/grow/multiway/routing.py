"""Send cases depth first through a draft, in place, so that fractions of a row never need a copy of it.

At a split, the cases are grouped by branch behind those whose value is unknown. That block is scaled down to a
branch's share, visited along with the branch, scaled back and moved on to the next (Quinlan 1993, chapter 3).
"""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Integer, Ints, Records
from core.data.table import Table
from core.grow.multiway.cases import CASE
from core.jit import inlined, subroutine
from core.model.tree import BLEND, CATEGORIES, INTERVALS, THRESHOLD

# Where a node's cases are, from when it is entered until it is left.
SPAN = np.dtype(
    [
        ("start", np.int64),
        ("end", np.int64),
        ("share", np.float64),  # of each unknown case of its parent
        ("n_unknown", np.int64),  # of its parent's cases
        ("parent", np.int32),
        ("depth", np.int32),
    ],
    align=True,
)


class Splits(NamedTuple):
    """The part of a Draft that says where a case goes. A split by INTERVALS has only two."""

    nodes: Records
    key: Floats
    key_branch: Ints


class Route(NamedTuple):
    columns: Columns
    cases: Records  # of CASE, keyed by row
    spare: Records  # as long as `cases`
    branches: Ints  # as long as `cases`
    level_branch: Ints  # (most categories of any feature,)
    spans: Records  # of SPAN, one a node
    is_divided: bool = False  # whether the spans of all nodes hold already, as they do after a pass where none blends


def start_route(table: Table, cases: Records, n_nodes: int) -> Route:
    """With all the cases at node 0. They will be reordered."""
    spans = np.zeros(n_nodes, SPAN)
    spans[0] = 0, len(cases), 1.0, 0, -1, 0
    level_branch = np.zeros(table.n_categories.max(initial=0), np.int32)
    return Route(table.columns, cases, np.empty(len(cases), CASE), np.empty(len(cases), np.int32), level_branch, spans)


@inlined
def at(route: Route, node: Integer) -> slice:
    return slice(route.spans[node].start, route.spans[node].end)


@inlined
def first_leaf(route: Route, splits: Splits, node: Integer) -> Integer:
    """Go down first branches to a leaf, or to a node that no case reaches."""
    while splits.nodes[node].kind >= THRESHOLD and route.spans[node].start < route.spans[node].end:
        node = divide(route, splits, node)
    return node


@inlined
def next_in_postorder(route: Route, splits: Splits, node: Integer) -> Integer:
    following = leave(route, splits.nodes, node)
    return following if following == route.spans[node].parent else first_leaf(route, splits, following)


@subroutine
def divide(route: Route, splits: Splits, node: Integer) -> np.int64:
    """Share a split's cases among its children, and enter the first."""
    if route.is_divided:
        return np.int64(splits.nodes[node].first_child)
    split, span, cases = splits.nodes[node], route.spans[node], route.cases[at(route, node)]
    children = route.spans[split.first_child : split.first_child + split.n_children]
    for child in children:
        child.start, child.end, child.share, child.n_unknown = span.start, 0, 0.0, 0
        child.parent, child.depth = node, span.depth + 1
    if split.kind == THRESHOLD and split.unknown_branch != BLEND:
        middle = span.start + _halve(cases, route.columns[split.feature], split.threshold, split.unknown_branch)
        children[0].end, children[1].start, children[1].end = middle, middle, span.end
    else:
        _find_branches(route, splits, node)
        _group(cases, route.branches, route.spare, children)
        _enter(route, np.int64(split.first_child))
    return np.int64(split.first_child)


@subroutine
def leave(route: Route, nodes: Records, node: Integer) -> np.int64:
    """Enter the node's next sibling and return it; after the last one, return their parent."""
    span = route.spans[node]
    split = nodes[span.parent]
    if span.n_unknown:
        cases, column = route.cases[at(route, node)], route.columns[split.feature]
        n_known, n_unknown = np.uint64(0), np.uint64(0)
        for case in cases:
            is_unknown = np.isnan(column[case.key])
            route.spare[n_unknown], cases[n_known] = case, case
            n_unknown, n_known = n_unknown + np.uint64(is_unknown), n_known + np.uint64(not is_unknown)
        for position in range(n_unknown):
            cases[n_known + position] = route.spare[position]
            cases[n_known + position].weight /= span.share
    if node + 1 == split.first_child + split.n_children:
        return np.int64(span.parent)
    _enter(route, np.int64(node + 1))
    return np.int64(node + 1)


@inlined
def _enter(route: Route, node: Integer) -> None:
    span = route.spans[node]
    for case in route.cases[span.start : span.start + span.n_unknown]:
        case.weight *= span.share


@inlined
def _halve(cases: Records, column: Floats, threshold: float, unknown_branch: Integer) -> np.int64:
    # The commonest split gets one pass, with no branch for the processor to mispredict.
    n_left = np.uint64(0)
    for position in range(len(cases)):
        case, other = cases[position], cases[n_left]
        value = column[case.key]
        case.weight, other.weight = other.weight, case.weight
        case.key, other.key = other.key, case.key
        case.label, other.label = other.label, case.label
        n_left += np.uint64((value <= threshold) | (np.isnan(value) & (unknown_branch == 0)))
    return np.int64(n_left)


@inlined
def _find_branches(route: Route, splits: Splits, node: Integer) -> None:
    split, cases = splits.nodes[node], route.cases[at(route, node)]
    column = route.columns[split.feature]
    entries = range(split.first_key, split.first_key + (split.n_keys if split.kind == CATEGORIES else 0))
    threshold = splits.key[split.first_key] if split.kind == INTERVALS else split.threshold
    # Branches are stored relative to the unknown one, so that a level that is not listed reads as unknown.
    for entry in entries:
        route.level_branch[int(splits.key[entry])] = splits.key_branch[entry] - split.unknown_branch
    for position in range(len(cases)):
        value = column[cases[position].key]
        if np.isnan(value):
            route.branches[position] = split.unknown_branch
        elif split.kind != CATEGORIES:
            route.branches[position] = value > threshold
        else:
            route.branches[position] = route.level_branch[int(value)] + split.unknown_branch
    for entry in entries:
        route.level_branch[int(splits.key[entry])] = 0


@inlined
def _group(cases: Records, branches: Ints, spare: Records, children: Records) -> None:
    """A counting sort by branch, the cases that blend first."""
    n_unknown = 0
    for position in range(len(cases)):
        spare[position] = cases[position]
        if branches[position] == BLEND:
            n_unknown += 1
        else:
            children[branches[position]].end += 1
            children[branches[position]].share += cases[position].weight
    known, filled = 0.0, n_unknown
    for child in children:
        known += child.share
        child.end, filled = filled, filled + child.end
        child.n_unknown = n_unknown if child.share > 0 else 0
    start = children[0].start
    for child in children:
        child.start += child.end - child.n_unknown
        child.share /= known
    filled = 0
    for position in range(len(cases)):
        if branches[position] == BLEND:
            cases[filled] = spare[position]
            filled += 1
        else:
            cases[children[branches[position]].end] = spare[position]
            children[branches[position]].end += 1
    for child in children:
        child.end += start
