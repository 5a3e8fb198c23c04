from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.metrics import r2_score

from core.boost import state
from core.data.table import Sample
from core.errors import InputError
from core.learners.gradient_boosting import GRADIENT_BOOSTING, GradientBoostingParams
from core.learners.learner import Run
from core.predict.predictor import Predictor
from core.predict.walk import find_leaves, tree_outputs
from tests.support.boosting import best_gain, derivatives, gain_of, rows_by_node
from tests.support.tables import CLOSE_OR_HUGE, coded_table, fit, random_table


def boost(table, weights=None, threads=1, **params):
    return fit("gradient_boosting", table, weights, threads, **params)


def predict(fitted, X):
    X = np.asarray(X, float)
    return Predictor.of(fitted.estimator).outputs(np.array(X.reshape(len(X), -1).T, order="C"))


def assert_same_trees(forest, other):
    assert len(forest.trees) == len(other.trees)
    for tree, twin in zip(forest.trees, other.trees, strict=True):
        assert all(np.array_equal(array, twin_array) for array, twin_array in zip(tree, twin, strict=True))


def small_table(seed, loss, n_classes, levels):
    table = random_table(seed, 150, n_classes, levels=levels)
    if loss == "poisson":
        table.target[:] = np.exp(table.target / 4).round()
    return table


LOSSES = [("log_loss", 2), ("log_loss", 3), ("squared_error", 0), ("poisson", 0), ("quantile", 0)]


@pytest.mark.parametrize("weighing", ["equal", "uneven", "skewed"])
@pytest.mark.parametrize(("loss", "n_classes"), LOSSES)
def test_each_tree_makes_the_best_splits_first_and_gives_its_leaves_their_best_values(loss, n_classes, weighing):
    rng = np.random.default_rng(1)
    table = small_table(n_classes, loss, n_classes, levels=())
    weights = {"equal": np.ones(150), "uneven": rng.integers(4, size=150), "skewed": rng.lognormal(0, 6, 150)}[weighing]
    l2 = 0.5 * weights.mean()
    params = {"loss": loss, "quantile": 0.3, "min_samples_leaf": 5, "l2_regularization": l2, "max_leaf_nodes": 6}
    forest = boost(table, weights, n_estimators=2, learning_rate=0.01, **params).estimator.body
    scores = np.tile(forest.base, (150, 1))
    for index, tree in enumerate(forest.trees):
        output = index % forest.n_outputs
        if output == 0:
            by_output = [weights[:, None] * each for each in derivatives(loss, table.target, scores, 0.3)]
        gradients, hessians = (each[:, output] for each in by_output)
        reaches = rows_by_node(tree, find_leaves(tree, table.columns)) & (weights > 0)
        assert tree.n_samples.tolist() == reaches.sum(axis=1).tolist()
        assert tree.weight == pytest.approx(reaches @ weights, rel=1e-6)
        gains = np.array([best_gain(table, rows, gradients, hessians, l2, 5) for rows in reaches])
        for node in np.flatnonzero(tree.is_split):
            rows, left = reaches[node], reaches[tree.child_start[node]]
            assert gain_of(left[rows], gradients[rows], hessians[rows], l2) == pytest.approx(gains[node], rel=5e-3)
        twigs = [node for node in np.flatnonzero(tree.is_split) if not tree.is_split[tree.children(node)].any()]
        if tree.n_leaves < 6:
            assert gains[~tree.is_split].max() < 1e-3 * gains[0]
        else:  # Before its last split, the tree had no better one to make.
            others = [np.delete(np.where(tree.is_split, 0, gains), tree.children(twig)).max() for twig in twigs]
            assert any(gains[twig] >= 0.995 * other for twig, other in zip(twigs, others, strict=True))
        values = tree_outputs(tree, forest.n_outputs, table.columns)[:, output]
        for rows in reaches[~tree.is_split]:
            expected = -gradients[rows].sum() / (hessians[rows].sum() + l2)
            if loss == "quantile":
                residuals = table.target[rows] - scores[rows, 0]
                expected = np.quantile(residuals, 0.3, weights=weights[rows], method="inverted_cdf")
            assert values[rows] == pytest.approx(float(expected), rel=5e-3 if loss in ("log_loss", "poisson") else 1e-9)
        scores[:, output] += 0.01 * values


@pytest.mark.parametrize("seed", range(5))
def test_categories_part_into_the_best_two_sets(seed):
    table = random_table(seed, 2000, 0, n_numbers=0, levels=(7,))
    tree = boost(table, n_estimators=1, max_leaf_nodes=2).estimator.body.trees[0]
    gradients, ones = table.target.mean() - table.target, np.ones(2000)
    best = best_gain(table, ones > 0, gradients, ones, 0, 20)
    assert gain_of(find_leaves(tree, table.columns) == 1, gradients, ones, 0) == pytest.approx(best)


