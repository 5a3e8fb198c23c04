"""Read Parquet and Arrow files, whose columns have types of their own."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from app.tables.limits import TableLimits
from core.data.cells import Cells, plain
from core.data.dates import TIMESTAMP, to_seconds, to_timestamps
from core.data.names import column_names
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable

_CELLS_IN_A_BATCH = 1 << 20


def read_parquet(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    parquet = pyarrow.parquet.ParquetFile(file, pre_buffer=False)
    facts = parquet.metadata
    limits.check_columns(facts.num_columns)
    # Runs of one value take no room in Parquet, so each cell counts as the two bytes that it would take in CSV.
    stored = sum(facts.row_group(index).total_byte_size for index in range(facts.num_row_groups))
    limits.check_bytes(max(stored, 2 * facts.num_rows * facts.num_columns))
    size = max(_CELLS_IN_A_BATCH // max(facts.num_columns, 1), 1000)
    return _table(parquet.schema_arrow, parquet.iter_batches(size, use_threads=False), options, limits)


def read_arrow(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
    limits.check_columns(len(reader.schema))
    batches = reader if is_stream else map(reader.get_batch, range(reader.num_record_batches))
    return _table(reader.schema, batches, options, limits)


def _table(schema: pa.Schema, batches: Iterable[pa.RecordBatch], options: ReadOptions, limits: TableLimits) -> RawTable:
    names = column_names(schema.names)
    categorical = {name for name, field in zip(names, schema, strict=True) if pa.types.is_dictionary(field.type)}
    return RawTable(names, _batches(batches, limits), options, categorical=frozenset(categorical))


def _batches(batches: Iterable[pa.RecordBatch], limits: TableLimits) -> Iterator[Batch]:
    n_rows = size = 0
    for batch in batches:
        size += max(batch.nbytes, batch.num_rows * batch.num_columns)
        limits.check_bytes(size)
        batch.validate(full=True)
        yield Batch([_as_cells(plain(column)) for column in batch.columns], np.arange(batch.num_rows) + n_rows + 1)
        n_rows += batch.num_rows


def _as_cells(column: pa.Array) -> Cells:
    """Narrow Arrow's many types down to the few that typing knows."""
    kind, types = column.type, pa.types
    if types.is_integer(kind) or types.is_boolean(kind) or types.is_float64(kind):
        return column
    if types.is_floating(kind) or types.is_decimal(kind):
        # Through text, so that a float32 0.1 is the 0.1 that JSON sends, not 0.10000000149.
        return column.cast(pa.string()).cast(pa.float64())
    if types.is_timestamp(kind) or types.is_date(kind):
        return to_timestamps(to_seconds(column.cast(TIMESTAMP, safe=False)))
    if types.is_duration(kind):
        return pa.array(column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "h"), from_pandas=True)
    with suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
        return column.cast(pa.string())
    # Lists, pictures and the like: of no use to a tree, and no reason to refuse the other columns.
    return pa.array([None if value is None else str(value) for value in column.to_pylist()], pa.string())
