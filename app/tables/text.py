"""Turn a text file's bytes into text."""

import codecs
import io
from typing import IO

from charset_normalizer import from_bytes

from app.tables.limits import TableLimits
from core.data.options import ReadOptions
from core.errors import InputError

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "gb18030", "cp950", "cp1252"]
_BLOCK = 1 << 16
_HEAD = 1 << 20


def detect_encoding(file: IO[bytes]) -> str:
    """By the first lines that are not plain ASCII, wherever they are."""
    file.seek(0)
    while (sample := file.read(_BLOCK)) and sample.isascii() and b"\0" not in sample:
        pass
    if b"\0" not in sample:
        sample += file.readline(_BLOCK)
        if sample.decode(errors="ignore").encode() == sample:
            return "utf-8"
    match = from_bytes(sample, cp_isolation=_ENCODINGS).best()
    if match is None:
        raise InputError(
            "The file is no known kind of table, nor text in a common encoding. Set read.encoding or read.format.",
            ("read", "encoding"),
        )
    return codecs.lookup(match.encoding).name


def open_text(file: IO[bytes], options: ReadOptions, errors: str = "strict") -> io.TextIOWrapper:
    """From the start, with every kind of line end as a newline, and without a byte order mark."""
    file.seek(0)
    text = io.TextIOWrapper(file, options.encoding, errors)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def read_head(file: IO[bytes], options: ReadOptions) -> str:
    file.seek(0)
    return open_text(io.BytesIO(file.read(_HEAD)), options, errors="replace").read()


def read_whole(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> str:
    limits.check_bytes(file.seek(0, io.SEEK_END), parsed_whole=True)
    return open_text(file, options).read()
