import os
import subprocess
import sys

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import r2_score

from core.data.schema import Feature
from core.data.table import Sample, Table
from core.errors import InputError
from core.mars.backward import backward_pass
from core.mars.basis import Basis
from core.mars.inputs import find_inputs
from core.mars.knots import Guards, best_candidate, start_candidates
from core.model.terms import ABOVE, BELOW, EQUALS, LINEAR, UNKNOWN, Terms
from core.predict.predictor import Predictor
from tests.support.reference import held_out_outputs, reference_result, reference_table
from tests.support.tables import CLOSE_OR_HUGE, coded_table, fit, random_table


def mars(table, weights=None, **params):
    return fit("mars", table, weights, **params).estimator


def predict(estimator, X):
    X = np.asarray(X, float)
    return Predictor.of(estimator).outputs(np.array(X.reshape(len(X), -1).T, order="C"))


def slow_factor(op, value, fill, column):
    x = np.where(np.isnan(column), fill, column)
    forms = {ABOVE: (x - value).clip(0), BELOW: (value - x).clip(0), LINEAR: x - value, EQUALS: x == value}
    return (forms | {UNKNOWN: np.isnan(column)})[op].astype(float)


def slow_design(body, table):
    factors = [[slow_factor(*factor[1:], table.columns[factor.feature]) for factor in term] for term in body.terms]
    return np.column_stack([np.prod([np.ones(table.n_rows), *term], axis=0) for term in factors])


def squares_left(columns, responses):
    design = np.column_stack(columns)
    return np.square(responses.T - design @ np.linalg.lstsq(design, responses.T, rcond=1e-11)[0]).sum()


def friedman(seed, n_rows):
    rng = np.random.default_rng(seed)
    X = rng.random((n_rows, 10))
    return X, 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + 10 * X[:, 3] + 5 * X[:, 4]


@pytest.mark.parametrize("seed", range(4))
def test_fast_update_finds_the_candidate_that_least_squares_finds(seed):
    rng = np.random.default_rng(seed)
    table = random_table(seed, 150, 0)
    root_weights, responses = rng.uniform(0.5, 2, 150), np.array([table.target, rng.normal(size=150)])
    parent = root_weights * rng.normal(0.7, size=150).clip(0)
    rows = np.flatnonzero(parent).astype(np.uint32)
    for source in find_inputs(Sample.whole(table), threads=1):
        basis, columns = Basis(root_weights, responses, 6), [root_weights, parent]
        basis.add((), parent, 1.0)
        candidates, n_seen = start_candidates(source, rows, parent[rows], Guards(2, 5, 1e-9)), 0
        admitted = source.points[np.isfinite(candidates.floor[:-1])]
        ops = (ABOVE, BELOW) if source.op == ABOVE else (source.op,)
        added = {t: [parent * slow_factor(op, t, source.fill, source.values) for op in ops] for t in admitted}
        for _ in range(3):
            vectors = np.array((np.vstack([basis.q[n_seen:], basis.residuals]) * parent).T[rows], order="C")
            best = best_candidate(source, rows, vectors, len(basis.q) - n_seen, candidates)
            left = {t: squares_left(columns + more, responses * root_weights) for t, more in added.items()}
            assert basis.residual_squares() - best.line_gain - best.point_gain == pytest.approx(min(left.values()))
            assert left[source.points[best.point]] == pytest.approx(min(left.values()))
            n_seen = len(basis.q)
            columns.append(rng.normal(size=150))
            basis.add((), columns[-1], 1.0)


@pytest.mark.parametrize("seed", range(5))
def test_pruning_keeps_the_terms_that_refitting_each_subset_keeps(seed):
    rng = np.random.default_rng(seed)
    columns = np.vstack([np.ones(60), rng.normal(size=(9, 60)) + rng.normal(size=60)])
    responses = (rng.normal(size=(2, 10)) * (rng.random(10) < 0.5)) @ columns + rng.normal(size=(2, 60))
    basis = Basis(np.ones(60), responses, 10)
    for column in columns[1:]:
        basis.add((), column, 1.0)
    subsets = [list(range(10))]
    while len(subsets[-1]) > 1:
        smaller = [[term for term in subsets[-1] if term != dropped] for dropped in subsets[-1][1:]]
        subsets.append(min(smaller, key=lambda kept: squares_left(columns[kept], responses)))
    gcv = [squares_left(columns[kept], responses) / (60 - len(kept) - 1.5 * (len(kept) - 1)) ** 2 for kept in subsets]
    assert backward_pass(basis, 60, penalty=3).kept.tolist() == subsets[np.argmin(gcv)]


def test_coefficients_are_the_weighted_least_squares_fit_of_the_terms():
    table, weights = random_table(0, 600, 0), np.random.default_rng(0).uniform(0.1, 3, 600)
    estimator = mars(table, weights, max_degree=3)
    design, root = slow_design(estimator.body, table), np.sqrt(weights)
    expected = np.linalg.lstsq(design * root[:, np.newaxis], table.target * root)[0]
    assert estimator.body.coefficients[:, 0] == pytest.approx(expected)
    assert predict(estimator, table.columns.T)[:, 0] == pytest.approx(design @ expected)
    assert estimator.body.means == pytest.approx(np.average(design, axis=0, weights=weights))


