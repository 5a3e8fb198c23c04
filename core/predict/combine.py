"""Combine the answers of a forest's trees into raw scores."""

import numpy as np

from core.arrays import Columns, Floats, Outputs, Rows
from core.model.forest import Forest
from core.predict.walk import tree_outputs


def walk_forest(forest: Forest, columns: Columns, rows: Rows) -> Outputs:
    answers = (tree_outputs(tree, forest.n_outputs, columns, rows) for tree in forest.trees)
    if forest.combiner == "median":
        return weighted_median(np.hstack(list(answers)), forest.weights)
    scores = np.tile(forest.base, (len(rows), 1))
    for weight, answer in zip(forest.weights, answers, strict=True):
        if forest.combiner == "vote":
            scores[np.arange(len(rows)), answer.argmax(axis=1)] += weight
        else:
            scores += weight * answer
    return scores if forest.combiner == "sum" else scores / np.cumsum(forest.weights)[-1]


def weighted_median(answers: Floats, weights: Floats) -> Outputs:
    """From (n_rows, n_trees) answers, as Drucker 1997 combines them."""
    order = answers.argsort(axis=1)
    reached = weights[order].cumsum(axis=1)
    median = (reached >= reached[:, -1:] / 2).argmax(axis=1, keepdims=True)
    return np.take_along_axis(answers, np.take_along_axis(order, median, axis=1), axis=1)
