"""Gather every metric of a task into the scores that a Model and /evaluate show."""

import math
from collections.abc import Callable, Iterable
from dataclasses import replace
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
from pydantic import Field, SkipValidation

from core.arrays import Floats
from core.data.schema import Frozen, Label, Task
from core.metrics.classes import Tally, confusion_matrix, log_loss, tally
from core.metrics.cutoffs import CalibrationBin, Cutoff, calibration_table, cutoff_table, kolmogorov_smirnov, ratio
from core.metrics.outcomes import Answers, Outcomes
from core.metrics.ranking import Ranking, rankings
from core.metrics.residuals import ResidualBin, residual_table
from core.metrics.values import errors, mean_of


class Metric(NamedTuple):
    task: Task
    of: Callable[[Outcomes], float | None]  # None where it is undefined
    is_loss: bool = False


METRICS = {
    "accuracy": Metric("classification", lambda outcomes: tally(outcomes).accuracy()),
    "balanced_accuracy": Metric("classification", lambda outcomes: tally(outcomes).balanced_accuracy()),
    "f1_macro": Metric("classification", lambda outcomes: tally(outcomes).f1_macro()),
    "roc_auc": Metric("classification", lambda outcomes: _macro(map(Ranking.roc_auc, rankings(outcomes)))),
    "average_precision": Metric(
        "classification", lambda outcomes: _macro(map(Ranking.average_precision, rankings(outcomes)))
    ),
    "log_loss": Metric("classification", log_loss, is_loss=True),
    "r2": Metric("regression", lambda outcomes: errors(outcomes).r2),
    "rmse": Metric("regression", lambda outcomes: errors(outcomes).rmse, is_loss=True),
    "mae": Metric("regression", lambda outcomes: errors(outcomes).mae, is_loss=True),
}

Measures = dict[str, float | None]  # by the names in METRICS


class PerClass(Frozen):
    label: Label = Field(description="The class.")
    precision: float | None = Field(description="The share of its predictions that are right; null if it has none.")
    recall: float | None = Field(description="The share of its rows that are found; null if it has none.")
    f1: float | None = Field(description="The harmonic mean of precision and recall.")
    support: int | float = Field(description="The number of its rows, or their weight.")


class Spread(Frozen):
    mean: float | None = Field(description="The mean over the folds on which the score is defined; null for none.")
    std: float | None = Field(description="The standard deviation over those folds.")
    min: float | None = Field(description="The lowest of them.")
    max: float | None = Field(description="The highest of them.")


def _sometimes(description: str) -> Any:
    """A field that is left out where it does not apply."""
    return Field(None, description=description, exclude_if=lambda value: value is None)


class _ClassMeasures(Frozen):
    accuracy: float = Field(description="The share of rows whose class is predicted.")
    balanced_accuracy: float = Field(description="The mean of the classes' recalls.")
    f1_macro: float = Field(description="The mean of the classes' F1 scores.")
    roc_auc: float | None = Field(description="The area under the ROC curve; for many classes, the mean of each's.")
    average_precision: float | None = Field(description="Of the positive class; for many classes, the mean of each's.")
    log_loss: float = Field(description="The mean negative logarithm of the probability given to the true class.")


class _ValueMeasures(Frozen):
    r2: float | None = Field(description="The share of the target's variance explained; null if it has none.")
    rmse: float = Field(description="The root of the mean squared error.")
    mae: float = Field(description="The mean absolute error.")


class _Context(Frozen):
    """A base of its own, so that in JSON it comes after the measures."""

    method: str | None = _sometimes("In validation, how rows were kept from the model that scored them.")
    rows: int = Field(description="The number of rows scored.")
    baseline: Measures = Field(description="The same metrics for always guessing these rows' majority class or mean.")
    spread: dict[str, Spread] | None = _sometimes("In cross-validation, each metric over the separate folds.")
    warnings: list[str] | None = _sometimes("From /evaluate, what to know about the table that was scored.")


class ClassificationScores(_Context, _ClassMeasures):
    """Rows count by their weight. A score that is undefined on these rows is null."""

    confusion_matrix: SkipValidation[list[list[int | float]]] = Field(
        description="A row for each true class and a column for each predicted one, in the order of `per_class`."
    )
    per_class: list[PerClass] = Field(description="The model's classes, then any that training never saw.")
    ks: float | None = _sometimes("For two classes on new rows, the Kolmogorov-Smirnov statistic.")
    ks_threshold: float | None = _sometimes("The threshold at which `ks` is reached.")
    cutoffs: list[Cutoff] | None = _sometimes("For two classes on new rows, what each threshold would flag.")
    calibration: list[CalibrationBin] | None = _sometimes("For two classes on new rows, predicted against observed.")


