"""Find the table in a sheet of cells: below its titles, without empty rows, and with no row of totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from core.data.cells import Cell, as_text, from_cells, is_text, quote, quote_some
from core.data.missing import Markers
from core.data.numbers import parse_number
from core.data.raw import Batch
from core.errors import InputError

HEAD_ROWS = 50  # in which the header is looked for

_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|[合总總小共] *[计計]", re.IGNORECASE
)
_UNIT = re.compile(r"-|[(\[（].{1,15}[)\]）]|\D\S{0,4}")


class Layout(NamedTuple):
    """Rows count from 1, as in a spreadsheet."""

    header_row: int  # zero if there is none
    first_row: int  # of the cells
    header: Sequence[Cell]
    warnings: tuple[str, ...] = ()


def find_layout(rows: Sequence[Sequence[Cell]], header_row: int | None) -> Layout:
    """`rows` are the first of the sheet."""
    number = _find_header(rows) if header_row is None else header_row
    if number > len(rows):
        raise InputError(f"read.header_row is {number}, and the file has {len(rows)} rows.", ("read", "header_row"))
    if not number:
        return Layout(0, 1, [None] * max(map(len, rows), default=1))
    header, *below = rows[number - 1 :]
    if header_row is None and are_mostly_numbers(header):
        warning = f"Row {number} was read as the header, but holds numbers. If there is none, set read.header_row to 0."
        return Layout(number, number + 1, header, (warning,))
    if header_row is None and _begin_with_units(below):
        units = quote_some(list(filter(is_filled, below[0])))
        warning = f"Row {number + 1} holds only units ({units}), and was left out. To keep it, set read.header_row."
        return Layout(number, number + 2, header, (warning,))
    return Layout(number, number + 1, header or [None])


def are_mostly_numbers(cells: Sequence[Cell]) -> bool:
    return 2 * sum(map(_is_number, cells)) > len(cells)


def is_filled(cell: Cell) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def _is_number(cell: Cell) -> bool:
    return any(parse_number(cell, decimal) is not None for decimal in ".,")


def _find_header(rows: Sequence[Sequence[Cell]]) -> int:
    """The first row that is about as wide as the table."""
    widths = [sum(map(is_filled, row)) for row in rows]
    widest = max(widths, default=0)
    for number, (row, width, next_width) in enumerate(zip(rows, widths, [*widths[1:], 0], strict=True), 1):
        lacks_only_index = 0 < width == widest - 1 == len(row) - 1 and not is_filled(row[0])
        may_be_header = 2 * width > widest and next_width and not as_text(row[0]).startswith("# ")
        if width == widest > 0 or lacks_only_index or may_be_header:
            return number
    raise InputError("The table is empty.", ("data",))


def _begin_with_units(rows: Sequence[Sequence[Cell]]) -> bool:
    """Whether the first row has nothing but short words, each above a column of numbers."""
    if len(rows) < 4 or any(map(_is_number, rows[0])):
        return False
    units, *below = rows
    filled = [(as_text(unit).strip(), cells) for unit, *cells in zip_longest(units, *below) if is_filled(unit)]
    is_missing = Markers().in_numbers
    if len(filled) < 2 or any(unit != "-" and is_missing(unit) for unit, _ in filled):
        return False
    if len(filled) == len(units) and all(unit == "-" for unit, _ in filled):
        return False
    return all(_UNIT.fullmatch(unit) and are_mostly_numbers(list(filter(is_filled, cells))) for unit, cells in filled)


def body(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Empty rows are left out, unless they are all there is or the table has one column: then they are data."""
    last = empty = None
    for batch in batches:
        filled = batch if len(batch.columns) == 1 else _without_empty_rows(batch)
        if not len(filled.row_numbers):
            empty = empty or batch
            continue
        if last:
            yield last
        last = filled
    if last:
        _refuse_totals(last)
    if final := last or empty:
        yield final


def _without_empty_rows(batch: Batch) -> Batch:
    empty = np.arange(len(batch.row_numbers))
    for cells in batch.columns:
        part = cells if len(empty) == len(cells) else cells.take(empty)
        is_empty = pc.utf8_is_space(part).fill_null(True) if is_text(part) else part.is_null()
        empty = empty[is_empty.to_numpy(zero_copy_only=False)]
        if not len(empty):
            return batch
    kept = np.delete(np.arange(len(batch.row_numbers)), empty)
    return Batch([cells.take(kept) for cells in batch.columns], batch.row_numbers[kept])


def _refuse_totals(batch: Batch) -> None:
    last_row = [from_cells(cells[-1:])[0] for cells in batch.columns]
    position = next((position for position, cell in enumerate(last_row) if is_filled(cell)), 0)
    label = last_row[position]
    if len(batch.row_numbers) < 3 or not _TOTAL.fullmatch(as_text(label).strip(" :：")):
        return
    if from_cells(batch.columns[position]).count(label) == 1 and len(last_row) > 1:
        raise InputError(
            f"Row {batch.row_numbers[-1]} begins with {quote(label)}, and seems to hold totals. Delete it, or move it "
            "up if it is a row like the others.",
            ("data",),
        )
