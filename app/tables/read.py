"""Read a table from a file of any kind, telling the kind by its content."""

import csv
import errno
import gzip
import io
import re
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
from python_calamine import CalamineError

from app.tables.columnar import read_arrow, read_parquet
from app.tables.delimited import read_csv
from app.tables.documents import read_arff, read_json, read_json_lines, table_of_json
from app.tables.limits import TableLimits
from app.tables.sheets import read_workbook
from app.tables.text import detect_encoding, read_head
from core.data.options import FileFormat, ReadOptions
from core.data.raw import RawTable
from core.errors import InputError

READERS: dict[FileFormat, Callable[[IO[bytes], ReadOptions, TableLimits], RawTable]] = {
    "csv": read_csv,
    "xlsx": read_workbook,
    "xls": read_workbook,
    "ods": read_workbook,
    "parquet": read_parquet,
    "arrow": read_arrow,
    "json": read_json,
    "jsonl": read_json_lines,
    "arff": read_arff,
}

_BINARY_FORMATS: dict[FileFormat, bytes] = {
    "ods": rb"PK\x03\x04.{26}mimetypeapplication/vnd\.oasis",
    "xlsx": rb"PK\x03\x04",
    "xls": rb"\xd0\xcf\x11\xe0",
    "parquet": rb"PAR1[\0-\x1f]",
    "arrow": rb"ARROW1\0|\xff\xff\xff\xff",
}
_TEXT_FORMATS: dict[FileFormat, str] = {
    "jsonl": r'\s*\{\s*["}].*(?<=\})[ \t]*+\n\s*+\{',
    "json": r'\s*(\{\s*["}]|\[\s*([\[{]|\]\s*$))',
    "arff": r"(?i)(\s*%[^\n]*\n)*+\s*@relation\s",
}
_DAMAGE = (
    *(ValueError, RuntimeError, EOFError, OSError),
    *(pa.ArrowException, CalamineError, zipfile.BadZipFile, zlib.error, csv.Error),
)
_BLOCK = 1 << 20
_BYTES_IN_MEMORY = 16 << 20


def read_table(source: Path | bytes, options: ReadOptions, limits: TableLimits) -> RawTable:
    """The file stays open until its batches have been read or dropped."""
    parts = _read(source, options, limits)
    table: RawTable = next(parts)
    return replace(table, batches=parts)


def read_data(data: Any, options: ReadOptions, limits: TableLimits) -> RawTable:
    """The `data` of a JSON request."""
    return table_of_json(data, options.model_copy(update={"format": "json"}), limits)


def _read(source: Path | bytes, options: ReadOptions, limits: TableLimits) -> Iterator[Any]:
    """The table and then its batches, so that one block closes the files and catches the errors of both."""
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(io.BytesIO(source) if isinstance(source, bytes) else source.open("rb"))
        if _start(file).startswith(b"\x1f\x8b"):
            packed, file = file, stack.enter_context(tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY))
            with _refusing_damage("gzip"):
                _inflate(packed, file, limits)
        limits.check_bytes(file.seek(0, io.SEEK_END))
        if not file.tell():
            raise InputError(
                "The table is empty. With curl, name the file after an @, as in -F data=@table.csv.", ("data",)
            )
        file_format, options = _detect_format(file, options)
        with _refusing_damage(file_format, options.encoding):
            file.seek(0)
            table = READERS[file_format](file, options, limits)
            yield table
            yield from table.batches


def _inflate(packed: IO[bytes], file: IO[bytes], limits: TableLimits) -> None:
    packed_size = packed.seek(0, io.SEEK_END)
    packed.seek(0)
    with gzip.open(packed) as unpacked:
        while block := unpacked.read(_BLOCK):
            size = file.tell() + len(block)
            # No real table shrinks a hundredfold for so long, so such a file is judged by where it is heading.
            is_bomb = size > _BYTES_IN_MEMORY and size > 100 * packed.tell()
            limits.check_bytes(size * packed_size // packed.tell() if is_bomb else size)
            file.write(block)


def _start(file: IO[bytes]) -> bytes:
    file.seek(0)
    start = file.read(100)
    file.seek(0)
    return start


def _detect_format(file: IO[bytes], options: ReadOptions) -> tuple[FileFormat, ReadOptions]:
    start = _start(file)
    found = options.format or next(
        (name for name, sign in _BINARY_FORMATS.items() if re.match(sign, start, re.S)), None
    )
    encoding = None if found in _BINARY_FORMATS else options.encoding or detect_encoding(file)
    options = options.model_copy(update={"encoding": encoding})
    if found is None:
        with _refusing_damage("text", encoding):
            head = read_head(file, options)
        found = next((name for name, sign in _TEXT_FORMATS.items() if re.match(sign, head)), "csv")
    return found, options.model_copy(update={"format": found})


@contextmanager
def _refusing_damage(file_format: str, encoding: str | None = None) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise InputError(
            f"The file is not {encoding} text ({error}). Set read.encoding.", ("read", "encoding")
        ) from None
    except _DAMAGE as error:
        if isinstance(error, InputError) or getattr(error, "errno", None) not in (None, errno.EINVAL):
            raise  # Either it says enough already, or the fault is this machine's.
        reason = str(error)[:200].rstrip(".")
        message = f"The file cannot be read as {file_format}: {reason}. Save it again, or set read.format."
        raise InputError(message, ("data",)) from None
