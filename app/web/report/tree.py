"""Choose the nodes of a tree that a report holds, and those that start unfolded."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from app.web.report.formats import Phrase, phrase
from app.web.report.outcomes import Outcome, outcomes_at
from core.export.branches import blends
from core.export.member import Member
from core.export.outline import outline
from core.export.paths import Visit, walk
from core.model.model import Model
from core.model.tree import Tree

_DEEPEST = 40  # which also bounds how deeply the template's elements nest
_OPEN_DEPTH, _OPEN_ENDS = 3, 16  # what fits a screen


@dataclass
class Node:
    id: int
    condition: Phrase  # what leads to it
    outcome: Outcome
    rows: int
    is_split: bool
    is_open: bool
    stats: list[str]
    n_left_out: int  # of its branches
    children: list[Node] = field(default_factory=list)


class TreeView(NamedTuple):
    root: Node
    notes: list[str]
    is_alone: bool


def tree_view(model: Model, index: int, rule: int | None) -> TreeView | None:
    """None for a model that has no tree to show."""
    if model.estimator.body.kind != "forest":
        return None
    member = Member(model, index)
    tree = member.tree
    shown = {visit.node for visit in outline(tree, model.schema, _DEEPEST, for_picture=True).visits}
    shown |= with_ancestors(tree, known_leaf(tree, rule))
    visits = list(walk(tree, model.schema, _DEEPEST, shown))
    nodes = _nodes(member, visits, shown)
    notes = member.role_text()
    if any(node.n_left_out for node in nodes):
        notes.append(f"This page holds {len(nodes):,} of the tree's {tree.n_nodes:,} nodes; /dot has them all.")
    if nodes[0].outcome.certainty is None and not member.adds_to_score and len(nodes) > 1:
        notes.append("Bars run from the lowest prediction to the highest.")
    if blends(tree):
        notes.append("A row with an unknown value follows every branch, and gets a blend of their answers.")
    return TreeView(nodes[0], notes, member.is_alone)


def known_leaf(tree: Tree, rule: int | None) -> list[int]:
    """The leaf of that rule, if the tree has one."""
    return [rule] if rule is not None and rule < tree.n_nodes and not tree.is_split[rule] else []


def with_ancestors(tree: Tree, nodes: Iterable[int]) -> set[int]:
    parents, found = tree.parents(), set[int]()
    for node in nodes:
        while node >= 0 and node not in found:
            found.add(node)
            node = parents.item(node)
    return found


def _nodes(member: Member, visits: list[Visit], shown: set[int]) -> list[Node]:
    tree, open_depth, nodes = member.tree, _open_depth(visits), dict[int, Node]()
    for visit, outcome in zip(visits, outcomes_at(member, [visit.node for visit in visits]), strict=True):
        node, children = visit.node, tree.children(visit.node)
        left_out = [child for child in children if child not in shown or visit.depth == _DEEPEST]
        nodes[node] = Node(
            id=node,
            condition=phrase(visit.regions[tree.feature.item(visit.parent)]) if node else Phrase("All rows"),
            outcome=outcome,
            rows=tree.n_samples.item(node),
            is_split=bool(children),
            is_open=visit.depth < open_depth,
            stats=member.stats_text(node) if children and member.forest.stat_names else [],
            n_left_out=sum(tree.n_samples.item(child) > 0 for child in left_out),
        )
        if node:
            nodes[visit.parent].children.append(nodes[node])
    return list(nodes.values())


def _open_depth(visits: list[Visit]) -> int:
    widths = Counter(visit.depth for visit in visits)
    return next((depth for depth in range(1, _OPEN_DEPTH) if widths[depth + 1] > _OPEN_ENDS), _OPEN_DEPTH)
