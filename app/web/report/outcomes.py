"""What nodes answer, as text and as coloured bars."""

from typing import NamedTuple

import numpy as np

from app.web.report.formats import label
from core.arrays import Floats
from core.export.drawing import class_colour
from core.export.member import Member
from core.export.wording import rounded

_MOST_SEGMENTS = 8  # The bar of a node with more classes leaves its rarest grey.


class Outcome(NamedTuple):
    text: str
    order: float  # what sorts it among others: a class's index, or the number
    colour: str
    certainty: float | None = None  # of a class
    segments: tuple[tuple[float, str], ...] = ()  # each one's share of a bar, and its colour


def outcomes_at(member: Member, nodes: list[int]) -> list[Outcome]:
    values, chosen = member.answers(np.array(nodes, np.int32))
    if chosen is None:
        return _numbers(values[:, 0], member.adds_to_score)
    classes = member.model.schema.target.classes
    return [
        Outcome(label(classes[index]), index, class_colour(index), shares.item(index), _segments(shares))
        for shares, index in zip(values, chosen, strict=True)
    ]


def _segments(shares: Floats) -> tuple[tuple[float, str], ...]:
    largest = np.sort(np.argsort(-shares, kind="stable")[:_MOST_SEGMENTS]).tolist()
    return tuple((shares.item(index), class_colour(index)) for index in largest if shares[index] > 0)


def _numbers(values: Floats, are_terms: bool) -> list[Outcome]:
    """A bar runs from the lowest value to the highest; for terms of a score it shows their size, in two colours."""
    lengths = np.abs(values) if are_terms else values / 2 - values.min() / 2  # Halves cannot overflow.
    outcomes = []
    for value, length in zip(values.tolist(), (lengths / (lengths.max() or 1)).tolist(), strict=True):
        raises = are_terms and value > 0
        colour = class_colour(int(raises))
        outcomes.append(Outcome("+" * raises + rounded(value), value, colour, segments=((length, colour),)))
    return outcomes
