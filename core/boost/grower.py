"""Grow one tree after another on the same arrays and threads, and add each to the scores."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Thread
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Rows
from core.boost.crew import LEADER, dismiss, new_board
from core.boost.drafting import settle, write_draft
from core.boost.gradients import PINBALL
from core.boost.layout import Edges, Layout
from core.boost.losses import Problem, leaf_quantiles
from core.boost.plan import ADD_VALUES, DIFFERENTIATE
from core.boost.state import FIXED_POINT, HESSIAN, SQUARES, Settings, new_state
from core.boost.steps import work
from core.model.draft import empty_draft, finish
from core.model.tree import Tree
from core.predict.walk import find_leaves
from core.threads import blocks, map_threads

_WALKED_AT_ONCE = 1 << 14


class Bag(NamedTuple):
    """The rows of one round."""

    size: int  # how many its trees learn from
    others: Rows  # those that need scores all the same


class Grower:
    def __init__(self, problem: Problem, layout: Layout, edges: Edges, settings: Settings, threads: int) -> None:
        self._problem, self._layout, self._edges, self._settings = problem, layout, edges, settings
        self._threads = threads
        self._state = new_state(layout, settings, threads)
        self._board = new_board(threads)
        n_nodes, n_levels = self._state.nodes.sides.shape
        self._draft = empty_draft(n_nodes, 0, n_nodes // 2 * n_levels, n_nodes)

    @contextmanager
    def assisted(self) -> Iterator[None]:
        """Meanwhile, the grower's other threads help whichever one calls `grow`."""
        helpers = []
        try:
            for member in range(LEADER + 1, self._threads):
                helpers.append(Thread(target=self._work, args=(member, DIFFERENTIATE), name="engine", daemon=True))
                helpers[-1].start()
            yield
        finally:
            dismiss(self._board)
            for helper in helpers:
                helper.join()

    def grow(self, output: int, key: np.uint64, bag: Bag, learning_rate: float) -> tuple[Tree, Floats]:
        """The next tree of one output, and the gain that each feature brought."""
        rows, nodes, features = self._state.rows, self._state.nodes, self._layout.features
        nodes.plan["output"], nodes.plan["key"], nodes.nodes["count"][0] = output, key, bag.size
        self._work(LEADER, DIFFERENTIATE)
        weights, values = self._fit_leaves(nodes.plan["n_nodes"][0])
        settle(features, nodes, weights, values)

        gains = np.zeros(len(features))
        scaled = weights * self._problem.weight_scale, values * self._problem.start.scale
        write_draft(features, self._edges, nodes, *scaled, self._draft, gains)
        tree, numbers = finish(self._draft)

        def walk(block: range) -> None:
            others = bag.others[block.start : block.stop]
            rows.leaves[others] = numbers[find_leaves(tree, self._problem.sample.table.columns, others)]

        map_threads(walk, blocks(len(bag.others), _WALKED_AT_ONCE), self._threads)
        nodes.values[: len(values)] = learning_rate * values
        self._work(LEADER, ADD_VALUES)
        return tree, gains

    def _fit_leaves(self, n_nodes: int) -> tuple[Floats, Floats]:
        """Each leaf's weight and value."""
        rows, objective = self._state.rows, self._problem.objective
        sums = rows.leaf_sums[:, :n_nodes].sum(axis=0)
        sums[:, HESSIAN:] = np.maximum(sums[:, HESSIAN:], 1)
        gradients, hessians, weights = (sums * (rows.totals[:SQUARES] / FIXED_POINT)).T
        if objective.loss == PINBALL:
            return weights.copy(), leaf_quantiles(objective, rows.leaves, n_nodes)
        max_step = self._settings.max_step
        return weights.copy(), (-gradients / (hessians + self._settings.l2)).clip(-max_step, max_step)

    def _work(self, member: int, step: int) -> None:
        work(self._layout, self._problem.objective, self._settings, self._state, self._board, member, step)
