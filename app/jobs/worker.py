"""Guard a Dask worker: a task that is released or outgrows its memory ends the process, which is then replaced."""

import asyncio
import gc
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from distributed import Worker, WorkerPlugin

from app.compiling import is_compiled
from app.jobs.tasks import NEWS, memory_limit, running_models, untold_progress
from app.processes import give_way
from core.rehearsal import warm_training

_MEMORY_CHECK_SECONDS = 0.05
_PROGRESS_SECONDS = 0.25


class JobGuard(WorkerPlugin):  # type: ignore[misc]
    name = "treeserve"
    idempotent = True

    def setup(self, worker: Worker) -> None:
        with suppress(OSError):  # If the machine itself runs out of memory, Linux should pick a worker to kill.
            Path("/proc/self/oom_score_adj").write_text("1000")
        self._chores = [asyncio.create_task(chore(worker)) for chore in (_watch_memory, _tell_progress)]
        threading.Thread(target=_warm_up, name="warm-up", daemon=True).start()

    def transition(self, key: Any, start: Any, finish: Any, **_: Any) -> None:
        if start in ("executing", "long-running") and finish in ("cancelled", "released"):
            os._exit(0)  # Nothing else stops a compiled kernel.

    def teardown(self, worker: Worker) -> None:
        os._exit(0)


async def _watch_memory(worker: Worker) -> None:
    process, limit = psutil.Process(), memory_limit()
    while not ((latest := running_models[-1:]) and process.memory_info().rss > limit):
        await asyncio.sleep(_MEMORY_CHECK_SECONDS)
    try:
        await worker.scheduler.log_event(topic=NEWS, msg={"model": latest[0], "memory_limit": limit})
    finally:
        os._exit(0)


async def _tell_progress(worker: Worker) -> None:
    """Seldom, since Dask holds a message back for 10 ms after another, and the next might be the job's result."""
    while True:
        await asyncio.sleep(_PROGRESS_SECONDS)
        for model_id in list(untold_progress):
            if progress := untold_progress.pop(model_id, None):
                worker.log_event(NEWS, {"model": model_id, "progress": progress})


def _warm_up() -> None:
    give_way()
    while not is_compiled():  # Until then a job compiles only what it needs.
        time.sleep(0.25)
    warm_training()
    gc.freeze()  # A full collection would otherwise add a tenth of a second to one job in a few.
