import pickle
from dataclasses import dataclass

import numpy as np
import pytest
from pydantic import ValidationError
from sklearn.metrics import accuracy_score, log_loss, r2_score

from core.errors import InputError
from core.evaluate import method
from core.evaluate.job import Job
from core.learners.learner import Run
from core.learners.registry import LEARNERS
from core.predict.predictor import Predictor
from core.spec import DEFAULT_CEILINGS, TrainingSpec
from core.train import train
from tests.support.training import random_columns, trained
from tests.support.typed import typed_table


@dataclass
class PicklingCluster:
    """Runs each piece as another machine would: on a job of its own, with only pickles going to and fro."""

    job: Job
    workers: int = 3
    n_pieces: int = 0

    def map(self, pieces):
        for piece in pieces:
            self.n_pieces += 1
            yield pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(piece))(self.job, Run())))


def job_of(columns, **spec):
    return Job.of(typed_table(columns), TrainingSpec(target="y", **spec), DEFAULT_CEILINGS, threads=1)


def noise(n_rows, n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows) if n_classes else rng.normal(size=n_rows)
    return {f"x{j}": rng.normal(size=n_rows).tolist() for j in range(4)} | {"y": y.tolist()}


def has_warning(report, words):
    return any(words in warning for warning in report.warnings)


@pytest.fixture
def every_table_is_large(monkeypatch):
    monkeypatch.setattr(method, "_SMALL_TABLE_ROWS", 0)


@pytest.mark.parametrize("n_classes", [0, 3])
def test_validation_scores_each_row_by_a_model_that_never_saw_it(n_classes):
    columns, request = random_columns(0, 300, n_classes), {"params": {"max_depth": 4}, "weight": "w"}
    table = job_of(columns, ignore=["fold"], **request).sample.table
    y, weights, fold = (np.array(columns[name]) for name in ("y", "w", "fold"))
    outputs = np.empty((300, table.n_outputs))
    for label in 1, 2, 3:
        model = trained(columns | {"w": (weights * (fold != label)).tolist()}, ignore=["fold"], **request).model
        outputs[fold == label] = Predictor.of(model.estimator).outputs(table.columns)[fold == label]
    name, metric = ("accuracy", accuracy_score) if n_classes else ("r2", r2_score)
    predicted = outputs.argmax(axis=1) if n_classes else outputs[:, 0]
    folds = [metric(y[rows], predicted[rows], sample_weight=weights[rows]) for rows in fold == [[1], [2], [3]]]
    scores = trained(columns, validation={"column": "fold"}, **request).report.scores.validation
    assert (scores.method, scores.rows) == ("3 folds from fold", 300)
    assert getattr(scores, name) == pytest.approx(metric(y, predicted, sample_weight=weights))
    expected = {"mean": np.mean(folds), "std": np.std(folds), "min": min(folds), "max": max(folds)}
    assert scores.spread[name].model_dump() == pytest.approx(expected)


@pytest.mark.parametrize("algorithm", LEARNERS)
def test_training_scores_are_those_of_the_served_model(algorithm):
    columns = random_columns(0, 240, 3 if algorithm != "mars" else 2)
    request = {"algorithm": algorithm, "weight": "w", "validation": "none"}
    model, report, _ = trained(columns, **request)
    outputs = Predictor.of(model.estimator).outputs(job_of(columns, **request).sample.table.columns)
    assert report.scores.train.log_loss == pytest.approx(log_loss(columns["y"], outputs, sample_weight=columns["w"]))
    assert report.scores.validation is None


@pytest.mark.parametrize("validation", ["auto", {"holdout": 0.5}])
def test_a_model_of_pure_noise_scores_at_chance_and_says_so(validation):
    report = trained(noise(3000, 2), validation=validation).report
    assert report.scores.train.accuracy == 1
    assert report.scores.validation.accuracy == pytest.approx(0.5, abs=0.04)
    assert report.scores.validation.roc_auc == pytest.approx(0.5, abs=0.04)
    assert has_warning(report, "overfits")
    assert has_warning(report, "baseline")
    assert has_warning(trained(noise(600, 0), validation=validation).report, "guessing the mean")


def test_a_sound_model_gets_no_warning():
    assert trained(random_columns(0, 900, 2), params={"max_depth": 3}, ignore=["w", "fold"]).report.warnings == []


def test_a_model_that_ranks_a_rare_class_well_is_told_to_choose_a_threshold():
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000)
    y = rng.random(3000) < np.where(x > 1.3, 0.2, 0.002)
    report = trained({"x": x.tolist(), "y": y.tolist()}, params={"max_depth": 1}).report
    assert has_warning(report, "choose a threshold")
    assert max(cutoff.lift or 0 for cutoff in report.scores.validation.cutoffs) > 5


@pytest.mark.parametrize(
    ("algorithm", "params", "expected"),
    [
        ("cart", {}, "20% holdout"),
        ("bagging", {"n_estimators": 3}, "out-of-bag"),
        ("bagging", {"n_estimators": 3, "bootstrap": False}, "20% holdout"),
    ],
)
def test_a_large_table_is_scored_out_of_bag_or_on_a_holdout(every_table_is_large, algorithm, params, expected):
    scores = trained(noise(2000, 2), algorithm=algorithm, params=params).report.scores.validation
    assert scores.method == expected
    assert scores.rows < 2000
    assert scores.accuracy == pytest.approx(0.5, abs=0.06)


def test_groups_keep_copies_of_a_row_from_vouching_for_each_other():
    columns = {name: values * 5 for name, values in (noise(200, 2) | {"patient": list(range(200))}).items()}
    assert trained(columns, ignore=["patient"]).report.scores.validation.accuracy > 0.95
    scores = trained(columns, validation={"folds": 5, "group": "patient"}).report.scores.validation
    assert (scores.method, scores.accuracy) == ("5 folds, grouped by patient", pytest.approx(0.5, abs=0.1))


