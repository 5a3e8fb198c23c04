"""Score every candidate on every fold, and pick the best."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from statistics import fmean
from typing import NamedTuple

from core.data.table import Sample
from core.errors import InputError, did_you_mean
from core.evaluate.candidates import Candidate
from core.evaluate.cuts import Cut, Family, families
from core.evaluate.job import Job, Runner
from core.evaluate.staged import stages
from core.learners.learner import Run
from core.metrics.outcomes import Outcomes
from core.metrics.scores import METRICS, spread_of
from core.report import CandidateScores, SearchResult, best_of
from core.spec import TrainingSpec

_LOC = ("search", "scoring")
_RARE_SHARE = 0.2
_MOST_KEPT_CELLS = 2**24  # Up to here all held-out answers are kept, which spares the best a second round of folds.


class Trial(NamedTuple):
    """One candidate on one fold."""

    test: float | None = None
    train: float | None = None
    leaves: int = 0
    held_out: Outcomes | None = None
    failure: str | None = None


class Searched(NamedTuple):
    result: SearchResult
    held_out: list[Outcomes]  # the best candidate's, for each fold; empty if they were not kept
    warnings: list[str]


def check_search(spec: TrainingSpec, task: str | None) -> None:
    if spec.search is None:
        return
    if spec.validation == "none":
        raise InputError('A search compares validation scores, so validation cannot be "none".', ("validation",))
    if (scoring := spec.search.scoring) is None:
        return
    if scoring not in METRICS:
        hint = did_you_mean(scoring, METRICS)
        raise InputError(f"Unknown scoring {scoring!r}.{hint} The metrics are {', '.join(METRICS)}.", _LOC)
    if task and METRICS[scoring].task != task:
        fitting = ", ".join(name for name, metric in METRICS.items() if metric.task == task)
        message = (
            f"{scoring} scores {METRICS[scoring].task}, and the task is {task}. Set task, or use one of {fitting}."
        )
        raise InputError(message, _LOC)


def search(runner: Runner) -> Searched:
    job = runner.job
    check_search(job.spec, job.sample.table.schema.target.task)
    if not job.method.folds:
        raise InputError("A search needs at least two rows.", ("search",))
    scoring = (job.spec.search and job.spec.search.scoring) or _default_scoring(job.sample)
    trials = _run_trials(runner, scoring)
    scored = _ranked(job.candidates, trials, METRICS[scoring].is_loss)
    best = best_of(scored, range(len(scored)))
    failures = [failure for folds in trials if (failure := _failure(folds))]
    if scored[best].mean is None:
        undefined = f"{scoring} is undefined on every fold. Use fewer folds, or another scoring."
        raise InputError(failures[0], ("search", "grid")) if failures else InputError(undefined, _LOC)
    result = SearchResult(scoring=scoring, method=job.method.name, best=best, candidates=scored)
    held_out = [trial.held_out.trimmed() for trial in trials[best] if trial.held_out]
    return Searched(result, held_out, list(_warnings(len(scored), failures)))


def _default_scoring(sample: Sample) -> str:
    if not sample.table.n_classes:
        return "r2"
    is_rare = (
        sample.table.n_classes == 2 and not _RARE_SHARE <= sample.table.target[sample.rows].mean() <= 1 - _RARE_SHARE
    )
    return "roc_auc" if is_rare else "accuracy"


def _run_trials(runner: Runner, scoring: str) -> list[list[Trial]]:
    """For each candidate, on each fold."""
    candidates, table, n_folds = runner.job.candidates, runner.job.sample.table, len(runner.job.method.folds)
    keeps = (len(candidates) * table.n_outputs + n_folds) * table.n_rows <= _MOST_KEPT_CELLS
    work = list(product(families([candidate.params for candidate in candidates]), range(n_folds)))
    results = runner.map("searching", [partial(_try_family, family, fold, scoring, keeps) for family, fold in work])
    trials: list[list[Trial]] = [[] for _ in candidates]
    for (family, _), result in zip(work, results, strict=True):
        for member, trial in zip(family.members, result, strict=True):
            trials[member].append(trial)
    return trials


def _try_family(family: Family, fold: int, scoring: str, keeps: bool, job: Job, run: Run) -> list[Trial]:
    sides, metric = job.method.folds[fold], METRICS[scoring].of
    distinct = list(dict.fromkeys(family.cuts))
    try:
        fit = job.fit(sides.train, family.params, replace(run, cuttable=distinct != [Cut()]))
    except InputError as error:
        return [Trial(failure=str(error))] * len(family.cuts)
    trials: dict[Cut, Trial] = {}
    for cuts, leaves, train, test in stages(fit, sides, distinct, run.threads):
        trials |= dict.fromkeys(cuts, Trial(metric(test), metric(train), leaves, test if keeps else None))
    return [trials[cut] for cut in family.cuts]


def _failure(folds: Sequence[Trial]) -> str | None:
    return next((trial.failure for trial in folds if trial.failure), None)


def _ranked(candidates: Sequence[Candidate], trials: Sequence[list[Trial]], is_loss: bool) -> list[CandidateScores]:
    # A mean over only the folds that could be fitted would not compare with the others.
    trials = [[] if _failure(folds) else folds for folds in trials]
    tests = [spread_of(trial.test for trial in folds) for folds in trials]
    trains = [spread_of(trial.train for trial in folds) for folds in trials]
    # Means that differ only by the rounding of their sums are a tie.
    losses = [
        math.inf if test.mean is None else float(f"{test.mean if is_loss else -test.mean:.12e}") for test in tests
    ]
    ordered = sorted(losses)
    return [
        CandidateScores(
            **vars(test),
            params=candidate.point.values,
            train_mean=train.mean,
            train_std=train.std,
            leaves=fmean([trial.leaves for trial in folds]) if folds else None,
            rank=bisect_left(ordered, loss) + 1,
        )
        for candidate, folds, test, train, loss in zip(candidates, trials, tests, trains, losses, strict=True)
    ]


def _warnings(n_candidates: int, failures: Sequence[str]) -> Iterator[str]:
    if n_candidates > 1:
        yield (
            f"The validation score is the best of {n_candidates} tries on the same rows, and so optimistic. "
            "For a fair figure, evaluate the model on rows that the search never saw."
        )
    if failures:
        yield f"{len(failures)} of {n_candidates} candidates have no score, since a fit failed: {failures[0]}"
