"""The coded table that learners train on, and weighted samples of its rows."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from threading import Lock

import numpy as np
from numpy.typing import NDArray

from core.arrays import Columns, Flags, Floats, Ints, Labels, Rows
from core.data.schema import Schema
from core.data.sorting import SortedColumns, sort_columns


@dataclass(eq=False)
class Table:
    schema: Schema
    columns: Columns
    target: Floats  # (n_rows,) the value to predict, or the index of the class; never missing
    _sorted: SortedColumns | None = field(default=None, init=False, repr=False)
    _sorting: Lock = field(default_factory=Lock, init=False, repr=False)

    @property
    def n_rows(self) -> int:
        return len(self.target)

    @property
    def n_features(self) -> int:
        return len(self.columns)

    @property
    def n_classes(self) -> int:
        """Zero for regression."""
        return len(self.schema.target.classes)

    @property
    def n_outputs(self) -> int:
        return max(self.n_classes, 1)

    @cached_property
    def labels(self) -> Labels:
        """The target as class indices; zeros for regression."""
        return self.target.astype(np.uint16) if self.n_classes else np.zeros(self.n_rows, np.uint16)

    @cached_property
    def n_categories(self) -> Ints:
        """For each feature; zero for a number or a date."""
        return np.array([len(feature.categories) for feature in self.schema.features], np.int32)

    @cached_property
    def is_date(self) -> Flags:
        return np.array([feature.type == "date" for feature in self.schema.features], np.bool_)

    def sorted(self, threads: int) -> SortedColumns:
        """All rows in each column's order: made on first use, and shared by every fold, candidate and tree."""
        with self._sorting:
            if self._sorted is None:
                self._sorted = sort_columns(self.columns, threads)
            return self._sorted


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows of a table that one fit may learn from. A fold or a bootstrap is another sample, never a copy."""

    table: Table
    weights: Floats  # (table.n_rows,) zero for a row that is not in the sample

    @classmethod
    def whole(cls, table: Table) -> Sample:
        return cls(table, np.ones(table.n_rows))

    @cached_property
    def rows(self) -> Rows:
        """Ascending positions of the rows with any weight."""
        return np.flatnonzero(self.weights > 0).astype(np.uint32)

    @cached_property
    def is_unweighted(self) -> bool:
        """Whether all its rows weigh the same."""
        return bool(np.count_nonzero(self.weights == self.weights.max()) == len(self.rows))

    def select[Scalar: np.generic](self, values: NDArray[Scalar]) -> NDArray[Scalar]:
        """Of values for every row of the table, those of its own rows; no copy is made if that is all of them."""
        return values if len(self.rows) == len(values) else values[self.rows]

    def reweighted(self, factors: Floats | Flags) -> Sample:
        """Multiply each row's weight; a mask keeps the rows where it is true."""
        return replace(self, weights=self.weights * factors)

    def as_cases(self) -> Sample:
        """Scale the weights to a mean of one, for methods that count weight as a number of cases."""
        scale = self.weights.max() if self.is_unweighted else self.weights.sum() / len(self.rows)
        return self if scale == 1 else replace(self, weights=self.weights / scale)

    def class_totals(self) -> Floats:
        return np.bincount(self.table.labels, self.weights, self.table.n_outputs).astype(np.float64)
