"""Each method of pruning against scikit-learn or a slow oracle, on CART, ID3 and C4.5."""

import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from core.data.folds import shuffled_folds, shuffled_holdout
from core.data.table import Sample
from core.errors import InputError
from core.predict.walk import tree_outputs
from core.prune.weakest_links import weakest_link_alphas
from tests.support import quinlan
from tests.support.reference import reference_table
from tests.support.tables import coded_table, fit, random_table

METHODS = [{"pruning": "reduced_error"}, {"pruning": "entropy"}, {"pruning": "error_based"}, {"ccp_alpha": "cv"}]
LEARNERS = [("cart", 3), ("cart", 0), ("id3", 2), ("c45", 3)]


def tree_of(algorithm, table, weights=None, **params):
    return fit(algorithm, table, weights, **{"pruning": "none"} | params).estimator.body.trees[0]


def losses(table, outputs, rows):
    target = table.target[rows]
    return (outputs.argmax(axis=-1) != target) * 1.0 if table.n_classes else (outputs[..., 0] - target) ** 2


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("algorithm", ["cart", "id3", "c45"])
def test_error_based_pruning_matches_a_slow_oracle(algorithm, seed):
    table, confidence = random_table(seed, 160, 2 + seed % 2, missing=0.1 * (seed % 3)), [0.25, 0.1][seed % 2]
    weights = np.random.default_rng(seed).uniform(0.5, 2, 160)
    cases = quinlan.cases_of(weights / weights.mean())
    expected = quinlan.nested(tree_of(algorithm, table, weights))
    quinlan.prune_error_based(table, expected, cases, confidence)
    tree = tree_of(algorithm, table, weights, pruning="error_based", confidence=confidence)
    assert quinlan.nested(tree) == expected
    leaves, counts = quinlan.leaf_indices(quinlan.nested(tree)), quinlan.leaves_of(table, expected, cases)
    is_own = tree.kind[leaves] == 0
    found = tree.node_values(table.n_classes)[leaves] * tree.weight[leaves, None]
    np.testing.assert_allclose(found[is_own], np.array(counts)[is_own], atol=1e-9)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("algorithm", "n_classes"), LEARNERS)
def test_reduced_error_pruning_matches_a_slow_oracle(algorithm, n_classes, seed):
    table = random_table(seed, 300, n_classes)
    train, held_out = shuffled_holdout(Sample.whole(table), 0.4, seed)[0]
    grown = tree_of(algorithm, table, train.weights)
    values, expected = grown.node_values(table.n_outputs), quinlan.nested(grown)

    def prune(node, cases):
        as_leaf = sum(weight * losses(table, values[node.index], row) for row, weight in cases)
        if node.children:
            shares = [grown.weight[child.index] for child in node.children]
            as_tree = sum(map(prune, node.children, quinlan.divide(table, node, cases, shares), strict=True))
            if as_tree < as_leaf - 1e-9:
                return as_tree
            quinlan.make_leaf(node)
        return as_leaf

    prune(expected, quinlan.cases_of(held_out.weights))
    pruned = tree_of(algorithm, table, pruning="reduced_error", pruning_fraction=0.4, random_state=seed)
    assert quinlan.nested(pruned) == expected
    assert 1 < pruned.n_leaves < grown.n_leaves


@pytest.mark.parametrize(
    ("algorithm", "n_classes", "params"),
    [*((*learner, {}) for learner in LEARNERS), ("cart", 0, {"criterion": "absolute_error"})],
)
def test_entropy_pruning_matches_a_slow_oracle(algorithm, n_classes, params):
    table = random_table(0, 300, n_classes)
    grown = tree_of(algorithm, table, **params)
    expected = quinlan.nested(grown)

    def spread(cases):
        if n_classes:
            return quinlan.weight_of(cases) * quinlan.entropy(quinlan.totals(table, cases))
        return len(cases) * np.var([table.target[row] for row, _ in cases])

    def prune(node, cases):
        if node.children:
            parts = quinlan.divide(table, node, cases)
            for child, part in zip(node.children, parts, strict=True):
                prune(child, part)
            rise = (spread(cases) - sum(map(spread, parts))) / quinlan.weight_of(cases)
            if rise < 0.7 and not any(child.children for child in node.children):
                quinlan.make_leaf(node)

    prune(expected, quinlan.cases_of(np.ones(300)))
    pruned = tree_of(algorithm, table, pruning="entropy", merge_threshold=0.7, **params)
    assert quinlan.nested(pruned) == expected
    assert 1 < pruned.n_leaves < grown.n_leaves


