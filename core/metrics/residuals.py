"""Tabulate how far off a regression is, from its lowest predictions to its highest."""

import math

import numpy as np
from pydantic import Field

from core.arrays import Floats
from core.data.schema import Frozen
from core.metrics.outcomes import Outcomes

_N_BINS = 10
_MOST_ROWS = 20_000  # Evenly spaced rows place a percentile well enough, and spare sorting them all.


class ResidualBin(Frozen):
    predicted: float = Field(description="The median prediction of about a tenth of the rows.")
    low: float = Field(description="The 10th percentile of their residuals: the true value less the predicted one.")
    median: float = Field(description="The median of their residuals.")
    high: float = Field(description="The 90th percentile of their residuals.")


def residual_table(outcomes: Outcomes) -> list[ResidualBin]:
    """Rows with equal predictions share a bin, so a small tree has fewer than ten."""
    rows = slice(None, None, math.ceil(len(outcomes.actual) / _MOST_ROWS))
    predicted, weights = outcomes.predictions()[rows], outcomes.weights[rows]
    with np.errstate(over="ignore"):
        residuals = np.nan_to_num(outcomes.actual[rows] - predicted)
    bin_of = np.searchsorted(_percentiles(predicted, weights, np.linspace(0, 100, _N_BINS + 1)[1:]), predicted)
    bins = []
    for index in np.unique(bin_of):
        inside = bin_of == index
        [centre] = _percentiles(predicted[inside], weights[inside], [50])
        low, median, high = _percentiles(residuals[inside], weights[inside], [10, 50, 90])
        bins.append(ResidualBin(predicted=centre, low=low, median=median, high=high))
    return bins


def _percentiles(values: Floats, weights: Floats, percents: Floats | list[int]) -> Floats:
    return np.percentile(values, percents, weights=weights, method="inverted_cdf")
