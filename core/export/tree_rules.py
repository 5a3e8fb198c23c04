"""One if-then rule for each leaf of a tree, as JSON and as text. A rule's id is its leaf's node number."""

from collections.abc import Iterator
from itertools import islice, repeat
from typing import Any

import numpy as np

from core.arrays import Columns
from core.export.branches import blends
from core.export.conditions import conditions_of, premise
from core.export.member import Member
from core.export.paths import Visit, walk
from core.export.wording import counted, percent, quoted, whole_number
from core.model.model import Model
from core.model.tree import THRESHOLD
from core.predict.rules import lone_tree, rules_met

_BATCH = 64  # leaves whose answers are worked out at once; more would cost full garbage collections


def tree_rules(model: Model, tree: int) -> dict[str, Any]:
    """`rules` and `splits` are iterators, since a large tree's rules can far outgrow the tree."""
    member = Member(model, tree)
    target = model.schema.target
    return {
        "kind": "partition",
        "unknown_values": "blended" if blends(member.tree) else "routed",
        "target": target.name,
        **({"classes": list(target.classes)} if target.classes else {}),
        **({} if member.is_alone else {"ensemble": member.role()}),
        "rules": _rules(member),
        **({"splits": _splits(member)} if member.forest.stat_names else {}),
    }


def tree_rules_text(model: Model, tree: int) -> Iterator[str]:
    return _lines(Member(model, tree))


def rules_fired(model: Model, columns: Columns) -> list[dict[str, Any] | None]:
    """Each row's rule; None where the model is no single tree, or the row blends."""
    tree = lone_tree(model.estimator.body)
    if tree is None:
        return [None] * columns.shape[1]
    met = rules_met(tree, columns)
    on_the_way, level = set[int](), {leaf for leaf in met if leaf is not None}
    while level:
        on_the_way |= level
        parents = tree.child_start.searchsorted(np.array(list(level), np.int32), "right") - 1
        level = set(parents[parents > 0].tolist()) - on_the_way
    rules = {rule["id"]: rule for rule in _rules(Member(model, 0), on_the_way)}
    return [rules.get(leaf) for leaf in met]


def _leaves(member: Member, among: set[int] | None = None) -> Iterator[tuple[Visit, list[float], int | None]]:
    """Each leaf from left to right, with its values and its class."""
    kind = member.tree.kind
    leaves = (
        visit for visit in walk(member.tree, member.model.schema, among=among) if kind.item(visit.node) < THRESHOLD
    )
    while batch := list(islice(leaves, _BATCH)):
        values, classes = member.answers(np.array([visit.node for visit in batch], np.int32))
        yield from zip(batch, values.tolist(), classes or repeat(None), strict=False)


def _rules(member: Member, among: set[int] | None = None) -> Iterator[dict[str, Any]]:
    classes, n_samples = member.model.schema.target.classes, member.tree.n_samples
    for visit, values, chosen in _leaves(member, among):
        answer = (
            {"prediction": values[0]} if chosen is None else {"prediction": classes[chosen], "probabilities": values}
        )
        yield {
            "id": visit.node,
            **answer,
            "samples": n_samples.item(visit.node),
            "conditions": conditions_of(visit.regions.values()),
        }


def _splits(member: Member) -> Iterator[dict[str, Any]]:
    tree, features = member.tree, member.model.schema.features
    for node in np.flatnonzero(tree.is_split).tolist():
        yield {
            "id": node,
            "feature": features[tree.feature.item(node)].name,
            "samples": tree.n_samples.item(node),
            "children": list(tree.children(node)),
            "stats": member.stats(node),
        }


def _lines(member: Member) -> Iterator[str]:
    notes = member.role_text()
    if blends(member.tree):
        notes.append("A row with an unknown value follows every branch of its split, and gets a blend of these rules.")
    yield from (f"# {note}" for note in notes)
    target = member.model.schema.target
    subject = "add" if member.adds_to_score else f"{quoted(target.name)} ="
    for visit, values, chosen in _leaves(member):
        rows = counted(member.tree.n_samples.item(visit.node), "row")
        if chosen is None:
            outcome = f"{whole_number(values[0])} ({rows})"
        else:
            outcome = f"{quoted(target.classes[chosen])} ({percent(values[chosen])}, {rows})"
        yield f"Rule {visit.node}: {premise(visit.regions.values())} {subject} {outcome}"
    if member.forest.stat_names and member.tree.n_nodes > 1:
        yield ""
        for split in _splits(member):
            facts = ", ".join([counted(split["samples"], "row"), *member.stats_text(split["id"])])
            children = ", ".join(map(str, split["children"]))
            yield f"# Node {split['id']} splits on {quoted(split['feature'])} into {children}: {facts}"
