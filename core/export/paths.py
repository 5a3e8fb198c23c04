"""Walk a tree from the root, keeping the values of each feature that can reach a node."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from core.data.schema import Schema
from core.export.branches import branch_codes, branch_intervals
from core.export.conditions import Region
from core.model.tree import BLEND, CATEGORIES, THRESHOLD, Tree


class Visit(NamedTuple):
    node: int
    parent: int  # -1 for the root
    depth: int
    regions: dict[int, Region]  # by feature, in the order in which the path first tests them


def walk(
    tree: Tree, schema: Schema, max_depth: int | None = None, among: Container[int] | None = None
) -> Iterator[Visit]:
    """Nodes in preorder, perhaps only those `among` some. Those that no row can reach without blending are left out."""
    everything: dict[int, Region] = {}
    pending = [Visit(0, -1, 0, {})]
    while pending:
        yield (visit := pending.pop())
        node, _, depth, regions = visit
        if tree.kind.item(node) < THRESHOLD or depth == max_depth:
            continue
        feature, first_child = tree.feature.item(node), tree.child_start.item(node)
        if feature not in everything:
            everything[feature] = Region.everything(schema.features[feature])
        parts = _divide(tree, node, regions.get(feature, everything[feature]))
        for branch in reversed(range(len(parts))):
            if not parts[branch].is_empty and (among is None or first_child + branch in among):
                pending.append(Visit(first_child + branch, node, depth + 1, regions | {feature: parts[branch]}))


def _divide(tree: Tree, node: int, region: Region) -> list[Region]:
    """The part of a region that takes each branch of a split. Where the split blends, none holds the unknown value."""
    unknown_branch = tree.unknown_branch.item(node) if region.unknown else None
    if region.codes is not None:
        return [
            Region(region.feature, branch == unknown_branch, codes=codes)
            for branch, codes in enumerate(_divide_codes(tree, node, region.codes))
        ]
    return [
        Region(region.feature, branch == unknown_branch, max(low, region.low), min(high, region.high))
        for branch, (low, high) in enumerate(branch_intervals(tree, node))
    ]


def _divide_codes(tree: Tree, node: int, codes: frozenset[int]) -> list[frozenset[int]]:
    if tree.kind.item(node) != CATEGORIES:
        return [frozenset(code for code in codes if low < code <= high) for low, high in branch_intervals(tree, node)]
    parts = [codes.intersection(listed) for listed in branch_codes(tree, node)]
    if (unknown_branch := tree.unknown_branch.item(node)) != BLEND:
        parts[unknown_branch] |= codes.difference(*parts)
    return parts