@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_are_those_of_a_logistic_regression_on_the_terms(n_classes):
    table, weights = random_table(1, 1500, n_classes), np.random.default_rng(0).uniform(0.1, 3, 1500)
    estimator = mars(table, weights)
    design = slow_design(estimator.body, table)[:, 1:]
    peer = LogisticRegression(alpha=1e-10, solver="newton-cholesky", tol=1e-9).fit(design, table.labels, weights)
    assert predict(estimator, table.columns.T) == pytest.approx(peer.predict_proba(design), abs=0.003)


@pytest.mark.parametrize("degree", [1, 2])
@pytest.mark.parametrize("data", ["auto_mpg", "cpu", "california_housing"])
def test_is_as_accurate_as_earth_with_about_as_many_terms(data, degree):
    earth, table = reference_result(data, f"mars_degree{degree}"), reference_table(data, f"mars_degree{degree}")
    assert r2_score(table.target, held_out_outputs("mars", table, max_degree=degree)) >= earth["cv_r2"] - 0.01
    assert mars(table, max_degree=degree).body.size().leaves == pytest.approx(earth["leaves"], rel=0.25)


@pytest.mark.parametrize("seed", range(3))
def test_recovers_friedmans_function_and_leaves_its_noise_columns_out(seed):
    X, y = friedman(seed, 2000)
    estimator = mars(coded_table(X, y + np.random.default_rng(seed + 100).normal(size=2000)), max_degree=2)
    joined = {frozenset(factor.feature for factor in term) for term in estimator.body.terms}
    assert joined == {frozenset(features) for features in ((), (0,), (1,), (2,), (3,), (4,), (0, 1))}
    assert estimator.importances.argmax() == 3
    assert not estimator.importances[5:].any()
    X_new, y_new = friedman(99, 2000)
    assert r2_score(y_new, predict(estimator, X_new)) > 0.985


@pytest.mark.parametrize(("n_rows", "digits"), [(300, 2), (50_000, 1)])
def test_knots_are_short_numbers(n_rows, digits):
    x = np.random.default_rng(0).random(n_rows)
    [knot] = set(mars(coded_table(x, np.abs(x - 0.3))).body.factors["value"].tolist())
    assert knot == round(knot, digits) == pytest.approx(0.3, abs=0.011)


def test_knots_of_dates_are_whole_days():
    seconds = 1.8e9 + np.random.default_rng(0).uniform(0, 3000 * 86400, 3000)
    numbers = coded_table(seconds, np.abs(seconds - 1.9e9))
    schema = numbers.schema.model_copy(update={"features": (Feature(name="at", type="date"),)})
    estimator = mars(Table(schema, numbers.columns, numbers.target))
    assert not (estimator.body.factors["value"] % 86400).any()
    assert r2_score(numbers.target, predict(estimator, seconds)) > 0.999


def test_a_straight_line_stays_straight_beyond_the_training_rows():
    estimator = mars(coded_table(np.arange(6), 2 * np.arange(6) + 1))
    assert predict(estimator, [-100, 100])[:, 0] == pytest.approx([-199, 201])


@pytest.mark.parametrize("x", CLOSE_OR_HUGE[:-1])  # The last spans more than a float, and is refused.
def test_separable_classes_are_told_apart_at_any_scale_by_a_finite_model(x):
    estimator = mars(coded_table(x * 50, [0, 0, 1, 1] * 50, n_classes=2))
    assert predict(estimator, x)[:, 1] == pytest.approx([0, 0, 1, 1], abs=0.01)
    assert np.abs(Predictor.of(estimator).scores(np.array([x], float))).max() < 100


def test_offsets_in_the_features_and_the_target_change_no_term():
    X, y = friedman(0, 1000)
    X, y = (X * 200).round(), (y * 64).round() / 64
    plain, shifted = mars(coded_table(X, y), max_degree=2), mars(coded_table(X + 1e15, y + 1e12), max_degree=2)
    assert (shifted.body.factors["value"] - 1e15).tolist() == plain.body.factors["value"].tolist()
    assert shifted.body.coefficients[1:] == pytest.approx(plain.body.coefficients[1:], rel=1e-9)


def test_one_far_outlier_does_not_hide_a_bend():
    x = np.append(np.linspace(0, 1, 401), 1e9)
    y = np.append(np.maximum(0.5 - x[:-1], 0), 0)
    assert r2_score(y, predict(mars(coded_table(x, y)), x)) > 0.999


def test_a_formula_beyond_the_range_of_floats_is_refused():
    with pytest.raises(InputError, match="'x0' and 'y' are too large or too small"):
        mars(coded_table(np.arange(50) * 1e-200, np.arange(50) * 1e200))


def test_far_out_values_give_finite_answers():
    X, y = friedman(0, 500)
    far = np.random.default_rng(0).choice([-1.7e308, 0.5, 1.7e308], (200, 10))
    assert np.isfinite(predict(mars(coded_table(X, y), max_degree=2), far)).all()


