"""The one process of a replica that owns its queue, its hold on the cluster, and its chores."""

import gc
import logging
import time
from collections.abc import Callable
from contextlib import suppress
from threading import Thread

from sqlalchemy.exc import SQLAlchemyError

from app.compiling import compile_kernels
from app.jobs.cluster import Cluster, open_cluster
from app.jobs.janitor import empty_trash, sweep_predictors, sweep_scratch
from app.jobs.queue import JobQueue
from app.jobs.replicas import Replica, remove_replica
from app.storage.bell import bell

logger = logging.getLogger(__name__)


def supervise() -> None:
    Thread(target=_try, args=(compile_kernels,), name="compiler", daemon=True).start()
    with open_cluster() as cluster:
        _run_jobs(cluster, Replica())


def _run_jobs(cluster: Cluster, replica: Replica) -> None:
    with suppress(OSError):
        cluster.client()  # Connecting makes the workers warm up.
    replica.beat()
    _repeat(1, replica.beat)
    queue = JobQueue(replica.id, cluster)

    def take_over_from_the_dead() -> None:
        for dead in queue.holders() - replica.living():
            queue.take_over(dead)

    _repeat(1, take_over_from_the_dead)
    _repeat(5, queue.forget_ended_workflows, empty_trash, sweep_predictors, sweep_scratch)
    gc.freeze()
    try:
        while True:
            heard = bell().tone
            bell().wait(heard, 600 if _try(queue.enqueue_accepted_jobs) else 1)
    finally:
        remove_replica(replica.id)  # Others, or the next start, then take its jobs over at once.


def _repeat(seconds: float, *chores: Callable[[], None]) -> None:
    def keep_doing() -> None:
        while True:
            for chore in chores:
                _try(chore)
            time.sleep(seconds)

    Thread(target=keep_doing, name=chores[0].__name__, daemon=True).start()


def _try(chore: Callable[[], None]) -> bool:
    try:
        chore()
        return True
    except SQLAlchemyError as error:
        logger.warning("The database cannot be used for %s: %s", chore.__name__, type(error).__name__)
    except Exception:
        logger.exception("%s failed, and will be tried again", chore.__name__)
    return False
