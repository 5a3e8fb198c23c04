import numpy as np
import pytest
from sklearn import ensemble
from sklearn.tree import DecisionTreeClassifier

from core.data.table import Sample
from core.ensemble.bags import Bags
from core.errors import InputError
from core.hashing import tree_key
from core.learners.learner import Run
from core.learners.registry import LEARNERS
from core.predict.predictor import Predictor
from core.predict.walk import tree_outputs
from tests.support.tables import coded_table, fit, random_table

AVERAGES = ["bagging", "random_forest", "extra_trees"]
ENSEMBLES = [*AVERAGES, "adaboost"]
VARIANTS = [
    (0, {}),
    (3, {}),
    (3, {"voting": "hard", "min_samples_leaf": 5}),
    (2, {"max_bins": None, "max_features_per_tree": 0.5}),
    (0, {"criterion": "absolute_error", "bootstrap": False, "max_samples": 0.5}),
    (0, {"ccp_alpha": 0.02}),
    (3, {"estimator": "id3", "min_gain": 0.01}),
    (3, {"estimator": "c45", "voting": "hard"}),
    (2, {"estimator": "c45", "confidence": 0.1, "max_features_per_tree": 3}),
]


def resolved(algorithm, table, **params):
    return LEARNERS[algorithm].params(**params).resolved(table.schema)


def outputs_of(fitted, columns):
    return Predictor.of(fitted.estimator).outputs(columns)


def assert_same_forest(fitted, other):
    for tree, twin in zip(fitted.estimator.body.trees, other.estimator.body.trees, strict=True):
        assert all(map(np.array_equal, tree, twin, strict=True))
    assert np.array_equal(fitted.estimator.body.weights, other.estimator.body.weights)
    assert np.array_equal(fitted.estimator.importances, other.estimator.importances)


@pytest.mark.parametrize(("n_classes", "given"), VARIANTS, ids=str)
def test_training_and_out_of_bag_outputs_are_what_the_trees_predict(n_classes, given):
    table = random_table(0, 300, n_classes)
    sample = Sample.whole(table).reweighted(np.arange(300) % 5 > 0)
    params = resolved("bagging", table, n_estimators=4, **given)
    fitted = LEARNERS["bagging"].fit(sample, params, Run(threads=2, out_of_bag=True))
    assert np.array_equal(fitted.outputs, outputs_of(fitted, table.columns)[sample.rows])

    answers = np.array([tree_outputs(tree, table.n_outputs, table.columns) for tree in fitted.estimator.body.trees])
    answers = np.eye(n_classes)[answers.argmax(axis=2)] if params.voting == "hard" else answers
    is_unseen = np.array([params.bags(sample).draw(tree_key(0, index)).weights == 0 for index in range(4)])
    expected = [answers[is_unseen[:, row], row].mean(axis=0) for row in sample.rows if is_unseen[:, row].any()]
    is_scored = is_unseen.any(axis=0)[sample.rows]
    assert fitted.out_of_bag[is_scored] == pytest.approx(np.array(expected))
    assert np.isnan(fitted.out_of_bag[~is_scored]).all()


@pytest.mark.parametrize(("n_classes", "given"), VARIANTS, ids=str)
def test_ranges_of_trees_join_into_the_very_fit_of_one_run(n_classes, given):
    table, learner = random_table(1, 200, n_classes), LEARNERS["bagging"]
    sample, params, run = Sample.whole(table), resolved("bagging", table, n_estimators=5, **given), Run(out_of_bag=True)
    whole = learner.fit(sample, params, run)
    joined = learner.join(
        sample, params, run, [learner.fit(sample, params, Run(trees=range(*r))) for r in [(2,), (2, 5)]]
    )
    assert_same_forest(whole, joined)
    np.testing.assert_array_equal([whole.outputs, whole.out_of_bag], [joined.outputs, joined.out_of_bag])