@pytest.mark.parametrize(
    "params", [{}, {"subsample": 0.5}, {"max_bins": None}, {"max_bins": 4, "max_features": 2}, {"max_leaf_nodes": None}]
)
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_the_outputs_of_training_are_what_the_model_predicts(n_classes, params):
    table = random_table(0, 5000, n_classes, n_numbers=6, levels=(2, 3, 7, 400))
    weights = np.random.default_rng(0).integers(3, size=5000)
    fitted = boost(table, weights, n_estimators=5, **params)
    assert fitted.outputs == pytest.approx(predict(fitted, table.columns.T[weights > 0]), abs=1e-12)
    assert fitted.estimator.importances.sum() == pytest.approx(1)
    assert min(tree.n_samples.min() for tree in fitted.estimator.body.trees) >= 20


@pytest.mark.parametrize(
    ("n_rows", "n_numbers", "n_classes", "params"),
    [
        (30_000, 3, 0, {"subsample": 0.5}),
        (30_000, 20, 2, {"max_features": 0.5, "class_weight": {"0": 1e-9}}),
        (30_000, 3, 0, {"loss": "absolute_error", "early_stopping": True}),
        (20_000, 3, 6, {}),
        (500, 200, 3, {}),
        (5000, 6, 2, {"max_bins": None}),
    ],
)
def test_the_number_of_threads_changes_no_bit(n_rows, n_numbers, n_classes, params):
    table = random_table(0, n_rows, n_classes, n_numbers, levels=(3, 7, 300))
    alone, *others = (boost(table, threads=threads, n_estimators=4, **params) for threads in (1, 2, 3, 4))
    for other in others:
        assert_same_trees(alone.estimator.body, other.estimator.body)
        assert np.array_equal(alone.estimator.importances, other.estimator.importances)


def test_fits_side_by_side_with_far_more_threads_than_cores_agree():
    table = random_table(0, 40_000, 2)
    with ThreadPoolExecutor(3) as pool:
        alone, *others = pool.map(lambda threads: boost(table, threads=threads, n_estimators=5), (1, 8, 24))
    for other in others:
        assert_same_trees(alone.estimator.body, other.estimator.body)


def test_a_pool_too_small_for_every_leafs_histogram_changes_no_bit(monkeypatch):
    table = random_table(0, 10_000, 2)
    roomy = boost(table, n_estimators=3)
    monkeypatch.setattr(state, "_LEAST_POOL_BYTES", 0)
    for threads in (1, 2):
        cramped = boost(table, threads=threads, n_estimators=3)
        assert_same_trees(roomy.estimator.body, cramped.estimator.body)


def test_rows_outside_the_sample_change_no_split():
    table = random_table(0, 3000, 0)
    kept = np.arange(3000) < 2000
    alone = coded_table(table.columns.T[kept], table.target[kept], categories={3: 3, 4: 7})
    table.target[~kept] = 1e300
    X = table.columns.T
    assert predict(boost(table, kept, n_estimators=5), X) == pytest.approx(predict(boost(alone, n_estimators=5), X))


def test_the_first_rounds_are_the_model_with_fewer_estimators():
    table = random_table(0, 500, 3)
    short, long = (boost(table, n_estimators=count, subsample=0.7).estimator.body for count in (2, 5))
    assert [tree.value.tolist() for tree in short.trees] == [tree.value.tolist() for tree in long.trees[:6]]


def test_trees_keep_to_their_limits():
    table = random_table(0, 2000, 0)
    for tree in boost(table, n_estimators=3, max_depth=3, min_samples_split=600).estimator.body.trees:
        assert tree.depth <= 3
        assert tree.n_samples[tree.is_split].min() >= 600
    stumps = boost(table, n_estimators=40, max_leaf_nodes=2, max_features=1, subsample=0.25).estimator.body.trees
    assert {tree.feature[0] for tree in stumps} == set(range(5))
    assert np.mean([tree.n_samples[0] for tree in stumps]) == pytest.approx(500, rel=0.05)


@pytest.mark.parametrize(("least", "n_leaves"), [(24.9, 2), (25.1, 1)])
def test_min_impurity_decrease_is_in_the_targets_squared_units(least, n_leaves):
    table = coded_table([1, 2] * 50, [0, 10] * 50)
    assert boost(table, n_estimators=1, min_impurity_decrease=least).estimator.body.size().leaves == n_leaves


