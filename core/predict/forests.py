"""Give a forest the quickest layout that its trees allow, and combine their answers."""

from typing import NamedTuple

import numpy as np

from core.arrays import Columns, Floats, Outputs, Rows
from core.model.additive import Additive, as_additive, is_median
from core.model.forest import Forest
from core.model.tree import INTERVALS, Tree
from core.predict.lockstep import MOST_FEATURES, MOST_NODES, Lockstep, lay_out_lockstep
from core.predict.sweep import MOST_LEAVES, Sweep, lay_out_sweep
from core.predict.walk import Walk, join_trees
from core.threads import blocks

_FEWEST_SWEPT_ROWS = 24
_FEWEST_SWEPT_TREES = 4
_ANSWERS_PER_BLOCK = 1 << 18


class ForestScorer(NamedTuple):
    """Every layout adds the trees' terms in the trees' order, so all give the same bits."""

    layout: Lockstep | Walk
    sweep: Sweep | None  # for many rows at once
    base: Floats
    divisor: float

    def __call__(self, columns: Columns, rows: Rows) -> Outputs:
        scores = np.empty((len(rows), len(self.base)))
        scores[:] = self.base
        layout = self.sweep if self.sweep and len(rows) >= _FEWEST_SWEPT_ROWS else self.layout
        layout.add_scores(columns, rows, scores)
        if self.divisor != 1:
            scores /= self.divisor
        return scores


class MedianScorer(NamedTuple):
    answers: ForestScorer  # with an output for each tree
    weights: Floats

    def __call__(self, columns: Columns, rows: Rows) -> Outputs:
        scores = np.empty((len(rows), 1))
        for block in blocks(len(rows), max(_ANSWERS_PER_BLOCK // len(self.weights), 256)):
            part = slice(block.start, block.stop)
            scores[part] = weighted_median(self.answers(columns, rows[part]), self.weights)
        return scores


def forest_scorer(forest: Forest, threads: int) -> ForestScorer | MedianScorer:
    if is_median(forest):
        n_trees = len(forest.trees)
        apart = [tree._replace(value_column=np.full_like(tree.value_column, i)) for i, tree in enumerate(forest.trees)]
        answers = Additive(tuple(apart), np.ones(n_trees), np.zeros(n_trees), 1.0)
        return MedianScorer(_scorer(forest, answers, threads), forest.weights)
    return _scorer(forest, as_additive(forest), threads)


def weighted_median(answers: Floats, weights: Floats) -> Outputs:
    """From (n_rows, n_trees) answers, as Drucker 1997 combines them."""
    order = answers.argsort(axis=1)
    reached = weights[order].cumsum(axis=1)
    median = (reached >= reached[:, -1:] / 2).argmax(axis=1, keepdims=True)
    return np.take_along_axis(answers, np.take_along_axis(order, median, axis=1), axis=1)


def _scorer(forest: Forest, terms: Additive, threads: int) -> ForestScorer:
    features, sizes, blends = forest.used_features(), [tree.n_nodes for tree in forest.trees], forest.blends
    if blends or not all(map(_is_binary, forest.trees)) or len(features) > MOST_FEATURES or sum(sizes) > MOST_NODES:
        votes = blends and forest.combiner == "vote"
        walk = Walk(*join_trees(forest.trees if votes else terms.trees), terms.weights, votes)
        return ForestScorer(walk, None, terms.base, terms.divisor)
    is_sweepable = len(sizes) >= _FEWEST_SWEPT_TREES and max(sizes) < 2 * MOST_LEAVES
    sweep = lay_out_sweep(terms) if is_sweepable else None
    return ForestScorer(lay_out_lockstep(terms, features, threads), sweep, terms.base, terms.divisor)


def _is_binary(tree: Tree) -> bool:
    return bool(np.array_equal(np.diff(tree.child_start), 2 * tree.is_split) and tree.kind.max() < INTERVALS)
