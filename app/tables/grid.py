"""Find the table in a sheet of cells: below its titles, without empty rows, and with no row of totals."""

import re
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow.compute as pc

from core.data.cells import Cell, as_text, from_cells, is_text, quote
from core.data.numbers import parse_number
from core.data.raw import Batch
from core.errors import InputError

HEAD_ROWS = 50  # in which the header is looked for

_TOTAL = re.compile(
    r"(grand |sub)?totals?|sum|summe|gesamt(summe|ergebnis)?|insgesamt|[合总總小共] *[计計]", re.IGNORECASE
)


def is_filled(cell: Cell) -> bool:
    return cell is not None and (not isinstance(cell, str) or bool(cell.strip()))


def find_header(rows: Sequence[Sequence[Cell]], given: int | None) -> int:
    """The number of the header's row, counting from 1: the first that is about as wide as the table."""
    if given is not None:
        if given > len(rows):
            raise InputError(f"read.header_row is {given}, and the file has {len(rows)} rows.", ("read", "header_row"))
        return given
    widths = [sum(map(is_filled, row)) for row in rows]
    widest = max(widths, default=0)
    if not widest:
        raise InputError("The table is empty.", ("data",))
    for index, (row, width) in enumerate(zip(rows, widths, strict=True)):
        lacks_only_index = 0 < width == widest - 1 == len(row) - 1 and not is_filled(row[0])
        if width == widest or lacks_only_index:
            return index + 1
        is_remark = not any(widths[index + 1 : index + 2]) or as_text(row[0] if row else "").startswith("# ")
        if 2 * width > widest and not is_remark:
            return index + 1
    raise AssertionError("The widest row is a header.")


def header_warnings(header: Sequence[Cell], number: int) -> tuple[str, ...]:
    if 2 * sum(parse_number(cell, ".") is not None for cell in header) > len(header):
        return (f"Row {number} was read as the header, but holds numbers. If there is none, set read.header_row to 0.",)
    return ()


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
