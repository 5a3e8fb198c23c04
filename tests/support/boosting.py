"""Gradient boosting the slow, obvious way: floats, every cut tried, no bins."""

from itertools import combinations

import numpy as np


def derivatives(loss, y, scores, quantile):
    """Gradients and hessians, each (n_rows, n_outputs)."""
    n_outputs = scores.shape[1]
    if n_outputs > 1:
        p = np.exp(scores) / np.exp(scores).sum(axis=1, keepdims=True)
        return p - np.eye(n_outputs)[y.astype(int)], p * (1 - p) * n_outputs / (n_outputs - 1)
    y = y[:, None]
    if loss == "log_loss":
        p = 1 / (1 + np.exp(-scores))
        return p - y, p * (1 - p)
    if loss == "poisson":
        return np.exp(scores) - y, np.exp(scores)
    if loss == "quantile":
        return np.select([y < scores - 1e-12, y > scores + 1e-12], [1 - quantile, -quantile]), np.ones_like(y)
    return scores - y, np.ones_like(y)


def partings(values, is_category):
    """Every way to send a node's rows left."""
    unknown = np.isnan(values)
    levels = np.unique(values[~unknown])
    if is_category:
        sets = (chosen for size in range(1, len(levels) + 1) for chosen in combinations(levels, size))
        return [np.isin(values, chosen) for chosen in sets]
    return [(values <= level) | (unknown & goes_left) for level in levels for goes_left in (False, True)]


def gain_of(left, gradients, hessians, l2):
    def score(rows):
        return gradients[rows].sum() ** 2 / (hessians[rows].sum() + l2)

    return score(left) + score(~left) - score(left | ~left)


def best_gain(table, rows, gradients, hessians, l2, min_samples_leaf):
    gains = [
        gain_of(left, gradients[rows], hessians[rows], l2)
        for values, n_categories in zip(table.columns, table.n_categories, strict=True)
        for left in partings(values[rows], n_categories > 0)
        if min(left.sum(), (~left).sum()) >= min_samples_leaf
    ]
    return max(gains, default=0.0)


def rows_by_node(tree, leaves):
    reaches = leaves == np.arange(tree.n_nodes)[:, None]
    for node, parent in reversed(list(enumerate(tree.parents()))[1:]):
        reaches[parent] |= reaches[node]
    return reaches
