"""Write results as CSV or Parquet, a batch of rows at a time."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from core.arrays import Longs
from core.data.cells import MIXED, Cells, as_text, from_cells, is_text, to_cells
from core.data.schema import Label

Results = Mapping[str, Any]  # a batch: NumPy or Arrow columns by name

_FORMULA = r"^(?:[\t\r]|\s*[=+\-@])"
_HARMLESS = r"^\s*[+-]?(?:[$€£¥]?[\d.,' ]*(?:[eE][+-]?\d+)?[%$€£¥]?)$"  # a signed number, or a lone dash


def label_column(classes: Sequence[Label], indices: Longs) -> Cells:
    return to_cells(classes).take(indices)


def write_csv(batches: Iterable[Results]) -> Iterator[bytes]:
    for number, batch in enumerate(batches):
        columns = [_defused(_uniform(column)) for column in batch.values()]
        columns = [pa.array(from_cells(each)) if pa.types.is_timestamp(each.type) else each for each in columns]
        content = _csv_rows(pa.record_batch(columns, list(batch)))
        if number == 0:
            header = io.StringIO()
            csv.writer(header, lineterminator="\n").writerow(_defused(pa.array(list(batch))).to_pylist())
            content = header.getvalue().encode() + content
            # Without the mark, Excel reads the file in the computer's old code page.
            content = content if content.isascii() else "\ufeff".encode() + content
        yield content


def write_parquet(batches: Iterable[Results]) -> Iterator[bytes]:
    sink, writer = _Drain(), None
    for batch in batches:
        rows = pa.record_batch([_uniform(column) for column in batch.values()], list(batch))
        writer = writer or pyarrow.parquet.ParquetWriter(sink, rows.schema)
        writer.write_batch(rows)
        yield sink.drain()
    if writer:
        writer.close()
        yield sink.drain()


class _Drain(io.BytesIO):
    """Arrow counts the bytes that it writes by itself, so what is written can be handed on at once."""

    def drain(self) -> bytes:
        content = self.getvalue()
        self.seek(0)
        self.truncate()
        return content


def _uniform(column: Any) -> Cells:
    cells = column if isinstance(column, pa.Array) else pa.array(column)
    if cells.type == MIXED:
        return pa.array([None if cell is None else as_text(cell) for cell in from_cells(cells)], pa.string())
    return cells


def _defused(cells: Cells) -> Cells:
    """An apostrophe keeps a spreadsheet from running text as a formula."""
    if not is_text(cells):
        return cells
    values = pc.unique(cells)
    suspects = values.filter(pc.match_substring_regex(values, _FORMULA))
    formulas = suspects.filter(pc.invert(pc.match_substring_regex(suspects, _HARMLESS)))
    if not len(formulas):
        return cells
    return pc.if_else(pc.is_in(cells, formulas), pc.binary_join_element_wise("'", cells, ""), cells)


def _csv_rows(rows: pa.RecordBatch) -> bytes:
    """Arrow quotes all text or none, so quotes come only where some cell needs them."""
    needs_quotes = any(
        is_text(cells) and pc.any(pc.match_substring_regex(cells, '[",\r\n]')).as_py() for cells in rows.columns
    )
    sink = io.BytesIO()
    options = pyarrow.csv.WriteOptions(include_header=False, quoting_style="needed" if needs_quotes else "none")
    pyarrow.csv.write_csv(rows, sink, options)
    return sink.getvalue()
