"""Open the file that a command sends."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


@contextmanager
def upload(file: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """Its name and content. A pipe, such as /dev/stdin, is copied first, since a request opens with its length."""
    with file.open("rb") as source:
        if source.seekable():
            yield file.name, source
            return
        with tempfile.TemporaryFile() as copy:
            shutil.copyfileobj(source, copy)
            copy.seek(0)
            yield file.name, copy