@pytest.mark.parametrize("algorithm", ["random_forest", "extra_trees", "adaboost"])
def test_the_number_of_threads_changes_no_bit(algorithm):
    X = np.tile([[1, 6], [2, 1], [3, 5], [4, 2], [5, 4], [6, 3]], (50_000, 1))
    table = coded_table(X, np.tile([0.1, 0.7, 0.2, 1.3, 0.3, 2.9], 50_000))
    alone, *others = (fit(algorithm, table, threads=threads, n_estimators=4, max_depth=2) for threads in (1, 2, 3))
    for other in others:
        assert_same_forest(alone, other)
        assert np.array_equal(alone.outputs, other.outputs)


@pytest.mark.parametrize("algorithm", ENSEMBLES)
@pytest.mark.parametrize("n_classes", [0, 2, 4])
def test_accuracy_is_level_with_scikit_learn(algorithm, n_classes):
    table = random_table(2, 5000, n_classes, n_numbers=5, levels=(), missing=0)
    X, y, is_train = table.columns.T, table.target, np.arange(5000) < 800
    name = {"adaboost": "AdaBoost"}.get(algorithm, algorithm.title().replace("_", ""))
    theirs = getattr(ensemble, name + ("Classifier" if n_classes else "Regressor"))(n_estimators=30, random_state=0)
    ours = outputs_of(fit(algorithm, table, is_train, n_estimators=30), table.columns)[~is_train]
    truth = y[~is_train]
    score = np.mean(ours.argmax(axis=1) == truth) if n_classes else 1 - np.mean((ours[:, 0] - truth) ** 2) / truth.var()
    assert score > theirs.fit(X[is_train], y[is_train]).score(X[~is_train], truth) - 0.015


@pytest.mark.parametrize(("n_classes", "learning_rate"), [(2, 1.0), (4, 0.5)])
def test_samme_gives_scikit_learns_weights_and_classes(n_classes, learning_rate):
    table = random_table(3, 250, n_classes, n_numbers=2, levels=(), missing=0)
    weights = np.random.default_rng(0).uniform(0.5, 2, 250)
    theirs = ensemble.AdaBoostClassifier(DecisionTreeClassifier(max_depth=1), learning_rate=learning_rate)
    theirs.fit(table.columns.T, table.target, weights)
    ours = fit("adaboost", table, weights, learning_rate=learning_rate)
    assert ours.estimator.body.weights == pytest.approx(theirs.estimator_weights_)
    assert ours.estimator.importances == pytest.approx(theirs.feature_importances_)
    assert np.array_equal(outputs_of(ours, table.columns).argmax(axis=1), theirs.predict(table.columns.T))


@pytest.mark.parametrize("loss", ["linear", "square", "exponential"])
def test_r2_weighs_each_tree_as_drucker_does(loss):
    table = random_table(4, 300, 0)
    forest = fit("adaboost", table, n_estimators=6, loss=loss, learning_rate=0.7).estimator.body
    weights = np.ones(300)
    for tree, say in zip(forest.trees, forest.weights, strict=True):
        errors = abs(tree_outputs(tree, 1, table.columns)[:, 0] - table.target)
        errors /= errors.max()
        losses = {"linear": errors, "square": errors**2, "exponential": 1 - np.exp(-errors)}[loss]
        mean_loss = np.average(losses, weights=weights)
        beta = mean_loss / (1 - mean_loss)
        assert say == pytest.approx(0.7 * np.log(1 / beta))
        weights *= beta ** (0.7 * (1 - losses))
    assert (len(forest.trees), forest.combiner) == (6, "median")


@pytest.mark.parametrize("estimator", ["id3", "c45"])
def test_boosting_multiway_trees_fits_better_than_the_first_alone(estimator):
    table = random_table(5, 400, 3)
    fits = [fit("adaboost", table, estimator=estimator, n_estimators=count) for count in (1, 15)]
    first, all_ = (np.mean(outputs_of(one, table.columns).argmax(axis=1) == table.target) for one in fits)
    assert all_ > first + 0.03


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_perfect_tree_ends_adaboost(n_classes):
    table = coded_table([1, 2, 3, 4] * 50, [0, 0, 1, 1] * 50, n_classes)
    fitted = fit("adaboost", table)
    assert np.array_equal(outputs_of(fitted, table.columns)[:, -1], table.target)
    assert fitted.warnings == ("AdaBoost stopped at 1 of 50 trees: the last one makes no error.",)


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("copies", [1, 50])
def test_a_first_tree_no_better_than_chance_is_an_error(n_classes, copies):
    with pytest.raises(InputError, match="no better than chance"):
        fit("adaboost", coded_table([1, 1, 2, 2] * copies, [0, 1, 0, 1] * copies, n_classes))


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("learning_rate", [5, 1e100])
def test_a_high_learning_rate_overflows_nothing(n_classes, learning_rate):
    table = coded_table(range(6), [0, 0, 1, 0, 1, 1], n_classes)
    fitted = fit("adaboost", table, learning_rate=learning_rate, n_estimators=200)
    assert np.isfinite(outputs_of(fitted, table.columns)).all()
    assert fitted.estimator.importances.tolist() == [1]


