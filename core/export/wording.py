"""Print numbers, names and categories the same way in rules, pictures and exports."""

import json
from collections.abc import Sequence

from core.data.cells import as_text
from core.data.schema import Label

_PUNCTUATION = frozenset(',{}"')


def whole_number(value: float) -> str:
    """The shortest text that reads back as this very double."""
    return repr(float(value) + 0.0).removesuffix(".0")


def rounded(value: float, digits: int = 4) -> str:
    """For a statistic or a mean, never a threshold: a few significant digits, and all those before the point."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value + 0.0:.{digits}g}"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    return ">99%" if 0.99 < share < 1 else "<1%" if 0 < share < 0.01 else f"{share:.0%}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def quoted(label: Label) -> str:
    """For a line of text: in JSON's quotes if it could break the line or be misread in a list."""
    text = as_text(label)
    is_plain = text and text.isprintable() and text == text.strip() and _PUNCTUATION.isdisjoint(text)
    return text if is_plain else json.dumps(text, ensure_ascii=False)


def probability_names(classes: Sequence[Label]) -> list[str]:
    """The columns that hold the probabilities, in a file of predictions and in SQL alike."""
    return [f"probability_{as_text(label)}" for label in classes]
