from dataclasses import replace

import numpy as np
import pytest

from core.data.table import Sample
from core.grow.binned.grower import BinnedGrower
from core.hashing import tree_key
from core.learners.cart import BinaryTreeParams
from core.predict.predictor import Predictor
from core.predict.walk import find_leaves
from tests.support import oracle
from tests.support.tables import CLOSE_OR_HUGE, coded_table, fit, random_table

CRITERIA = [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 4), ("squared_error", 0), ("poisson", 0)]


def grow(table, weights=None, max_bins=255, **params):
    return fit("cart", table, weights, max_bins=max_bins, **params).estimator.body.trees[0]


def few_valued(criterion, n_classes, seed, n_rows, **shape):
    """Every value gets a bin of its own."""
    table = random_table(seed, n_rows, n_classes, **shape)
    target = np.maximum(table.target + 1, 0) if criterion == "poisson" else table.target
    return replace(table, columns=table.columns.round(1), target=target)


def r2(table, tested, **params):
    outputs = Predictor.of(fit("cart", table, **params).estimator).outputs(tested.columns)
    return 1 - np.mean((outputs[:, 0] - tested.target) ** 2) / tested.target.var()


@pytest.mark.parametrize(("criterion", "n_classes"), CRITERIA)
@pytest.mark.parametrize(("seed", "is_weighted", "min_samples_leaf"), [(0, False, 1), (1, True, 1), (2, False, 4)])
def test_every_split_has_the_best_gain_that_brute_force_finds(
    criterion, n_classes, seed, is_weighted, min_samples_leaf
):
    table = few_valued(criterion, n_classes, seed, 70, levels=(2, 5))
    rng = np.random.default_rng(seed)
    weights = rng.integers(4, size=70) * rng.choice([1, 1.25], 70) if is_weighted else np.ones(70)
    tree = grow(table, weights, criterion=criterion, min_samples_leaf=min_samples_leaf)
    reached = oracle.rows_by_node(tree, table.columns, np.flatnonzero(weights))
    assert tree.n_leaves > 5
    for node, rows in reached.items():
        y, w = table.target[rows], weights[rows]
        assert (tree.n_samples[node], tree.weight[node]) == (len(rows), pytest.approx(w.sum()))
        assert tree.stats[node, 0] == pytest.approx(oracle.impurity(criterion, y, w), abs=1e-9)
        best = oracle.best_gain(criterion, table, rows, weights, min_samples_leaf)
        if tree.is_split[node]:
            made = oracle.gain_of(criterion, y, w, np.isin(rows, reached[tree.children(node)[0]]))
            assert [made, tree.stats[node, 1]] == pytest.approx([best, best], abs=1e-9)
        else:
            assert best is None or np.ptp(y) == 0


@pytest.mark.parametrize(("criterion", "n_classes"), CRITERIA)
@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"max_depth": 3, "min_samples_split": 0.2},
        {"max_leaf_nodes": 17},
        {"min_impurity_decrease": 0.003, "min_impurity_split": 0.2},
        {"monotonic_cst": {"x0": 1, "x3": 1, "x4": -1}},
    ],
    ids=str,
)
def test_with_a_bin_for_each_value_rows_get_the_exact_trees_answers(criterion, n_classes, limits):
    has_order = "monotonic_cst" in limits
    n_classes = min(n_classes, 2) if has_order else n_classes
    # A size limit makes the grouping of many levels a heuristic, which ties in their order would sway.
    table = few_valued(criterion, n_classes, 3, 3000, n_numbers=11, levels=(3, 7), missing=0 if has_order else 0.1)
    weights = np.random.default_rng(0).uniform(0.5, 2, 3000)
    params = {"criterion": criterion, "min_samples_leaf": 40, **limits}
    exact, binned = (fit("cart", table, weights, max_bins=bins, **params).estimator for bins in (None, 255))
    np.testing.assert_allclose(*(Predictor.of(one).outputs(table.columns) for one in (binned, exact)), atol=1e-12)
    assert binned.importances == pytest.approx(exact.importances)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(
    "params", [{}, {"max_leaf_nodes": 40}, {"max_features": 11, "splitter": "random", "random_state": 5}], ids=str
)
def test_the_tree_is_the_same_on_any_number_of_threads(n_classes, params):
    table = random_table(4, 30_000, n_classes, n_numbers=16, levels=(4, 30))
    weights = np.random.default_rng(0).random(30_000)
    alone, *others = (fit("cart", table, weights, threads, max_bins=255, **params) for threads in (1, 2, 3))
    tree = alone.estimator.body.trees[0]
    assert np.array_equal(alone.leaves, find_leaves(tree, table.columns))
    for other in others:
        assert all(map(np.array_equal, tree, other.estimator.body.trees[0], strict=True))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize("params", [{}, {"max_leaf_nodes": 30}, {"splitter": "random", "max_features": 2}], ids=str)
