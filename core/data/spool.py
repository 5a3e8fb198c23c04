"""Turn a stream of row batches into whole columns, on disk when they are too large to hold."""

import tempfile
from collections.abc import Iterable
from contextlib import AbstractContextManager
from threading import Lock
from typing import IO

import numpy as np
import pyarrow as pa

from core.data.cells import Cells
from core.data.raw import Batch

_BYTES_IN_MEMORY = 16 << 20


class Spool(AbstractContextManager["Spool"]):
    def __init__(self, n_columns: int) -> None:
        self.row_numbers = np.empty(0, np.int64)
        self._pieces: list[list[Cells | tuple[int, int]]] = [[] for _ in range(n_columns)]  # or an offset and a size
        self._types: list[pa.Schema] = []
        self._file: IO[bytes] | None = None
        self._reading = Lock()

    def fill(self, batches: Iterable[Batch]) -> None:
        row_numbers, held = [self.row_numbers], 0
        for batch in batches:
            self._types = self._types or [pa.schema([("cells", cells.type)]) for cells in batch.columns]
            row_numbers.append(batch.row_numbers)
            for pieces, cells in zip(self._pieces, batch.columns, strict=True):
                held += cells.nbytes
                pieces.append(cells if held <= _BYTES_IN_MEMORY else self._write(cells))
        self.row_numbers = np.concatenate(row_numbers)

    def take(self, position: int) -> Cells:
        """A whole column, which the spool then forgets. Several threads may take columns at once."""
        pieces, self._pieces[position] = self._pieces[position], []
        return pa.concat_arrays([self._read(position, *each) if isinstance(each, tuple) else each for each in pieces])

    def _write(self, cells: Cells) -> tuple[int, int]:
        self._file = self._file or tempfile.TemporaryFile()  # noqa: SIM115
        return self._file.tell(), self._file.write(pa.record_batch([cells], ["cells"]).serialize())

    def _read(self, position: int, offset: int, size: int) -> Cells:
        assert self._file
        with self._reading:
            self._file.seek(offset)
            message = self._file.read(size)
        return pa.ipc.read_record_batch(pa.py_buffer(message), self._types[position]).column(0)

    def __exit__(self, *_: object) -> None:
        if self._file:
            self._file.close()
