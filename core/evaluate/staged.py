"""Answer for every cut of one fit, walking each row through each tree only once."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Outputs
from core.data.folds import Fold
from core.evaluate.answering import answers_of, fitted_outcomes, outcomes_of, plain_tree, predicted_outcomes
from core.evaluate.cuts import Cut, Cutter, cut_forest, trees_kept
from core.jit import kernel
from core.learners.learner import Fit
from core.metrics.outcomes import Outcomes
from core.model.forest import Forest
from core.model.model import Estimator
from core.predict.links import LINKS
from core.predict.walk import find_leaves

_MOST_RUNNING_CELLS = 2**26


class Stage(NamedTuple):
    cuts: list[Cut]  # that give the same model
    leaves: int
    train: Outcomes
    test: Outcomes


def stages(fit: Fit, fold: Fold, cuts: Sequence[Cut], threads: int) -> Iterator[Stage]:
    """Each of the distinct `cuts`, in any order, with the very outcomes that a fit of its own would have."""
    estimator, forest = fit.estimator, fit.estimator.body
    if not isinstance(forest, Forest) or list(cuts) == [Cut()]:
        train, test = fitted_outcomes(fit, fold.train, threads), predicted_outcomes(estimator, fold.test, threads)
        return iter([Stage([Cut()], forest.size().leaves, train, test)])
    if plain_tree(estimator) is not None:
        return _stages_of_tree(fit, forest, fold, cuts, threads)
    cells = len(_shapes(cuts)) * fold.train.table.n_rows * forest.n_outputs
    if forest.combiner == "median" or forest.blends or cells > _MOST_RUNNING_CELLS:
        return _stages_one_by_one(estimator, forest, fold, cuts, threads)
    return _stages_of_ensemble(fit, forest, fold, cuts)


def _stages_of_tree(fit: Fit, forest: Forest, fold: Fold, cuts: Sequence[Cut], threads: int) -> Iterator[Stage]:
    """The answers are the nodes', so a cut only moves each row from its leaf to an ancestor."""
    sides = fitted_outcomes(fit, fold.train, threads), predicted_outcomes(fit.estimator, fold.test, threads)
    cutter = Cutter(forest.trees[0], forest.stat_names)

    def cut_tree(cut: Cut) -> tuple[bytes, int]:
        stand_ins, n_leaves = cutter.stand_ins(cut)
        return stand_ins.tobytes(), n_leaves

    # Neighbouring values of a fine grid mostly cut alike.
    for (stand_ins, n_leaves), alike in groupby(cuts, cut_tree):
        yield Stage(list(alike), n_leaves, *(side.redirected(np.frombuffer(stand_ins, np.int32)) for side in sides))


def _stages_of_ensemble(fit: Fit, forest: Forest, fold: Fold, cuts: Sequence[Cut]) -> Iterator[Stage]:
    """Keep a running total for each shape of tree, and read it off at each number of trees that is asked for."""
    columns, n_rows = fold.train.table.columns, len(fold.train.rows) + len(fold.test.rows)
    held_out = columns.take(fold.test.rows, axis=1)  # Packed together, these rows are walked a third faster.
    totals = {shape: np.tile(forest.base, (n_rows, 1)) for shape in _shapes(cuts)}
    n_leaves = dict.fromkeys(totals, 0)
    due = defaultdict(list)
    for cut in cuts:
        due[trees_kept(forest, cut)].append(cut)
    for index, tree in enumerate(forest.trees):
        values = tree.node_values(forest.n_outputs)
        if forest.combiner == "vote":
            values = np.eye(forest.n_outputs)[values.argmax(axis=1)]
        seen = fit.member_leaves[index] if index in fit.member_leaves else find_leaves(tree, columns, fold.train.rows)
        leaves = np.concatenate([seen, find_leaves(tree, held_out)])
        cutter = Cutter(tree, forest.stat_names)
        for shape, total in totals.items():
            stand_ins, tree_leaves = cutter.stand_ins(shape)
            _add_values(values, float(forest.weights[index]), stand_ins, leaves, total)
            n_leaves[shape] += tree_leaves
        for cut in due[index + 1]:
            divisor = 1 if forest.combiner == "sum" else forest.weights.cumsum()[index]
            outputs = LINKS[fit.estimator.link](totals[_shape(cut)] / divisor)
            yield Stage([cut], n_leaves[_shape(cut)], *_parted(outputs, fit.estimator, fold))


def _stages_one_by_one(
    estimator: Estimator, forest: Forest, fold: Fold, cuts: Sequence[Cut], threads: int
) -> Iterator[Stage]:
    for cut in cuts:
        shorter = replace(estimator, body=cut_forest(forest, cut))
        yield Stage([cut], shorter.body.size().leaves, *(predicted_outcomes(shorter, side, threads) for side in fold))


def _shape(cut: Cut) -> Cut:
    """What the cut does to each tree."""
    return cut._replace(n_estimators=None)


def _shapes(cuts: Sequence[Cut]) -> set[Cut]:
    return set(map(_shape, cuts))


def _parted(outputs: Outputs, estimator: Estimator, fold: Fold) -> Iterator[Outcomes]:
    """In copies, so that keeping the held-out side does not keep both."""
    for side, part in zip(fold, np.split(outputs, [len(fold.train.rows)]), strict=True):
        yield outcomes_of(side, answers_of(part.copy(), side.table.schema.target, estimator.costs))


@kernel
def _add_values(values: Floats, weight: float, stand_ins: Ints, leaves: Ints, totals: Outputs) -> None:
    for position in range(len(leaves)):
        node = np.uint32(stand_ins[np.uint32(leaves[position])])
        for output in range(totals.shape[1]):
            totals[position, output] += weight * values[node, output]