@pytest.mark.parametrize("algorithm", ENSEMBLES)
@pytest.mark.parametrize("max_bins", [255, None])
def test_one_class_or_nothing_to_split_on_gives_single_leaves(algorithm, max_bins):
    for table in coded_table([1, 2, 3, 4], [0] * 4, 1), coded_table([5] * 4, [0, 0, 0, 1], 2), coded_table([1], [2.5]):
        fitted = fit(algorithm, table, max_bins=max_bins)
        assert fitted.estimator.body.size().depth == 0
        assert not fitted.estimator.importances.any()
        assert outputs_of(fitted, table.columns).argmax() == 0


@pytest.mark.parametrize("algorithm", ENSEMBLES)
def test_rows_of_no_weight_are_as_if_absent(algorithm):
    table = random_table(6, 300, 3)
    weights = np.random.default_rng(0).integers(3, size=300)
    without = coded_table(table.columns.T[weights > 0], table.target[weights > 0], 3, {3: 3, 4: 7})
    assert_same_forest(
        fit(algorithm, table, weights, n_estimators=5), fit(algorithm, without, weights[weights > 0], n_estimators=5)
    )


def test_a_bootstrap_never_draws_only_rows_of_no_weight_nor_loses_a_rare_class():
    table = coded_table([1, 2, 3, 9, 10], [0, 0, 1, 2, 2], 3)
    outputs = outputs_of(fit("random_forest", table, [1, 0, 0, 0, 1]), table.columns)
    assert outputs.sum(axis=1) == pytest.approx(1)
    assert outputs.argmax(axis=1).tolist() == [0, 0, 0, 2, 2]


@pytest.mark.parametrize("weights", [[1, 1, 0, 1, 1], [5, 1e-30, 0, 1, 4], [1e-3, 1, 1, 1, 0]])
def test_a_bootstrap_draws_rows_in_proportion_to_their_weights(weights):
    sample = Sample(coded_table(range(5), range(5)), np.array(weights, float))
    counts = Bags(sample, 100_000, replaces=True).draw(tree_key(0, 0)).weights
    assert counts / 100_000 == pytest.approx(sample.weights / sum(weights), abs=0.005)
    assert (counts.sum(), counts[sample.weights == 0].sum()) == (100_000, 0)


@pytest.mark.parametrize(("max_samples", "n_rows"), [(None, 200), (1, 200), (1.0, 200), (0.25, 50), (7, 7), (900, 200)])
@pytest.mark.parametrize("bootstrap", [False, True])
def test_max_samples_is_the_number_of_draws(max_samples, n_rows, bootstrap):
    fitted = fit("bagging", random_table(0, 200, 2), max_samples=max_samples, bootstrap=bootstrap)
    assert {tree.weight[0] for tree in fitted.estimator.body.trees} == {n_rows}


def test_each_tree_keeps_to_its_own_features():
    forest = fit("bagging", random_table(0, 300, 0), max_features_per_tree=2).estimator.body
    used = {frozenset(tree.feature[tree.is_split]) for tree in forest.trees}
    assert {len(features) for features in used} == {2}
    assert len(used) > 3


@pytest.mark.parametrize("max_bins", [255, None])
def test_no_column_wins_the_ties_of_every_tree(max_bins):
    x = np.random.default_rng(0).normal(size=200)
    fitted = fit("bagging", coded_table(np.column_stack([x, x]), x), n_estimators=100, max_bins=max_bins)
    assert fitted.estimator.importances == pytest.approx([0.5, 0.5], abs=0.15)


