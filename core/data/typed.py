"""A table whose columns have their types: what a dataset stores, and what training starts from."""

import mmap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import pyarrow as pa
from pydantic import Field

from core.arrays import Longs
from core.data.cells import Cells, from_cells, plain
from core.data.notation import NUMBER, Conventions
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable
from core.data.schema import Frozen
from core.spec import ColumnType

_CELLS_IN_A_BATCH = 1 << 20


class ColumnSummary(Frozen):
    name: str = Field(description="The column's header.")
    type: ColumnType = Field(description="As detected, or as given under `types`.")
    missing: int = Field(description="How many cells have no value.")
    distinct: int = Field(description="How many different values there are.")
    min: int | float | str | None = Field(None, description="The smallest number or the earliest date.")
    max: int | float | str | None = Field(None, description="The largest number or the latest date.")


class Description(Frozen):
    rows: int = Field(description="How many rows the table has, without its header and its empty rows.")
    columns: list[ColumnSummary] = Field(description="The columns, in the table's order.")
    read: ReadOptions = Field(description="How the table was read, whether that was detected or given.")
    warnings: list[str] = Field(description="What was changed or assumed in reading it.")


class Facts(Frozen):
    """All that is stored beside the cells."""

    columns: list[ColumnSummary]
    read: ReadOptions
    marks_text: bool
    warnings: tuple[str, ...]
    column_warnings: dict[str, tuple[str, ...]]


@dataclass(frozen=True, eq=False)
class TypedTable:
    """Cells are kept in a form that can be read again as another type, since `types` may come with the training."""

    facts: Facts
    cells: Sequence[Cells]
    row_numbers: Longs
    _mapping: mmap.mmap | None = None

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    @cached_property
    def names(self) -> list[str]:
        return [column.name for column in self.facts.columns]

    def describe(self) -> Description:
        facts = self.facts
        warnings = [*facts.warnings, *(warning for each in facts.column_warnings.values() for warning in each)]
        return Description(rows=self.n_rows, columns=facts.columns, read=facts.read, warnings=warnings)

    def records(self, start: int = 0, stop: int | None = None) -> list[dict[str, Any]]:
        """Rows as JSON values, with dates in ISO 8601."""
        conventions, columns = Conventions(self.facts.read), []
        for column, cells in zip(self.facts.columns, self.cells, strict=True):
            part = cells[start:stop]
            if column.type == "number" and pa.types.is_dictionary(cells.type):
                part = pa.array(conventions.read_column(part, NUMBER).values, from_pandas=True)
            columns.append(from_cells(part))
        return [dict(zip(self.names, row, strict=True)) for row in zip(*columns, strict=True)]

    def raw(self) -> RawTable:
        """The table as a reader would give it, to predict or score its rows."""
        return RawTable(self.names, self._batches(), self.facts.read)

    def _batches(self) -> Iterator[Batch]:
        size = max(_CELLS_IN_A_BATCH // len(self.cells), 1000)
        for start in range(0, self.n_rows, size):
            part = slice(start, start + size)
            yield Batch([plain(cells[part]) for cells in self.cells], self.row_numbers[part])
            self.release()

    def save(self, path: Path) -> None:
        """Write an Arrow file, whose last column holds the row numbers."""
        arrays, metadata = [*self.cells, pa.array(self.row_numbers)], {"facts": self.facts.model_dump_json()}
        batch = pa.record_batch(arrays, [str(position) for position in range(len(arrays))], metadata=metadata)
        with pa.ipc.new_file(str(path), batch.schema) as writer:
            writer.write_batch(batch)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Map the file: no column is read until it is used."""
        with path.open("rb") as file:
            mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        reader = pa.ipc.open_file(pa.py_buffer(mapping))
        *cells, row_numbers = reader.get_batch(0).columns
        return cls(Facts.model_validate_json(reader.schema.metadata[b"facts"]), cells, row_numbers.to_numpy(), mapping)

    def release(self) -> None:
        """Give back the mapped pages, which would otherwise count as a second copy of the table in this process."""
        if self._mapping is not None:
            self._mapping.madvise(mmap.MADV_DONTNEED)


def threads_for(n_rows: int, threads: int) -> int:
    """Short columns are mostly Python's work, which threads only take turns at."""
    return threads if n_rows >= 10_000 else 1
