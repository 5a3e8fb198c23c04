from itertools import product
from math import factorial

import numpy as np
import pytest

from core.errors import InputError
from core.explain.explanations import explain
from core.model.tree import BLEND, CATEGORIES, THRESHOLD
from core.predict.predictor import Predictor
from tests.support.trees import SHAPES, edge_rows, ladder, random_model, trained

ADDITIVE = [shape for shape in SHAPES if shape != "median"]


def explained(model, columns, **options):
    return explain(model, Predictor.of(model.estimator), columns, **options)


def branch(tree, node, value):
    keys = range(tree.key_start[node], tree.key_start[node + 1])
    if tree.kind[node] == THRESHOLD and not np.isnan(value):
        return int(value > tree.threshold[node])
    matches = np.equal if tree.kind[node] == CATEGORIES else np.less_equal
    return next((tree.key_branch[key] for key in keys if matches(value, tree.key[key])), tree.unknown_branch[node])


def expectation(tree, leaf_values, row, known, node=0):
    """Lundberg et al. 2020, algorithm 1: follow the row on known features, and the training weight on the others."""
    if not (children := tree.children(node)):
        return leaf_values[node]
    feature = tree.feature[node]
    if known[feature] and (taken := branch(tree, node, row[feature])) != BLEND:
        return expectation(tree, leaf_values, row, known, children[taken])
    below = [expectation(tree, leaf_values, row, known, child) for child in children]
    return sum(value * weight for value, weight in zip(below, tree.weight[children], strict=True)) / tree.weight[node]


def brute_force(forest, row, output):
    n = len(row)
    values = [tree.node_values(forest.n_outputs) for tree in forest.trees]
    values = [v.argmax(axis=1) == output if forest.combiner == "vote" else v[:, output] for v in values]
    weights = forest.weights / (1 if forest.combiner == "sum" else forest.weights.sum())
    worth = {
        known: weights @ [expectation(tree, v, row, known) for tree, v in zip(forest.trees, values, strict=True)]
        for known in product((0, 1), repeat=n)
    }
    shapley = np.zeros(n)
    for known, feature in product(worth, range(n)):
        if not known[feature]:
            gain = worth[*known[:feature], 1, *known[feature + 1 :]] - worth[known]
            shapley[feature] += gain * factorial(sum(known)) * factorial(n - sum(known) - 1) / factorial(n)
    return forest.base[output] + worth[(0,) * n], shapley


@pytest.mark.parametrize(
    ("shape", "blends"), [*product(ADDITIVE, [False]), ("tree", True), ("forest", True), ("softmax", True)]
)
def test_contributions_are_the_shapley_values(shape, blends):
    for seed in range(2):
        model = random_model(seed, shape, blends, n_splits=14)
        forest, columns = model.estimator.body, edge_rows(model, seed, 3, missing=0.3)
        found = explained(model, columns)
        for position, row in enumerate(columns.T):
            base, shapley = brute_force(forest, row, found.explained[position] if forest.n_outputs > 1 else 0)
            assert found.base[position] == pytest.approx(base, abs=1e-12)
            assert found.contributions[position] == pytest.approx(shapley, abs=1e-12)


@pytest.mark.parametrize("shape", ADDITIVE)
def test_contributions_add_up_to_the_score_whatever_the_threads_and_the_other_rows(shape):
    model = random_model(5, shape, blends=SHAPES[shape][1] != "vote", n_splits=80)
    columns = edge_rows(model, 5, 300)
    found = explained(model, columns)
    assert found.base + found.contributions.sum(axis=1) == pytest.approx(found.score, abs=1e-12)
    assert np.array_equal(explained(model, columns, threads=3).contributions, found.contributions)
    assert np.array_equal(explained(model, columns[:, 7:8].copy()).contributions, found.contributions[7:8])


def test_the_first_of_two_classes_has_the_opposite_log_odds():
    model = random_model(0, "logistic")
    columns = edge_rows(model, 0, 10)
    first, second = explained(model, columns, of_class=0), explained(model, columns)
    assert np.array_equal(first.contributions, -second.contributions)
    assert 1 / (1 + np.exp(-first.score)) == pytest.approx(first.outputs[:, 0])


@pytest.mark.parametrize("n_features", [1, 300])
def test_a_tree_3000_deep_loses_no_precision(n_features):
    columns = np.tile([0.0, 1234, 2998, 2999, 5000, np.nan], (n_features, 1))
    found = explained(ladder(3000, n_features), columns)
    assert found.base + found.contributions.sum(axis=1) == pytest.approx([0, 0, 0, 1, 0, 0], abs=1e-10)


def test_a_large_offset_does_not_swamp_the_contributions():
    model, _ = trained({"x": [1, 2, 3, 4, 5, 6], "y": [1e12 + 0.5] * 4 + [1e12 + 2.5] * 2})
    assert explained(model, np.array([[1.0, 6.0]])).contributions[:, 0] == pytest.approx([-2 / 3, 4 / 3], abs=1e-12)


def test_a_tree_with_no_split_is_all_base():
    found = explained(trained({"x": [5, 5, 5, 5], "y": list("aaab")})[0], np.array([[5.0]]))
    assert (found.base.tolist(), found.contributions.tolist()) == ([0.25], [[0]])


def test_what_is_no_sum_is_refused_with_a_way_out():
    with pytest.raises(InputError, match=r"median.*gradient_boosting"):
        explained(random_model(0, "median"), np.zeros((6, 1)))
    with pytest.raises(InputError, match=r"blend.*Fill in"):
        explained(random_model(0, "vote", blends=True), np.full((6, 1), np.nan))
