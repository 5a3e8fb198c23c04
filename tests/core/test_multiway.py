"""ID3 and C4.5: against Weka's results, a slow oracle, and the faults that users met elsewhere."""

import numpy as np
import pytest

from core.data.table import Table
from core.grow.multiway import grower
from core.model.tree import HIDDEN_LEAF, LEAF
from core.predict.walk import tree_outputs
from tests.support import quinlan
from tests.support.reference import CLASSIFICATION_TABLES, reference_result, reference_table
from tests.support.tables import CLOSE_OR_HUGE, coded_table, fit, random_table

ALGORITHMS = ["id3", "c45", "c50"]
WEKA = [
    *((data, "j48", "c45", {}) for data in CLASSIFICATION_TABLES),
    *((data, "j48_unpruned", "c45", {"pruning": "none"}) for data in CLASSIFICATION_TABLES),
    *((data, "id3", "id3", {}) for data in ("weather_nominal", "contact_lenses", "watermelon_2", "mushroom")),
]


def tree_of(algorithm, table, weights=None, **params):
    return fit(algorithm, table, weights, **params).estimator.body.trees[0]


def predicted(tree, *values, n_classes=2):
    return tree_outputs(tree, n_classes, np.array([values], float)).argmax(axis=1).tolist()


def repeated(x, y, **options):
    return coded_table(list(x) * 50, y * 50, max(y) + 1, **options)


def assert_same(first, second):
    for name, one, other in zip(first._fields, first, second, strict=True):
        np.testing.assert_array_equal(one, other, name)


@pytest.mark.parametrize(("data", "variant", "algorithm", "params"), WEKA)
def test_leaves_and_predictions_are_wekas(data, variant, algorithm, params):
    result, table = reference_result(data, variant), reference_table(data, variant)
    tree = tree_of(algorithm, table, **params)
    outputs = tree_outputs(tree, table.n_classes, table.columns)
    theirs = [int(digit, 36) for digit in result["train_predictions"]]
    assert tree.n_leaves == result["leaves"]
    np.testing.assert_allclose(outputs[np.arange(table.n_rows), theirs], outputs.max(axis=1), atol=1e-9)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_growth_matches_a_slow_oracle(algorithm, seed):
    table, rng = random_table(seed, 90, 2 + seed % 3, missing=0.15 * (seed % 2)), np.random.default_rng(seed)
    weights = rng.uniform(0.2, 3, 90) * (rng.random(90) > 0.1) if seed > 1 else np.ones(90)
    cases, min_leaf = quinlan.cases_of(weights / weights[weights > 0].mean()), 1 + seed % 3
    expected = quinlan.grow(table, cases, algorithm == "id3", min_leaf)
    if algorithm == "c45":
        quinlan.collapse_useless(table, expected, cases)
    tree = tree_of(algorithm, table, weights, pruning="none", min_samples_leaf=min_leaf)
    ours, theirs = (quinlan.leaves_of(table, root, cases) for root in (quinlan.nested(tree), expected))
    assert len(theirs) > 3
    np.testing.assert_allclose(ours, theirs, atol=1e-9)
    np.testing.assert_allclose(tree.weight[quinlan.leaf_indices(quinlan.nested(tree))], np.sum(theirs, axis=1))
    if algorithm == "c45":
        assert quinlan.nested(tree) == expected


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_threads_change_nothing_and_subtrees_join_up(algorithm, monkeypatch):
    table = random_table(1, 6000, 3, levels=(3, 12))
    whole = tree_of(algorithm, table)
    monkeypatch.setattr(grower, "_FEWEST_SHARED_CELLS", 2000)
    one, three = (tree_of(algorithm, table, threads=threads) for threads in (1, 3))
    assert_same(one, three)
    assert quinlan.nested(one) == quinlan.nested(whole)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_fold_learns_nothing_from_the_rows_left_out(algorithm):
    table = random_table(2, 400, 2)
    is_in = (np.arange(400) % 3 > 0) & (table.columns[4] != 2)
    alone = Table(table.schema, table.columns[:, is_in].copy(), table.target[is_in])
    assert quinlan.nested(tree_of(algorithm, table, is_in)) == quinlan.nested(tree_of(algorithm, alone))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("x", CLOSE_OR_HUGE)
def test_close_and_huge_values_are_told_apart(algorithm, x):
    tree = tree_of(algorithm, repeated(x, [0, 0, 1, 1]))
    assert (tree.n_leaves, predicted(tree, *x)) == (2, [0, 0, 1, 1])


