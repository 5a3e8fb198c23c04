"""The supervisor's hold on a Dask cluster: its own on this machine, or the one that SCHEDULER names."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Lock
from typing import Any

from distributed import Client, LocalCluster, Security

from app.jobs.nodes import SCHEDULER_OPTIONS, cluster_security, configure_dask, worker_process
from app.jobs.tasks import NEWS
from app.jobs.worker import JobGuard
from app.settings import settings

Listener = Callable[[dict[str, Any]], None]


class Cluster:
    def __init__(self, address: str, security: Security) -> None:
        self.listeners: dict[str, Listener] = {}  # by model id, for news from the workers
        self._address, self._security = address, security
        self._client: Client | None = None
        self._connecting = Lock()

    def client(self) -> Client:
        """Connects again if the scheduler was lost. Raises OSError while it cannot be reached."""
        with self._connecting:
            if self._client is None or self._client.status != "running":
                self._client = None
                self._client = self._connect()
            return self._client

    def drop(self, client: Client | None) -> None:
        """Give up a client whose scheduler was lost: one that reconnects by itself has lost its subscriptions."""
        with self._connecting:
            if client is self._client:
                self._client = None
        with suppress(OSError):
            if client is not None:
                client.close(timeout=2)

    def _connect(self) -> Client:
        client = Client(self._address, security=self._security, set_as_default=False, timeout=10)
        client.subscribe_topic(NEWS, self._pass_on)
        client.register_plugin(JobGuard())
        return client

    def _pass_on(self, event: tuple[float, dict[str, Any]]) -> None:
        _, news = event
        if listener := self.listeners.get(news["model"]):
            listener(news)


@contextmanager
def open_cluster() -> Iterator[Cluster]:
    configure_dask()
    if address := settings().scheduler:
        yield Cluster(address, cluster_security())
        return
    local = LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        security=True,  # with a key that only this replica's processes know
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs=SCHEDULER_OPTIONS,
        silence_logs=logging.CRITICAL,
    )
    with ExitStack() as workers:
        for _ in range(settings().concurrent_jobs):
            workers.enter_context(worker_process(local.scheduler_address, local.security))
        yield Cluster(local.scheduler_address, local.security)
