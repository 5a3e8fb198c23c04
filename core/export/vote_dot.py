"""Draw a rule set as Graphviz text: a box for each rule, and an arrow to the class that it votes for."""

from collections.abc import Iterator

from core.data.cells import as_text
from core.export import drawing
from core.export.drawing import class_colour, escape, row, small, strong, table, tint
from core.export.vote_rules import Voter, how_votes_count, support, voters
from core.export.wording import counted
from core.model.model import Model

_MOST_DRAWN = 100  # rules in a picture
_BOX_INCHES = 2.8  # at least, so that most rules line up


def vote_dot(model: Model, tree: int, max_depth: int | None, for_picture: bool) -> str:
    """`max_depth` leaves out the rules that test more features than that."""
    rules, default = voters(model, tree)
    shown = [rule for rule in rules if max_depth is None or len(rule.regions) <= max_depth]
    if for_picture:
        shown = sorted(sorted(shown, key=lambda rule: -rule.samples)[:_MOST_DRAWN], key=lambda rule: rule.id)
    drawn = f", of which {len(shown)} are drawn" if len(shown) < len(rules) else ""
    heading = drawing.heading(
        model.schema.target.name, [f"{counted(len(rules), 'rule')}{drawn}.", how_votes_count(model)]
    )
    return drawing.digraph(heading, _statements(model, shown, default), sideways=True)


def _statements(model: Model, rules: list[Voter], default: Voter) -> Iterator[str]:
    for label in sorted({rule.label for rule in [*rules, default]}):
        name, colour = table([row(strong(as_text(model.schema.target.classes[label])))]), class_colour(label)
        yield f'class{label} [label={name} color="{colour}" fillcolor="{tint(colour, 0.35)}"]'
    yield f"node [width={_BOX_INCHES}]"
    for rule in rules:
        tests = [row(escape(region.text), "left") for region in rule.regions]
        yield f"{rule.id} [label={table([*tests, row(small(f'rule {rule.id}: {support(rule)}'), 'left')])}]"
        yield drawing.fan(str(rule.id), f"class{rule.label}", f'color="{class_colour(rule.label)}"')
    yield f'default [label={table([row("if no rule holds")])} style="rounded,dashed"]'
    yield drawing.fan("default", f"class{default.label}", "style=dashed")