def test_rows_left_out_of_a_tree_ride_to_the_leaves_that_prediction_finds(n_classes, params):
    table = random_table(5, 4000, n_classes, levels=(3, 40, 700), missing=0.02)
    rng = np.random.default_rng(0)
    sample = Sample.whole(table).reweighted(rng.random(4000) < 0.8)
    limits = BinaryTreeParams(**params).resolved(table.schema).limits(sample, describes_splits=False)
    grower = BinnedGrower(sample, 64, 1)
    for index in range(2):
        tree, leaves, _ = grower.grow(sample.reweighted(rng.poisson(1, 4000)), limits, tree_key(0, index), 1)
        assert np.array_equal(leaves, np.where(sample.weights > 0, find_leaves(tree, table.columns), -1))


@pytest.mark.parametrize(("criterion", "n_classes"), CRITERIA[:-1])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_fits_its_rows_exactly(criterion, n_classes, splitter):
    table = random_table(5, 400, n_classes, levels=(3, 25), missing=0.05)
    estimator = fit("cart", table, criterion=criterion, splitter=splitter, max_features=2, max_bins=255).estimator
    outputs = Predictor.of(estimator).outputs(table.columns)
    assert np.array_equal(outputs.argmax(axis=1) if n_classes else outputs[:, 0], table.target)


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_a_tie_goes_to_the_earlier_column(criterion):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=200), rng.random(200)
    table = coded_table(np.column_stack([x, -x] * 5), *((y, 0) if criterion == "squared_error" else (y > 0.5, 2)))
    assert not grow(table, criterion=criterion).feature.any()


def test_a_number_column_is_cut_in_fewer_places_than_it_has_bins():
    tree = grow(random_table(0, 2000, 0, n_numbers=1, levels=(), missing=0), max_bins=16)
    assert len(np.unique(tree.threshold[tree.is_split])) == 15


def test_a_tree_of_many_classes_outgrows_its_first_room():
    y = np.arange(2000) % 1000
    tree = grow(coded_table(np.column_stack([y // 40, y % 40]), y, 1000))
    assert tree.n_leaves == 1000
    assert tree.node_values(1000).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("shape", ["thousands of categories", "heavy tail", "dominant value"])
def test_awkward_columns_lose_no_accuracy_to_binning(shape):
    def table(seed, n_rows=30_000):
        rng = np.random.default_rng(seed)
        if shape == "thousands of categories":
            x = rng.integers(3000, size=n_rows)
            signal = np.random.default_rng(9).normal(size=3000)[x]
        elif shape == "heavy tail":
            signal = x = rng.lognormal(size=n_rows)
        else:
            x = rng.normal(size=n_rows) * (rng.random(n_rows) < 0.03)
            signal = 8 * np.sin(5 * x)
        return coded_table(x, signal + rng.normal(size=n_rows) / 10, 0, {0: 3000} if "categories" in shape else None)

    exact, binned = (r2(table(0), table(1), min_samples_leaf=5, max_bins=bins) for bins in (None, 255))
    assert exact > 0.9
    assert binned > exact - 0.005


@pytest.mark.parametrize("x", CLOSE_OR_HUGE)
def test_close_and_huge_values_are_told_apart(x):
    table = coded_table(x, [0, 0, 1, 1], 2)
    tree = grow(table)
    assert np.isfinite(tree.threshold[0])
    assert find_leaves(tree, table.columns).tolist() == [1, 1, 2, 2]


def test_a_large_offset_in_the_target_swamps_nothing():
    y = [1000000000000.5] * 4 + [1000000000002.5] * 2
    tree = grow(coded_table(range(1, 7), y), max_depth=1)
    assert (tree.threshold[0], tree.value[1:].tolist()) == (4.5, [y[0], y[-1]])


@pytest.mark.parametrize("categories", [None, {0: 2}])
@pytest.mark.parametrize("n_first", [2, 3])
def test_an_unknown_value_that_training_never_saw_follows_the_heavier_child(categories, n_first):
    x = [0] * n_first + [1] * (5 - n_first)
    estimator = fit("cart", coded_table(x, x, 2, categories), max_bins=255).estimator
    assert Predictor.of(estimator).outputs(np.array([[np.nan]])).argmax() == (n_first == 2)


def test_known_values_are_parted_from_unknown_ones_by_an_infinite_threshold():
    tree = grow(coded_table([1, 2, 3, np.nan, np.nan], [0, 0, 0, 1, 1], 2))
    assert (tree.threshold[0], tree.unknown_branch[0], tree.n_leaves) == (np.inf, 1, 2)


@pytest.mark.parametrize("weights", [np.ones(5), np.full(5, 1e-12), np.full(5, 1e12), [1e9, 1, 1, 1, 1]])
def test_a_row_of_no_weight_is_absent_whatever_the_scale_of_the_others(weights):
    table = coded_table([1, 2, 3, 9, 10], [0, 0, 1, 1, 1], 2)
    assert grow(table, np.multiply(weights, [1, 1, 0, 1, 1])).threshold.tolist() == [5.5, 0, 0]
