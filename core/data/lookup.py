"""Find a model's category or class for a cell, however the cell is written."""

import math
import re
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property

from core.data.categories import CODE, as_answer, bare, fold
from core.data.cells import Cell, as_text
from core.data.dates import parse_date
from core.data.missing import Markers
from core.data.numbers import parse_number
from core.data.schema import Label


class Lookup:
    """Tries the cell as it is, then its spelling, then the number, the date or the yes or no that it means."""

    def __init__(self, labels: Sequence[Label], markers: Markers, case_sensitive: bool = False) -> None:
        self._markers = markers
        self._case_sensitive = case_sensitive
        self._exact = {(type(label), label): float(code) for code, label in enumerate(labels)}
        self._exact |= {(float, label): code for (kind, label), code in self._exact.items() if kind is int}
        self._labels = labels

    def code(self, cell: Cell) -> float | None:
        """NaN for a missing value, and None for one that is not among the labels."""
        if type(cell) in (list, dict):
            return None
        if (code := self._exact.get((type(cell), cell))) is not None:
            return code
        if self._markers.in_text(cell):
            return math.nan
        for meaning in self._meanings(cell):
            if (code := self._by_meaning.get(meaning)) is not None:
                return code
        return math.nan if self._markers.in_numbers(cell) else None

    @cached_property
    def _by_meaning(self) -> dict[Hashable, float]:
        codes: dict[Hashable, float] = {}
        are_answers = all(as_answer(label) is not None for label in self._labels)
        # A code such as "007" answers to the number 7, as a spreadsheet saves it, unless "7" is a label too.
        for code, label in sorted(enumerate(self._labels), key=lambda entry: _is_code(entry[1])):
            for meaning in self._meanings(label, is_label=True):
                if are_answers or meaning[0] != "answer":
                    codes.setdefault(meaning, float(code))
        return codes

    def _meanings(self, cell: Cell, is_label: bool = False) -> Iterator[tuple[str, Hashable]]:
        text = as_text(cell)
        spelling = fold(text, self._case_sensitive and isinstance(cell, str))
        yield "text", spelling
        yield "bare", bare(spelling)
        if is_label or not _is_code(cell):
            number = parse_number(text, ".")
            number = parse_number(text, ",") if number is None else number
            if number is not None and abs(number) < 2**53:
                yield "number", number
        if len(dates := {parse_date(cell, "dmy"), parse_date(cell, "mdy")} - {None}) == 1:
            yield "date", dates.pop()
        if (answer := as_answer(cell)) is not None and not (self._case_sensitive and isinstance(cell, str)):
            yield "answer", answer


def _is_code(cell: Cell) -> bool:
    return isinstance(cell, str) and bool(re.match(CODE, cell))
