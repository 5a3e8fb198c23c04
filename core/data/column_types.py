"""Decide whether a column holds numbers, dates, categories or identifiers, and put its cells in that type's form."""

from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Longs
from core.data.categories import CODE, categorize
from core.data.cells import MIXED, Cell, Cells, distinct, from_cells, is_numeric, is_text, quote
from core.data.counting import count_distinct, count_sorted
from core.data.dates import format_date, to_timestamps
from core.data.names import says_date, says_identifier
from core.data.notation import DATE, NOTATIONS, NUMBER, Conventions, Notation, Reading, check_reading
from core.data.raw import RawTable
from core.data.typed import ColumnSummary
from core.spec import ColumnType

_SAMPLED_CELLS = 24
_FEW_VALUES = 20  # Text with more, if most of its cells differ, is an identifier.
_FEW_STRAYS = 10
_SCREENED_CELLS = 10_000
_MOST_SPELLINGS_KEPT = 1000
_LARGEST_EXACT = 2**53  # A float holds every whole number up to here.
_NUMBERS_AS_DATES = ((10_000, 55_000), (1900_01_01, 2099_12_31))  # a spreadsheet's day numbers; digits run together


class TypedColumn(NamedTuple):
    summary: ColumnSummary
    cells: Cells
    warnings: tuple[str, ...] = ()
    way: str | None = None  # the decimal mark or the date order that it follows

    def as_identifier(self) -> TypedColumn:
        return TypedColumn(self.summary.model_copy(update={"type": "identifier"}), self.cells)


