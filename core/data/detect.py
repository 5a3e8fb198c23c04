"""Decide each column's type, and put its cells in that type's form."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Floats, Longs
from core.data.categories import CODE, categorize
from core.data.cells import MIXED, Cells, distinct, from_cells, is_numeric, is_text, plain, quote
from core.data.dates import TIMESTAMP, format_date
from core.data.names import Header, is_unnamed, says_identifier
from core.data.notation import DATE, NOTATIONS, NUMBER, Conventions, Notation, Reading, check_reading
from core.data.raw import RawTable
from core.data.roles import named_columns
from core.data.spool import Spool
from core.data.typed import ColumnSummary, Facts, TypedTable
from core.errors import InputError
from core.spec import ColumnType, TrainingSpec
from core.threads import map_threads

_MOST_VALUES_OF_A_CATEGORY = 20  # text with more, if most of its cells differ, is an identifier
_MOST_STRAY_WORDS = 10
_MOST_SPELLINGS_KEPT = 1000
_SAMPLED_CELLS = 24


class _Column(NamedTuple):
    summary: ColumnSummary
    cells: Cells
    warnings: tuple[str, ...] = ()
    way: tuple[str, str | None] | None = None  # a field of ReadOptions, and the value that the column followed


def type_table(raw: RawTable, types: Mapping[str, ColumnType] | None = None, threads: int = 1) -> TypedTable:
    """Refuses a cell that does not fit its column."""
    return _type_table(raw, types or {}, lambda position: True, threads)


def type_for_training(raw: RawTable, spec: TrainingSpec, threads: int = 1) -> TypedTable:
    """As `type_table`, but a column that the training leaves out may hold anything."""
    named = named_columns(Header(raw.names), spec)
    types = dict(spec.types)
    if spec.task == "classification" and named.target not in named.types:
        types[spec.target] = "category"
    return _type_table(raw, types, named.may_use, threads)


def _type_table(
    raw: RawTable, types: Mapping[str, ColumnType], is_used: Callable[[int], bool], threads: int
) -> TypedTable:
    header = Header(raw.names)
    asked = {header.find(name, ("types", name)): column_type for name, column_type in types.items()}
    head = next(raw.batches, None)
    with Spool(len(raw.names)) as spool:
        spool.fill(chain([head] if head else [], raw.batches))
        if not len(spool.row_numbers) or not raw.names:
            raise InputError("The table has no rows.", ("data",))
        typer = _Typer(raw, spool.row_numbers, Conventions(raw.read, head))

        def type_column(position: int) -> _Column:
            name, cells = raw.names[position], spool.take(position)
            try:
                return typer.column(name, cells, asked.get(position))
            except InputError:
                if is_used(position):
                    raise
                return typer.identifier(name, cells)

        columns = map_threads(type_column, range(len(raw.names)), threads if len(typer.rows) > 10_000 else 1)
    columns = [each for each in columns if each.summary.distinct or not is_unnamed(each.summary.name)] or columns
    ways = {each.way for each in columns if each.way and each.way[1]}
    agreed = {option: way for option, way in ways if sum(other == option for other, _ in ways) == 1}
    facts = Facts(
        columns=[each.summary for each in columns],
        read=raw.read.model_copy(update=agreed),
        marks_text=raw.marks_text,
        warnings=raw.warnings,
        column_warnings={each.summary.name: each.warnings for each in columns if each.warnings},
    )
    return TypedTable(facts, [each.cells for each in columns], typer.rows)


@dataclass(frozen=True)
class _Typer:
    raw: RawTable
    rows: Longs
    conventions: Conventions

    def column(self, name: str, cells: Cells, asked: ColumnType | None) -> _Column:
        if asked is None:
            return self._detect(name, cells)
        if asked in NOTATIONS:
            notation = NOTATIONS[asked]
            return self._measure(name, cells, notation, self.conventions.read_column(cells, notation))
        return self._category(name, cells) if asked == "category" else self.identifier(name, cells)

    def _detect(self, name: str, cells: Cells) -> _Column:
        notation = self._likely_notation(name, cells)
        if notation is None:
            return self._text(name, cells)
        reading = self.conventions.read_column(cells, notation)
        if len(reading.strays) and (says_identifier(name) or not _are_mistakes(reading, notation, cells)):
            return self._text(name, cells, _stray_warning(name, reading, notation, cells))
        if notation is NUMBER and _are_codes(reading.values, cells):
            return self._text(name, cells)
        column = self._measure(name, cells, notation, reading)
        summary = column.summary
        if isinstance(summary.min, int) and 1 < summary.distinct == len(cells) - summary.missing:
            is_identifier = says_identifier(name)
            return (
                column._replace(summary=summary.model_copy(update={"type": "identifier"})) if is_identifier else column
            )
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
        filled = cells.drop_null() if cells.null_count else cells
        sample = from_cells(filled.take(np.arange(0, len(filled), len(filled) // _SAMPLED_CELLS + 1)))
        if all(map(self.conventions.markers.in_numbers, sample)):
            sample = distinct(cells)[0]
        sample = [cell for cell in sample if not self.conventions.markers.in_numbers(cell)][:_SAMPLED_CELLS]
        for notation in (NUMBER, DATE):
            n_read = sum(any(notation.parse(cell, way) is not None for way in notation.ways) for cell in sample)
            if 3 * n_read >= len(sample):
                return notation
        return None

    def _measure(self, name: str, cells: Cells, notation: Notation, reading: Reading) -> _Column:
        """A column of numbers or dates."""
        check_reading(reading, notation, name, cells, self.rows, ", or make the column a category under types")
        values = reading.values
        is_missing = np.isnan(values)
        known = np.sort(values)[: len(values) - np.count_nonzero(is_missing)]
        low, high = (float(known[0]), float(known[-1])) if len(known) else (0.0, 0.0)
        n_distinct = int(np.count_nonzero(known[1:] != known[:-1])) + bool(len(known))
        span: list[float | str] = [low, high]
        mask = is_missing if len(known) < len(values) else None
        if notation is not NUMBER:
            span = [format_date(low), format_date(high)]
            stored = pa.array(np.rint(np.nan_to_num(values) * 1e6).astype(np.int64), TIMESTAMP, mask=mask)
        elif max(-low, high) < 2**53 and np.array_equal(known, np.rint(known)):
            span = [int(low), int(high)]
            stored = pa.array(np.nan_to_num(values).astype(np.min_scalar_type(-int(max(-low, high)) - 1)), mask=mask)
        else:
            stored = pa.array(values, mask=mask)
        if notation is NUMBER and self.raw.marks_text and not is_numeric(cells) and n_distinct <= _MOST_SPELLINGS_KEPT:
            stored = cells.dictionary_encode()  # If these turn out to be classes, "7" must come back as text.
        summary = ColumnSummary(
            name=name,
            type="number" if notation is NUMBER else "date",
            missing=len(values) - len(known),
            distinct=n_distinct,
            min=span[0] if len(known) else None,
            max=span[1] if len(known) else None,
        )
        return _Column(summary, stored, way=(notation.option, reading.way))

    def _text(self, name: str, cells: Cells, warnings: tuple[str, ...] = ()) -> _Column:
        encoded = cells.dictionary_encode()
        if is_text(cells) and _is_identifier(len(encoded.dictionary), len(cells) - cells.null_count):
            column = self.identifier(name, cells, encoded.dictionary)  # Spares Python a million different values.
            if _is_identifier(column.summary.distinct, len(cells) - column.summary.missing):
                return column
        column = self._category(name, encoded)
        summary = column.summary
        n_filled = len(cells) - summary.missing
        if _is_identifier(summary.distinct, n_filled) or (says_identifier(name) and 2 < summary.distinct == n_filled):
            return column._replace(summary=summary.model_copy(update={"type": "identifier"}))
        return column._replace(warnings=column.warnings + warnings)

    def _category(self, name: str, cells: Cells) -> _Column:
        found = categorize(name, cells, self.rows, self.conventions, self.raw.marks_text)
        missing = int(np.count_nonzero(found.codes < 0))
        summary = ColumnSummary(name=name, type="category", missing=missing, distinct=len(found.labels))
        return _Column(summary, found.cells(), found.warnings)

    def identifier(self, name: str, cells: Cells, values: Cells | None = None) -> _Column:
        values = pc.unique(cells) if values is None else values
        if is_text(cells):
            values = self.conventions.markers.blank_text(values)
            cells = self.conventions.markers.blank_text(cells)
        n_distinct = len(values) - values.null_count
        return _Column(
            ColumnSummary(name=name, type="identifier", missing=cells.null_count, distinct=n_distinct), cells
        )


def _is_identifier(n_distinct: int, n_filled: int) -> bool:
    return n_distinct > _MOST_VALUES_OF_A_CATEGORY and 2 * n_distinct > n_filled


def _are_codes(values: Floats, cells: Cells) -> bool:
    """Whether whole numbers have leading zeros, or more digits than a float keeps."""
    if pa.types.is_floating(cells.type):
        return False
    if np.fmax.reduce(np.abs(values), initial=0) >= 2**53 and not np.isinf(values).any():
        text = cells.cast(pa.string())
        if not pc.any(pc.match_substring_regex(text, r"\d[.,eE]")).as_py():
            return True
    if cells.type == MIXED:
        return bool(pc.any(pc.match_substring_regex(cells, r'^"0\d+"$')).as_py())
    if not is_text(cells) or np.any(values[:100] % 1 > 0):
        return False
    starts_low = pc.and_(pc.less(cells, "1"), pc.greater(pc.binary_length(cells), 1))
    return bool(pc.any(pc.match_substring_regex(cells.filter(starts_low), CODE)).as_py())


def _are_mistakes(reading: Reading, notation: Notation, cells: Cells) -> bool:
    """Whether the strays are slips in a column of numbers or dates, rather than values like the 3+ of 0, 1, 2, 3+."""
    known = reading.values[~np.isnan(reading.values)]
    words = distinct(cells.take(reading.strays))[0][:-1]
    if all(notation.shown_way([word]) for word in words):
        return True
    if len(words) > _MOST_STRAY_WORDS or len(known) < 3 * len(reading.strays) or _are_codes(known, cells):
        return False
    return len(reading.strays) <= max(1, len(known) // 100) or len(np.unique(known)) > _MOST_STRAY_WORDS


def _stray_warning(name: str, reading: Reading, notation: Notation, cells: Cells) -> tuple[str, ...]:
    if np.count_nonzero(~np.isnan(reading.values)) <= len(reading.strays):
        return ()
    word = from_cells(plain(cells).take(reading.strays[:1]))[0]
    return (
        f"Column {quote(name)} holds mostly {notation.type}s, but also cells such as {quote(word)}, so it was read as "
        "text. If those mean a missing value, list them under read.missing.",
    )
