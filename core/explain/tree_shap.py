"""Share a forest's raw score among the features, by path-dependent TreeSHAP."""

import math
from functools import cache
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from core.arrays import Columns, Floats, Ints
from core.errors import InputError
from core.explain.shap_kernel import Term, add_tree, workspace
from core.model.additive import as_additive, is_median
from core.model.forest import Forest
from core.model.tree import Tree
from core.predict.walk import find_leaves
from core.threads import blocks, map_threads

_MOST_ROWS = 1024  # in one thread's piece


class _Plan(NamedTuple):
    """What a tree's explanations share, whatever the rows."""

    tree: Tree
    weight: float
    centre: float
    outputs: frozenset[int]  # that it has values for
    depth: int
    features: Ints
    quadrature: Floats


_PLANS: WeakKeyDictionary[Forest, list[_Plan]] = WeakKeyDictionary()


def tree_shap(forest: Forest, columns: Columns, output: int, threads: int) -> tuple[float, Floats]:
    """The expected score in one output, and the (n_rows, n_features) contributions that lead from it to each row's."""
    _refuse_what_does_not_add_up(forest, columns)
    if forest not in _PLANS:
        _PLANS[forest] = _plan(forest)
    plans = [plan for plan in _PLANS[forest] if output in plan.outputs]
    n_rows = columns.shape[1]
    pieces = blocks(n_rows, min(_MOST_ROWS, math.ceil(n_rows / threads)))
    results = map_threads(
        lambda rows: _explain(plans, columns[:, rows.start : rows.stop].copy(), output), pieces, threads
    )
    return forest.base.item(output) + results[0][0], np.concatenate([result[1].T for result in results])


def _refuse_what_does_not_add_up(forest: Forest, columns: Columns) -> None:
    if is_median(forest):
        raise InputError(
            "This model takes the median of its trees, which is no sum of contributions. Read its importances and "
            "/rules instead, or train gradient_boosting or random_forest."
        )
    if forest.kind == "rule_set":
        raise InputError(
            "This model takes a vote among its rules, which is no sum of contributions. Read /rules to see which of "
            'them hold for a row, or train with "rules": false.'
        )
    votes_on_blends = forest.combiner == "vote" and np.isnan(columns).any() and forest.blends
    if votes_on_blends and any(tree.is_split[find_leaves(tree, columns)].any() for tree in forest.trees):
        raise InputError(
            "A row has an unknown value at which this model's trees blend their branches before they vote, and that "
            'is no sum of contributions. Fill in the value, or train with "estimator": "cart" or "voting": "soft".'
        )


def _plan(forest: Forest) -> list[_Plan]:
    additive = as_additive(forest)
    plans = []
    for tree, weight in zip(additive.trees, (additive.weights / additive.divisor).tolist(), strict=True):
        features, depth = np.unique(tree.feature[tree.is_split]), tree.depth
        centre = tree.value.item(0) if forest.n_outputs == 1 else 0.0
        outputs = frozenset(np.unique(tree.value_column).tolist())
        # A path's polynomial has one degree less than it has features, and n points are exact to degree 2n - 1.
        n_points = max(math.ceil(min(depth, len(features)) / 2), 1)
        plans.append(_Plan(tree, weight, centre, outputs, depth, features, _gauss_legendre(n_points)))
    return plans


@cache
def _gauss_legendre(n_points: int) -> Floats:
    """(2, n_points): the points in [0, 1], and their weights."""
    points, weights = np.polynomial.legendre.leggauss(n_points)
    return np.array([(points + 1) / 2, weights / 2])


def _explain(plans: list[_Plan], columns: Columns, output: int) -> tuple[float, Floats]:
    contributions = np.zeros(columns.shape)
    depth = max((plan.depth for plan in plans), default=0)
    work = workspace(depth, max((plan.quadrature.shape[1] for plan in plans), default=1), *columns.shape)
    expected = 0.0
    for tree, weight, centre, _, depth, features, quadrature in plans:
        if depth:
            term = Term(output, weight, centre)
            expected += weight * centre + add_tree(tree, term, features, quadrature, columns, work, contributions)
        else:
            expected += weight * tree.value[tree.value_column == output].item()
    return expected, contributions