@dataclass(frozen=True)
class Typer:
    raw: RawTable
    rows: Longs
    conventions: Conventions

    def column(self, name: str, cells: Cells, asked: ColumnType | None) -> TypedColumn:
        if asked is None:
            return self._detect(name, cells)
        if notation := NOTATIONS.get(asked):
            return self._ordered(name, cells, notation, self.conventions.read_column(cells, notation))
        return self._category(name, cells) if asked == "category" else self._identifier(name, cells)

    def _detect(self, name: str, cells: Cells) -> TypedColumn:
        notation = self._likely_notation(name, cells)
        if notation is None:
            return self._text(name, cells)
        reading = self.conventions.read_column(cells, notation)
        if notation is NUMBER and _are_codes(reading.values, cells):
            return self._text(name, cells)
        if len(reading.strays) and (says_identifier(name) or not _are_slips(reading, notation, cells)):
            return _with_stray_warning(self._text(name, cells), reading, notation, cells)
        column = self._ordered(name, cells, notation, reading)
        summary = column.summary
        if not (isinstance(summary.min, int) and isinstance(summary.max, int)):
            return column
        if says_identifier(name) and 1 < summary.distinct == len(cells) - summary.missing:
            return column.as_identifier()
        if says_date(name) and any(low <= summary.min and summary.max <= high for low, high in _NUMBERS_AS_DATES):
            return self._numbers_as_dates(name, column.cells) or column
        return column

    def _likely_notation(self, name: str, cells: Cells) -> Notation | None:
        if pa.types.is_timestamp(cells.type):
            return DATE
        if name in self.raw.categorical or cells.type == pa.bool_():
            return None
        if is_numeric(cells):
            return NUMBER
        if cells.type == MIXED and any(isinstance(value, bool) for value in distinct(cells)[0]):
            return None
        filled, is_missing = cells.drop_null(), self.conventions.markers.in_numbers
        sample = from_cells(filled.take(np.arange(0, len(filled), len(filled) // _SAMPLED_CELLS + 1)))
        if all(map(is_missing, sample)):
            sample = distinct(cells)[0]
        sample = [cell for cell in sample if not is_missing(cell)][:_SAMPLED_CELLS]
        if not sample and not all(map(self.conventions.markers.in_text, distinct(cells)[0])):
            return None  # Words such as None and NA, with no number among them.
        return next((notation for notation in (NUMBER, DATE) if _reads_a_third(notation, sample)), None)

    def _ordered(self, name: str, cells: Cells, notation: Notation, reading: Reading) -> TypedColumn:
        """A column of numbers or of dates."""
        check_reading(reading, notation, name, cells, self.rows, ", or make the column a category under types")
        values = reading.values
        ends, n_missing, n_distinct = _summarize(values)
        largest = max(map(abs, ends), default=0)
        if notation is not NUMBER:
            ends, stored = list(map(format_date, ends)), to_timestamps(values)
        elif largest < _LARGEST_EXACT and not _has_fractions(values[:100]) and not _has_fractions(values):
            narrowest = pa.from_numpy_dtype(np.min_scalar_type(-int(largest) - 1))
            ends, stored = list(map(int, ends)), pa.array(values, from_pandas=True).cast(narrowest, safe=False)
        else:
            stored = pa.array(values, from_pandas=True)
        if notation is NUMBER and self.raw.marks_text and not is_numeric(cells) and n_distinct <= _MOST_SPELLINGS_KEPT:
            stored = cells.dictionary_encode()  # Should these turn out to be classes, "7" must come back as text.
        low, high = ends or (None, None)
        summary = ColumnSummary(
            name=name, type=notation.type, missing=n_missing, distinct=n_distinct, min=low, max=high
        )
        return TypedColumn(summary, stored, way=reading.way)

    def _numbers_as_dates(self, name: str, cells: Cells) -> TypedColumn | None:
        reading = self.conventions.read_column(cells, NOTATIONS["date"])
        if len(reading.strays):
            return None
        column = self._ordered(name, cells, DATE, reading)
        warning = (
            f"Column {quote(name)} holds numbers that were read as the dates {column.summary.min} to "
            f"{column.summary.max}. If they are not dates, make it a number under types."
        )
        return column._replace(warnings=(warning,))

    def _text(self, name: str, cells: Cells) -> TypedColumn:
        if is_text(cells) and len(pc.unique(cells[:_SCREENED_CELLS])) > _FEW_VALUES:
            # Gathering a million different texts into categories would take seconds.
            head = pc.utf8_lower(self.conventions.markers.blank_text(cells[:_SCREENED_CELLS])).drop_null()
            if _are_mostly_distinct(len(pc.unique(head)), len(head)):
                column = self._identifier(name, cells)
                if _is_identifier(column):
                    return column
        column = self._category(name, cells)
        return column.as_identifier() if _is_identifier(column) else column

    def _category(self, name: str, cells: Cells) -> TypedColumn:
        found = categorize(name, cells, self.rows, self.conventions, self.raw.marks_text)
        missing = int(np.count_nonzero(found.codes < 0))
        summary = ColumnSummary(name=name, type="category", missing=missing, distinct=len(found.labels))
        return TypedColumn(summary, found.cells(), found.warnings)

    def _identifier(self, name: str, cells: Cells) -> TypedColumn:
        """Keeps the cells as they are, whatever they hold."""
        cells = self.conventions.markers.blank_text(cells) if is_text(cells) else cells
        n_distinct = count_distinct(cells)
        summary = ColumnSummary(name=name, type="identifier", missing=cells.null_count, distinct=n_distinct)
        return TypedColumn(summary, cells)


def _summarize(values: Floats) -> tuple[list[Any], int, int]:
    """The least and the greatest, if there are any; how many are missing; and how many are distinct."""
    n_missing = int(np.count_nonzero(np.isnan(values)))
    known = np.sort(values)[: len(values) - n_missing]
    return known[[0, -1]].tolist() if len(known) else [], n_missing, count_sorted(known)


def _has_fractions(values: Floats) -> bool:
    return bool(np.any(np.floor(values) < values))


def _is_identifier(column: TypedColumn) -> bool:
    n_distinct, n_filled = column.summary.distinct, len(column.cells) - column.summary.missing
    is_key = 2 < n_distinct == n_filled and says_identifier(column.summary.name)
    return is_key or _are_mostly_distinct(n_distinct, n_filled)


def _are_mostly_distinct(n_distinct: int, n_filled: int) -> bool:
    return n_distinct > _FEW_VALUES and 2 * n_distinct > n_filled


def _reads_a_third(notation: Notation, sample: list[Cell]) -> bool:
    third = -(-len(sample) // 3)
    read = (cell for cell in sample if any(notation.parse(cell, way) is not None for way in notation.ways))
    return len(list(islice(read, third))) == third


def _are_codes(values: Floats, cells: Cells) -> bool:
    """Whether they are whole numbers with leading zeros, or with more digits than a float keeps."""
    if pa.types.is_floating(cells.type) or _has_fractions(values[:100]):
        return False
    if _LARGEST_EXACT <= np.fmax.reduce(np.abs(values), initial=0) < np.inf:
        return not _any_matches(cells.cast(pa.string()), r"\d[.,eE]")
    if is_text(cells):
        return _any_matches(cells.filter(pc.and_(pc.less(cells, "1"), pc.not_equal(cells, "0"))), CODE)
    return cells.type == MIXED and _any_matches(cells, r'^"0\d+"$')


def _any_matches(text: Cells, pattern: str) -> bool:
    return bool(pc.any(pc.match_substring_regex(text, pattern)).as_py())


def _are_slips(reading: Reading, notation: Notation, cells: Cells) -> bool:
    """Whether the strays are mistakes among numbers or dates, rather than values like the 3+ of 0, 1, 2, 3+."""
    known, n_strays = reading.values[~np.isnan(reading.values)], len(reading.strays)
    words = distinct(cells.take(reading.strays))[0][:-1]
    if all(map(notation.is_one_way, words)):
        return True
    if len(words) > _FEW_STRAYS or len(known) < 3 * n_strays:
        return False
    return n_strays <= max(1, len(known) // 100) or len(np.unique(known)) > _FEW_STRAYS


def _with_stray_warning(column: TypedColumn, reading: Reading, notation: Notation, cells: Cells) -> TypedColumn:
    # Many a ticket number is all digits, so an identifier is in doubt only if nearly all its cells are numbers.
    odds = 9 if column.summary.type == "identifier" else 1
    if np.count_nonzero(~np.isnan(reading.values)) <= odds * len(reading.strays):
        return column
    word = from_cells(cells.take(reading.strays[:1]))[0]
    warning = (
        f"Column {quote(column.summary.name)} holds mostly {notation.type}s, but also cells such as {quote(word)}, so "
        "it was read as text. If those mean a missing value, list them under read.missing."
    )
    return column._replace(warnings=(*column.warnings, warning))
