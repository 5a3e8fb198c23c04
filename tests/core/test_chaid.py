import math

import numpy as np
import pytest
from scipy import special, stats

from core.chaid.significance import log_chi_square_tail, log_f_tail, log_free_groupings
from core.data.table import Table
from core.model.tree import INTERVALS, THRESHOLD
from core.predict.predictor import Predictor
from core.predict.walk import find_leaves
from tests.support.kass import best_split, deciles
from tests.support.reference import held_out_outputs, reference_result, reference_table
from tests.support.tables import CLOSE_OR_HUGE, coded_table, fit, random_table


def chaid(table, weights=None, **params):
    return fit("chaid", table, weights, **params).estimator


def grow(table, weights=None, **params):
    return chaid(table, weights, **params).body.trees[0]


def predict(estimator, x):
    return Predictor.of(estimator).outputs(np.array([x], float))


def stat(estimator, name):
    return estimator.body.trees[0].stats[:, estimator.body.stat_names.index(name)]


def rows_by_node(tree, table):
    reached = np.zeros((tree.n_nodes, table.n_rows), bool)
    reached[find_leaves(tree, table.columns), np.arange(table.n_rows)] = True
    for node in reversed(range(1, tree.n_nodes)):
        reached[tree.parents()[node]] |= reached[node]
    return reached


def assert_follows_kass(table, weights, max_depth, alpha_merge=0.05, alpha_split=0.05, min_samples_leaf=1):
    params = {"alpha_merge": alpha_merge, "min_samples_leaf": min_samples_leaf}
    estimator = chaid(table, weights, max_depth=max_depth, alpha_split=alpha_split, **params)
    tree, is_ordered = estimator.body.trees[0], table.n_categories == 0
    levels = np.array([deciles(x) if ordered else x for x, ordered in zip(table.columns, is_ordered, strict=True)])
    reached, cases = rows_by_node(tree, table), weights / weights.mean()
    assert tree.n_nodes > 1
    for node in np.flatnonzero(tree.depths() < max_depth):
        rows = reached[node]
        split = best_split(levels[:, rows], is_ordered, table.target[rows], cases[rows], table.n_classes, **params)
        assert tree.is_split[node] == (split is not None and split.log_p < math.log(alpha_split))
        if tree.is_split[node]:
            assert tree.feature[node] == split.feature
            assert reached[tree.children(node)][:, rows].tolist() == np.array(split.groups).tolist()
            found = [stat(estimator, name)[node] for name in ("chi_square" if table.n_classes else "f", "df", "log_p")]
            assert found == pytest.approx([split.statistic, split.df, split.log_p])


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("params", [{}, {"min_samples_leaf": 25}, {"alpha_merge": 0.4, "alpha_split": 0.5}])
def test_splits_are_those_of_kass(n_classes, params):
    table = random_table(n_classes + len(params), 500, n_classes, n_numbers=2, levels=(6,))
    assert_follows_kass(table, np.ones(500), max_depth=2 if n_classes == 0 else 3, **params)


def test_weighted_splits_are_those_of_kass():
    table = random_table(0, 600, 3)
    few_valued = Table(table.schema, table.columns.round().clip(-3, 6), table.target)
    assert_follows_kass(few_valued, np.random.default_rng(0).uniform(0.1, 9, 600), max_depth=3)


@pytest.mark.parametrize("data", ["titanic", "vote", "credit_g", "labor", "watermelon_2"])
def test_splits_of_public_tables_are_those_of_kass(data):
    table = reference_table(data, "chaid")
    assert_follows_kass(table, np.ones(table.n_rows), max_depth=2)


# On tables of a few dozen rows the peer, which makes no Bonferroni adjustment, splits where Kass's method does not.
@pytest.mark.parametrize("data", ["adult", "credit_g", "mushroom", "soybean", "telco_churn", "titanic", "vote"])
def test_is_within_a_point_of_the_python_package(data):
    table = reference_table(data, "chaid")
    accuracy = (held_out_outputs("chaid", table, max_depth=3).argmax(axis=1) == table.target).mean()
    assert accuracy >= reference_result(data, "chaid")["cv_accuracy"] - 0.01