@pytest.mark.parametrize(("algorithm", "cut"), [("id3", 0.004135), ("c45", 0.00413)])
def test_id3_cuts_at_a_short_midpoint_and_c45_at_a_training_value(algorithm, cut):
    tree = tree_of(algorithm, repeated([0.00412, 0.00413, 0.00414, 0.00415], [0, 0, 1, 1]))
    assert predicted(tree, cut, np.nextafter(cut, 1)) == [0, 1]


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
@pytest.mark.parametrize("options", [{}, {"categories": {0: 5}}])
def test_an_unknown_value_gets_the_distribution_of_the_node(algorithm, options):
    tree = tree_of(algorithm, repeated([0, 1, 2, 3, 4], [0, 0, 1, 1, 1], **options))
    np.testing.assert_allclose(tree_outputs(tree, 2, np.array([[np.nan]])), [[0.4, 0.6]])
    assert (HIDDEN_LEAF in tree.kind) == (algorithm == "id3")


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_nothing_to_split_on_gives_one_leaf(algorithm):
    estimator = fit(algorithm, repeated([5, 5, 5, 5], [0, 0, 0, 1]), ccp_alpha="cv").estimator
    assert estimator.body.trees[0].value.tolist() == [0.75, 0.25]
    assert estimator.importances.tolist() == [0]


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_row_of_no_weight_is_absent_and_the_scale_of_weights_is_nothing(algorithm, scale):
    table = repeated([1, 2, 3, 9, 10], [0, 0, 1, 1, 1])
    tree = tree_of(algorithm, table, np.tile([1, 1, 0, 1, 1], 50) * scale)
    assert quinlan.nested(tree).threshold == (5.5 if algorithm == "id3" else 2)


def test_id3_still_sees_light_rows_beside_a_huge_one():
    tree = tree_of("id3", coded_table([1, 2, 3, 9, 10], [0, 0, 1, 1, 1], 2), [1e9, 1, 0, 1, 1])
    assert quinlan.nested(tree).threshold == 5.5


def test_a_tree_3000_deep_grows():
    x = np.arange(3000)
    tree = tree_of("id3", coded_table(x, x % 2, 2))
    assert (tree.n_leaves, tree.depth) == (3000, 2999)
    assert predicted(tree, *x) == (x % 2).tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_columns_of_thousands_of_levels_do_not_multiply_the_leaves(algorithm):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(40000) % 4, rng.integers(500, size=40000)])
    X[:, 1] += 500 * X[:, 0]
    y = np.where(X[:, 0] > 1, X[:, 0], X[:, 1] % 2)
    table = coded_table(X, y, 4, {0: 4, 1: 2000})
    tree = tree_of(algorithm, table)
    assert np.count_nonzero((tree.kind == LEAF) & (tree.weight == 0)) <= 2
    assert tree_outputs(tree, 4, table.columns).argmax(axis=1).tolist() == y.tolist()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_hundreds_of_classes_are_learned(algorithm):
    y = np.arange(3000) // 10
    table = coded_table(np.arange(3000), y, 300)
    assert tree_outputs(tree_of(algorithm, table), 300, table.columns).argmax(axis=1).tolist() == y.tolist()


def test_limits_stop_growth():
    table = random_table(3, 500, 2, missing=0)
    assert tree_of("id3", table, max_depth=2).depth == 2
    tree = tree_of("id3", table, min_gain=0.1, min_samples_split=20, min_samples_leaf=4, class_weight={"0": 3})
    assert tree.stats[tree.is_split, 1].min() > 0.1
    assert tree.n_samples[tree.is_split].min() >= 20
    assert tree.n_samples[tree.n_samples > 0].min() >= 4
    tree = tree_of("c45", table, min_impurity_decrease=0.02, pruning="none")
    assert (tree.stats[:, 1] * tree.weight / 500)[tree.is_split].min() >= 0.02


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_a_class_that_a_fold_lacks_keeps_its_place_among_the_probabilities(algorithm):
    table = repeated(range(7), [0, 0, 0, 2, 2, 2, 1])
    outputs = tree_outputs(tree_of(algorithm, table, table.labels != 1), 3, np.array([[0.0, 6.0]]))
    np.testing.assert_allclose(outputs, [[1, 0, 0], [0, 0, 1]], atol=0.01)
