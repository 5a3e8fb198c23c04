"""Write an answer of any size to a file before sending it, so that it costs no memory and can still be refused."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated, Any

from fastapi import Depends

from app.responses import to_json
from app.storage.blobs import local_files
from core.errors import InputError

_MOST_BYTES = 4 << 30
_BATCH = 256  # items that are turned into JSON at once


def _scratch_file() -> Iterator[Path]:
    with local_files().draft() as path:
        yield path


ScratchFile = Annotated[Path, Depends(_scratch_file)]  # lasts until the answer has been sent


def write_answer(path: Path, chunks: Iterable[bytes], remedy: str) -> Path:
    with path.open("wb") as file:
        for chunk in chunks:
            if file.tell() + len(chunk) > _MOST_BYTES:
                raise InputError(f"The answer would be larger than {_MOST_BYTES >> 30} GiB. {remedy}")
            file.write(chunk)
    return path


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
