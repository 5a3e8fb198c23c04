"""Tabulate what each threshold would flag, and whether probabilities can be taken at their word."""

import numpy as np
from pydantic import Field

from core.data.schema import Frozen
from core.metrics.ranking import Ranking

# Finer near zero, where the thresholds for a rare class lie.
THRESHOLDS = (0.001, 0.002, 0.005, 0.01, 0.02, 0.03, 0.04, *(step / 20 for step in range(1, 20)), 0.99)
_N_BINS = 10


class Cutoff(Frozen):
    threshold: float = Field(description="A row is flagged when the positive class has at least this probability.")
    precision: float | None = Field(description="The share of flagged rows that are positive; null if none is flagged.")
    recall: float | None = Field(description="The share of positive rows that are flagged.")
    f1: float | None = Field(description="The harmonic mean of precision and recall.")
    share_flagged: float = Field(description="The share of all rows that are flagged.")
    lift: float | None = Field(description="Precision, as a multiple of the share of all rows that are positive.")


class CalibrationBin(Frozen):
    low: float = Field(description="The bin holds probabilities above this; the first holds zero too.")
    high: float = Field(description="The greatest probability that the bin holds.")
    share: float = Field(description="The share of all rows that fall in the bin.")
    predicted: float = Field(description="Their mean probability of the positive class.")
    observed: float = Field(description="The share of them that are positive.")


def ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def cutoff_table(ranking: Ranking) -> list[Cutoff]:
    found = np.concatenate([[0], ranking.positives.cumsum()])
    flagged = found + np.concatenate([[0], ranking.negatives.cumsum()])
    ends = np.searchsorted(-ranking.probability, np.negative(THRESHOLDS), side="right")
    positives, total = found[-1], flagged[-1]
    return [
        Cutoff(
            threshold=threshold,
            precision=ratio(hits, count),
            recall=ratio(hits, positives),
            f1=ratio(2 * hits, count + positives),
            share_flagged=count / total,
            lift=ratio(hits * (total / positives), count) if positives else None,
        )
        for threshold, hits, count in zip(THRESHOLDS, found[ends].tolist(), flagged[ends].tolist(), strict=True)
    ]


def kolmogorov_smirnov(ranking: Ranking) -> tuple[float, float] | tuple[None, None]:
    """The widest gap between the shares of positive and of negative rows flagged, and the threshold that gives it."""
    found, mistaken = ranking.positives.cumsum(), ranking.negatives.cumsum()
    if not (found[-1] and mistaken[-1]):
        return None, None
    gaps = np.abs(found / found[-1] - mistaken / mistaken[-1])
    return float(gaps.max()), float(ranking.probability[gaps.argmax()])


def calibration_table(ranking: Ranking) -> list[CalibrationBin]:
    """Bins of equal width, without the empty ones."""
    edges = np.arange(_N_BINS + 1) / _N_BINS
    bins = np.searchsorted(edges[1:-1], ranking.probability)
    weights = ranking.positives + ranking.negatives
    totals, expected, found = (
        np.bincount(bins, amounts) for amounts in (weights, weights * ranking.probability, ranking.positives)
    )
    return [
        CalibrationBin(
            low=edges[index],
            high=edges[index + 1],
            share=totals[index] / totals.sum(),
            predicted=expected[index] / totals[index],
            observed=found[index] / totals[index],
        )
        for index in np.flatnonzero(totals)
    ]
