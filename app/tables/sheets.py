"""Read a sheet of an Excel or OpenDocument workbook."""

import re
import zipfile
from datetime import date, time, timedelta
from typing import IO

import numpy as np
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.tables.grid import HEAD_ROWS, body, find_layout
from app.tables.limits import TableLimits, TooLargeError
from core.data.cells import Cell, Cells, quote, quote_some, to_cells
from core.data.names import Header, column_names
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable
from core.errors import InputError

_FILLED_CELL = re.compile(rb"""<(?:\w+:)?c [^<>]{0,200}?r=["']([A-Z]{1,3})(\d{1,9})["'][^<>]{0,200}(?<!/)>""")
_BYTES_OF_A_CELL = 32
_BLOCK = 1 << 20


def read_workbook(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    if zipfile.is_zipfile(file):
        _check_size(zipfile.ZipFile(file), limits)
    file.seek(0)
    sheet, *others = _sheets(CalamineWorkbook.from_filelike(file), options.sheet)
    limits.check_columns(sheet.width)
    n_above = sheet.start[0] if sheet.start else 0
    rows: list[list[Cell]] = [[]] * n_above + sheet.to_python()
    layout = find_layout(rows[: max(n_above + HEAD_ROWS, options.header_row or 0)], options.header_row)
    first = max(layout.first_row - 1, n_above)
    columns = [_column(values) for values in zip(*rows[first:], strict=True)]
    batches = body([Batch(columns, np.arange(first, len(rows)) + 1)] if columns else [])
    names = column_names([*map(_as_cell, layout.header), *[None] * (sheet.width - len(layout.header))])
    warnings = layout.warnings
    if others:
        listed = quote_some([other.name for other in others])
        warnings += (f"Sheet {quote(sheet.name)} was read. Set read.sheet for another: {listed}.",)
    read = options.model_copy(update={"sheet": sheet.name, "header_row": layout.header_row})
    return RawTable(names, batches, read, marks_text=False, warnings=warnings)


def _check_size(archive: zipfile.ZipFile, limits: TableLimits) -> None:
    """Calamine lays out the whole rectangle around a sheet's cells, and ends the process if that does not fit."""
    limits.check_bytes(sum(member.file_size for member in archive.infolist()))
    for name in archive.namelist():
        width = height = 0
        with archive.open(name) as member:
            tail = b""
            while block := member.read(_BLOCK):
                if found := _FILLED_CELL.findall(tail + block):
                    letters, numbers = map(set, zip(*found, strict=True))
                    width, height = max(width, *map(_column_number, letters)), max(height, *map(int, numbers))
                tail = block[-1000:]
        if width * height * _BYTES_OF_A_CELL > limits.max_bytes:
            raise TooLargeError(
                f"A sheet reaches to column {width:,} and row {height:,}, which is more than the limit allows. Delete "
                "any stray cells far from the table, or send it as CSV.",
                ("data",),
            )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheets(workbook: CalamineWorkbook, asked: int | str | None) -> list[CalamineSheet]:
    """The one asked for, or the visible ones that have cells, with mere notes after tables."""
    listed = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in listed if sheet.visible == SheetVisibleEnum.Visible]
    if asked is not None:
        names = [_find([sheet.name for sheet in listed], asked)]
    sheets = [sheet for name in names if (sheet := workbook.get_sheet_by_name(name, load_merged_cells=False)).start]
    if not sheets:
        raise InputError("The sheet is empty. Name another under read.sheet.", ("read", "sheet"))
    return sorted(sheets, key=lambda sheet: min(sheet.width, sheet.height) < 2)


def _find(names: list[str], asked: int | str) -> str:
    places = {str(place): name for place, name in enumerate(names, 1)}
    position = None if isinstance(asked, int) else Header(names).get(asked)
    if position is None and str(asked) not in places:
        message = f"The workbook has no sheet {quote(asked)}. Its sheets are, counting from 1: {quote_some(names, 20)}."
        raise InputError(message, ("read", "sheet"))
    return places[str(asked)] if position is None else names[position]


def _column(values: tuple[Cell, ...]) -> Cells:
    return to_cells([value if type(value) is float else _as_cell(value) for value in values])


def _as_cell(value: Cell) -> Cell:
    if isinstance(value, date | time):
        return value.isoformat()
    return value / timedelta(hours=1) if isinstance(value, timedelta) else None if value == "" else value
