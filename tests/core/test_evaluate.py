import numpy as np
import pytest
from sklearn.metrics import accuracy_score, log_loss

from core.data.encoder import Encoder
from core.errors import InputError
from core.evaluate import answering
from core.evaluate.table import evaluate
from core.predict.predictor import Predictor
from tests.support.training import random_columns, trained
from tests.support.typed import raw_table

STEPS = {"x": [1, 1, 1, 1, 9, 9, 9, 9], "y": ["no", "no", "no", "yes", "yes", "yes", "yes", "yes"]}


def serving(model):
    predictor = Predictor.of(model.estimator)
    return Encoder(model.schema, predictor.used_features), predictor


def evaluated(model, columns, **options):
    return evaluate(raw_table(columns), *serving(model), **options)


def test_a_new_table_scores_as_scikit_learn_scores_its_predictions(monkeypatch):
    monkeypatch.setattr(answering, "_BLOCK_CELLS", 100)
    model, fresh = trained(random_columns(0, 300, 3), params={"max_depth": 4}).model, random_columns(1, 150, 3)
    encoder, predictor = serving(model)
    outputs = predictor.outputs(encoder.table(raw_table(fresh)).columns)
    scores = evaluated(model, fresh, weight="w")
    assert scores.accuracy == pytest.approx(accuracy_score(fresh["y"], outputs.argmax(1), sample_weight=fresh["w"]))
    assert scores.log_loss == pytest.approx(log_loss(fresh["y"], outputs, sample_weight=fresh["w"]))


def test_a_threshold_moves_the_decisions_and_not_the_ranking():
    model = trained(STEPS).model
    usual, eager = evaluated(model, STEPS), evaluated(model, STEPS, threshold=0.25)
    assert (usual.confusion_matrix, eager.confusion_matrix) == ([[3, 0], [1, 4]], [[0, 3], [0, 5]])
    assert (usual.roc_auc, usual.cutoffs) == (eager.roc_auc, eager.cutoffs)


def test_a_class_that_training_never_saw_counts_as_an_error():
    scores = evaluated(trained(STEPS).model, {"x": [1, 9, 9], "y": ["no", "yes", "maybe"]})
    assert [each.label for each in scores.per_class] == ["no", "yes", "maybe"]
    assert scores.confusion_matrix == [[1, 0, 0], [0, 1, 0], [0, 1, 0]]
    assert np.isfinite(scores.log_loss)
    assert "'maybe'" in scores.warnings[0]


def test_rows_without_a_target_are_left_out():
    model = trained({"x": [1, 2, 3], "y": [1.5, 2.5, 3.5]}).model
    scores = evaluated(model, {"x": [1, 2, 3], "y": [1.5, None, 4.5]})
    assert (scores.rows, scores.mae) == (2, 0.5)
    assert "missing in 1 of the rows" in scores.warnings[0]
    with pytest.raises(InputError, match="no row to score"):
        evaluated(model, {"x": [1], "y": [None]})
