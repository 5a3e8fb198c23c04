"""Hold a column's cells in Arrow without losing their types, even where the types are mixed."""

import json
import math
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from core.arrays import Bytes, Ints

Cell = Any  # None, a bool, a number, text, or a list or dict that JSON left in a column
Cells = Any  # an Arrow array of text, numbers, booleans, timestamps or MIXED, perhaps as a dictionary

MIXED = pa.binary()  # each cell as JSON text, so that 1, "1" and true stay three values

_NESTED: dict[type, str] = {list: "[...]", dict: "{...}"}
_ARROW_TYPES = {
    frozenset(): pa.string(),
    frozenset({str}): pa.string(),
    frozenset({bool}): pa.bool_(),
    frozenset({int}): pa.int64(),
    frozenset({float}): pa.float64(),
    frozenset({int, float}): pa.float64(),
}


def to_cells(values: Sequence[Cell]) -> Cells:
    if arrow_type := _ARROW_TYPES.get(frozenset(map(type, values)) - {type(None)}):
        with suppress(OverflowError, pa.ArrowInvalid):  # an integer too long for its type
            return pa.array(values, arrow_type)
    return pa.array([None if value is None else _to_json(value) for value in values], MIXED)


def _to_json(cell: Cell) -> bytes:
    """What a list or an object holds is never used, and may be nested too deeply to write."""
    return json.dumps(type(cell)() if type(cell) in _NESTED else cell, ensure_ascii=False).encode()


def from_cells(cells: Cells) -> list[Cell]:
    """Python values, with dates as ISO text."""
    cells = plain(cells)
    if pa.types.is_timestamp(cells.type):
        return [moment and moment.isoformat().removesuffix("T00:00:00") for moment in cells.to_pylist()]
    values: list[Cell] = cells.to_pylist()
    return [value and json.loads(value) for value in values] if cells.type == MIXED else values


def plain(cells: Cells) -> Cells:
    return cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells


def distinct(cells: Cells) -> tuple[list[Cell], Ints]:
    """The distinct values, and each cell's index among them. The last value is None, for the empty cells."""
    encoded = cells.dictionary_encode()
    values = [*from_cells(encoded.dictionary), None]
    return values, encoded.indices.cast(pa.int32()).fill_null(len(values) - 1).to_numpy().astype(np.int32, copy=False)


def text_bytes(text: Cells) -> tuple[Ints, Bytes]:
    """Where each cell starts, with one more for the end of the last, and the bytes that those positions index."""
    _, offsets, characters = text.buffers()
    starts = np.frombuffer(offsets, np.int32, len(text) + 1, 4 * text.offset) if len(text) else np.zeros(1, np.int32)
    return starts - starts[0], np.frombuffer(characters or b"", np.uint8)[starts[0] : starts[-1]]


def is_text(cells: Cells) -> bool:
    return bool(cells.type == pa.string())


def is_numeric(cells: Cells) -> bool:
    return bool(pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type))


def is_single_value(cell: Cell) -> bool:
    return isinstance(cell, str) or not (isinstance(cell, list | dict) or cell in (math.inf, -math.inf))


def as_text(cell: Cell) -> str:
    """A cell as a CSV file would hold it."""
    if isinstance(cell, str):
        return cell
    if cell is None or isinstance(cell, bool | list | dict):
        return _NESTED.get(type(cell)) or json.dumps(cell)
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell)


def quote(cell: Cell) -> str:
    """A cell for a message, cut short if it is long."""
    text = repr(cell) if isinstance(cell, str) else as_text(cell)
    return text if len(text) <= 60 else f"{text[:57]}..."


def quote_some(cells: Sequence[Cell], limit: int = 5) -> str:
    rest = f" and {len(cells) - limit:,} more" if len(cells) > limit else ""
    return ", ".join(map(quote, cells[:limit])) + rest
