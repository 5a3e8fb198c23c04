"""Rank rows by the probability of one class, for the metrics that hold at every threshold."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Labels, Longs, Rows
from core.data.sorting import NEW_VALUE, ROW_MASK, sort_columns
from core.jit import kernel
from core.metrics.outcomes import Answers, Outcomes, first_entry_from

_NO_LABEL = np.iinfo(np.uint16).max
_ROUNDING = 1e-11  # of a total: a remainder below it is what the order of a sum left behind


class Ranking(NamedTuple):
    """The distinct probabilities given to a class, the greatest first, and the weight of the rows that got each."""

    probability: Floats
    positives: Floats  # rows of the class
    negatives: Floats  # the others

    def roc_auc(self) -> float | None:
        positives, negatives = self.positives.sum(), self.negatives.sum()
        if not (positives and negatives):
            return None
        recall = (self.positives.cumsum() - self.positives / 2) / positives  # A tie counts as half.
        return min(float((recall * self.negatives).sum() / negatives), 1.0)

    def average_precision(self) -> float | None:
        found = self.positives.cumsum()
        if not found[-1]:
            return None
        precision = found / (found + self.negatives.cumsum())
        return float((precision * self.positives).sum() / self.positives.sum())


def rankings(outcomes: Outcomes) -> Iterator[Ranking]:
    """Of two classes, the positive one's; of more, each class's against the rest."""
    target, n_answers = outcomes.target, len(outcomes.answers.prediction)
    labels = outcomes.actual.astype(np.uint16)
    totals = np.bincount(outcomes.answer_of, outcomes.weights, n_answers).astype(np.float64, copy=False)
    next_label = np.where(totals > 0, np.uint16(0), np.uint16(_NO_LABEL))
    hits, unsorted = np.zeros(n_answers), np.empty((len(Ranking._fields), n_answers + 1))
    total = float(outcomes.weights.sum())
    for label in range(len(target.classes)) if target.positive is None else [target.positive]:
        rows = np.flatnonzero(labels == label)
        _add_hits(rows, outcomes.weights, outcomes.answer_of, hits)
        count = _gather(outcomes.answers, label, totals, hits, next_label, unsorted)
        count = _add_unlisted(rows, outcomes.answer_of, hits, total, count, unsorted)
        ranked = np.zeros((len(unsorted), count))
        n_distinct = _merge_ties(sort_columns(unsorted[:1, :count], threads=1).order[0], unsorted, ranked)
        yield Ranking(*ranked[:, n_distinct - 1 :: -1])


@kernel
def _add_hits(rows: Longs, weights: Floats, answer_of: Ints, hits: Floats) -> None:
    for row in rows:
        hits[answer_of[row]] += weights[row]


@kernel
def _gather(answers: Answers, label: int, totals: Floats, hits: Floats, next_label: Labels, unsorted: Floats) -> int:
    """List the answers that give the class any probability. Classes come in order, so `next_label` skips the rest."""
    count = 0
    for answer in range(len(totals)):
        if next_label[answer] > label:
            continue
        entry = first_entry_from(answers, answer, label)
        next_label[answer] = answers.label[entry] if entry < answers.start[answer + 1] else _NO_LABEL
        if next_label[answer] == label:
            unsorted[0, count] = answers.probability[entry]
            unsorted[1, count], unsorted[2, count] = hits[answer], totals[answer] - hits[answer]
            hits[answer] = 0.0
            count += 1
    return count


@kernel
def _add_unlisted(rows: Longs, answer_of: Ints, hits: Floats, total: float, count: int, unsorted: Floats) -> int:
    """List all other answers as one, of probability zero, and leave `hits` empty for the next class."""
    positives, rest = 0.0, total
    for row in rows:
        positives += hits[answer_of[row]]
        hits[answer_of[row]] = 0.0
    for listed in range(count):
        rest -= unsorted[1, listed] + unsorted[2, listed]
    negatives = rest - positives if rest - positives > _ROUNDING * total else 0.0
    unsorted[0, count], unsorted[1, count], unsorted[2, count] = 0.0, positives, negatives
    return count + (positives + negatives > 0)


@kernel
def _merge_ties(order: Rows, unsorted: Floats, ranked: Floats) -> int:
    rank = -1
    for entry in order:
        rank += (entry & NEW_VALUE) != 0
        ranked[0, rank] = unsorted[0, entry & ROW_MASK]
        ranked[1, rank] += unsorted[1, entry & ROW_MASK]
        ranked[2, rank] += unsorted[2, entry & ROW_MASK]
    return rank + 1