@pytest.mark.parametrize("direction", [-1, 1])
@pytest.mark.parametrize(("loss", "n_classes"), [pair for pair in LOSSES if pair[1] < 3])
def test_predictions_never_go_against_a_monotonic_constraint(loss, n_classes, direction):
    table = small_table(0, loss, n_classes, levels=(3,))
    table.columns[0] *= direction
    fitted = boost(table, loss=loss, quantile=0.7, min_samples_leaf=2, n_estimators=30, monotonic_cst={"x0": direction})
    X = np.repeat(table.columns.T, 40, axis=0)
    X[:, 0] = np.tile(np.linspace(-3, 3, 40), 150)
    steps = direction * np.diff(predict(fitted, X)[:, -1].reshape(150, 40))
    assert steps.min() >= 0
    assert steps.max() > 0


@pytest.mark.parametrize(("loss", "n_classes"), LOSSES)
def test_early_stopping_keeps_the_rounds_before_overfitting(loss, n_classes):
    table = small_table(0, loss, n_classes, levels=(3,))
    params = {"loss": loss, "quantile": 0.5, "min_samples_leaf": 2, "validation_fraction": 0.3, "learning_rate": 0.2}
    fitted = boost(table, n_estimators=1000, early_stopping=True, **params)
    assert 1 < fitted.details["rounds"] < 200
    assert len(fitted.estimator.body.trees) == fitted.details["rounds"] * fitted.estimator.body.n_outputs


def test_a_table_too_small_to_split_is_warned_of():
    assert "Lower min_samples_leaf" in boost(random_table(0, 39, 2), n_estimators=1).warnings[0]
    assert not boost(random_table(0, 40, 2), n_estimators=1).warnings


def test_progress_counts_trees():
    table, calls = random_table(0, 200, 3), []
    params = GradientBoostingParams(n_estimators=2).resolved(table.schema)
    GRADIENT_BOOSTING.fit(Sample.whole(table), params, Run(progress=lambda *call: calls.append(call)))
    assert calls == [(3, 6), (6, 6)]


def test_quantile_loss_covers_its_share_of_the_rows():
    table = random_table(0, 5000, 0)
    fitted = boost(table, loss="quantile", quantile=0.9, n_estimators=50)
    assert np.mean(table.target <= fitted.outputs[:, 0]) == pytest.approx(0.9, abs=0.01)


def test_without_bins_a_cut_falls_between_any_two_values():
    x = np.arange(5000.0)
    tree = boost(coded_table(x, x > 1234), n_estimators=1, max_bins=None).estimator.body.trees[0]
    assert tree.threshold.tolist() == [1234.5, 0, 0]


def test_thousands_of_categories_are_each_learned():
    rng = np.random.default_rng(0)
    effects, codes, sign = rng.normal(size=3000), rng.integers(3000, size=120_000), rng.choice([-1, 1], 120_000)
    y = effects[codes] * (1 + sign)
    fitted = boost(coded_table(np.column_stack([codes, sign]), y, categories={0: 3000}), n_estimators=50)
    assert r2_score(2 * effects, predict(fitted, np.column_stack([np.arange(3000), np.ones(3000)]))) > 0.97


def test_many_meaningless_categories_do_not_crowd_out_a_weak_signal():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(500, size=10_000), rng.normal(size=10_000)])
    fitted = boost(
        coded_table(X, 0.15 * X[:, 1] + rng.normal(size=10_000), categories={0: 500}), max_leaf_nodes=2, n_estimators=3
    )
    assert fitted.estimator.importances.tolist() == [0, 1]


@pytest.mark.parametrize("is_weighted", [False, True])
def test_an_outlier_in_the_target_leaves_precision_for_the_other_rows(is_weighted):
    rng = np.random.default_rng(0)
    X = np.column_stack([np.arange(100_000) < 20, rng.normal(size=100_000)])
    y = np.where(X[:, 0], 1e8, X[:, 1])
    fitted = boost(coded_table(X, y), 1 + is_weighted * rng.random(100_000), n_estimators=1, learning_rate=1)
    assert r2_score(y[20:], fitted.outputs[20:]) > 0.99


def test_light_rows_are_learned_beside_far_heavier_ones():
    x = np.random.default_rng(0).uniform(-1, 1, 50_000)
    y = np.where(x < 0, 0, np.sin(20 * x) > 0)
    fitted = boost(coded_table(x, y, 2), np.where(x < -0.9, 1e7, 1.0), n_estimators=40)
    assert np.mean(fitted.outputs.argmax(axis=1) == y) > 0.98


