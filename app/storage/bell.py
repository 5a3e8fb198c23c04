"""Tell every process on this machine that the records have changed, through a word of shared memory."""

import asyncio
import mmap
import os
import secrets
import time
from collections.abc import Iterator
from functools import cache

from app.settings import data_folder

_WORD_BYTES = 8


class Bell:
    """Reading `tone` costs a few nanoseconds, so each prediction can check that what it has cached is current."""

    def __init__(self) -> None:
        with (data_folder() / "bell").open("a+b") as file:
            # Written, not truncated to size: a store into a hole on a full disk would kill the process.
            if os.fstat(file.fileno()).st_size < _WORD_BYTES:
                os.write(file.fileno(), bytes(_WORD_BYTES))
            self._word = memoryview(mmap.mmap(file.fileno(), _WORD_BYTES)).cast("Q")

    @property
    def tone(self) -> int:
        """Differs after each ring. Read it before the records, so that no change falls between the two."""
        return self._word[0]

    def ring(self) -> None:
        self._word[0] = secrets.randbits(64)  # A count would need a lock.

    def wait(self, heard: int, seconds: float) -> None:
        for pause in self._pauses(heard, seconds):
            time.sleep(pause)

    async def listen(self, heard: int, seconds: float) -> None:
        """`wait`, for the event loop."""
        for pause in self._pauses(heard, seconds):
            await asyncio.sleep(pause)

    def _pauses(self, heard: int, seconds: float) -> Iterator[float]:
        """The longer nothing comes, the less often it is looked for."""
        start = time.monotonic()
        while self.tone == heard and (waited := time.monotonic() - start) < seconds:
            yield 0.002 if waited < 10 else 0.02


@cache
def bell() -> Bell:
    return Bell()
