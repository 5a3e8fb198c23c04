"""Hold a request until a job ends."""

import signal
import time
from threading import Event
from types import FrameType

from anyio import to_thread

from app.models.records import find_model
from app.storage.bell import bell
from app.storage.database import Record
from app.storage.tables import ACTIVE

_stopping = Event()


async def wait_for_job(name: str, seconds: float) -> Record:
    """The model's record once its job has ended, the time is up, or this process is told to stop."""
    deadline = time.monotonic() + seconds
    while True:
        heard = bell().tone
        model = await to_thread.run_sync(find_model, name)
        left = deadline - time.monotonic()
        if model.status not in ACTIVE or left <= 0 or _stopping.is_set():
            return model
        await bell().listen(heard, left)


def release_waiters_when_stopping() -> None:
    """Uvicorn lets open requests finish before it tells the application anything, so hear its signals too."""
    uvicorns = signal.getsignal(signal.SIGTERM)

    def stop(number: int, frame: FrameType | None) -> None:
        _stopping.set()
        bell().ring()
        if callable(uvicorns):
            uvicorns(number, frame)

    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, stop)
