"""Score a candidate on rows that were kept from the fit that scores them."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from core.data.table import Sample
from core.errors import InputError
from core.evaluate.answering import answers_of, outcomes_of, predicted_outcomes
from core.evaluate.job import Job, Runner
from core.learners.learner import Fit, Run
from core.learners.params import Params
from core.metrics.outcomes import Outcomes
from core.metrics.scores import Scores, measure, score, spread_of


class Validated(NamedTuple):
    scores: Scores | None = None
    warnings: tuple[str, ...] = ()


def cross_validate(runner: Runner, params: Params) -> Validated:
    name, folds = runner.job.method
    if not folds:
        return Validated(warnings=("One row is too few to score the model on rows that it has not seen.",))
    results = runner.map("validating", [partial(_hold_out, params, fold) for fold in range(len(folds))])
    held_out = [result for result in results if isinstance(result, Outcomes)]
    failures = [result for result in results if isinstance(result, str)]
    scores = pooled_scores(held_out, name) if held_out else None
    if failures:
        warning = f"The validation scores leave out {len(failures)} of {len(folds)} folds, whose fit failed: "
        return Validated(scores, (warning + failures[0],))
    return Validated(scores)


def pooled_scores(held_out: Sequence[Outcomes], method: str) -> Scores:
    """All folds' rows are scored together, so that a class too rare for any one fold still counts in full."""
    if len(held_out) == 1:
        return score(held_out[0], method=method)
    folds = [measure(outcomes) for outcomes in held_out]
    spread = {metric: spread_of(fold[metric] for fold in folds) for metric in folds[0]}
    return score(Outcomes.pooled(held_out), method=method, spread=spread)


def out_of_bag_scores(fit: Fit, sample: Sample) -> Scores | None:
    """None if the fit has no bags, or left no row out of one."""
    if fit.out_of_bag is None or not (is_scored := ~np.isnan(fit.out_of_bag[:, 0])).any():
        return None
    kept = np.zeros(sample.table.n_rows, np.bool_)
    kept[sample.rows] = is_scored
    outputs = fit.out_of_bag if is_scored.all() else fit.out_of_bag[is_scored]
    answers = answers_of(outputs, sample.table.schema.target, fit.estimator.costs)
    return score(outcomes_of(sample.reweighted(kept), answers), method="out-of-bag")


def _hold_out(params: Params, fold: int, job: Job, run: Run) -> Outcomes | str:
    """The outcomes of a fold's own rows, or why its fit failed."""
    train, test = job.method.folds[fold]
    try:
        fit = job.fit(train, params, run)
    except InputError as error:
        return str(error)
    return predicted_outcomes(fit.estimator, test, run.threads).trimmed()