@pytest.mark.parametrize("df", [1.0, 2.0, 7.0, 300.0, 90_000.0])
def test_tails_are_those_of_scipy(df):
    for p in (0.999999, 0.9, 0.5, 0.3, 0.01, 1e-9, 1e-250):
        assert log_chi_square_tail(stats.chi2.isf(p, df), df) == pytest.approx(math.log(p), rel=1e-7)
    for df_within in (1.0, 4.0, 150.0, 2e6):
        for f in (0.01, 0.9, 1.0, 1.01, 1.1, 3.0, 40.0):
            if (p := special.fdtrc(df, df_within, f)) > 1e-290:
                assert log_f_tail(f, df, df_within) == pytest.approx(math.log(p), rel=1e-6, abs=1e-8)


def test_tails_go_on_where_p_underflows():
    assert log_chi_square_tail(1e6, 1.0) == pytest.approx(math.log(2) + special.log_ndtr(-1e3), rel=1e-12)
    assert log_chi_square_tail(1e6, 2.0) == pytest.approx(-5e5, rel=1e-12)
    assert log_f_tail(1e6, 2.0, 1e6) == pytest.approx(-5e5 * math.log(3), rel=1e-9)


@pytest.mark.parametrize(("n_levels", "n_groups"), [(2, 2), (9, 4), (100, 100), (700, 30)])
def test_unordered_groupings_are_stirling_numbers(n_levels, n_groups):
    expected = math.log(special.stirling2(n_levels, n_groups, exact=True))
    assert log_free_groupings(n_levels, n_groups, np.empty(n_groups + 1)) == pytest.approx(expected, abs=1e-9)


def test_the_stronger_feature_wins_where_both_p_values_underflow():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=50_000)
    estimator = chaid(coded_table(np.column_stack([y ^ (rng.random(50_000) < e) for e in (0.2, 0.1)]), y, 2))
    assert (estimator.body.trees[0].feature[0], stat(estimator, "p")[0]) == (1, 0)
    assert -1e5 < stat(estimator, "log_p")[0] < -1e4


@pytest.mark.parametrize(("label", "n_branches"), [(0, 3), (1, 3), (2, 3), (3, 4)])
def test_missing_values_join_the_group_that_they_resemble_or_stand_alone(label, n_branches):
    tree = grow(coded_table([1, 2, 3, 4, 5, np.nan] * 30, [0, 0, 1, 2, 2, label] * 30, 4))
    assert (tree.kind[0], tree.key.tolist()) == (INTERVALS, [2.5, 3.5, np.inf])
    assert (tree.unknown_branch[0], len(tree.children(0))) == (label, n_branches)


def test_being_missing_can_be_the_only_difference():
    estimator = chaid(coded_table([1, 2, np.nan] * 30, [0, 0, 1] * 30, 2))
    assert predict(estimator, [-1e300, 1e300, np.nan]).argmax(axis=1).tolist() == [0, 0, 1]


def test_a_dominant_value_does_not_swallow_its_neighbours():
    x = np.concatenate([-np.arange(1, 41), np.zeros(920), np.arange(1, 41)])
    assert grow(coded_table(x, np.sign(x) + 1, 3)).key.tolist() == [-0.5, 0.5, np.inf]


def test_deciles_hold_equal_weights():
    x = np.arange(300)
    tree = grow(coded_table(x, x), np.where(x < 100, 2, 1), max_depth=1)
    assert tree.n_samples.tolist() == [300] + [20] * 5 + [40] * 5


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_thousands_of_levels_fall_into_their_true_groups(n_classes):
    rng = np.random.default_rng(0)
    X = rng.integers(5000, size=(60_000, 2))
    tree = grow(coded_table(X, X[:, 1] % (n_classes or 3), n_classes, categories={0: 5000, 1: 5000}))
    assert (tree.feature[0], tree.depth, tree.n_leaves) == (1, 1, n_classes or 3)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_column_of_many_meaningless_levels_is_not_split_on(n_classes):
    rng = np.random.default_rng(0)
    table = coded_table(rng.integers(2000, size=40_000), rng.integers(2, size=40_000), n_classes, {0: 2000})
    assert grow(table).n_leaves == 1


@pytest.mark.parametrize("x", CLOSE_OR_HUGE)
def test_close_and_huge_values_are_told_apart(x):
    estimator = chaid(coded_table(x * 50, [0, 0, 1, 1] * 50, 2))
    assert estimator.body.size().leaves == 2
    assert predict(estimator, x)[:, 1].tolist() == [0, 0, 1, 1]


