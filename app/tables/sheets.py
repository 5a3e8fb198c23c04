"""Read a sheet of an Excel or OpenDocument workbook."""

import zipfile
from datetime import date, time, timedelta
from typing import IO

import numpy as np
from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from app.tables.grid import HEAD_ROWS, body, find_header, header_warnings
from app.tables.limits import TableLimits
from core.data.cells import Cell, Cells, quote, quote_some, to_cells
from core.data.names import Header, column_names
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable
from core.errors import InputError


def read_workbook(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    if zipfile.is_zipfile(file):
        limits.check_bytes(sum(member.file_size for member in zipfile.ZipFile(file).infolist()))
    file.seek(0)
    workbook = CalamineWorkbook.from_filelike(file)
    names = [sheet.name for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    hidden = {sheet.name for sheet in workbook.sheets_metadata if sheet.visible != SheetVisibleEnum.Visible}
    candidates = (
        [name for name in names if name not in hidden] if options.sheet is None else [_find(names, options.sheet)]
    )
    sizes = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in candidates}
    sheets = [sheet for sheet in sizes.values() if sheet.start]
    if not sheets:
        raise InputError("The sheet is empty. Name another under read.sheet.", ("read", "sheet"))
    sheet = next((sheet for sheet in sheets if sheet.width > 1 and sheet.height > 1), sheets[0])
    limits.check_columns(sheet.width)
    n_above = sheet.start[0] if sheet.start else 0
    rows: list[list[Cell]] = [[]] * n_above + sheet.to_python()
    header_row = find_header(rows[: max(n_above + HEAD_ROWS, options.header_row or 0)], options.header_row)
    header = list(map(_as_cell, rows[header_row - 1] if header_row else [])) or [None] * sheet.width
    first = max(header_row, n_above)
    columns = [_column(values) for values in zip(*rows[first:], strict=True)]
    warnings = header_warnings(header, header_row)
    if len(sheets) > 1:
        others = quote_some([other.name for other in sheets if other is not sheet])
        warnings += (f"Sheet {quote(sheet.name)} was read. Set read.sheet for another: {others}.",)
    batches = body([Batch(columns, np.arange(first, len(rows)) + 1)] if columns else [])
    read = options.model_copy(update={"sheet": sheet.name, "header_row": header_row})
    return RawTable(column_names(header), batches, read, marks_text=False, warnings=warnings)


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