def test_a_time_column_keeps_the_future_from_the_fit():
    days = [str(np.datetime64("2026-01-01") + np.timedelta64(day, "D")) for day in range(200)]
    columns = {"day": days, "x": list(range(200)), "y": [day + 0.5 for day in range(200)]}
    assert trained(columns, ignore=["day"]).report.scores.validation.r2 > 0.99
    scores = trained(columns, validation={"holdout": 0.2, "time": "day"}).report.scores.validation
    assert (scores.rows, scores.mae) == (40, 20.5)


@pytest.mark.parametrize("algorithm", ["cart", "random_forest", "gradient_boosting"])
def test_a_class_with_fewer_rows_than_folds_is_scored(algorithm):
    columns = {"x": [1, 2, 3, 4, 5, 6, 7], "y": list("aaadddb")}
    scores = trained(columns, algorithm=algorithm, validation={"folds": 3}).report.scores.validation
    assert np.sum(scores.confusion_matrix, axis=1).tolist() == [3, 1, 3]
    assert np.shape(scores.confusion_matrix) == (3, 3)
    assert np.isfinite(scores.log_loss)


def test_a_large_offset_in_the_target_leaves_r2_at_one():
    columns = {"x": [1, 2, 3, 4, 5, 6], "y": [1000000000000.5] * 4 + [1000000000002.5] * 2}
    assert trained(columns, params={"max_depth": 1}).report.scores.train.r2 == 1


@pytest.mark.parametrize("column", ["y", "w"])
def test_a_target_or_a_weight_whose_sums_would_overflow_is_refused(column):
    columns = {"x": [1, 2, 3], "y": [0.5, 1, 2], "w": [1, 1, 1]} | {column: [0.5, 1e260, 1]}
    with pytest.raises(InputError, match=f"Column '{column}', row 2: 1e.260 is too large"):
        trained(columns, weight="w")


def test_nothing_to_split_on_gives_one_leaf_and_its_scores():
    report = trained({"x": [5, 5, 5, 5], "y": list("aaab")}).report
    assert (report.size.leaves, report.features[0].importance, report.scores.train.accuracy) == (1, 0, 0.75)
    assert report.scores.validation.method == "4 folds"


def test_one_row_trains_without_validation():
    report = trained({"x": [1], "y": [0.5]}).report
    assert (report.scores.train.r2, report.scores.validation) == (None, None)
    assert has_warning(report, "too few")


def test_a_fold_that_cannot_be_fitted_is_left_out_with_a_warning():
    columns = {"x": [1, 2, 3, 4, 5, 6], "y": [0, 0, 0, 0, 1.5, 2], "fold": [1, 1, 2, 2, 3, 3]}
    report = trained(columns, params={"criterion": "poisson"}, validation={"column": "fold"}).report
    assert report.scores.validation.rows == 4
    assert has_warning(report, "leave out 1 of 3 folds")


@pytest.mark.parametrize(
    ("validation", "words"),
    [
        ({"folds": 7}, "too few rows for 7 folds"),
        ({"folds": 3, "group": "pair"}, "'pair' has too few distinct values for 3 folds"),
        ({"column": "same"}, "'same' has too few distinct values"),
        ({"holdout": 0.2, "time": "same"}, "'same' has too few distinct values"),
    ],
)
def test_folds_that_cannot_be_made_are_refused(validation, words):
    columns = {"x": [1, 2, 3, 4], "y": list("aabb"), "pair": [1, 2, 1, 2], "same": [1] * 4}
    with pytest.raises(InputError, match=words):
        trained(columns, validation=validation)


@pytest.mark.parametrize("validation", [{"folds": 3, "holdout": 0.2}, {"column": "a", "group": "b"}])
def test_two_ways_of_validating_are_refused(validation):
    with pytest.raises(ValidationError, match="not both"):
        TrainingSpec(target="y", validation=validation)


@pytest.mark.parametrize(
    ("request_", "n_pieces"),
    [
        ({"validation": {"folds": 4}}, 4),
        ({"validation": {"folds": 2}, "search": {"grid": {"max_depth": [2, 5], "min_samples_leaf": [1, 9]}}}, 4),
        ({"algorithm": "random_forest", "params": {"n_estimators": 7, "class_weight": "balanced"}}, 3),
    ],
)
def test_neither_threads_nor_a_cluster_change_the_result(every_table_is_large, request_, n_pieces):
    columns = random_columns(0, 300, 2)
    job = job_of(columns, weight="w", **request_)
    cluster = PicklingCluster(job)
    runs = [trained(columns, weight="w", **request_, **way) for way in ({}, {"threads": 3}, {"cluster": cluster})]
    outputs = [Predictor.of(run.model.estimator).outputs(job.sample.table.columns).tolist() for run in runs]
    reports = [(run.report.model_dump(exclude={"timings"}), run.search) for run in runs]
    assert cluster.n_pieces == n_pieces
    assert outputs[0] == outputs[1] == outputs[2]
    assert reports[0] == reports[1] == reports[2]


def test_progress_counts_through_each_stage_and_can_end_the_job():
    columns, steps = random_columns(0, 90, 2), []
    spec = TrainingSpec(target="y", search={"grid": {"min_samples_leaf": [1, 5]}})
    train(typed_table(columns), spec, threads=2, progress=lambda *step: steps.append(step))
    assert steps[:12] == [*(("searching", done, 10) for done in range(11)), ("training", 0, 1)]

    def cancel(stage, done, total):
        if done == 3:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(typed_table(columns), spec, threads=2, progress=cancel)
