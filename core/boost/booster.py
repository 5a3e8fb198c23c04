"""Run rounds of boosting on all threads, a tree for each output in each round."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count

import numpy as np

from core.arrays import Floats, Rows
from core.boost.gradients import BLOCK, SOFTMAX, normalise
from core.boost.grower import Bag, Grower
from core.boost.layout import Edges, Layout
from core.boost.losses import Problem
from core.boost.state import Settings
from core.hashing import mix, tree_key, uniform
from core.jit import kernel
from core.model.tree import Tree
from core.threads import blocks, map_threads

_LEAST_BINS_AND_CELLS = 1 << 15  # A smaller table is done before threads would pay.
_FEATURES_PER_GROWER = 8  # A grower's arrays are as large as five columns, which this keeps under the table's size.
_TREES_PER_GROWER = 4  # With so many in a round, it matters little that they do not share out evenly.


@dataclass(frozen=True, eq=False)
class Booster:
    problem: Problem
    growers: list[Grower]
    threads: int

    def grow_round(self, seed: int, index: int, bag: Bag, learning_rate: float) -> list[tuple[Tree, Floats]]:
        """A tree for each output, with its features' gains. The scores then include them."""
        objective = self.problem.objective
        n_blocks, n_outputs, _ = objective.scores.shape
        if objective.loss == SOFTMAX:
            runs = blocks(n_blocks, -(-n_blocks // self.threads))
            map_threads(lambda run: normalise(objective, run.start, run.stop, np.empty(BLOCK)), runs, self.threads)
        idle = list(self.growers)

        def grow(output: int) -> tuple[Tree, Floats]:
            grower = idle.pop()
            try:
                return grower.grow(output, tree_key(seed, index * n_outputs + output), bag, learning_rate)
            finally:
                idle.append(grower)

        return map_threads(grow, range(n_outputs), len(self.growers))


@contextmanager
def start_booster(
    problem: Problem, layout: Layout, edges: Edges, settings: Settings, threads: int
) -> Iterator[Booster]:
    """Threads on different classes' trees never wait for each other, so they share a tree only where they must."""
    if layout.codes.size + len(edges.low) < _LEAST_BINS_AND_CELLS:
        threads = 1
    n_outputs = problem.objective.scores.shape[1]
    n_growers = max(
        n
        for n in range(1, max(2, len(layout.features) // _FEATURES_PER_GROWER) + 1)
        if threads % n == 0 and (n_outputs % n == 0 or n_outputs >= _TREES_PER_GROWER * n)
    )
    growers = [Grower(problem, layout, edges, settings, threads // n_growers) for _ in range(n_growers)]
    with ExitStack() as crews:
        for grower in growers:
            crews.enter_context(grower.assisted())
        yield Booster(problem, growers, threads)


def draw_bags(problem: Problem, held_out: Rows, subsample: float, seed: int) -> Iterator[Bag]:
    """Each round's bag. Drawing one sets the Objective's weights to match."""
    rows, weights = problem.sample.rows, problem.objective.weights
    own_weights = weights[rows] if subsample < 1 else weights[:0]
    for index in count():
        others = np.empty(len(own_weights), np.uint32)
        n_others = _draw_bag(rows, own_weights, subsample, tree_key(seed, -2 - index), weights, others)
        yield Bag(len(rows) - n_others, np.concatenate([others[:n_others], held_out]))


@kernel
def _draw_bag(rows: Rows, own_weights: Floats, subsample: float, key: np.uint64, weights: Floats, others: Rows) -> int:
    n_others = 0
    for position in range(len(own_weights)):
        is_drawn = uniform(mix(key, position)) < subsample
        weights[rows[position]], others[np.uint64(n_others)] = own_weights[position] * is_drawn, rows[position]
        n_others += not is_drawn
    return n_others
