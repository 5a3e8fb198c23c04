"""Turn a text file's bytes into text."""

import codecs
import io
import re
from typing import IO

from charset_normalizer import from_bytes

from app.tables.limits import TableLimits
from core.data.options import ReadOptions
from core.errors import InputError

_CHINESE_WORD = re.compile(rb"(?<![a-z])[\x80-\xff]{2}")  # not the öß of Größe
_DOUBLE_BYTES = re.compile(rb"[\x80-\xff]{3}|([\x81-\xfe][\x40-\xfe]){3}")
_BLOCK = 1 << 16
_HEAD = 1 << 18
_LONGEST_LINE = 8 << 20


def detect_encoding(file: IO[bytes]) -> str:
    """By the first lines that are not plain ASCII, wherever they are."""
    file.seek(0)
    while (sample := file.read(_BLOCK)) and sample.isascii() and b"\0" not in sample:
        pass
    if not sample:
        return "utf-8"
    if b"\0" not in sample:
        sample += file.readline(_LONGEST_LINE)  # Do not end within a character.
    match = from_bytes(sample, cp_isolation=_candidates(sample), threshold=1.0, preemptive_behaviour=False).best()
    if match is None:
        raise InputError(
            "The file is no known kind of table, nor text in a common encoding. Set read.encoding or read.format.",
            ("read", "encoding"),
        )
    return codecs.lookup(match.encoding).name


def _candidates(sample: bytes) -> list[str]:
    """A few names in a table are too little language to go by, so the shape of the bytes narrows the choice."""
    if sample.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return ["utf_16"]
    if 10 * sample.count(0) > len(sample):
        return ["utf_16_le", "utf_16_be"]
    if _is_valid(sample, "utf_8"):
        return ["utf_8"]
    if _CHINESE_WORD.search(sample) and _is_valid(sample, "gb2312"):
        return ["gb18030"]
    return ["gb18030", "cp950", "cp1252"] if _DOUBLE_BYTES.search(sample) else ["cp1252"]


def _is_valid(sample: bytes, encoding: str) -> bool:
    return sample.decode(encoding, errors="ignore").encode(encoding) == sample


def open_text(file: IO[bytes], options: ReadOptions, errors: str = "strict") -> io.TextIOWrapper:
    """From the start, with every kind of line end as a newline, and without a byte order mark."""
    file.seek(0)
    text = io.TextIOWrapper(file, options.encoding, errors)
    if text.read(1) != "\ufeff":
        text.seek(0)
    return text


def read_head(file: IO[bytes], options: ReadOptions) -> str:
    file.seek(0)
    head = file.read(_HEAD) + file.readline(_LONGEST_LINE)
    return open_text(io.BytesIO(head), options, errors="replace").read()


def read_whole(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> str:
    limits.check_bytes(file.seek(0, io.SEEK_END), parsed_whole=True)
    return open_text(file, options).read()
