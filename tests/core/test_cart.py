from dataclasses import replace

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from core.errors import InputError
from core.predict.predictor import Predictor
from core.predict.walk import find_leaves
from tests.support import oracle
from tests.support.tables import coded_table, fit, random_table

CRITERIA = [("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 4), ("squared_error", 0), ("poisson", 0)]
ALL_CRITERIA = [*CRITERIA, ("absolute_error", 0)]


def grow(table, weights=None, **params):
    return fit("cart", table, weights, **params).estimator.body.trees[0]


def predict(table, X, weights=None, **params):
    columns = np.array(np.reshape(X, (len(X), -1)).T, float, order="C")
    return Predictor.of(fit("cart", table, weights, **params).estimator).outputs(columns)


def table_for(criterion, n_classes, seed, n_rows, **shape):
    table = random_table(seed, n_rows, n_classes, **shape)
    return replace(table, target=np.maximum(table.target + 1, 0)) if criterion == "poisson" else table


@pytest.mark.parametrize(("criterion", "n_classes"), ALL_CRITERIA)
@pytest.mark.parametrize(("seed", "is_weighted", "min_samples_leaf"), [(0, False, 1), (1, True, 1), (2, False, 4)])
def test_every_split_has_the_best_gain_that_brute_force_finds(
    criterion, n_classes, seed, is_weighted, min_samples_leaf
):
    levels = () if criterion == "absolute_error" else (2, 5)
    table = table_for(criterion, n_classes, seed, 60, levels=levels)
    rng = np.random.default_rng(seed)
    weights = rng.integers(4, size=60) * rng.choice([1, 1.25], 60) if is_weighted else np.ones(60)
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


def test_long_runs_of_one_value_are_cut_as_brute_force_cuts_them():
    table = random_table(3, 3000, 2, missing=0)
    table.columns[:2] = table.columns[:2].round()
    tree = grow(table, max_depth=3, min_samples_leaf=30)
    for node, rows in oracle.rows_by_node(tree, table.columns, np.arange(3000)).items():
        if tree.is_split[node]:
            assert tree.stats[node, 1] == pytest.approx(oracle.best_gain("gini", table, rows, np.ones(3000), 30))


@pytest.mark.parametrize(("criterion", "n_classes"), ALL_CRITERIA)
@pytest.mark.parametrize(
    "limits",
    [{}, {"max_depth": 3}, {"min_samples_split": 0.2}, {"max_leaf_nodes": 7}, {"min_impurity_decrease": 0.01}],
    ids=str,
)
def test_rows_are_partitioned_as_scikit_learn_partitions_them(criterion, n_classes, limits):
    rng = np.random.default_rng(7)
    X = rng.normal(size=(600, 4)).astype(np.float32)
    y = np.exp((X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=600)) / 3)
    y = y.argsort().argsort() * n_classes // 600 if n_classes else y
    weights = rng.uniform(0.5, 2, 600)
    params = {"criterion": criterion, "min_samples_leaf": 20, **limits}
    theirs = (DecisionTreeClassifier if n_classes else DecisionTreeRegressor)(**params).fit(X, y, weights)
    table = coded_table(X, y, n_classes)
    ours = fit("cart", table, weights, **params)
    expected = theirs.predict_proba(X) if n_classes else theirs.predict(X)[:, None]
    assert Predictor.of(ours.estimator).outputs(table.columns) == pytest.approx(expected)
    if criterion != "absolute_error":  # whose flat stretches tie
        assert ours.estimator.importances == pytest.approx(theirs.feature_importances_)


def test_class_weights_act_as_in_scikit_learn():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(500, 3)).astype(np.float32)
    y = (X[:, 0] + rng.normal(size=500) > 1).astype(int)
    for ours, theirs in [("balanced", "balanced"), ({"1": 3.3}, {1: 3.3})]:
        expected = DecisionTreeClassifier(max_depth=2, min_samples_leaf=20, class_weight=theirs).fit(X, y)
        outputs = predict(coded_table(X, y, 2), X, max_depth=2, min_samples_leaf=20, class_weight=ours)
        assert outputs == pytest.approx(expected.predict_proba(X))


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(
    "params", [{}, {"max_leaf_nodes": 40}, {"max_features": 3, "splitter": "random", "random_state": 5}], ids=str
)
def test_the_tree_is_the_same_on_any_number_of_threads(n_classes, params):
    table = random_table(4, 40_000, n_classes, n_numbers=12, levels=(4, 30))
    alone, *others = (fit("cart", table, threads=threads, **params) for threads in (1, 2, 3))
    tree = alone.estimator.body.trees[0]
    assert np.array_equal(alone.leaves, find_leaves(tree, table.columns))
    for other in others:
        assert all(map(np.array_equal, tree, other.estimator.body.trees[0], strict=True))


@pytest.mark.parametrize(("criterion", "n_classes"), ALL_CRITERIA[:-2] + ALL_CRITERIA[-1:])
@pytest.mark.parametrize("splitter", ["best", "random"])
def test_a_full_tree_fits_its_rows_exactly(criterion, n_classes, splitter):
    table = random_table(5, 400, n_classes, levels=(3, 25), missing=0.05)
    outputs = predict(table, table.columns.T, criterion=criterion, splitter=splitter, max_features=2)
    assert np.array_equal(outputs.argmax(axis=1) if n_classes else outputs[:, 0], table.target)


def test_many_categories_and_classes_are_grouped_by_their_classes():
    level = np.arange(4000) % 200
    tree = grow(coded_table(level, level * 7 % 4, 4, {0: 200}))
    assert tree.n_leaves == 4


