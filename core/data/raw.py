"""A table as its file holds it: named columns of cells, not yet typed, a batch of rows at a time."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from core.arrays import Longs
from core.data.cells import Cell, Cells, quote, quote_some, to_cells
from core.data.names import column_names
from core.data.options import ReadOptions
from core.errors import InputError


class Batch(NamedTuple):
    columns: Sequence[Cells]
    row_numbers: Longs  # for messages: the rows of a spreadsheet, or records counted from 1


@dataclass(frozen=True, eq=False)
class RawTable:
    names: Sequence[str]
    batches: Iterator[Batch]  # read as they are asked for, and only once
    read: ReadOptions = field(default_factory=ReadOptions)  # as given, with what was detected filled in
    marks_text: bool = True  # whether the format tells the text "7" from the number 7, as JSON does and CSV does not
    categorical: frozenset[str] = frozenset()  # columns that the file itself declares to be categories
    warnings: tuple[str, ...] = ()

    @classmethod
    def of_columns(cls, names: Sequence[Cell], columns: Sequence[Sequence[Cell]], read: ReadOptions) -> Self:
        row_numbers = np.arange(1, len(columns[0]) + 1 if columns else 1)
        try:
            return cls(column_names(names), iter([Batch(list(map(to_cells, columns)), row_numbers)]), read)
        except UnicodeEncodeError as error:
            raise InputError(f"The text {quote(error.object)} is not valid Unicode.", ("data",)) from None

    @classmethod
    def of_records(cls, records: Sequence[Mapping[str, Cell]], read: ReadOptions) -> Self:
        _check_rows(records, dict, 'a record, as in {"Age": 38}')
        names = list(dict.fromkeys(chain.from_iterable(records))) or [""]
        return cls.of_columns(names, [[record.get(name) for record in records] for name in names], read)

    @classmethod
    def of_rows(cls, names: Sequence[Cell], rows: Sequence[Sequence[Cell]], read: ReadOptions) -> Self:
        _check_rows(rows, list, "a list of cells")
        for number, row in enumerate(rows, 1):
            if len(row) != len(names):
                raise InputError(
                    f"Row {number} has {len(row)} cells, not {len(names)}. "
                    f"The columns are, in order: {quote_some(names, 30)}.",
                    ("data", number - 1),
                )
        return cls.of_columns(names, list(zip(*rows, strict=True)) or [()] * len(names), read)


def _check_rows(rows: Sequence[Any], kind: type, described: str) -> None:
    for number, row in enumerate(rows, 1):
        if not isinstance(row, kind):
            raise InputError(f"Row {number} is {quote(row)}, and must be {described}.", ("data", number - 1))
