import numpy as np
import pytest
from scipy.stats import ks_2samp
from sklearn import metrics
from sklearn.calibration import calibration_curve

from core.data.schema import Target
from core.evaluate.answering import answers_of
from core.metrics.outcomes import Outcomes
from core.metrics.scores import METRICS, measure, score, spread_of
from core.metrics.values import errors


def outcomes(actual, outputs, weights=None, answer_of=None, positive=1):
    outputs = np.array(outputs, float).reshape(len(outputs), -1)
    n_classes = outputs.shape[1] if outputs.shape[1] > 1 else 0
    task = "classification" if n_classes else "regression"
    target = Target(name="y", task=task, classes=range(n_classes), positive=positive if n_classes == 2 else None)
    answers = answers_of(outputs, target, costs=None)
    weights = np.ones(len(actual)) if weights is None else np.array(weights, float)
    answer_of = answers.one_a_row() if answer_of is None else answer_of.astype(np.int32)
    return Outcomes(target, np.array(actual, float), weights, answers, answer_of)


def random_case(seed, n_classes, n_answers, n_rows=400):
    """Answers with ties and zeros among their probabilities, which rows share as they share leaves."""
    rng = np.random.default_rng(seed)
    counts = rng.integers(4, size=(n_answers, n_classes)) if seed % 2 else rng.random((n_answers, n_classes))
    counts[np.arange(n_answers), rng.integers(n_classes, size=n_answers)] += 1
    answers = counts / counts.sum(axis=1, keepdims=True)
    answer_of = rng.integers(n_answers, size=n_rows)
    actual = (answers[answer_of] + rng.random((n_rows, n_classes))).argmax(axis=1)
    return actual, answers, rng.lognormal(size=n_rows) if seed % 4 > 1 else np.ones(n_rows), answer_of


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("n_classes", "n_answers"), [(2, 6), (2, 900), (3, 40), (7, 900)])
def test_class_metrics_equal_scikit_learns(seed, n_classes, n_answers):
    actual, answers, weights, answer_of = random_case(seed, n_classes, n_answers)
    probabilities, weighted = answers[answer_of], {"sample_weight": weights}
    predicted = probabilities.argmax(axis=1)
    ranked = probabilities[:, 1] if n_classes == 2 else probabilities
    expected = {
        "accuracy": metrics.accuracy_score(actual, predicted, **weighted),
        "balanced_accuracy": metrics.balanced_accuracy_score(actual, predicted, **weighted),
        "f1_macro": metrics.f1_score(actual, predicted, average="macro", **weighted),
        "roc_auc": metrics.roc_auc_score(actual, ranked, multi_class="ovr", **weighted),
        "average_precision": metrics.average_precision_score(actual, ranked, **weighted),
        "log_loss": metrics.log_loss(actual, probabilities, **weighted),
    }
    given = outcomes(actual, answers, weights, answer_of)
    scores = score(given)
    assert scores.model_dump(include=set(expected)) == pytest.approx(expected, rel=1e-10)
    assert {name: METRICS[name].of(given) for name in expected} == measure(given)
    assert scores.confusion_matrix == pytest.approx(metrics.confusion_matrix(actual, predicted, **weighted))
    per_class = metrics.precision_recall_fscore_support(
        actual, predicted, average=None, zero_division=np.nan, **weighted
    )
    ours = np.array([(each.precision, each.recall, each.f1, each.support) for each in scores.per_class], float)
    np.testing.assert_allclose(ours.T, per_class)


@pytest.mark.parametrize("seed", range(3))
def test_regression_metrics_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    actual, weights = rng.normal(5, 3, 300), rng.lognormal(size=300)
    predicted = actual + rng.standard_t(3, 300)
    theirs = {"r2": metrics.r2_score, "rmse": metrics.root_mean_squared_error, "mae": metrics.mean_absolute_error}
    mean = np.full(300, np.average(actual, weights=weights))
    scores = score(outcomes(actual, predicted, weights))
    for name, metric in theirs.items():
        assert getattr(scores, name) == pytest.approx(metric(actual, predicted, sample_weight=weights), rel=1e-12)
        assert scores.baseline[name] == pytest.approx(metric(actual, mean, sample_weight=weights), abs=1e-12)


