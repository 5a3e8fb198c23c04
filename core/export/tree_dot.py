"""Draw a tree as Graphviz text. A node's name is its number, which at a leaf is the id of its rule."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats
from core.data.cells import as_text
from core.export import drawing
from core.export.branches import blends
from core.export.conditions import Region
from core.export.drawing import bar, class_colour, row, small, strong, table, tint
from core.export.member import Answers, Member
from core.export.outline import Outline, outline
from core.export.paths import Visit
from core.export.wording import counted, percent
from core.model.model import Model
from core.model.tree import HIDDEN_LEAF, THRESHOLD

_MOST_LISTED = 6  # categories on a branch
_MOST_ABREAST = 12  # leaves side by side; a wider tree is drawn sideways, and scrolls like a page


def tree_dot(model: Model, tree: int, max_depth: int | None, for_picture: bool) -> str:
    """For a picture, a tree that is too large is cut to what can be laid out and read."""
    member = Member(model, tree)
    return _Drawing(member, outline(member.tree, model.schema, max_depth, for_picture)).graph()


@dataclass(frozen=True)
class _Drawing:
    member: Member
    outline: Outline

    def graph(self) -> str:
        return drawing.digraph(self._heading(), self._statements(), self.outline.n_ends > _MOST_ABREAST)

    @cached_property
    def _answers(self) -> Answers:
        return self.member.answers(np.array([visit.node for visit in self.outline.visits], np.int32))

    @cached_property
    def _levels(self) -> Floats:
        """Where each node's number lies among those drawn, from 0 to 1; for terms of a score, its size."""
        values = self._answers.values[:, 0] / 2  # Halves cannot overflow.
        levels = np.abs(values) if self.member.adds_to_score else values - values.min()
        return np.asarray(levels / (levels.max() or 1))

    def _heading(self) -> list[str]:
        member, tree, target = self.member, self.member.tree, self.member.model.schema.target
        notes = [f"{counted(tree.n_leaves, 'leaf', 'leaves')}, depth {tree.depth:,}.", *member.role_text()]
        if self.outline.cut_at is not None:
            notes[0] += f" Cut at depth {self.outline.cut_at}: dashed boxes have more below them."
        if blends(member.tree):
            notes.append("An unknown value follows every branch that does not name it, and the answers are blended.")
        if self._answers.classes is None and not member.adds_to_score and tree.n_nodes > 1:
            notes.append("Bars and shades run from the lowest prediction to the highest.")
        rows = drawing.heading(target.name, notes)
        if self._answers.classes is not None:
            rows += drawing.legend(target.classes, np.flatnonzero(self._answers.values.any(axis=0)).tolist())
        return rows

    def _statements(self) -> Iterator[str]:
        tree = self.member.tree
        for position, visit in enumerate(self.outline.visits):
            yield self._node(position, visit)
            if visit.parent >= 0:
                share = tree.weight[visit.node] / (tree.weight[0] or 1)
                yield f"{visit.parent} -> {visit.node} [label={self._branch(visit)} penwidth={1 + 4 * share:.1f}]"
        for node, count in self.outline.folded.items():
            label = table([row(small(counted(count, "smaller branch", "smaller branches")))])
            yield f'more{node} [label={label} style="rounded,dashed"]'
            yield f"{node} -> more{node} [style=dashed]"

    def _node(self, position: int, visit: Visit) -> str:
        member, tree, node = self.member, self.member.tree, visit.node
        answer, distribution, colour, strength = self._answer(position)
        rows = counted(tree.n_samples.item(node), "row")
        if tree.kind[node] < THRESHOLD:
            rows = "stops here" if tree.kind[node] == HIDDEN_LEAF and not tree.n_samples[node] else rows
            label = table([row(strong(answer)), distribution, row(small(f"{rows} · rule {node}"))])
            return f'{node} [label={label} color="{colour}" fillcolor="{tint(colour, 0.06 + 0.24 * strength)}"]'
        feature = member.model.schema.features[tree.feature[node]].name
        stats = member.stats_text(node)
        facts = [rows, *(" · ".join(stats[start : start + 2]) for start in range(0, len(stats), 2))]
        so_far = drawing.wrapped(f"{'adds' if member.adds_to_score else 'predicts'} {answer}")
        lines = [row(strong(feature)), distribution, row(so_far), *(row(small(fact)) for fact in facts)]
        style = ' style="rounded,dashed"' if visit.depth == self.outline.cut_at else ""
        return f"{node} [label={table(lines)}{style}]"

    def _answer(self, position: int) -> tuple[str, str, str, float]:
        """A node's answer as text, as a bar and as a colour, and how strong that colour should be."""
        values, classes = self._answers.values[position], self._answers.classes
        if classes is None:
            level, is_term = self._levels[position], self.member.adds_to_score
            colour = class_colour(int(is_term and values[0] > 0))
            return format(values[0], self._number_format), bar(np.array([level]), [colour]), colour, level
        chosen, present = classes[position], np.flatnonzero(values)
        text = f"{as_text(self.member.model.schema.target.classes[chosen])} ({percent(values[chosen])})"
        colours = [class_colour(index) for index in present.tolist()]
        return text, bar(values[present], colours), class_colour(chosen), min(max(values[chosen], 0), 1) ** 2

    @cached_property
    def _number_format(self) -> str:
        """The same for all nodes, with three digits of the differences between them, however large they are."""
        halves = self._answers.values[:, 0] / 2
        spread, sign = 2 * float(np.ptp(halves) or abs(halves[0]) or 1), "+" if self.member.adds_to_score else ""
        return f"{sign}z,.{max(2 - math.floor(math.log10(spread)), 0)}f" if 1e-6 < spread < 1e15 else f"{sign}.4g"

    def _branch(self, visit: Visit) -> str:
        tree = self.member.tree
        region = visit.regions[tree.feature.item(visit.parent)]
        lines = [drawing.wrapped(line) if region.codes else drawing.escape(line) for line in _known_values(region)]
        if region.unknown:
            lines.append(small("or unknown") if lines else "unknown")
        if not lines:
            lines.append(small("no value"))
        return table([row("<br/>".join(lines))], padding=5)


def _known_values(region: Region) -> list[str]:
    if not region.has_known:
        return []
    if region.has_all_known:
        return ["any known value"]
    if region.codes is None:
        sides = ((">", region.low), ("≤", region.high))
        return [f"{sign} {region.bound_text(bound)}" for sign, bound in sides if np.isfinite(bound)]
    names = [as_text(category) for category in region.categories]
    if len(names) > _MOST_LISTED:
        return [*names[: _MOST_LISTED - 2], f"… and {len(names) - _MOST_LISTED + 2:,} more"]
    return names
