"""Make answers that may be far larger than the model, piece by piece."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends

from app.responses import to_json
from app.storage.blobs import local_files
from core.errors import InputError

_MOST_BYTES = 4 << 30
_BATCH = 32  # items that become JSON at once; more would live long enough to cost full garbage collections


def _scratch_file() -> Iterator[Path]:
    with local_files().draft() as path:
        yield path


ScratchFile = Annotated[Path, Depends(_scratch_file)]  # lasts until the answer has been sent


def within_limit(chunks: Iterable[bytes], remedy: str) -> Iterator[bytes]:
    """For an answer that a short request can make large enough to fill the disk."""
    size = 0
    for chunk in chunks:
        size += len(chunk)
        if size > _MOST_BYTES:
            raise InputError(f"The answer would be larger than {_MOST_BYTES >> 30} GiB. {remedy}")
        yield chunk


def json_chunks(document: dict[str, Any]) -> Iterator[bytes]:
    """One JSON object, in which an iterator is a list that is never held whole."""
    for position, (key, value) in enumerate(document.items()):
        yield (b"," if position else b"{") + to_json(key) + b":"
        if not isinstance(value, Iterator):
            yield to_json(value)
            continue
        yield b"[" + to_json(list(islice(value, _BATCH)))[1:-1]
        while batch := list(islice(value, _BATCH)):
            yield b"," + to_json(batch)[1:-1]
        yield b"]"
    yield b"}"
