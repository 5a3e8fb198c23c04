"""Say in words when scores should not be trusted, or show a model not worth using."""

import math
from collections.abc import Iterator

from core.metrics.scores import ClassificationScores, RegressionScores, Scores

_OVERFIT_GAP = 0.1  # of accuracy or r2, from training rows to new ones
_LEAST_USEFUL_R2 = 0.01
_LUCK = 1.645  # Chance alone exceeds so many standard errors one time in twenty.
_USEFUL_ROC_AUC = 0.7


def verdicts(train: Scores, validation: Scores) -> Iterator[str]:
    metric = "accuracy" if isinstance(train, ClassificationScores) else "r2"
    seen, unseen = getattr(train, metric), getattr(validation, metric)
    if seen is not None and unseen is not None and seen - unseen > _OVERFIT_GAP:
        yield (
            f"The model overfits: its {metric} is {seen:.3f} on its training rows and {unseen:.3f} on new ones. "
            "Expect the second. A smaller model may do better, and a search can find its parameters."
        )
    yield from _baseline_verdict(validation)


def _baseline_verdict(scores: Scores) -> Iterator[str]:
    if isinstance(scores, RegressionScores):
        if scores.r2 is not None and scores.r2 < _LEAST_USEFUL_R2:
            yield f"On new rows the model does not beat the baseline of guessing the mean: its r2 is {scores.r2:.3f}."
        return
    guess = scores.baseline["accuracy"] or 0.0
    if scores.accuracy > guess + _LUCK * math.sqrt(guess * (1 - guess) / scores.rows):
        return
    majority = max(scores.per_class, key=lambda entry: entry.support).label
    verdict = (
        f"On new rows the model does not {'clearly ' * (scores.accuracy > guess)}beat the baseline of always guessing "
        f"the majority, {majority!r}: its accuracy is {scores.accuracy:.3f}, against {guess:.3f}."
    )
    if scores.cutoffs and scores.roc_auc is not None and scores.roc_auc >= _USEFUL_ROC_AUC:
        verdict += f" It does rank the rows (roc_auc {scores.roc_auc:.3f}), so choose a threshold from the cutoffs."
    yield verdict
