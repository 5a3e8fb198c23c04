"""See one job through the cluster: pass its progress on, stop it when asked, and try again when a worker dies."""

import itertools
import logging
import time
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from threading import Event
from typing import Any

import orjson
from distributed import Client, Future, KilledWorker
from distributed.client import ClosedClientError
from sqlalchemy.exc import SQLAlchemyError

from app.datasets.records import dataset_folder
from app.errors import Problem, problem
from app.jobs.cluster import Cluster
from app.jobs.tasks import ATTEMPTS, Order, out_of_memory, run_job
from app.limits import ceilings
from app.models.files import Stored, upload_folder
from app.models.records import active_job, end_job, record_progress
from app.monitoring.tally import tally
from app.settings import settings
from app.storage.bell import bell
from app.storage.database import Record

logger = logging.getLogger(__name__)


_LOOK_SECONDS = 0.1
_STORAGE_PAUSES = (1, 4, 25)  # seconds before each new try, while the bucket is away or the disk is full


def see_job_through(cluster: Cluster, model_id: str) -> None:
    job = _patiently(lambda: active_job(model_id))
    if job is None:
        return
    start, escort = time.monotonic(), _Escort(cluster, _order_of(job))
    cluster.listeners[model_id] = escort.hear
    try:
        outcome = escort.outcome()
    finally:
        cluster.listeners.pop(model_id, None)
    if outcome is not None:
        _patiently(lambda: end_job(model_id, outcome))
    _report(model_id, outcome, time.monotonic() - start)


def _report(model_id: str, outcome: Stored | Problem | None, seconds: float) -> None:
    ending = "stopped" if outcome is None else "failed" if isinstance(outcome, Problem) else "ready"
    logger.info("Job", extra={"fields": {"model": model_id, "outcome": ending, "seconds": round(seconds, 6)}})
    tally.count_job(ending, seconds)


class _Escort:
    def __init__(self, cluster: Cluster, order: Order) -> None:
        self._cluster, self._order = cluster, order
        self._started_at: float | None = None  # of this attempt
        self._progress: dict[str, Any] | None = None  # not yet recorded
        self._verdict: Problem | None = None
        self._heard: int | None = None

    def hear(self, news: dict[str, Any]) -> None:
        self._started_at = self._started_at or time.monotonic()
        self._progress = news.get("progress")
        if limit := news.get("memory_limit"):
            cause = f"The job needs more memory than its limit of {limit >> 20:,} MiB (TREESERVE_MAX_JOB_MEMORY_BYTES)."
            self._verdict = out_of_memory(cause)

    def outcome(self) -> Stored | Problem | None:
        """None if the job was cancelled or deleted, or has been ended by another replica."""
        deaths, pauses = 0, iter(_STORAGE_PAUSES)
        for attempt in itertools.count():
            client, self._started_at = None, None
            try:
                client = self._cluster.client()
                outcome = self._attempt(client, attempt)
                is_storage_fault = isinstance(outcome, Problem) and outcome.status in (503, 507)
                if not (is_storage_fault and (pause := next(pauses, 0))):
                    return outcome
                time.sleep(pause)
            except KilledWorker:
                deaths += self._started_at is not None  # A task that was only waiting there is not to blame.
            except (CancelledError, ClosedClientError, OSError) as error:
                logger.warning("The scheduler cannot be reached, and a job waits for it: %s", error)
                self._cluster.drop(client)
                time.sleep(1)
            if self._verdict or not self._is_wanted():
                return self._verdict
            if deaths == ATTEMPTS:
                break
        return out_of_memory(f"The job's worker died {deaths} times, most likely for lack of memory.")

    def _attempt(self, client: Client, attempt: int) -> Stored | Problem | None:
        # If two replicas both think that the job is theirs, the key makes them share one task.
        future: Future = client.submit(run_job, self._order, key=f"train-{self._order.model_id}-{attempt}")
        done = Event()
        future.add_done_callback(lambda _: done.set())
        try:
            while not done.wait(_LOOK_SECONDS) and not future.done():
                self._record_progress()
                self._check_time()
                if self._verdict or not self._is_wanted():
                    future.cancel()
                    return self._verdict
            outcome: Stored | Problem = future.result()
            return outcome
        finally:
            future.release()

    def _record_progress(self) -> None:
        progress, self._progress = self._progress, None
        if progress:
            with suppress(SQLAlchemyError):
                record_progress(self._order.model_id, progress)

    def _check_time(self) -> None:
        limit = settings().max_job_seconds
        if self._started_at and time.monotonic() - self._started_at > limit:
            self._verdict = problem(
                422,
                f"The job ran past its time limit of {limit:g} seconds (TREESERVE_MAX_JOB_SECONDS). Lower "
                "n_estimators or max_depth, search fewer candidates, or validate on fewer folds.",
            )

    def _is_wanted(self) -> bool:
        tone = bell().tone
        if tone != self._heard:
            with suppress(SQLAlchemyError):
                if active_job(self._order.model_id) is None:
                    return False
                self._heard = tone
        return True


def _order_of(job: Record) -> Order:
    return Order(
        model_id=job.id,
        table_folder=dataset_folder(job.dataset) if job.dataset else upload_folder(job.id),
        spec=orjson.dumps(job.spec).decode(),
        ceilings=ceilings(),
        created_at=job.created_at,
        spread=settings().scheduler is not None,
    )


def _patiently[Result](use_database: Callable[[], Result]) -> Result:
    while True:
        try:
            return use_database()
        except SQLAlchemyError as error:
            logger.warning("The database cannot be used, and a job waits for it: %s", type(error).__name__)
            time.sleep(1)
