"""Kass's method, slowly and with SciPy's tests: the best split of one node."""

import math
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special, stats

MISSING = math.inf  # as a level


class KassSplit(NamedTuple):
    log_p: float
    feature: int
    groups: list  # of masks over the node's rows
    statistic: float
    df: int


def deciles(column):
    """Each value's decile, or the value itself in a column of few values."""
    known = column[~np.isnan(column)]
    edges = np.quantile(known, np.arange(1, 10) / 10, method="inverted_cdf")
    return column if len(set(known)) <= 10 else np.where(np.isnan(column), np.nan, np.searchsorted(edges, column))


def best_split(columns, is_ordered, y, weights, has_classes, alpha_merge, min_samples_leaf):
    def test(masks):
        return _chi_square(masks, y, weights) if has_classes else _anova(masks, y)

    splits = []
    for feature, column in enumerate(np.nan_to_num(columns, nan=MISSING)):
        levels = sorted(set(column))
        groups = _merge(column, levels, is_ordered[feature], test, alpha_merge, min_samples_leaf)
        if len(groups) > 1:
            masks = [np.isin(column, group) for group in groups]
            log_p, statistic, df = test(masks)
            ways = _groupings(len(levels), len(groups), is_ordered[feature], MISSING in levels)
            splits.append(KassSplit(log_p + math.log(ways), feature, masks, statistic, df))
    return min(splits, key=lambda split: round(split.log_p, 7), default=None)


def _merge(column, levels, is_ordered, test, alpha_merge, min_samples_leaf):
    groups = [[level] for level in levels]
    while len(groups) > 1:
        masks = [np.isin(column, group) for group in groups]
        log_p = {
            (a, b): round(test([masks[a], masks[b]])[0], 7)
            for a, b in combinations(range(len(groups)), 2)
            if not is_ordered or b == a + 1 or groups[b] == [MISSING]
        }
        if len(groups) == 2 or max(log_p.values()) <= math.log(alpha_merge):
            log_p = {pair: log_p[pair] for pair in log_p if min(masks[i].sum() for i in pair) < min_samples_leaf}
        if not log_p:
            break
        a, b = max(log_p, key=log_p.get)
        groups[a] += groups.pop(b)
    return groups


def _chi_square(masks, y, weights):
    counts = np.array(
        [[weights[mask & (y == label)].sum() for label in np.unique(y[sum(masks) > 0])] for mask in masks]
    )
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    statistic, df = ((counts - expected) ** 2 / expected).sum(), (counts.shape[0] - 1) * (counts.shape[1] - 1)
    return math.log(special.chdtrc(df, statistic)) if df else 0.0, statistic, df


def _anova(masks, y):
    if sum(mask.sum() for mask in masks) == len(masks):
        return 0.0, 0.0, len(masks) - 1
    statistic, p = stats.f_oneway(*(y[mask] for mask in masks))
    return math.log(p), statistic, len(masks) - 1


def _groupings(c, r, is_ordered, has_missing):
    if not is_ordered:
        return special.stirling2(c, r, exact=True)
    return math.comb(c - 2, r - 2) + r * math.comb(c - 2, r - 1) if has_missing else math.comb(c - 1, r - 1)