@pytest.mark.parametrize(("offset", "scale"), [(1e12, 1), (0, 1e200), (0, 1e-200), (0, 4e307)])
def test_the_size_of_the_target_does_not_change_r2(offset, scale):
    actual, predicted = np.array([[0.5, 0.5, 2.5, 4.0], [0.5, 1.0, 2.5, 3.0]])
    scores = score(outcomes(actual * scale + offset, predicted * scale + offset))
    assert scores.r2 == pytest.approx(metrics.r2_score(actual, predicted), rel=1e-12)
    assert scores.mae == pytest.approx(0.375 * scale, rel=1e-12, abs=0)


@pytest.mark.parametrize(("actual", "predicted"), [([0, 1e-160], [1, 1]), ([1.6e308, -1.6e308], [-1.6e308, 1e308])])
def test_errors_beyond_the_range_of_floats_stay_finite(actual, predicted):
    measures = errors(outcomes(actual, predicted))
    assert np.isfinite([*measures, spread_of([measures.rmse] * 3).mean]).all()


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_size_of_the_weights_changes_no_score(scale):
    actual, answers, weights, answer_of = random_case(3, 2, 30)
    plain, scaled = (measure(outcomes(actual, answers, weights * factor, answer_of)) for factor in (1, scale))
    assert scaled == pytest.approx(plain)


def test_an_undefined_score_is_null():
    scores = score(outcomes([0, 0, 0], [[0.9, 0.1]] * 3))
    assert (scores.roc_auc, scores.average_precision, scores.ks) == (None, None, None)
    assert (scores.per_class[1].precision, scores.per_class[1].recall, scores.cutoffs[0].lift) == (None, None, None)
    assert score(outcomes([0.1, 0.1, 0.1], [0.1, 0.2, 0.3])).r2 is None


def test_the_baseline_is_the_score_of_guessing_the_majority():
    actual, answers, weights, answer_of = random_case(2, 3, 20)
    shares = np.bincount(actual, weights) / weights.sum()
    guessing = measure(outcomes(actual, np.tile(shares, (len(actual), 1)), weights))
    assert score(outcomes(actual, answers, weights, answer_of)).baseline == pytest.approx(guessing)


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("seed", range(4))
def test_each_cutoff_describes_the_rows_that_its_threshold_flags(seed, positive):
    actual, answers, weights, answer_of = random_case(seed, 2, 50)
    is_positive, probability = actual == positive, answers[answer_of, positive]
    for cutoff in score(outcomes(actual, answers, weights, answer_of, positive)).cutoffs:
        flagged = probability >= cutoff.threshold
        found, prevalence = weights[flagged & is_positive].sum(), np.average(is_positive, weights=weights)
        assert cutoff.share_flagged == pytest.approx(np.average(flagged, weights=weights))
        assert cutoff.recall == pytest.approx(found / weights[is_positive].sum())
        assert cutoff.precision == (pytest.approx(found / weights[flagged].sum()) if flagged.any() else None)
        assert cutoff.lift == (pytest.approx(cutoff.precision / prevalence) if flagged.any() else None)


@pytest.mark.parametrize("seed", range(2))
def test_ks_and_calibration_equal_scipys_and_scikit_learns(seed):
    actual, answers, _, answer_of = random_case(seed, 2, 200)
    probability = answers[answer_of, 1]
    scores = score(outcomes(actual, answers, None, answer_of))
    assert scores.ks == pytest.approx(ks_2samp(probability[actual == 1], probability[actual == 0]).statistic)
    flagged = probability >= scores.ks_threshold
    assert flagged[actual == 1].mean() - flagged[actual == 0].mean() == pytest.approx(scores.ks)
    ours = [(each.observed, each.predicted) for each in scores.calibration]
    np.testing.assert_allclose(
        np.transpose(ours), calibration_curve(actual, probability, n_bins=10, strategy="uniform")
    )


def test_pooled_folds_score_as_one_table():
    cases = [random_case(seed, 3, 300, n_rows=50) for seed in range(3)]
    pooled = Outcomes.pooled([outcomes(*case).trimmed() for case in cases])
    rows = [(actual, answers[answer_of], weights) for actual, answers, weights, answer_of in cases]
    assert measure(pooled) == pytest.approx(measure(outcomes(*map(np.concatenate, zip(*rows, strict=True)))))
