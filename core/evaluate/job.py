"""A training job as every machine can rebuild it, and the running of its independent pieces."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from threading import Lock
from typing import Any, Protocol, Self

from core.data.prepare import Prepared, prepare
from core.data.table import Sample
from core.data.typed import TypedTable
from core.evaluate.candidates import Candidate, learner_of, list_candidates, seed_of, settle_task
from core.evaluate.method import Method, choose_method
from core.learners.learner import Fit, Learner, Run
from core.learners.params import Params
from core.spec import Ceilings, TrainingSpec
from core.threads import map_threads

Progress = Callable[[str, int, int], None]  # stage, done, total; may be called from any thread

# From here on one fit keeps all threads busy, and fits side by side would only multiply the memory.
_LARGE_TABLE_CELLS = 2_000_000


@dataclass(frozen=True, eq=False)
class Job:
    spec: TrainingSpec
    learner: Learner[Any]
    candidates: list[Candidate]  # resolved; one if there is no search
    prepared: Prepared
    method: Method
    memory: int | None

    @classmethod
    def of(cls, typed: TypedTable, spec: TrainingSpec, ceilings: Ceilings, threads: int) -> Self:
        candidates = list_candidates(spec, ceilings)
        prepared = prepare(typed, spec, settle_task(spec, candidates), ceilings.classes, threads)
        schema = prepared.sample.table.schema
        candidates = [candidate.resolved(schema) for candidate in candidates]
        method = choose_method(spec.validation, prepared, seed_of(spec))
        return cls(spec, learner_of(spec), candidates, prepared, method, ceilings.memory)

    @property
    def sample(self) -> Sample:
        return self.prepared.sample

    def fit(self, sample: Sample, params: Params, run: Run) -> Fit:
        return self.learner.fit(sample, params, replace(run, memory=run.memory or self.memory))


# A piece is small and can be pickled, and so can its result, which does not depend on where it runs.
type Piece[Result] = Callable[[Job, Run], Result]


class Cluster(Protocol):
    """Machines that each hold the same Job."""

    @property
    def workers(self) -> int: ...

    def map[Result](self, pieces: Sequence[Piece[Result]]) -> Iterator[Result]:
        """The results in order, each as soon as it is there."""


@dataclass(frozen=True)
class Runner:
    job: Job
    threads: int
    progress: Progress
    cluster: Cluster | None

    def run(self, stage: str) -> Run:
        """For one fit on this machine that is all of a stage."""
        self.progress(stage, 0, 1)
        return Run(self.threads, partial(self.progress, stage))

    def map[Result](self, stage: str, pieces: Sequence[Piece[Result]]) -> list[Result]:
        if len(pieces) == 1:
            return [pieces[0](self.job, self.run(stage))]
        done, counting = count(1), Lock()

        def counted(result: Result) -> Result:
            with counting:
                self.progress(stage, next(done), len(pieces))
            return result

        self.progress(stage, 0, len(pieces))
        if self.cluster:
            return [counted(result) for result in self.cluster.map(pieces)]
        is_large = self.job.sample.table.columns.size >= _LARGE_TABLE_CELLS
        side_by_side = 1 if is_large else min(self.threads, len(pieces))
        n_last = len(pieces) % side_by_side  # The last pieces share the threads that would stand idle.

        def run_piece(position: int) -> Result:
            sharing = n_last if len(pieces) - position <= n_last else side_by_side
            return counted(pieces[position](self.job, Run(self.threads // sharing)))

        return map_threads(run_piece, range(len(pieces)), side_by_side)
