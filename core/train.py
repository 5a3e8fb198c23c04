"""From a typed table and a request to a model and an honest report on it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import NamedTuple

from core.data.typed import TypedTable
from core.evaluate.answering import fitted_outcomes
from core.evaluate.candidates import list_candidates, settle_task
from core.evaluate.job import Cluster, Job, Progress, Runner
from core.evaluate.method import is_small
from core.evaluate.search import Searched, check_search, search
from core.evaluate.validation import Validated, cross_validate, out_of_bag_scores, pooled_scores
from core.evaluate.verdicts import verdicts
from core.learners.learner import Fit, Run
from core.learners.params import Params
from core.metrics.scores import score
from core.model.model import Model
from core.report import ExcludedColumn, FeatureReport, ModelScores, ModelSize, Report, SearchResult
from core.spec import DEFAULT_CEILINGS, Ceilings, TrainingSpec
from core.threads import blocks


class Trained(NamedTuple):
    model: Model
    report: Report
    search: SearchResult | None


def check_spec(spec: TrainingSpec, ceilings: Ceilings) -> None:
    """Raise InputError for all that can be refused without the table."""
    check_search(spec, settle_task(spec, list_candidates(spec, ceilings)))


def train(
    typed: TypedTable,
    spec: TrainingSpec,
    *,
    threads: int = 1,
    ceilings: Ceilings = DEFAULT_CEILINGS,
    progress: Progress = lambda stage, done, total: None,
    cluster: Cluster | None = None,
) -> Trained:
    """Neither `threads` nor `cluster` changes the result. An exception from `progress` ends the training."""
    timings: dict[str, float] = {}
    with _timed(timings, "prepare_s"):
        job = Job.of(typed, spec, ceilings, threads)
    runner = Runner(job, threads, progress, cluster)
    searched = None
    if spec.search:
        with _timed(timings, "search_s"):
            searched = search(runner)
    params = job.candidates[searched.result.best if searched else 0].params
    with _timed(timings, "fit_s"):
        fit = _fit(runner, params)
    with _timed(timings, "score_s"):
        seen = score(fitted_outcomes(fit, job.sample, threads), with_tables=False)
        unseen = _validate(runner, params, fit, searched)
    model = Model(job.sample.table.schema, fit.estimator, spec.algorithm, params.model_dump(mode="json"))
    warnings = [*job.prepared.warnings, *fit.warnings, *unseen.warnings]
    warnings += verdicts(seen, unseen.scores) if unseen.scores else ()
    warnings += searched.warnings if searched else ()
    result = searched.result if searched else None
    scores = ModelScores(train=seen, validation=unseen.scores)
    return Trained(model, _report(job, model, fit, scores, result, timings, warnings), result)


def _fit(runner: Runner, params: Params) -> Fit:
    """On all rows."""
    job, join = runner.job, runner.job.learner.join
    wants_bags = job.spec.validation == "auto" and not job.spec.search and not is_small(job.sample)
    run = replace(runner.run("training"), out_of_bag=wants_bags)
    if runner.cluster is None or join is None:
        return job.fit(job.sample, params, run)
    n_trees = params.model_dump()["n_estimators"]
    ranges = blocks(n_trees, -(-n_trees // runner.cluster.workers))
    fits = runner.map("training", [partial(_fit_trees, params, trees) for trees in ranges])
    # Learner.fit weighs the sample for the join just as it did for the trees.
    joining = replace(job.learner, grow=lambda sample, params, run: join(sample, params, run, fits))
    return joining.fit(job.sample, params, run)


def _fit_trees(params: Params, trees: range, job: Job, run: Run) -> Fit:
    return job.fit(job.sample, params, replace(run, trees=trees))


def _validate(runner: Runner, params: Params, fit: Fit, searched: Searched | None) -> Validated:
    job = runner.job
    if job.spec.validation == "none":
        return Validated()
    if searched and searched.held_out:
        return Validated(pooled_scores(searched.held_out, job.method.name))
    if scores := out_of_bag_scores(fit, job.sample):
        return Validated(scores)
    return cross_validate(runner, params)


def _report(
    job: Job,
    model: Model,
    fit: Fit,
    scores: ModelScores,
    result: SearchResult | None,
    timings: dict[str, float],
    warnings: list[str],
) -> Report:
    target = model.schema.target
    features = zip(model.schema.features, job.prepared.missing, fit.estimator.importances, strict=True)
    return Report(
        algorithm=model.algorithm,
        task=target.task,
        target=target.name,
        classes=list(target.classes) or None,
        positive_class=None if target.positive is None else target.classes[target.positive],
        weight=job.spec.weight,
        params=model.params,
        rows=len(job.sample.rows),
        features=[
            FeatureReport(
                name=feature.name,
                type=feature.type,
                missing=missing,
                importance=importance,
                categories=list(feature.categories),
            )
            for feature, missing, importance in features
        ],
        excluded=[ExcludedColumn(name=column.name, reason=column.reason) for column in job.prepared.excluded],
        size=ModelSize(**fit.estimator.body.size()._asdict()),
        scores=scores,
        search=result.summary() if result else None,
        details=fit.details,
        timings=timings,
        warnings=warnings,
    )


@contextmanager
def _timed(timings: dict[str, float], name: str) -> Iterator[None]:
    start = perf_counter()
    yield
    timings[name] = round(perf_counter() - start, 6)
