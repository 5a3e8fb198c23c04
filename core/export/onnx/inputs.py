"""The inputs of a graph, and the nodes that code them as prediction does."""

import re
from collections import defaultdict

import numpy as np

from core.data.missing import Markers
from core.data.schema import Feature, Formats
from core.export.onnx.graph import Graph, Port
from core.export.spellings import OUTER_SPACES, Spellings, spellings_of

_GROUP = 255  # categories in one pattern at most; RE2 refuses one that is much longer
_LETTER = re.compile("i\u0307|.", re.DOTALL)  # The small form of the Turkish dotted I is two characters.
_DESCRIPTIONS = {
    "number": "A number; NaN if it is missing.",
    "date": "Seconds since 1970-01-01 UTC; NaN if it is missing.",
    "category": "A category as text; empty if it is missing.",
}


def input_port(feature: Feature) -> Port:
    dtype = np.dtype(object if feature.type == "category" else np.float64)
    return Port(feature.name, dtype, 1, _DESCRIPTIONS[feature.type])


def coded(graph: Graph, feature: Feature, formats: Formats) -> str:
    if feature.type == "category":
        return _category_code(graph, feature, formats)
    value = feature.name
    for marker in sorted(Markers(formats.missing).numbers) if feature.type == "number" else ():
        value = graph.add("Where", graph.add("Equal", value, graph.constant(marker)), graph.constant(np.nan), value)
    return value


def _category_code(graph: Graph, feature: Feature, formats: Formats) -> str:
    """ONNX cannot trim text, and lowers it by the locale, so patterns do both.

    Each pattern is worth a number, and those that match a category add up to its code plus one: one pattern for its
    group, and one for each bit of its place in the group. That takes far fewer than a pattern a category would.
    """
    alternatives: defaultdict[tuple[int, int], list[str]] = defaultdict(list)
    for pattern, code in _patterns(spellings_of(feature, formats)).items():
        group, place = divmod(code, _GROUP)
        for worth in (group * _GROUP, *((place + 1) & (1 << bit) for bit in range(_GROUP.bit_length()))):
            if worth:
                alternatives[group, worth].append(pattern)
    spaces, total = f"[{_literal(OUTER_SPACES)}]*", graph.constant(0.0)
    for (_, worth), patterns in (alternatives or {(0, 0): []}).items():
        is_match = graph.add("RegexFullMatch", feature.name, pattern=f"{spaces}(?:{'|'.join(patterns)}){spaces}")
        total = graph.add("Where", is_match, graph.add("Add", total, graph.constant(float(worth))), total)
    is_unknown = graph.add("Equal", total, graph.constant(0.0))
    return graph.add("Where", is_unknown, graph.constant(np.nan), graph.add("Sub", total, graph.constant(1.0)))


def _patterns(spellings: Spellings) -> dict[str, int]:
    """The code of each spelling, by a pattern that matches it in any letter case."""
    either: dict[str, str] = {}
    for capital, small in spellings.capitals.items():
        either[small] = f"{either.get(small, _literal(small))}|{capital}"
    return {
        "".join(f"(?:{either[part]})" if part in either else _literal(part) for part in _LETTER.findall(text)): code
        for text, code in spellings.codes.items()
    }


def _literal(text: str) -> str:
    return "".join(letter if letter.isalnum() else f"\\x{{{ord(letter):x}}}" for letter in text)
