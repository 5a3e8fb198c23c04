"""Follow an ensemble as it grows: report each tree, and stop early one that cannot fit in memory."""

from collections.abc import Callable
from threading import Lock

from core.errors import InputError
from core.model.tree import Tree

_GIB = 2**30


class Watch:
    def __init__(self, n_trees: int, progress: Callable[[int, int], None], memory: int | None) -> None:
        self._n_trees, self._progress, self._memory = n_trees, progress, memory
        self._n_grown = self._n_bytes = 0
        self._lock = Lock()
        progress(0, n_trees)

    def note(self, tree: Tree) -> None:
        with self._lock:
            self._n_grown += 1
            self._n_bytes += sum(array.nbytes for array in tree)
            needed = self._n_bytes / self._n_grown * self._n_trees
            if self._memory and needed > self._memory:
                raise InputError(
                    f"{self._n_trees:,} trees of about {tree.n_leaves:,} leaves would take {needed / _GIB:,.2f} GiB, "
                    f"and a job may use {self._memory / _GIB:,.2f} GiB of memory. "
                    "Lower n_estimators, max_depth or max_leaf_nodes, or raise min_samples_leaf.",
                    ("params", "n_estimators"),
                )
            self._progress(self._n_grown, self._n_trees)
