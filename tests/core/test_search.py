import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from core.errors import InputError
from core.evaluate import search, staged
from core.evaluate.candidates import list_candidates
from core.evaluate.cuts import Cut, Family, families
from core.learners.registry import LEARNERS
from core.metrics.scores import METRICS
from core.spec import DEFAULT_CEILINGS, Ceilings, TrainingSpec
from core.train import check_spec
from tests.support.training import random_columns, trained

BY_COLUMN = {"validation": {"column": "fold"}, "weight": "w"}
TREE_LIMITS = {
    "max_depth": [2, 4, None],
    "min_samples_split": [2, 25, 0.2],
    "min_impurity_decrease": [0, 0.004],
    "min_impurity_split": [0, 0.3],
}
PRUNED = {"max_depth": [3, None], "ccp_alpha": [0, 0.002, 0.02]}
FOREST = {"n_estimators": [1, 3, 8], "max_depth": [1, 3, None], "min_samples_split": [2, 30]}
ROUNDS = {"n_estimators": [1, 4, 9], "max_depth": [1, 3]}


def candidates_of(ceilings=DEFAULT_CEILINGS, **spec):
    return list_candidates(TrainingSpec(target="y", **spec), ceilings)


def assert_same_search(first, second):
    """A metric may add up the same terms in another order, so its last digits are free."""
    assert first.search.best == second.search.best
    for ours, theirs in zip(first.search.candidates, second.search.candidates, strict=True):
        assert ours.model_dump(exclude={"params"}) == pytest.approx(theirs.model_dump(exclude={"params"}), abs=1e-13)
    validations = (found.report.scores.validation.model_dump(include=set(METRICS)) for found in (first, second))
    assert next(validations) == pytest.approx(next(validations), abs=1e-13)


def one_fit_each(candidates):
    return [Family(params, (position,), (Cut(),)) for position, params in enumerate(candidates)]


@pytest.mark.parametrize(
    ("algorithm", "params", "grid", "n_classes", "scoring"),
    [
        ("cart", {}, TREE_LIMITS, 2, "roc_auc"),
        ("cart", {"criterion": "entropy", "class_weight": "balanced"}, TREE_LIMITS, 4, "f1_macro"),
        ("cart", {"splitter": "random", "max_features": 2}, TREE_LIMITS, 3, "log_loss"),
        ("cart", {}, TREE_LIMITS, 0, "r2"),
        ("cart", {"criterion": "absolute_error"}, TREE_LIMITS, 0, "mae"),
        ("cart", {"monotonic_cst": {"x0": -1, "x1": 1}}, TREE_LIMITS, 0, "rmse"),
        ("cart", {}, PRUNED, 2, "average_precision"),
        ("cart", {}, PRUNED, 0, "r2"),
        ("cart", {"pruning": "reduced_error"}, {"ccp_alpha": [0, 0.002, 0.02]}, 2, "log_loss"),
        ("id3", {}, PRUNED | {"min_samples_split": [2, 25]}, 3, "log_loss"),
        ("chaid", {}, {"max_depth": [1, 4], "min_samples_split": [2, 60], "min_impurity_decrease": [0, 0.1]}, 0, "r2"),
        ("c45", {}, {"ccp_alpha": [0, 0.01, 0.05]}, 2, "roc_auc"),
        ("random_forest", {}, FOREST, 2, "roc_auc"),
        ("random_forest", {"max_bins": None, "voting": "hard"}, FOREST, 3, "accuracy"),
        ("extra_trees", {}, FOREST, 0, "r2"),
        ("bagging", {"max_features_per_tree": 3}, FOREST, 3, "log_loss"),
        ("bagging", {"estimator": "c45"}, ROUNDS, 2, "log_loss"),
        ("adaboost", {}, ROUNDS, 3, "log_loss"),
        ("adaboost", {}, ROUNDS, 0, "r2"),
        ("gradient_boosting", {"subsample": 0.7}, ROUNDS, 2, "log_loss"),
        ("gradient_boosting", {}, ROUNDS, 3, "roc_auc"),
        ("gradient_boosting", {"loss": "absolute_error"}, ROUNDS, 0, "mae"),
    ],
)
def test_shared_work_gives_the_very_scores_of_separate_fits(monkeypatch, algorithm, params, grid, n_classes, scoring):
    request = {"algorithm": algorithm, "params": params, "search": {"grid": grid, "scoring": scoring}, **BY_COLUMN}
    columns = random_columns(1, 300, n_classes)
    candidates = [candidate.params for candidate in candidates_of(**request)]
    assert len(families(candidates)) <= 2
    shared = trained(columns, **request)
    monkeypatch.setattr(search, "families", one_fit_each)
    separate = trained(columns, **request)
    assert_same_search(shared, separate)


