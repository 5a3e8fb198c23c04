"""Slow, obvious versions of what binary tree growth computes. They share no code with the engine."""

from itertools import combinations

import numpy as np


def weighted_median(y, w):
    order = np.argsort(y)
    reached = np.cumsum(w[order])
    middle = np.searchsorted(reached, reached[-1] / 2)
    if reached[middle] == reached[-1] / 2:
        return (y[order[middle]] + y[order[middle + 1]]) / 2
    return y[order[middle]]


def impurity(criterion, y, w):
    if criterion in ("gini", "entropy"):
        shares = np.bincount(y.astype(int), w) / w.sum()
        shares = shares[shares > 0]
        return 1 - shares @ shares if criterion == "gini" else -shares @ np.log2(shares)
    mean = np.average(y, weights=w)
    if criterion == "squared_error":
        return np.average((y - mean) ** 2, weights=w)
    if criterion == "absolute_error":
        return np.average(abs(y - weighted_median(y, w)), weights=w)
    return np.average(y * np.log(np.where(y > 0, y, mean) / mean), weights=w) if mean > 0 else np.inf


def gain_of(criterion, y, w, left):
    after = sum(w[side].sum() * impurity(criterion, y[side], w[side]) for side in (left, ~left))
    return impurity(criterion, y, w) - after / w.sum()


def every_split(x, is_category):
    """Each way to send a column's rows left, unknown values on either side."""
    unknown, values = np.isnan(x), np.unique(x[~np.isnan(x)])
    if is_category:
        lefts = [np.isin(x, chosen) for size in range(len(values)) for chosen in combinations(values, size + 1)]
    else:
        lefts = [x <= value for value in values]
    return lefts + [left | unknown for left in lefts] if unknown.any() else lefts


def best_gain(criterion, table, rows, w, min_samples_leaf=1):
    """None if no split is allowed."""
    gains = [
        gain_of(criterion, table.target[rows], w[rows], left)
        for column, n_categories in zip(table.columns, table.n_categories, strict=True)
        for left in every_split(column[rows], n_categories > 0)
        if min(left.sum(), (~left).sum()) >= min_samples_leaf
    ]
    return max((gain for gain in gains if np.isfinite(gain)), default=None)


def rows_by_node(tree, columns, rows):
    """The rows that reach each node of a binary tree."""
    reached = {0: rows}
    for node in np.flatnonzero(tree.is_split):
        x = columns[tree.feature[node], reached[node]]
        keys = slice(tree.key_start[node], tree.key_start[node + 1])
        branches = np.full(len(x), tree.unknown_branch[node])
        if keys.start == keys.stop:
            branches = np.where(np.isnan(x), branches, x > tree.threshold[node])
        for key, branch in zip(tree.key[keys], tree.key_branch[keys], strict=True):
            branches[x == key] = branch
        for branch, child in enumerate(tree.children(node)):
            reached[child] = reached[node][branches == branch]
    return reached
