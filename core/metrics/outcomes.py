"""What a model answered for some rows beside what was true, in the one form that every metric reads.

Probabilities are sparse and rows share answers, so a tree of many classes is scored in the room of its leaves.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from core.arrays import Floats, Integer, Ints, Labels, Longs, Outputs
from core.data.schema import Target
from core.jit import inlined, kernel
from core.model.tree import Tree


class Answers(NamedTuple):
    """A model's answers, one for each row or for each node. Answer i owns [start[i], start[i + 1]) of the entries."""

    prediction: Floats  # (n_answers,) the predicted value, or the index of the class
    start: Longs
    label: Labels  # (n_entries,) ascending within an answer; a class that is not listed has no probability
    probability: Floats

    @classmethod
    def of_values(cls, values: Floats) -> Self:
        start = np.zeros(len(values) + 1, np.int64)
        return cls(np.ascontiguousarray(values), start, np.empty(0, np.uint16), np.empty(0))

    @classmethod
    def of_probabilities(cls, probabilities: Outputs, classes: Longs) -> Self:
        n_entries = np.count_nonzero(probabilities)
        start, label = np.zeros(len(classes) + 1, np.int64), np.empty(n_entries, np.uint16)
        answers = cls(classes.astype(np.float64), start, label, np.empty(n_entries))
        _list_entries(np.ascontiguousarray(probabilities), answers)
        return answers

    @classmethod
    def of_nodes(cls, tree: Tree, target: Target) -> Self:
        if not target.classes:
            return cls.of_values(tree.node_values(1)[:, 0])
        answers = cls(np.zeros(tree.n_nodes), tree.value_start.astype(np.int64), tree.value_column, tree.value)
        _choose_likeliest(answers)
        return answers

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        if len(parts) == 1:
            return parts[0]
        prediction, starts, label, probability = zip(*parts, strict=True)
        start = np.cumsum(np.concatenate([[0], *map(np.diff, starts)]))
        return cls(np.concatenate(prediction), start, np.concatenate(label), np.concatenate(probability))

    def one_a_row(self) -> Ints:
        """As `Outcomes.answer_of`, where each row has an answer of its own."""
        return np.arange(len(self.prediction), dtype=np.int32)


@dataclass(frozen=True, eq=False)
class Outcomes:
    target: Target
    actual: Floats  # (n_rows,) as in Table.target
    weights: Floats  # (n_rows,) all above zero
    answers: Answers
    answer_of: Ints  # (n_rows,)

    @classmethod
    def pooled(cls, parts: Sequence[Self]) -> Self:
        firsts = np.cumsum([0, *(len(part.answers.prediction) for part in parts[:-1])], dtype=np.int32)
        return cls(
            parts[0].target,
            np.concatenate([part.actual for part in parts]),
            np.concatenate([part.weights for part in parts]),
            Answers.joined([part.answers for part in parts]),
            np.concatenate([part.answer_of + first for part, first in zip(parts, firsts, strict=True)]),
        )

    def predictions(self) -> Floats:
        return self.answers.prediction.take(self.answer_of)

    def redirected(self, stand_ins: Ints) -> Outcomes:
        """With the rows of each answer given another in its place."""
        return Outcomes(self.target, self.actual, self.weights, self.answers, stand_ins.take(self.answer_of))

    def trimmed(self) -> Self:
        """Without the answers that no row got."""
        prediction, start, label, probability = self.answers
        is_given = np.bincount(self.answer_of, minlength=len(prediction)) > 0
        counts = np.diff(start)
        is_listed = is_given.repeat(counts)
        start = np.cumsum(np.concatenate([[0], counts[is_given]]))
        answers = Answers(prediction[is_given], start, label[is_listed], probability[is_listed])
        return replace(self, answers=answers, answer_of=is_given.cumsum(dtype=np.int32)[self.answer_of] - 1)


@inlined
def first_entry_from(answers: Answers, answer: Integer, label: Integer) -> Integer:
    """The answer's entry for a class; failing that its next entry, or its end."""
    low, high = answers.start[answer], answers.start[answer + 1]
    if label < high - low and answers.label[low + label] == label:  # An ensemble's answers list every class.
        return np.int64(low + label)
    while low < high:
        middle = (low + high) >> 1
        if answers.label[middle] < label:
            low = middle + 1
        else:
            high = middle
    return np.int64(low)


@kernel
def _list_entries(probabilities: Outputs, answers: Answers) -> None:
    entry = 0
    for row in range(len(probabilities)):
        for label in range(probabilities.shape[1]):
            if probabilities[row, label] != 0:
                answers.label[entry], answers.probability[entry] = label, probabilities[row, label]
                entry += 1
        answers.start[row + 1] = entry


@kernel
def _choose_likeliest(answers: Answers) -> None:
    for answer in range(len(answers.prediction)):
        greatest = 0.0
        for entry in range(answers.start[answer], answers.start[answer + 1]):
            if answers.probability[entry] > greatest:
                greatest = answers.probability[entry]
                answers.prediction[answer] = answers.label[entry]