def test_a_search_that_keeps_nothing_in_memory_gives_the_same_result(monkeypatch):
    request = {"algorithm": "random_forest", "search": {"grid": FOREST, "scoring": "log_loss"}, **BY_COLUMN}
    roomy = trained(random_columns(2, 300, 3), **request)
    monkeypatch.setattr(search, "_MOST_KEPT_CELLS", 0)
    monkeypatch.setattr(staged, "_MOST_RUNNING_CELLS", 0)
    tight = trained(random_columns(2, 300, 3), **request)
    assert_same_search(tight, roomy)


@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("cart", {"max_leaf_nodes": 8}),
        ("cart", {"pruning": "reduced_error"}),
        ("cart", {"ccp_alpha": "cv"}),
        ("adaboost", {}),
        ("gradient_boosting", {}),
    ],
)
def test_trees_are_never_cut_short_where_that_gives_another_model(algorithm, params):
    candidates = candidates_of(algorithm=algorithm, params=params, search={"grid": {"max_depth": [2, 3, 4]}})
    assert len(families([candidate.params for candidate in candidates])) == 3


@pytest.mark.parametrize(
    ("peer", "scoring"),
    [(DecisionTreeClassifier, "accuracy"), (DecisionTreeClassifier, "roc_auc"), (DecisionTreeRegressor, "r2")],
)
def test_each_candidate_scores_as_in_grid_search_cv(peer, scoring):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 4)).astype(np.float32).astype(float)
    y = X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=3000)
    y = y if scoring == "r2" else (y > 0).astype(int)
    fold = np.arange(3000) % 3
    grid = {"ccp_alpha": [0, 0.003], "max_depth": [2, 5], "min_samples_leaf": [60, 120]}
    columns = {f"x{j}": X[:, j].tolist() for j in range(4)} | {"y": y.tolist(), "fold": fold.tolist()}
    ours = trained(columns, validation={"column": "fold"}, search={"grid": grid, "scoring": scoring}).search
    theirs = GridSearchCV(peer(random_state=0), grid, scoring=scoring, cv=PredefinedSplit(fold))
    results = theirs.set_params(return_train_score=True).fit(X, y).cv_results_
    assert [candidate.params for candidate in ours.candidates] == results["params"]
    for field, key in ("mean", "mean_test_score"), ("std", "std_test_score"), ("train_mean", "mean_train_score"):
        assert [getattr(candidate, field) for candidate in ours.candidates] == pytest.approx(results[key], abs=0.002)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_every_algorithm_is_searched_and_its_best_refitted_on_all_rows(algorithm):
    columns, fields = random_columns(3, 150, 2), LEARNERS[algorithm].params.model_fields
    name = next(name for name in ("n_estimators", "max_depth", "max_terms") if name in fields)
    found = trained(columns, algorithm=algorithm, search={"grid": {name: [3, 6]}}, **BY_COLUMN)
    best = found.search.candidates[found.search.best]
    plain = trained(columns, algorithm=algorithm, params=best.params, **BY_COLUMN).report
    assert best.mean == max(candidate.mean for candidate in found.search.candidates)
    assert (found.report.params, found.report.scores) == (plain.params, plain.scores)
    assert plain.scores.validation.spread["accuracy"].mean == best.mean
    assert any("best of 2 tries" in warning for warning in found.report.warnings)


def test_a_tie_goes_to_the_simpler_model():
    # The few odd rows add leaves to a deep tree, and change no prediction.
    columns = {"x": [1, 2, 3, 4] * 30, "y": ["a", "a", "b", "b"] * 27 + ["b", "a", "b", "a"] * 3}
    result = trained(columns, search={"grid": {"max_depth": [5, 3, 1]}}, validation={"folds": 3}).search
    assert [candidate.rank for candidate in result.candidates] == [1, 1, 1]
    assert result.best == 2


def test_the_lowest_loss_is_the_best():
    result = trained(random_columns(0, 300, 0), search={"grid": {"max_depth": [1, 3, 20]}, "scoring": "rmse"}).search
    assert result.candidates[result.best].mean == min(candidate.mean for candidate in result.candidates) > 0


