"""Choose the nodes of a tree that a drawing shows."""

from typing import NamedTuple

from core.data.schema import Schema
from core.export.paths import Visit, walk
from core.model.tree import THRESHOLD, Tree


class Room(NamedTuple):
    ends: int  # leaves, and splits that are drawn as leaves
    depth: int
    branches: int  # of one split


_READABLE = Room(ends=40, depth=12, branches=24)
_DRAWABLE = Room(ends=400, depth=60, branches=400)  # for a depth that was asked for; Graphviz takes a second or two


class Outline(NamedTuple):
    visits: list[Visit]  # in preorder
    cut_at: int | None  # the depth below which something is left out
    folded: dict[int, int]  # for a split with too many branches, how many are left out

    @property
    def n_ends(self) -> int:
        return len(self.visits) - len({visit.parent for visit in self.visits[1:]}) + len(self.folded)


def outline(tree: Tree, schema: Schema, max_depth: int | None, for_picture: bool) -> Outline:
    folded: dict[int, int] = {}
    if for_picture:
        room = _READABLE if max_depth is None else _DRAWABLE
        max_depth, shown, folded = _fit(tree, room, room.depth if max_depth is None else min(max_depth, room.depth))
        visits = list(walk(tree, schema, max_depth, shown))
    else:
        visits = list(walk(tree, schema, max_depth))
    is_cut = any(visit.depth == max_depth and tree.kind[visit.node] >= THRESHOLD for visit in visits)
    return Outline(visits, max_depth if is_cut else None, folded)


def _fit(tree: Tree, room: Room, max_depth: int) -> tuple[int, set[int], dict[int, int]]:
    """Add whole levels while they fit, keeping each split's heaviest branches."""
    shown, folded, level, n_ends = {0}, dict[int, int](), [0], 1
    for depth in range(max_depth):
        splits = {node: tree.children(node) for node in level if tree.kind[node] >= THRESHOLD}
        n_ends += sum(min(len(children), room.branches) - 1 for children in splits.values())
        if n_ends > room.ends:
            return depth, shown, folded
        level = []
        for node, children in splits.items():
            n_kept = len(children) if len(children) <= room.branches else room.branches - 1
            level += sorted(children, key=lambda child: -tree.weight[child])[:n_kept]
            if n_kept < len(children):
                folded[node] = len(children) - n_kept
        shown.update(level)
    return max_depth, shown, folded
