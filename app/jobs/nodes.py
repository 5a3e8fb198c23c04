"""Run the scheduler and the workers of a cluster that several replicas share."""

import asyncio
import logging
import os
import threading
from contextlib import AbstractContextManager
from typing import Any

import dask
from distributed import Scheduler, Security, Worker
from distributed.scheduler import DEFAULT_EXTENSIONS

from app.compiling import compile_kernels
from app.processes import exit_cleanly_when_terminated, kept_running
from app.settings import is_loopback, settings

_DASK = {
    "distributed.scheduler.allowed-failures": 0,  # Attempts are counted by us, who know which task had started.
    "distributed.scheduler.work-stealing-interval": "200ms",
    "distributed.scheduler.active-memory-manager.start": False,
    # No pages: they have no keys, and one of them is a proxy.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    # Diagnostics that nobody reads cost an idle service several percent of a core, and memory that grows.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "1s",
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.system-monitor.interval": "5s",
    "distributed.admin.system-monitor.log-length": 10,
    "distributed.admin.low-level-log-length": 100,
    "distributed.diagnostics.nvml": False,
    "distributed.diagnostics.computations.max-history": 0,
}

# Spans would keep some kilobytes of every job for ever. Workers drop them too, or their heartbeats would fail.
SCHEDULER_OPTIONS: dict[str, Any] = {
    "dashboard": False,
    "extensions": {name: extension for name, extension in DEFAULT_EXTENSIONS.items() if name != "spans"},
}


def configure_dask() -> None:
    dask.config.set(_DASK)


def cluster_security() -> Security:
    """All nodes hold the same key and certificate, and talk only to others that do."""
    if settings().cluster_certificate is None:
        return Security()
    pem = str(settings().cluster_certificate)
    roles = {f"tls_{role}_cert": pem for role in ("scheduler", "worker", "client")}
    return Security(require_encryption=True, tls_ca_file=pem, **roles)


def run_scheduler() -> None:
    given = settings()
    if not (is_loopback(given.host) or given.cluster_certificate):
        raise SystemExit(
            f"Anyone who can reach a scheduler on {given.host} can run code on its workers. "
            "Set TREESERVE_CLUSTER_CERTIFICATE."
        )

    async def schedule() -> None:
        listening = {"host": given.host, "port": given.port, "dashboard_address": "127.0.0.1:0"}
        async with Scheduler(security=cluster_security(), **SCHEDULER_OPTIONS, **listening) as scheduler:
            await scheduler.finished()

    configure_dask()
    asyncio.run(schedule())


def run_worker() -> None:
    if not (address := settings().scheduler):
        raise SystemExit("Name the cluster's scheduler, with --scheduler or TREESERVE_SCHEDULER.")
    exit_cleanly_when_terminated()
    compile_kernels()
    with worker_process(address, cluster_security()):
        threading.Event().wait()


def worker_process(address: str, security: Security) -> AbstractContextManager[None]:
    """A worker exits to stop a job, and when it loses its scheduler; so keep starting one."""
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # The engine has threads of its own, and sums must keep their order.
    return kept_running(f"{__name__}:work", address, security)


def work(address: str, security: Security) -> None:
    async def take_tasks() -> None:
        # One task at a time, with the engine's threads inside it. JobGuard keeps the memory limit.
        alone = {"nthreads": 1, "memory_limit": 0, "dashboard_address": "127.0.0.1:0"}
        async with Worker(address, security=security, extensions={}, **alone) as worker:
            await worker.finished()

    configure_dask()
    logging.getLogger("distributed").setLevel(logging.ERROR)
    asyncio.run(take_tasks())