def test_a_threshold_is_a_short_number():
    tree = grow(coded_table([0.00412, 0.00413, 0.00414, 0.00415] * 50, [0, 0, 1, 1] * 50, 2))
    assert (tree.kind[0], tree.threshold[0]) == (THRESHOLD, 0.004135)


@pytest.mark.parametrize(("low", "high"), [(1000000000000.5, 1000000000002.5), (-1.7e308, 1.7e308), (1e-300, 3e-300)])
def test_the_offset_and_scale_of_the_target_do_not_matter(low, high):
    tree = grow(coded_table([1, 2, 3, 4, 5, 6] * 50, ([low] * 4 + [high] * 2) * 50))
    assert (tree.threshold[0], tree.value[1:].tolist()) == (4.5, [low, high])
    assert np.isfinite(tree.stats).all()


@pytest.mark.parametrize("categories", [{}, {0: 2}])
@pytest.mark.parametrize("y", [[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]])
def test_a_value_that_training_never_saw_follows_the_heaviest_branch(y, categories):
    assert predict(chaid(coded_table(y * 50, y * 50, 2, categories)), [np.nan]).argmax() == y[2]


@pytest.mark.parametrize("x", [5, np.nan])
def test_nothing_to_split_on_gives_one_leaf(x):
    estimator = chaid(coded_table([x] * 200, [0, 0, 0, 1] * 50, 2))
    assert (predict(estimator, [1]).tolist(), estimator.importances.tolist()) == ([[0.75, 0.25]], [0])


@pytest.mark.parametrize("weights", [np.array([1, 1, 0, 1, 1]) * s for s in (1, 1e-12, 1e12)] + [[1e9, 1, 0, 1, 1]])
def test_rows_of_no_weight_are_absent_and_the_scale_of_weights_does_not_matter(weights):
    tree = grow(coded_table([1, 2, 3, 9, 10] * 50, [0, 0, 1, 1, 1] * 50, 2), np.tile(weights, 50))
    assert (tree.threshold[0], tree.n_samples.tolist()) == (5.5, [200, 100, 100])


def test_a_class_absent_from_the_sample_keeps_its_place():
    table = coded_table([1, 2, 3, 4, 5, 6, 7] * 20, [0, 0, 0, 2, 2, 2, 1] * 20, 3)
    assert predict(chaid(table, table.target != 1), [1, 7]).tolist() == [[1, 0, 0], [0, 0, 1]]


@pytest.mark.parametrize("n_classes", [0, 3])
def test_every_node_describes_the_rows_that_reach_it(n_classes):
    table, weights = random_table(0, 2000, n_classes), np.random.default_rng(0).uniform(0.5, 2, 2000)
    fitted = fit("chaid", table, weights, min_impurity_decrease=0.002, min_samples_split=60)
    tree, impurity, gain = fitted.estimator.body.trees[0], *fitted.estimator.body.trees[0].stats.T[:2]
    y = np.eye(n_classes)[table.labels] if n_classes else table.target[:, np.newaxis]
    assert fitted.leaves.tolist() == find_leaves(tree, table.columns).tolist()
    for node, rows in enumerate(rows_by_node(tree, table)):
        mean = np.average(y[rows], axis=0, weights=weights[rows])
        assert tree.node_values(table.n_outputs)[node] == pytest.approx(mean)
        assert impurity[node] == pytest.approx(np.average(((y[rows] - mean) ** 2).sum(axis=1), weights=weights[rows]))
        if children := tree.children(node):
            below = np.average(impurity[children], weights=tree.weight[children])
            assert gain[node] == pytest.approx(impurity[node] - below)
            assert gain[node] * tree.weight[node] / 2000 >= 0.002
            assert tree.n_samples[node] == rows.sum() >= 60


@pytest.mark.parametrize("n_classes", [0, 3])
def test_no_number_of_threads_changes_a_bit(n_classes):
    one, three = (grow(random_table(0, 5000, n_classes), threads=threads) for threads in (1, 3))
    assert all(np.array_equal(mine, theirs) for mine, theirs in zip(one, three, strict=True))