@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_ccp_alpha_prunes_as_scikit_learn_does(criterion):
    rng, is_class = np.random.default_rng(0), criterion in ("gini", "entropy")
    X, weights = rng.normal(size=(1500, 4)).astype(np.float32), rng.uniform(0.5, 2, 1500)
    signal = X[:, 0] + X[:, 1] * X[:, 2] + 2 * rng.normal(size=1500)
    y = np.digitize(signal, [-1, 1]) if is_class else np.exp(signal / 4)
    table, params = coded_table(X, y, 3 * is_class), {"criterion": criterion, "min_samples_leaf": 25}
    peer = (DecisionTreeClassifier if is_class else DecisionTreeRegressor)(random_state=0, **params)
    path = peer.cost_complexity_pruning_path(X, y, weights).ccp_alphas
    np.testing.assert_allclose(np.unique(weakest_link_alphas(tree_of("cart", table, weights, **params))), path, 1e-7)
    for alpha in path[1::4].tolist():
        peer.set_params(ccp_alpha=alpha).fit(X, y, weights)
        estimator = fit("cart", table, weights, ccp_alpha=alpha, **params).estimator
        expected = peer.predict_proba(X) if is_class else peer.predict(X)[:, None]
        np.testing.assert_allclose(tree_outputs(estimator.body.trees[0], table.n_outputs, table.columns), expected)
        np.testing.assert_allclose(estimator.importances, peer.feature_importances_, atol=1e-9)


@pytest.mark.parametrize("algorithm", ["id3", "c45"])
def test_ccp_alpha_gives_the_cheapest_subtree_of_a_multiway_tree(algorithm):
    table = random_table(4, 400, 3)
    grown = tree_of(algorithm, table)

    def prune(node, alpha):
        as_leaf = grown.stats[node.index, 0] * grown.weight[node.index] / 400 + alpha * (not node.is_hidden)
        as_tree = sum(prune(child, alpha) for child in node.children) if node.children else np.inf
        if node.children and as_leaf <= as_tree:
            quinlan.make_leaf(node)
        return min(as_leaf, as_tree)

    for alpha in (0.0011, 0.0043, 0.0102, 0.051):
        prune(expected := quinlan.nested(grown), alpha)
        assert quinlan.nested(tree_of(algorithm, table, ccp_alpha=alpha)) == expected


@pytest.mark.parametrize("n_classes", [0, 2])
def test_cross_validated_alpha_is_the_largest_within_one_standard_error(n_classes):
    table, params = random_table(5, 300, n_classes), {"min_samples_leaf": 10}
    path = np.unique(weakest_link_alphas(tree_of("cart", table, **params)))
    candidates = [*np.sqrt(path[:-1] * path[1:]).tolist(), 1e9]
    held_out = np.empty((len(candidates), 300))
    for train, test in shuffled_folds(Sample.whole(table), 10, 0):
        for index, alpha in enumerate(candidates):
            tree = tree_of("cart", table, train.weights, ccp_alpha=alpha, **params)
            outputs = tree_outputs(tree, table.n_outputs, table.columns, test.rows)
            held_out[index, test.rows] = losses(table, outputs, test.rows)
    means = held_out.mean(axis=1)
    within = np.flatnonzero(means <= means.min() + held_out[means.argmin()].std() / np.sqrt(300))
    details = fit("cart", table, ccp_alpha="cv", **params).details["pruning"]
    assert details["ccp_alpha"] == pytest.approx(candidates[within[-1]])
    assert details["after"]["leaves"] < details["before"]["leaves"]


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("method", METHODS)
def test_on_titanic_every_method_gives_a_smaller_and_better_tree(algorithm, method):
    table = reference_table("titanic", "j48")

    def errors(**params):
        total = 0
        for train, test in shuffled_folds(Sample.whole(table), 10, 0):
            outputs = tree_outputs(tree_of(algorithm, table, train.weights, **params), 2, table.columns, test.rows)
            total += losses(table, outputs, test.rows).sum()
        return total

    assert tree_of(algorithm, table, **method).n_leaves < tree_of(algorithm, table).n_leaves
    assert errors(**method) < errors()


@pytest.mark.parametrize("algorithm", ["cart", "id3"])
@pytest.mark.parametrize("method", [*METHODS[:3], {"ccp_alpha": 1e-4}])
def test_a_tree_thousands_deep_is_pruned(algorithm, method):
    x = np.arange(3000)
    sizes = fit(algorithm, coded_table(x, x % 2, 2), **{"merge_threshold": 1.1} | method).details["pruning"]
    assert sizes["before"]["depth"] > 100
    assert sizes["after"]["leaves"] <= sizes["before"]["leaves"] / (1 if "ccp_alpha" in method else 2)


@pytest.mark.parametrize("method", METHODS)
def test_a_single_row_is_a_leaf(method):
    assert tree_of("cart", coded_table([1, 2], [0, 1], 2), [1, 0], **method).n_leaves == 1


def test_error_based_pruning_is_refused_where_it_has_no_meaning():
    with pytest.raises(InputError, match="this is a regression"):
        fit("cart", random_table(0, 30, 0), pruning="error_based")
    with pytest.raises(InputError, match="monotonic_cst"):
        fit("cart", random_table(0, 30, 2), pruning="error_based", monotonic_cst={"x0": 1})