@pytest.mark.parametrize("algorithm", ENSEMBLES)
@pytest.mark.parametrize("n_classes", [0, 2])
def test_monotonic_constraints_hold_for_every_row(algorithm, n_classes):
    table = random_table(6, 300, n_classes)
    fitted = fit(algorithm, table, n_estimators=5, max_depth=9, monotonic_cst={"x0": 1, "x1": -1})
    for feature, direction in [(0, 1), (1, -1)]:
        columns = table.columns.repeat(30, axis=1)
        columns[feature] = np.tile(np.linspace(-3, 3, 30), 300)
        assert (np.diff(outputs_of(fitted, columns)[:, -1].reshape(300, 30)) * direction >= -1e-15).all()
    assert fitted.estimator.importances[0] > 0


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "given", "expected"),
    [
        ("random_forest", 2, {}, {"n_estimators": 100, "max_features": "sqrt", "bootstrap": True, "max_bins": 255}),
        ("random_forest", 2, {"max_features": None}, {"max_features": None}),
        ("extra_trees", 0, {}, {"max_features": None, "bootstrap": False, "splitter": "random"}),
        ("bagging", 2, {}, {"n_estimators": 10, "max_features": None, "pruning": "none"}),
        ("bagging", 2, {"estimator": "c45"}, {"min_samples_leaf": 2, "pruning": "error_based", "max_bins": None}),
        ("bagging", 2, {"estimator": "c45", "pruning": "none"}, {"pruning": "none", "criterion": "entropy"}),
        ("adaboost", 2, {}, {"n_estimators": 50, "max_depth": 1}),
        ("adaboost", 0, {}, {"max_depth": 3}),
        ("adaboost", 2, {"estimator": "c45"}, {"max_depth": None}),
    ],
)
def test_the_defaults_follow_the_task_and_the_estimator(algorithm, n_classes, given, expected):
    table = random_table(0, 20, n_classes)
    in_force = resolved(algorithm, table, **given).model_dump()
    assert in_force | expected == in_force
    assert resolved(algorithm, table, **in_force).model_dump() == in_force


@pytest.mark.parametrize(
    ("n_classes", "given", "name"),
    [
        (0, {"voting": "hard"}, "voting"),
        (0, {"estimator": "id3"}, "estimator"),
        (2, {"estimator": "c45", "max_features": 2}, "max_features"),
        (2, {"estimator": "id3", "criterion": "gini"}, "criterion"),
        (2, {"min_gain": 0.1}, "min_gain"),
    ],
)
def test_a_parameter_that_cannot_apply_is_refused_by_name(n_classes, given, name):
    with pytest.raises(InputError) as refusal:
        resolved("bagging", random_table(0, 20, n_classes), **given)
    assert refusal.value.loc == ("params", name)


@pytest.mark.parametrize("algorithm", ["random_forest", "adaboost"])
def test_progress_is_reported_tree_by_tree(algorithm):
    table, seen = random_table(0, 200, 2), []
    run = Run(threads=3, progress=lambda *pair: seen.append(pair))
    LEARNERS[algorithm].fit(Sample.whole(table), resolved(algorithm, table, n_estimators=7), run)
    assert seen == [(done, 7) for done in range(8)]


def test_a_forest_that_cannot_fit_fails_at_its_first_tree_and_says_what_to_lower():
    table, seen = random_table(0, 2000, 0), []
    run = Run(progress=lambda done, total: seen.append(done), memory=2**30)
    with pytest.raises(InputError, match=r"10,000 trees .* 1\.00 GiB .* Lower n_estimators, max_depth"):
        LEARNERS["random_forest"].fit(Sample.whole(table), resolved("random_forest", table, n_estimators=10_000), run)
    assert seen == [0]


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_a_forest_is_not_drawn_to_many_categories_that_mean_nothing(n_classes):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(4000, 3)), rng.integers(500, size=4000)])
    y = X[:, :3].sum(axis=1) + rng.normal(size=4000)
    table = coded_table(X, y.argsort().argsort() * n_classes // 4000 if n_classes else y, n_classes, {3: 500})
    importances = fit("random_forest", table, n_estimators=10, max_features=None).estimator.importances
    assert importances[3] < importances[:3].min()
