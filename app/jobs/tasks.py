"""What a worker does for a job. It reads and writes blobs, and never touches the database."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from distributed import KilledWorker, get_worker, worker_client
from distributed.system import MEMORY_LIMIT

from app.datasets.records import load_table
from app.errors import Problem, problem, problem_of
from app.models.files import Stored, store_model, store_search
from app.processes import give_way
from app.settings import settings
from core.data.typed import TypedTable
from core.evaluate.job import Job, Piece
from core.learners.learner import Run
from core.learners.registry import LEARNERS
from core.spec import Ceilings, TrainingSpec
from core.train import train

NEWS = "treeserve"  # the topic on which workers tell supervisors about jobs
ATTEMPTS = 4  # for a task whose worker dies under it

_ROWS_WORTH_SPREADING = 100_000  # over all trees; for less, sending pieces takes longer than fitting them

running_models: list[str] = []  # the ids that this process is working on, the latest last
untold_progress: dict[str, dict[str, Any]] = {}  # by model id


@dataclass(frozen=True)
class Order:
    """All that a worker is told of a job."""

    model_id: str
    table_folder: str
    spec: str  # as JSON
    ceilings: Ceilings
    created_at: float
    spread: bool  # whether other machines may take a share


def memory_limit() -> int:
    return int(settings().max_job_memory_bytes or 0.75 * MEMORY_LIMIT)


def out_of_memory(cause: str) -> Problem:
    return problem(
        422,
        f"{cause} Lower n_estimators, max_depth or max_leaf_nodes, raise min_samples_leaf, "
        "or train on fewer rows or columns.",
    )


def run_job(order: Order) -> Stored | Problem:
    _job_of.cache_clear()  # Another job's table must not count against this one's memory.
    with _working_on(order):
        try:
            return _train(order)
        except MemoryError:
            return out_of_memory("The job ran out of memory.")
        except Exception as error:
            return problem_of(error)
        finally:
            untold_progress.pop(order.model_id, None)


def _train(order: Order) -> Stored:
    def progress(stage: str, done: int, total: int) -> None:
        untold_progress[order.model_id] = {"stage": stage, "done": int(done), "total": int(total)}

    started = time.time()
    get_worker().log_event(NEWS, {"model": order.model_id, "progress": {"stage": "reading", "done": 0, "total": 1}})
    table = load_table(order.table_folder)
    timings = {"queue_s": max(started - order.created_at, 0), "read_s": time.time() - started}
    spec = TrainingSpec.model_validate_json(order.spec)
    ceilings = order.ceilings._replace(memory=memory_limit())
    cluster = _Spread.over_workers(order) if order.spread and _is_worth_spreading(spec, table) else None
    trained = train(table, spec, threads=settings().threads, ceilings=ceilings, progress=progress, cluster=cluster)
    if trained.search:
        store_search(order.model_id, trained.search.model_dump_json())
    summary = trained.report.model_dump(mode="json")
    return store_model(order.model_id, trained.model, summary | {"timings": timings | summary["timings"]})


def _is_worth_spreading(spec: TrainingSpec, table: TypedTable) -> bool:
    default = LEARNERS[spec.algorithm].params.model_fields.get("n_estimators")
    n_trees = int(spec.params.get("n_estimators", default.default)) if default else 1
    return spec.search is not None or table.n_rows * n_trees >= _ROWS_WORTH_SPREADING


@dataclass(frozen=True)
class _Spread:
    """The engine's `Cluster`: runs a job's folds, candidates and ranges of trees as tasks of their own."""

    order: Order
    workers: int

    @classmethod
    def over_workers(cls, order: Order) -> _Spread | None:
        with worker_client(separate_thread=False) as client:
            workers = len(client.nthreads())
        return cls(order, workers) if workers > 1 else None

    def map(self, pieces: Sequence[Piece[Any]]) -> Iterator[Any]:
        with worker_client() as client:  # This task gives up its slot, so that its own worker takes pieces too.
            futures = [client.submit(_run_piece, self.order, _Sealed(piece), pure=False) for piece in pieces]
            while futures:
                yield _outcome(futures.pop(0))


@dataclass(frozen=True)
class _Sealed:
    """Dask would take a tuple or a list for part of its graph."""

    piece: Piece[Any]


def _outcome(future: Any) -> Any:
    for _ in range(ATTEMPTS):
        try:
            return future.result()
        except KilledWorker:
            future.retry()
    raise MemoryError


def _run_piece(order: Order, sealed: _Sealed) -> Any:
    with _working_on(order):
        return sealed.piece(_job_of(order), Run(settings().threads, memory=memory_limit()))


@lru_cache(maxsize=1)
def _job_of(order: Order) -> Job:
    spec = TrainingSpec.model_validate_json(order.spec)
    return Job.of(load_table(order.table_folder), spec, order.ceilings, settings().threads)


@contextmanager
def _working_on(order: Order) -> Iterator[None]:
    give_way()
    running_models.append(order.model_id)
    try:
        yield
    finally:
        running_models.remove(order.model_id)