class RegressionScores(_Context, _ValueMeasures):
    """Rows count by their weight."""

    residuals: list[ResidualBin] | None = _sometimes("On new rows, how far off low and high predictions are.")


Scores = ClassificationScores | RegressionScores


def measure(outcomes: Outcomes) -> Measures:
    """All of the task's METRICS, sharing the work that they have in common."""
    if not outcomes.target.classes:
        return errors(outcomes)._asdict()
    return _class_measures(outcomes, tally(outcomes), rankings(outcomes))


def score(outcomes: Outcomes, *, with_tables: bool = True, **context: Any) -> Scores:
    """`context` fills the fields that outcomes do not tell: method, spread and warnings."""
    context["rows"] = len(outcomes.actual)
    if not outcomes.target.classes:
        context["residuals"] = residual_table(outcomes) if with_tables else None
        return RegressionScores(**errors(outcomes)._asdict(), baseline=measure(_guess_mean(outcomes)), **context)
    counts = tally(outcomes)
    ranked: Iterable[Ranking] = rankings(outcomes)
    if with_tables and outcomes.target.positive is not None:
        ranked = [positive] = list(ranked)
        context["ks"], context["ks_threshold"] = kolmogorov_smirnov(positive)
        context |= {"cutoffs": cutoff_table(positive), "calibration": calibration_table(positive)}
    return ClassificationScores(
        **(context | _class_measures(outcomes, counts, ranked)),
        baseline=_majority_measures(outcomes, counts),
        confusion_matrix=_plain(confusion_matrix(outcomes)),
        per_class=_per_class(outcomes, counts),
    )


def spread_of(scores: Iterable[float | None]) -> Spread:
    defined = [score for score in scores if score is not None]
    if not defined:
        return Spread(mean=None, std=None, min=None, max=None)
    # Measured from the least and divided first, no sum overflows, and equal scores have a spread of exactly zero.
    least, count = min(defined), len(defined)
    mean = least + sum((score - least) / count for score in defined)
    std = math.hypot(*((score - mean) / math.sqrt(count) for score in defined))
    return Spread(mean=mean, std=std, min=least, max=max(defined))


def _class_measures(outcomes: Outcomes, counts: Tally, ranked: Iterable[Ranking]) -> Measures:
    areas = [(ranking.roc_auc(), ranking.average_precision()) for ranking in ranked]
    roc_auc, average_precision = map(_macro, zip(*areas, strict=True))
    return {
        "accuracy": counts.accuracy(),
        "balanced_accuracy": counts.balanced_accuracy(),
        "f1_macro": counts.f1_macro(),
        "roc_auc": roc_auc,
        "average_precision": average_precision,
        "log_loss": log_loss(outcomes),
    }


def _macro(scores: Iterable[float | None]) -> float | None:
    defined = [score for score in scores if score is not None]
    return fmean(defined) if defined else None


def _guess_mean(outcomes: Outcomes) -> Outcomes:
    guess = Answers.of_values(np.array([mean_of(outcomes)]))
    return replace(outcomes, answers=guess, answer_of=np.zeros_like(outcomes.answer_of))


def _majority_measures(outcomes: Outcomes, counts: Tally) -> Measures:
    """All rows get the same answer, so one row can stand for each class."""
    shares = counts.support[np.newaxis] / counts.support.sum()
    occurs = np.flatnonzero(counts.support)
    guess = Answers.of_probabilities(shares, shares.argmax(axis=1))
    answer_of = np.zeros(len(occurs), np.int32)
    return measure(Outcomes(outcomes.target, occurs.astype(np.float64), counts.support[occurs], guess, answer_of))


def _per_class(outcomes: Outcomes, counts: Tally) -> list[PerClass]:
    columns = _plain(counts.support), counts.predicted.tolist(), counts.right.tolist()
    return [
        PerClass(
            label=label,
            precision=ratio(right, predicted),
            recall=ratio(right, support),
            f1=ratio(2 * right, support + predicted),
            support=support,
        )
        for label, support, predicted, right in zip(outcomes.target.classes, *columns, strict=True)
    ]


def _plain(weights: Floats) -> Any:
    """As lists, and as whole numbers where they all are."""
    is_whole = weights.max() < 2**53 and (weights == np.rint(weights)).all()
    return (weights.astype(np.int64) if is_whole else weights).tolist()
