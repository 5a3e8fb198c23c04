"""Read CSV and its kin, with every cell as text."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.csv

from app.tables.grid import HEAD_ROWS, are_mostly_numbers, body, find_layout, is_filled
from app.tables.limits import TableLimits
from app.tables.text import open_text, read_head
from core.data.cells import Cells, quote
from core.data.names import column_names
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable
from core.errors import InputError

_SEPARATORS = "\t;|,"  # in the order of preference, since commas also occur within cells
_ANNOUNCED = re.compile(r'"?sep=([ !#-~\t])"?[,;\t]*\n', re.IGNORECASE)
_SMALLEST_BLOCK = 4 << 20
_BLOCK_PER_COLUMN = 2 << 10
_MOST_LINES_IN_A_CELL = 1000


def read_csv(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    head, text = read_head(file, options), open_text(file, options)
    if announced := _ANNOUNCED.match(head):  # A spreadsheet hides this line, so it has no row number.
        head = head[len(text.readline()) :]
    separator = options.separator or (announced[1] if announced else _detect_separator(head))
    rows = _split(io.StringIO(head), separator, max(HEAD_ROWS, options.header_row or 0))
    limits.check_columns(max(map(len, rows), default=0))
    layout = find_layout(rows, options.header_row)
    if layout.header_row and "\n" not in head:
        raise InputError(
            "The table is a single line, with no rows below a header. If curl sent it, use --data-binary @FILE: "
            "-d strips line ends.",
            ("data",),
        )
    _split(text, separator, layout.first_row - 1)
    read = options.model_copy(update={"separator": separator, "header_row": layout.header_row})
    batches = body(_batches(text, separator, len(layout.header), layout.first_row))
    return RawTable(column_names(layout.header), batches, read, marks_text=False, warnings=layout.warnings)


def _split(lines: Iterable[str], separator: str, n_rows: int | None = None) -> list[list[str]]:
    return list(islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), n_rows))


def _detect_separator(head: str) -> str:
    """The one that cuts the most rows as it cuts the header. A sniffer that knows no header splits 1,5 in two."""

    def agreement(separator: str) -> int:
        rows = _split(io.StringIO(head), separator, HEAD_ROWS)
        if not any(map(is_filled, (cell for row in rows for cell in row))):
            return 0
        header_row, _, header, _ = find_layout(rows, None)
        if len(header) < 2 or (header_row > 1 and are_mostly_numbers(header)):
            return 0
        return sum(len(row) == len(header) for row in rows[header_row - 1 :])

    scores = {separator: agreement(separator) for separator in _SEPARATORS if separator in head}
    if any(scores.values()):
        return max(scores, key=scores.__getitem__)
    return "\t" if "," in head else ","  # One column.


def _batches(text: IO[str], separator: str, n_columns: int, first_row: int) -> Iterator[Batch]:
    while block := text.read(max(_SMALLEST_BLOCK, _BLOCK_PER_COLUMN * n_columns)):
        block += _rest_of_row(text, block)
        columns = _parse_regular(block, separator, n_columns) or _parse_ragged(block, separator, n_columns, first_row)
        n_rows = len(columns[0])
        yield Batch(columns, np.arange(first_row, first_row + n_rows))
        first_row += n_rows


def _rest_of_row(text: IO[str], block: str) -> str:
    """Up to a line end that is outside quotes."""
    rest = text.readline()
    n_quotes = (block.count('"') if '"' in block else 0) + rest.count('"')
    for _ in range(_MOST_LINES_IN_A_CELL):
        if n_quotes % 2 == 0 or not (line := text.readline()):
            break
        rest += line
        n_quotes += line.count('"')
    return rest if (rest or block).endswith("\n") else f"{rest}\n"


def _parse_regular(block: str, separator: str, n_columns: int) -> list[Cells] | None:
    """Arrow's quick reading. None if a row has another length, or a quote is open or stands after a space."""
    if '"' in block and f'{separator} "' in block:
        return None
    names, content = [str(position) for position in range(n_columns)], f"{block}\n".encode()
    with suppress(pa.ArrowInvalid):
        table = pyarrow.csv.read_csv(
            pa.py_buffer(content),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=min(len(content) + 1, 2**31 - 1)),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True, ignore_empty_lines=False),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
        columns = [column.chunk(0) for column in table.combine_chunks().columns]
        if not columns[-1][-1].is_valid:  # An open quote would have swallowed the empty line that was added.
            return [cells[:-1] for cells in columns]
    return None


def _parse_ragged(block: str, separator: str, n_columns: int, first_row: int) -> list[Cells]:
    *rows, added = _split(io.StringIO(f"{block}\n"), separator)
    for number, row in enumerate(rows, first_row):
        if any(map(is_filled, row[n_columns:])) or (len(row) < n_columns and any(map(is_filled, row))):
            fix = (
                f"Put quotes around a cell that holds {separator!r}, or set read.separator or read.header_row"
                if len(row) > n_columns
                else f"It begins {quote(row[0])}. Fill it up with empty cells, or delete it if it is a note"
            )
            cells = "1 cell" if len(row) == 1 else f"{len(row)} cells"
            raise InputError(f"Row {number} has {cells}, and the header has {n_columns}. {fix}.", ("data",))
        row += [""] * (n_columns - len(row))
    if added:
        raise InputError(f"Row {first_row + len(rows)} opens a quote that is never closed.", ("data",))
    return [pa.array([row[position] or None for row in rows], pa.string()) for position in range(n_columns)]