@pytest.mark.parametrize(("criterion", "n_classes"), [pair for pair in ALL_CRITERIA if pair[1] <= 2])
def test_monotonic_constraints_hold_for_every_row(criterion, n_classes):
    table = table_for(criterion, n_classes, 6, 300)
    estimator = fit("cart", table, criterion=criterion, monotonic_cst={"x0": 1, "x1": -1}).estimator
    for feature, direction in [(0, 1), (1, -1)]:
        columns = table.columns.repeat(30, axis=1)
        columns[feature] = np.tile(np.linspace(-3, 3, 30), 300)
        curves = Predictor.of(estimator).outputs(columns)[:, -1].reshape(300, 30)
        assert (np.diff(curves) * direction >= -1e-15).all()
    assert estimator.importances[0] > 0


def test_min_impurity_split_leaves_nodes_that_are_pure_enough():
    tree = grow(random_table(0, 500, 2), min_impurity_split=0.2)
    assert (tree.is_split == (tree.stats[:, 0] > 0.2)).all()


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error"])
def test_a_tie_goes_to_the_earlier_column(criterion):
    rng = np.random.default_rng(0)
    x, y = rng.normal(size=200), rng.random(200)
    table = coded_table(np.column_stack([x, -x, x]), *((y, 0) if criterion == "squared_error" else (y > 0.5, 2)))
    assert not grow(table, criterion=criterion).feature.any()


@pytest.mark.parametrize(
    ("x", "threshold"),
    [
        ([1800000001, 1800000002, 1800000003, 1800000004], 1800000002.5),
        ([1e-12, 2e-12, 3e-12, 4e-12], 2.5e-12),
        ([0.3, 0.3, 0.30000000000000004, 0.30000000000000004], 0.3),
        ([1e308, 1.2e308, 1.6e308, 1.7e308], 1.4e308),
        ([0.00412, 0.00413, 0.00414, 0.00415], 0.004135),
        ([1, 1.9, 3, 4], 2.45),
    ],
)
def test_a_threshold_is_short_and_separates_its_neighbours(x, threshold):
    table = coded_table(x, [0, 0, 1, 1], 2)
    assert grow(table).threshold.tolist() == [threshold, 0, 0]
    assert predict(table, [*x, threshold, np.nextafter(threshold, np.inf)])[:, 1].tolist() == [0, 0, 1, 1, 0, 1]


def test_a_large_offset_in_the_target_costs_no_digits():
    table = coded_table(range(1, 7), [1e12 + 0.5] * 4 + [1e12 + 2.5] * 2)
    assert grow(table, max_depth=1).threshold[0] == 4.5
    assert predict(table, [1, 6], max_depth=1).ravel().tolist() == [1e12 + 0.5, 1e12 + 2.5]


@pytest.mark.parametrize("categories", [None, {0: 3}])
@pytest.mark.parametrize(("y", "expected"), [([0, 0, 1, 1, 1], 1), ([0, 0, 0, 1, 1], 0)])
def test_an_unknown_value_that_training_never_saw_follows_the_heavier_child(categories, y, expected):
    assert predict(coded_table(y, y, 2, categories), [np.nan]).argmax() == expected


def test_known_values_can_be_parted_from_unknown_ones():
    table = coded_table([1, 2, 3, np.nan, np.nan], [0, 0, 0, 1, 1], 2)
    assert predict(table, [1e300, np.nan])[:, 1].tolist() == [0, 1]


@pytest.mark.parametrize(("criterion", "n_classes"), [("gini", 2), ("gini", 3), ("entropy", 2), ("squared_error", 0)])
@pytest.mark.parametrize("scale", [1, 1e-12, 1e12, 1e-200, 1e200, np.array([1e9, 1, 1, 1, 1])], ids=str)
def test_the_scale_of_the_weights_changes_no_cut(criterion, n_classes, scale):
    table = coded_table([1, 2, 3, 9, 10], [0, 0, 1, 1, 1], n_classes)
    assert grow(table, np.array([1, 1, 0, 1, 1]) * scale, criterion=criterion).threshold.tolist() == [5.5, 0, 0]


def test_nothing_to_split_on_gives_one_leaf():
    table = coded_table([5, 5, 5, 5], [0, 0, 0, 1], 2)
    assert predict(table, [5]).tolist() == [[0.75, 0.25]]
    assert fit("cart", table).estimator.importances.tolist() == [0]
    assert predict(coded_table([1, 2], [0, 0], 1), [5]).tolist() == [[1.0]]


def test_a_tree_can_be_thousands_of_levels_deep():
    tree = grow(coded_table(range(3000), np.arange(3000) % 2, 2))
    assert (tree.n_leaves, tree.depth) == (3000, 2999)


@pytest.mark.parametrize(
    ("n_classes", "params", "words"),
    [
        (0, {"criterion": "gini"}, "serves classification"),
        (0, {"criterion": "poisson"}, "0 or more"),
        (0, {"class_weight": "balanced"}, "regression"),
        (2, {"class_weight": {"7": 2}}, "not a class"),
        (3, {"monotonic_cst": {"x0": 1}}, "two classes"),
        (2, {"monotonic_cst": {"x3": 1}}, "category"),
    ],
)
def test_parameters_that_do_not_fit_the_table_are_refused(n_classes, params, words):
    with pytest.raises(InputError, match=words):
        fit("cart", random_table(0, 30, n_classes), **params)
