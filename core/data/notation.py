"""Read a column as numbers or as dates, and settle which way it is written where it could be read in two."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Longs
from core.data.casts import Cast, cast_dates, cast_numbers
from core.data.cells import Cell, Cells, distinct, from_cells, is_numeric, is_text, plain, quote
from core.data.dates import customary_order, parse_date, parse_date_or_number, to_seconds
from core.data.missing import Markers
from core.data.numbers import parse_number
from core.data.options import ReadOptions
from core.data.raw import Batch
from core.data.schema import Formats
from core.errors import InputError

_ROWS_OF_EVIDENCE = 1000


@dataclass(frozen=True)
class Notation:
    type: Literal["number", "date"]
    option: str  # the field of ReadOptions and Formats that names the way
    ways: tuple[str, str]
    parse: Callable[[Cell, str], float | None]
    cast: Callable[[Cells], Cast]  # a shortcut for whole columns
    doubt: str
    custom: Callable[[Cell], str | None] = lambda cell: None  # the way that goes with the look of a doubtful cell

    def examine(self, cells: Sequence[Cell]) -> tuple[str | None, int | None]:
        """The way of the first cell that can be read in only one; failing that, the first cell with two readings."""
        doubtful = None
        for index, cell in enumerate(cells):
            if isinstance(cell, str) and not cell.isalnum():
                first, second = self.parse(cell, self.ways[0]), self.parse(cell, self.ways[1])
                if (first is None) != (second is None):
                    return self.ways[first is None], None
                if doubtful is None and first != second:
                    doubtful = index
        return None, doubtful

    def is_one_way(self, cell: Cell) -> bool:
        return self.examine([cell])[0] is not None


NUMBER = Notation(
    "number",
    "decimal",
    (".", ","),
    parse_number,
    cast_numbers,
    "could be a fraction or a number of thousands. Set read.decimal to '.' or ','",
)
DATE = Notation(
    "date",
    "date_order",
    ("dmy", "mdy"),
    parse_date,
    cast_dates,
    "could have the day or the month first. Set read.date_order to 'dmy' or 'mdy'",
    customary_order,
)
NOTATIONS = {"number": NUMBER, "date": replace(DATE, parse=parse_date_or_number)}  # for a column whose type is known


class Reading(NamedTuple):
    values: Floats  # NaN for a missing value and for a stray
    strays: Longs  # the positions of the cells that could not be read
    way: str | None = None  # None if no cell depends on it
    doubt: int | None = None  # the position of a cell that nothing settles, which was read in the first way


class Conventions:
    """How one table writes its cells.

    The way of a column is the first of: what the user says, what its own cells show, what earlier batches showed, what
    the other columns show, and the training table's way.
    """

    def __init__(self, read: ReadOptions, head: Batch | None = None, trained: Formats | None = None) -> None:
        self.read = read
        self.trained = trained or Formats()
        self.markers = Markers((*self.trained.missing, *read.missing))
        self._head = head.columns if head else ()
        self._table_ways: dict[str, str | None] = {}

    def read_column(self, cells: Cells, notation: Notation, earlier_way: str | None = None) -> Reading:
        given = getattr(self.read, notation.option) or earlier_way
        reading = self._cast(plain(cells), notation, given) or self._parse(cells, notation, given)
        if notation is NUMBER and self.markers.numbers:
            values = np.where(np.isin(reading.values, list(self.markers.numbers)), np.nan, reading.values)
            return reading._replace(values=values)
        return reading

    def _cast(self, cells: Cells, notation: Notation, given: str | None) -> Reading | None:
        assumed = None
        if is_text(cells):
            cast = self._cast_text(cells, notation)
            if cast is None:
                return None
            cells, assumed, is_proven = cast
            if assumed and assumed != (given or (assumed if is_proven else self._table_way(notation))):
                return None
        if notation is NUMBER and is_numeric(cells):
            values = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        elif notation is not NUMBER and pa.types.is_timestamp(cells.type):
            values = to_seconds(cells)
        else:
            return None
        return Reading(values, np.empty(0, np.int64), assumed)

    def _cast_text(self, text: Cells, notation: Notation) -> Cast | None:
        # A cast that fails is slow, so each is tried on a few cells first.
        for tidy in (self.markers.blank_numbers,) if self.markers.given else (plain, self.markers.blank_numbers):
            with suppress(pa.ArrowInvalid):
                if len(text) > 10_000:
                    notation.cast(tidy(text[:1000]))
                return notation.cast(tidy(text))
        return None

    def _parse(self, cells: Cells, notation: Notation, given: str | None) -> Reading:
        values, codes = distinct(cells)
        values = [None if self.markers.in_numbers(value) else value for value in values]
        way, doubt = given, None
        if way is None:
            way, doubtful = notation.examine(values)
            if way is None and doubtful is not None:
                way = notation.custom(values[doubtful]) or self._table_way(notation)
                doubt = None if way else int(np.argmax(codes == doubtful))
        parsed = [math.nan if value is None else notation.parse(value, way or notation.ways[0]) for value in values]
        is_stray = np.array([value is None for value in parsed])
        return Reading(np.array(parsed, np.float64)[codes], np.flatnonzero(is_stray[codes]), way, doubt)

    def _table_way(self, notation: Notation) -> str | None:
        if notation.option not in self._table_ways:
            self._table_ways[notation.option] = self._vote(notation)
        return self._table_ways[notation.option]

    def _vote(self, notation: Notation) -> str | None:
        shown = Counter(self._shown_way(cells[:_ROWS_OF_EVIDENCE], notation) for cells in self._head)
        first, second = (shown[way] for way in notation.ways)
        if first != second:
            return notation.ways[second > first]
        trained: str | None = None if first else getattr(self.trained, notation.option)
        if trained or notation is not NUMBER:
            return trained
        # Semicolons separate cells where the comma is taken. Anywhere else, 1.234 and 1,234 are read as in English.
        return "." if self.read.separator != ";" else "," if second else None

    def _shown_way(self, cells: Cells, notation: Notation) -> str | None:
        if not is_text(cells):
            return None
        if cast := self._cast_text(cells, notation):
            return cast.way if cast.is_proven else None
        values = [value for value in pc.unique(cells).to_pylist() if not self.markers.in_numbers(value)]
        way, _ = notation.examine(values)
        return way if way and all(notation.parse(value, way) is not None for value in values) else None


def check_reading(reading: Reading, notation: Notation, name: str, cells: Cells, rows: Longs, fix: str = "") -> None:
    """Refuse the first cell that could not be read, could be read in two ways, or is infinite."""
    if len(reading.strays):
        position = int(reading.strays[0])
        cell = from_cells(cells[position : position + 1])[0]
        problem = f"is not a {notation.type}. Correct it, or list it under read.missing{fix}"
        if notation.is_one_way(cell):
            problem = (
                f"is not a {notation.type} with read.{notation.option} {reading.way!r}, which was set or which other "
                "cells of the column follow. Write them all in one way"
            )
    elif reading.doubt is not None:
        position, problem = reading.doubt, notation.doubt
    elif np.isinf(reading.values).any():
        position, problem = int(np.isinf(reading.values).argmax()), "is infinite. Give a finite number or an empty cell"
    else:
        return
    raise cell_error(name, rows[position], from_cells(cells[position : position + 1])[0], problem)


def cell_error(name: str, row: int, cell: Cell, problem: str) -> InputError:
    return InputError(f"Column {quote(name)}, row {row}: {quote(cell)} {problem}.", ("data", name))