@pytest.mark.parametrize(("n_rare", "scoring"), [(19, "roc_auc"), (20, "accuracy"), (80, "accuracy"), (81, "roc_auc")])
def test_a_rare_class_is_scored_by_roc_auc(n_rare, scoring):
    columns = {"x": list(range(100)), "y": [1] * n_rare + [0] * (100 - n_rare)}
    assert trained(columns, search={"grid": {"max_depth": [1]}}).search.scoring == scoring


def test_a_candidate_that_cannot_be_fitted_ranks_last():
    found = trained(random_columns(0, 90, 0), search={"grid": {"criterion": ["poisson", "squared_error"]}})
    assert [(candidate.mean is None, candidate.rank) for candidate in found.search.candidates] == [
        (True, 2),
        (False, 1),
    ]
    assert any("1 of 2 candidates" in warning and "poisson" in warning for warning in found.report.warnings)


def test_a_scoring_that_no_fold_defines_is_refused():
    columns = {"x": [1, 2, 3, 4], "y": ["a", "a", "b", "b"]}
    with pytest.raises(InputError, match="roc_auc is undefined on every fold"):
        trained(columns, search={"grid": {"max_depth": [1]}, "scoring": "roc_auc"})


def test_grids_are_tried_in_the_order_written():
    grids = [{"min_samples_leaf": [5, 1], "criterion": ["gini", "entropy"]}, {}]
    assert [tuple(candidate.point.values.values()) for candidate in candidates_of(search={"grid": grids})] == [
        (5, "gini"),
        (5, "entropy"),
        (1, "gini"),
        (1, "entropy"),
        (),
    ]


def test_n_iter_draws_distinct_candidates_by_the_seed_from_a_grid_of_any_size():
    names = "max_depth", "min_samples_split", "min_samples_leaf", "max_leaf_nodes", "max_features", "min_impurity_split"
    request = {"grid": {name: list(range(2, 5000)) for name in names}, "n_iter": 30}
    first, again, other = (
        [str(candidate.point.values) for candidate in candidates_of(search=request, params={"random_state": seed})]
        for seed in (1, 1, 2)
    )
    assert first == again != other
    assert len(set(first)) == 30
    assert len(candidates_of(search={"grid": {"max_depth": [1, 2, 3]}, "n_iter": 9})) == 3


@pytest.mark.parametrize(
    ("request_", "loc", "words"),
    [
        ({"algorithm": "carts"}, ("algorithm",), "Did you mean 'cart'"),
        ({"algorithm": "c45", "task": "regression"}, ("task",), "classification only"),
        ({"params": {"max_dept": 3}}, ("params", "max_dept"), "Did you mean 'max_depth'"),
        ({"params": {"min_impurity_decrease": "NaN"}}, ("params", "min_impurity_decrease"), "finite"),
        ({"params": {"criterion": "gini"}, "task": "regression"}, ("params",), "classification only"),
        ({"algorithm": "bagging", "params": {"n_estimators": 51}}, ("params", "n_estimators"), "at most 50"),
        ({"search": {"grid": {"max_depth": [2, 0]}}}, ("search", "grid", "max_depth"), "cannot be 0"),
        ({"search": {"grid": [{}, {"depth": [2]}]}}, ("search", "grid", 1, "depth"), "Did you mean"),
        ({"search": {"grid": {"criterion": ["gini", "poisson"]}}}, ("search", "grid"), "regression only"),
        ({"search": {"grid": {"max_depth": list(range(1, 12))}}}, ("search", "grid"), "n_iter"),
        ({"search": {"grid": []}}, ("search", "grid"), "no grid"),
        ({"search": {"grid": {}, "scoring": "neg_log_loss"}}, ("search", "scoring"), "Did you mean 'log_loss'"),
        ({"search": {"grid": {}, "scoring": "r2"}, "task": "classification"}, ("search", "scoring"), "accuracy"),
        ({"search": {"grid": {}}, "validation": "none"}, ("validation",), "cannot be"),
    ],
)
def test_a_bad_request_is_refused_before_the_table_is_read(request_, loc, words):
    with pytest.raises(InputError, match=words) as refusal:
        check_spec(TrainingSpec(target="y", **request_), Ceilings(trees=50, candidates=10))
    assert refusal.value.loc == loc
