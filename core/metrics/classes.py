"""Count how often each class was predicted, rightly and wrongly, and how likely the true one was held to be."""

from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints
from core.jit import kernel
from core.metrics.outcomes import Answers, Outcomes, first_entry_from

_EPSILON = float(np.finfo(np.float64).eps)  # scikit-learn's floor for a probability, which keeps log loss finite


class Tally(NamedTuple):
    """Weights, for each class."""

    support: Floats
    predicted: Floats
    right: Floats

    def accuracy(self) -> float:
        return float(self.right.sum() / self.support.sum())

    def balanced_accuracy(self) -> float:
        occurs = self.support > 0
        return float(np.mean(self.right[occurs] / self.support[occurs]))

    def f1_macro(self) -> float:
        both = self.support + self.predicted
        return float(np.mean(2 * self.right[both > 0] / both[both > 0]))


def tally(outcomes: Outcomes) -> Tally:
    counts = np.zeros((len(Tally._fields), len(outcomes.target.classes)))
    _tally(outcomes.actual, outcomes.weights, outcomes.answers.prediction, outcomes.answer_of, counts)
    return Tally(counts[0], counts[1], counts[2])


def confusion_matrix(outcomes: Outcomes) -> Floats:
    """[actual, predicted]"""
    n_classes = len(outcomes.target.classes)
    matrix = np.zeros((n_classes, n_classes))
    _confuse(outcomes.actual, outcomes.weights, outcomes.answers.prediction, outcomes.answer_of, matrix)
    return matrix


def log_loss(outcomes: Outcomes) -> float:
    likelihoods = np.empty(len(outcomes.actual))
    _find_likelihoods(outcomes.actual, outcomes.answers, outcomes.answer_of, likelihoods)
    logs = np.log(likelihoods, out=likelihoods)
    return -float(np.multiply(logs, outcomes.weights, out=logs).sum() / outcomes.weights.sum())


@kernel
def _tally(actual: Floats, weights: Floats, prediction: Floats, answer_of: Ints, counts: Floats) -> None:
    for row in range(len(actual)):
        label, predicted = np.uint32(actual[row]), np.uint32(prediction[np.uint32(answer_of[row])])
        counts[0, label] += weights[row]
        counts[1, predicted] += weights[row]
        counts[2, label] += weights[row] * (label == predicted)


@kernel
def _confuse(actual: Floats, weights: Floats, prediction: Floats, answer_of: Ints, matrix: Floats) -> None:
    for row in range(len(actual)):
        matrix[np.uint32(actual[row]), np.uint32(prediction[answer_of[row]])] += weights[row]


@kernel
def _find_likelihoods(actual: Floats, answers: Answers, answer_of: Ints, likelihoods: Floats) -> None:
    for row in range(len(actual)):
        answer, label = np.int64(answer_of[row]), np.int64(actual[row])
        entry = first_entry_from(answers, answer, label)
        is_listed = entry < answers.start[answer + 1] and answers.label[entry] == label
        likelihoods[row] = min(max(answers.probability[entry] if is_listed else 0.0, _EPSILON), 1 - _EPSILON)
