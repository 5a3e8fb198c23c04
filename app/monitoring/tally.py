"""Count what this process does in plain lists, and add up the counts that a replica's processes publish.

prometheus_client's own counters take a lock and a label look-up each, which a one-row prediction would feel.
"""

import asyncio
import os
import shutil
from bisect import bisect_left
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from threading import Lock

import orjson
from anyio import to_thread

from app.settings import data_folder, settings

Labels = tuple[str | int, ...]
Series = dict[Labels, list[float]]

LATENCY_BOUNDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)

_MOST_MODELS = 1000
_PUBLISH_SECONDS = 1


class Tally:
    def __init__(self) -> None:
        self.requests: Series = {}  # by method, route and status: requests in each bucket of latency, then seconds
        self.models: Series = {}  # by id, the least recently used first: rows, unknown values
        self.jobs: Series = {}  # by outcome: jobs, seconds
        self._published = b""
        self._lock = Lock()

    def count_request(self, labels: Labels, seconds: float) -> None:
        """Only from the event loop, as is `count_rows`."""
        counts = self.requests.get(labels) or self.requests.setdefault(labels, [0] * (len(LATENCY_BOUNDS) + 2))
        counts[bisect_left(LATENCY_BOUNDS, seconds)] += 1
        counts[-1] += seconds

    def count_rows(self, model_id: str, rows: int, unknown_values: int) -> None:
        self.models[model_id,] = counts = self.models.pop((model_id,), None) or [0, 0]
        counts[0] += rows
        counts[1] += unknown_values
        if len(self.models) > _MOST_MODELS:
            del self.models[next(iter(self.models))]

    def count_job(self, outcome: str, seconds: float) -> None:
        with self._lock:
            _add(self.jobs, (outcome,), [1, seconds])
        self.publish()

    def publish(self) -> None:
        """The file outlasts the process, so that no total falls when one is replaced."""
        with self._lock, suppress(OSError):  # With a full disk, the others see this process's counts late.
            if (snapshot := self._snapshot()) != self._published:
                draft = _folder() / f"{os.getpid()}.draft"
                draft.write_bytes(snapshot)
                draft.replace(draft.with_suffix(".json"))
                self._published = snapshot

    async def keep_publishing(self) -> None:
        while True:
            await asyncio.sleep(_PUBLISH_SECONDS)
            await to_thread.run_sync(self.publish)

    def of_replica(self) -> Tally:
        """Publishes first, so that a later scrape of another process never sees less."""
        self.publish()
        others = [path.read_bytes() for path in _folder().glob("*.json") if path.stem != str(os.getpid())]
        total = Tally()
        for snapshot in map(orjson.loads, [self._snapshot(), *others]):
            for series, entries in zip(total._series(), snapshot, strict=True):
                for labels, counts in entries:
                    _add(series, tuple(labels), counts)
        return total

    def _series(self) -> tuple[Series, ...]:
        return self.requests, self.models, self.jobs

    def _snapshot(self) -> bytes:
        return orjson.dumps([list(series.copy().items()) for series in self._series()])


tally = Tally()


def forget_earlier_runs() -> None:
    shutil.rmtree(_folder(), ignore_errors=True)


def _folder() -> Path:
    return data_folder("metrics", str(settings().port))


def _add(series: Series, labels: Labels, counts: Iterable[float]) -> None:
    before = series.get(labels)
    series[labels] = [a + b for a, b in zip(before, counts, strict=True)] if before else list(counts)
