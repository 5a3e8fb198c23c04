import numpy as np
import pytest

from core.model.tree import BLEND, CATEGORIES, THRESHOLD
from core.predict.predictor import Predictor
from tests.support.tables import fit, random_table
from tests.support.trees import SHAPES, edge_rows, model_of, random_model


def branch_at(tree, node, value):
    span = slice(tree.key_start[node], tree.key_start[node + 1])
    if tree.kind[node] == THRESHOLD and not np.isnan(value):
        return int(value > tree.threshold[node])
    meets = tree.key[span] == value if tree.kind[node] == CATEGORIES else tree.key[span] >= value
    return tree.key_branch[span][meets][0] if meets.any() else tree.unknown_branch[node]


def answer_of(tree, row, n_outputs, node=0):
    if not tree.is_split[node]:
        span = slice(tree.value_start[node], tree.value_start[node + 1])
        return np.bincount(tree.value_column[span], tree.value[span], n_outputs)
    branch, children = branch_at(tree, node, row[tree.feature[node]]), tree.children(node)
    if branch != BLEND:
        return answer_of(tree, row, n_outputs, children[branch])
    return np.average([answer_of(tree, row, n_outputs, child) for child in children], 0, tree.weight[children])


def slow_scores(forest, row):
    answers = np.array([answer_of(tree, row, forest.n_outputs) for tree in forest.trees])
    if forest.combiner == "median":
        half = forest.weights.sum() / 2
        return [min(value for value in answers[:, 0] if forest.weights[answers[:, 0] <= value].sum() >= half)]
    if forest.combiner == "vote":
        answers = np.eye(forest.n_outputs)[answers.argmax(axis=1)]
    total = forest.weights @ answers
    return forest.base + total if forest.combiner == "sum" else total / forest.weights.sum()


def check_scores(estimator, columns):
    predictor = Predictor.of(estimator)
    scores = predictor.scores(columns)
    checked = np.linspace(0, columns.shape[1] - 1, 40).astype(np.uint32)
    expected = np.array([slow_scores(estimator.body, columns[:, row]) for row in checked])
    assert scores[checked] == pytest.approx(expected, abs=1e-12)
    # A row's answer never depends on the rows beside it, though their number picks the layout.
    alone = np.vstack([predictor.scores(columns, checked[position : position + 1]) for position in range(40)])
    assert np.array_equal(alone, scores[checked])
    assert np.array_equal(predictor.scores(columns, checked[:9]), alone[:9])
    assert np.array_equal(predictor.scores(columns, threads=3), scores)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("blends", [False, True])
def test_trees_with_every_kind_of_split_score_as_a_plain_walk_does(shape, blends):
    model = random_model(0, shape, blends)
    check_scores(model.estimator, edge_rows(model, 0))


@pytest.mark.parametrize("n_classes", [0, 2, 12])
@pytest.mark.parametrize(
    ("algorithm", "params"),
    [
        ("cart", {"min_samples_leaf": 3}),
        ("random_forest", {"n_estimators": 5}),
        ("random_forest", {"n_estimators": 5, "max_depth": 4}),
        ("extra_trees", {"n_estimators": 30, "max_depth": 7, "max_bins": None}),  # over 254 thresholds a column
        ("adaboost", {"n_estimators": 6, "max_depth": 3}),
        ("gradient_boosting", {"n_estimators": 4}),
    ],
    ids=str,
)
def test_binary_trees_score_as_a_plain_walk_does(algorithm, params, n_classes):
    table = random_table(1, 1500, n_classes, levels=(3, 64, 300))
    estimator = fit(algorithm, table, **params).estimator
    model = model_of(estimator.body, table.schema.features, [])
    check_scores(estimator, table.columns)
    check_scores(estimator, edge_rows(model, 1))


def test_a_saved_predictor_answers_the_same_and_takes_no_rows(tmp_path):
    table = random_table(2, 300, 3)
    predictor = Predictor.of(fit("gradient_boosting", table, n_estimators=5).estimator)
    predictor.save(tmp_path / "predictor")
    loaded = Predictor.load(tmp_path / "predictor")
    assert np.array_equal(loaded.outputs(table.columns), predictor.outputs(table.columns))
    assert loaded.outputs(np.empty((table.n_features, 0))).shape == (0, 3)