def test_a_rare_class_does_not_make_the_scores_diverge():
    table = random_table(0, 20_000, 3)
    table.target[:8] = 3
    fitted = boost(coded_table(table.columns.T, table.target, 4), n_estimators=30, learning_rate=0.3)
    assert -np.log(fitted.outputs[np.arange(20_000), table.target.astype(int)]).mean() < 0.9


@pytest.mark.parametrize("x", CLOSE_OR_HUGE)
def test_close_or_huge_values_stay_apart(x):
    fitted = boost(coded_table(x * 50, [0, 0, 1, 1] * 50, 2))
    assert predict(fitted, x).argmax(axis=1).tolist() == [0, 0, 1, 1]
    assert {tree.n_leaves for tree in fitted.estimator.body.trees[:50]} == {2}


@pytest.mark.parametrize(("low", "high"), [(1000000000000.5, 1000000000002.5), (1e-300, 3e-300), (-1e300, 1e300)])
def test_the_targets_offset_and_scale_cost_no_precision(low, high):
    y = [low] * 4 + [high] * 2
    fitted = boost(coded_table([1, 2, 3, 4, 5, 6] * 50, y * 50), n_estimators=1, learning_rate=1, max_depth=1)
    assert fitted.estimator.body.trees[0].threshold[0] == 4.5
    assert predict(fitted, range(1, 7))[:, 0] == pytest.approx(y, rel=1e-15, abs=0)


@pytest.mark.parametrize("categories", [None, {0: 4}])
@pytest.mark.parametrize("heavier", [0, 1])
def test_an_unknown_value_that_training_never_saw_follows_the_heavier_child(heavier, categories):
    y = [0, 0, heavier, 1, 1] * 50
    fitted = boost(coded_table(y, y, 2, categories))
    assert predict(fitted, [np.nan, 3] if categories else [np.nan]).argmax(axis=1).tolist() in (
        [heavier],
        [heavier] * 2,
    )


def test_being_unknown_is_learned():
    fitted = boost(coded_table([1, 2, np.nan] * 50, [0, 0, 1] * 50, 2))
    assert predict(fitted, [-1e9, 1e9, np.nan]).argmax(axis=1).tolist() == [0, 0, 1]


@pytest.mark.parametrize(("y", "expected"), [([0, 0, 0, 0], [1.0]), ([0, 0, 0, 1], [0.75, 0.25])])
@pytest.mark.parametrize("x", [5, np.nan])
def test_with_nothing_to_split_on_the_answer_is_the_shares_of_the_classes(x, y, expected):
    fitted = boost(coded_table([x] * 200, y * 50, len(expected)), threads=2)
    assert predict(fitted, [5])[0] == pytest.approx(expected)
    assert fitted.estimator.body.size().depth == 0
    assert fitted.estimator.importances.tolist() == [0]


@pytest.mark.parametrize("first", [1, 1e9])
@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_a_row_of_weight_zero_is_absent_and_the_scale_of_weights_is_nothing(scale, first):
    table = coded_table([1, 2, 3, 9, 10] * 50, [0, 0, 1, 1, 1] * 50, 2)
    fitted = boost(table, scale * np.array([first, 1, 0, 1, 1] * 50))
    assert fitted.estimator.body.trees[0].threshold[0] == 5.5
    assert predict(fitted, [1, 2, 9, 10]).argmax(axis=1).tolist() == [0, 0, 1, 1]


def test_a_class_that_the_sample_lacks_keeps_its_column_and_a_finite_loss():
    table = coded_table(range(7), [0, 0, 0, 2, 2, 2, 1], 3)
    outputs = predict(boost(table, [1] * 6 + [0], min_samples_leaf=1, subsample=0.3), range(7))
    assert outputs.argmax(axis=1)[[0, 5]].tolist() == [0, 2]
    assert np.isfinite(np.log(outputs)).all()


@pytest.mark.parametrize(
    ("y", "n_classes", "params", "message"),
    [
        ([0, 1], 2, {"loss": "poisson"}, "serves regression"),
        ([0, 1], 0, {"loss": "quantile"}, "needs quantile"),
        ([-1, 3], 0, {"loss": "poisson"}, "0 or more"),
        ([0, 0], 0, {"loss": "poisson"}, "not all 0"),
        ([1], 0, {"early_stopping": True}, "too few"),
        ([0, 1, 2], 3, {"monotonic_cst": {"x0": 1}}, "two classes"),
    ],
)
def test_parameters_that_do_not_fit_the_table_are_refused(y, n_classes, params, message):
    with pytest.raises(InputError, match=message):
        boost(coded_table(y, y, n_classes), **params)
