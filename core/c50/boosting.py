"""C5.0's boosting: misclassified rows gain weight by an equal amount each, not by a factor as in AdaBoost."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.arrays import Flags
from core.data.table import Sample

_FEWEST_TRIALS = 3  # Fewer could not outvote the first, which is the best alone.
_NEARLY_PERFECT = 0.1  # misclassified cases
_NEARLY_USELESS = 0.49  # of the weight misclassified


class Boosted[Classifier](NamedTuple):
    classifiers: list[Classifier]
    warnings: tuple[str, ...]


def boost[Classifier](
    first: Classifier,
    sample: Sample,
    trials: int,
    build: Callable[[Sample], Classifier | None],
    mistakes: Callable[[Classifier, Sample], Flags],
    progress: Callable[[int, int], None],
) -> Boosted[Classifier]:
    """`build` gives None if it finds no split, and `mistakes` marks the rows that a classifier gets wrong.

    The sample's weights count cases.
    """
    classifiers, given, reason = [first], sample.weights[sample.rows], ""
    while trials > 1:
        weights, is_wrong = sample.weights[sample.rows], mistakes(classifiers[-1], sample)
        wrong, right = weights[is_wrong].sum(), weights[~is_wrong].sum()
        if wrong >= _NEARLY_USELESS * (wrong + right):
            classifiers, reason = classifiers[:-1] or classifiers, "one got half of the weight wrong"
            break
        progress(len(classifiers), trials)
        if len(classifiers) == trials:
            return Boosted(classifiers, ())
        if wrong < _NEARLY_PERFECT:
            reason = "one made no mistake"
            break
        # Go halfway to where the right and the wrong would weigh the same.
        moved, shifted = (right - wrong) / 4, np.zeros(sample.table.n_rows)
        gained = given * (moved / given[is_wrong].sum())
        shifted[sample.rows] = np.where(is_wrong, weights + gained, weights * (1 - moved / right))
        sample = Sample(sample.table, shifted)
        if (classifier := build(sample)) is None:
            reason = "one found no split"
            break
        classifiers.append(classifier)
    kept = classifiers if len(classifiers) >= _FEWEST_TRIALS else classifiers[:1]
    return Boosted(kept, (f"Boosting kept {len(kept)} of {trials} trials, since {reason}.",) if reason else ())