@pytest.mark.parametrize(("x", "y"), [([1, 2, 7, 8, 9], [0, 0, 1, 1, 1]), ([1, 2, 3, 8, 9], [0, 0, 0, 1, 1])])
def test_a_number_that_is_missing_only_at_prediction_counts_as_the_median(x, y):
    estimator = mars(coded_table(x * 50, y * 50, n_classes=2))
    assert predict(estimator, [np.nan]).tolist() == predict(estimator, [x[2]]).tolist()


@pytest.mark.parametrize("codes", [[0, 0, 0, 1, 1], [0, 0, 1, 1, 1]])
def test_an_unseen_category_counts_as_the_commonest(codes):
    estimator = mars(coded_table(codes * 50, codes * 50, n_classes=2, categories={0: 2}))
    assert predict(estimator, [np.nan]).argmax() == codes[2]


@pytest.mark.parametrize("categories", [{}, {0: 3}])
def test_being_missing_has_an_effect_of_its_own(categories):
    x, y = [0, 1, 2, np.nan], [0, 1, 2, 9]
    assert predict(mars(coded_table(x * 50, y * 50, categories=categories)), x)[:, 0] == pytest.approx(y)


def test_nothing_to_learn_gives_the_constant():
    estimator = mars(coded_table([[5, np.nan]] * 200, [0, 0, 0, 1] * 50, n_classes=2), max_degree=2)
    assert (estimator.body.terms, estimator.importances.tolist()) == ([()], [0, 0])
    assert predict(estimator, [[1, 1]])[0] == pytest.approx([0.75, 0.25], abs=0.001)
    assert predict(mars(coded_table([1, 2, 3, 4], [0.1] * 4)), [9]).tolist() == [[0.1]]
    assert predict(mars(coded_table([1, 2, 3, 4], [0] * 4, n_classes=1)), [9]).tolist() == [[1]]
    assert predict(mars(coded_table([1], [3])), [9]).tolist() == [[3]]


@pytest.mark.parametrize("scale", [1, 1e-12, 1e12])
def test_rows_of_no_weight_are_absent_and_the_scale_of_weights_does_not_matter(scale):
    table = random_table(2, 400, 0)
    weights = np.random.default_rng(0).integers(3, size=400)
    kept = Table(table.schema, np.array(table.columns[:, weights > 0], order="C"), table.target[weights > 0])
    body, expected = (
        mars(table, weights * scale, max_degree=2).body,
        mars(kept, weights[weights > 0], max_degree=2).body,
    )
    assert body.terms == expected.terms
    assert body.coefficients == pytest.approx(expected.coefficients)


def test_a_class_absent_from_the_sample_keeps_a_small_probability():
    table = coded_table([1, 2, 3, 4, 5, 6, 7] * 20, [0, 0, 0, 2, 2, 2, 1] * 20, n_classes=3)
    probabilities = predict(mars(table, table.target != 1), [1, 6])
    assert probabilities.argmax(axis=1).tolist() == [0, 2]
    assert (probabilities[:, 1] > 0).all()


def test_finds_the_few_categories_that_matter_among_ten_thousand():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(10_000, size=100_000), rng.random(100_000)])
    y = 50 * np.isin(X[:, 0], [7, 9000]) + X[:, 1] + rng.normal(size=100_000)
    factors = mars(coded_table(X, y, categories={0: 10_000}), max_degree=2).body.factors
    assert set(factors["value"][factors["feature"] == 0]) == {7, 9000}


def test_learns_from_more_classes_than_it_keeps_responses():
    rng = np.random.default_rng(0)
    y = rng.integers(40, size=2000)
    X = np.column_stack([y // 8 + rng.normal(0, 0.1, 2000), y % 8 + rng.normal(0, 0.1, 2000), rng.random(2000)])
    assert (predict(mars(coded_table(X, y, n_classes=40)), X).argmax(axis=1) == y).mean() > 0.98


def test_limits_on_terms_and_degree_hold():
    table = coded_table(*friedman(0, 500))
    assert all(limit / 2 < mars(table, max_terms=limit).body.size().leaves <= limit for limit in range(1, 9))
    assert [mars(table, max_degree=limit).body.size().depth for limit in (1, 2)] == [1, 2]
    assert mars(table, penalty=200).body.size().leaves < mars(table).body.size().leaves


def test_packing_loses_nothing():
    body = mars(random_table(0, 500, 3), max_degree=2).body
    restored = Terms.unpack(body.pack())
    assert restored.terms == body.terms
    assert (restored.coefficients.tolist(), restored.means.tolist()) == (
        body.coefficients.tolist(),
        body.means.tolist(),
    )


def test_no_number_of_threads_changes_a_bit():
    script = """
import sys
from tests.support.tables import CLOSE_OR_HUGE, fit, random_table
for n_classes in (0, 3):
    body = fit("mars", random_table(0, 30_000, n_classes), threads=int(sys.argv[1]), max_degree=2).estimator.body
    print(body.terms, body.coefficients.tolist())
"""

    def printed(threads):
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        return subprocess.check_output([sys.executable, "-c", script, threads], env=environment)

    assert printed("1") == printed("3")
