"""Add up the trees' answers for the training rows as they are grown, so that scoring them needs no prediction."""

from collections.abc import Callable
from functools import partial
from threading import Lock

import numpy as np

from core.arrays import Flags, Ints, Outputs
from core.data.table import Sample
from core.jit import kernel
from core.model.tree import BLEND, Tree
from core.predict.walk import find_leaves, tree_outputs


class Tally:
    """Threads may hand trees in at any time. They are added in the forest's order, which fixes every last bit."""

    def __init__(self, sample: Sample, votes: bool, out_of_bag: bool) -> None:
        self._sample, self._votes = sample, votes
        n_rows, n_outputs = len(sample.rows), sample.table.n_outputs
        self._totals = np.zeros((n_rows, n_outputs))
        self._unseen_totals = np.zeros((n_rows * out_of_bag, n_outputs))
        self._n_unseen = np.zeros(n_rows * out_of_bag)
        self._n_added = 0
        self._waiting: dict[int, Callable[[], None]] = {}
        self._adding = Lock()

    def add(self, index: int, tree: Tree, leaves: Ints | None, bag: Sample) -> None:
        """`leaves` is of every row of the table, where growth found them."""
        table, rows = self._sample.table, self._sample.rows
        is_unseen = self._sample.select(bag.weights == 0) if len(self._n_unseen) else np.empty(0, np.bool_)
        if leaves is None and tree.unknown_branch.min() == BLEND:
            addition = partial(self._add_outputs, tree_outputs(tree, table.n_outputs, table.columns, rows), is_unseen)
        else:
            leaves = find_leaves(tree, table.columns, rows) if leaves is None else self._sample.select(leaves)
            addition = partial(self._add_leaves, tree, leaves, is_unseen)
        self._waiting[index] = addition
        with self._adding:
            while self._n_added in self._waiting:
                self._waiting.pop(self._n_added)()
                self._n_added += 1

    def close(self) -> tuple[Outputs, Outputs | None]:
        """The forest's outputs, and each row's from the trees that never saw it: NaN if all did."""
        self._totals /= self._n_added
        self._unseen_totals /= np.where(self._n_unseen > 0, self._n_unseen, np.nan)[:, None]
        return self._totals, self._unseen_totals if len(self._n_unseen) else None

    def _add_leaves(self, tree: Tree, leaves: Ints, is_unseen: Flags) -> None:
        self._n_unseen += is_unseen
        _add_values(tree, leaves, self._votes, is_unseen, self._totals, self._unseen_totals)

    def _add_outputs(self, outputs: Outputs, is_unseen: Flags) -> None:
        if self._votes:
            outputs = np.eye(outputs.shape[1])[outputs.argmax(axis=1)]
        self._totals += outputs
        if len(is_unseen):
            self._n_unseen += is_unseen
            self._unseen_totals += outputs * is_unseen[:, None]


@kernel
def _add_values(tree: Tree, leaves: Ints, votes: bool, is_unseen: Flags, totals: Outputs, unseen: Outputs) -> None:
    for position in range(len(leaves)):
        leaf = np.uint32(leaves[position])
        first, end = np.uint32(tree.value_start[leaf]), np.uint32(tree.value_start[leaf + 1])
        if votes:
            for entry in range(first, end):
                first = np.uint32(entry) if tree.value[entry] > tree.value[first] else first
            end = first + np.uint32(1)
        for entry in range(first, end):
            column, value = tree.value_column[entry], 1.0 if votes else tree.value[entry]
            totals[position, column] += value
            if len(unseen):
                unseen[position, column] += value * is_unseen[position]
