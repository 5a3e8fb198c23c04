"""Code a typed table for one training request: its features, its target, its weights and its folds."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from core.arrays import Flags, Floats
from core.data.categories import Categories, categorize
from core.data.cells import is_numeric, quote
from core.data.mistakes import find_mistakes
from core.data.names import Header
from core.data.notation import NOTATIONS, Conventions, check_reading
from core.data.roles import NamedColumns, named_columns
from core.data.schema import Feature, Formats, Schema, Target, Task
from core.data.table import Sample, Table
from core.data.target import are_classes, check_magnitude, check_weights, class_target
from core.data.typed import TypedTable, threads_for
from core.errors import InputError
from core.spec import ColumnType, TrainingSpec
from core.threads import map_threads


class Excluded(NamedTuple):
    name: str
    reason: str


@dataclass(frozen=True, eq=False)
class Prepared:
    sample: Sample  # the rows that have a target
    excluded: list[Excluded]
    missing: list[int]  # for each feature
    warnings: list[str]
    folds: Floats | None  # this and the next two have a value for each of the table's rows, and NaN for an empty cell
    groups: Floats | None
    times: Floats | None


def prepare(
    typed: TypedTable, spec: TrainingSpec, task: Task | None = None, max_classes: int = 1000, threads: int = 1
) -> Prepared:
    """`task` is the one that the request or its algorithm settles; None infers it from the target."""
    named = named_columns(Header(typed.names), spec)
    coder = _Coder(typed, named)
    target, values = coder.target(spec, task or spec.task, max_classes)
    positions, excluded = _choose_features(typed, named)
    columns = np.empty((len(positions), len(values)))
    features = map_threads(
        lambda index: coder.feature(positions[index], columns[index]),
        range(len(positions)),
        threads_for(len(values), threads),
    )
    read = typed.facts.read
    formats = Formats(**read.model_dump(include=set(Formats.model_fields)))
    table = Table(Schema(features=tuple(features), target=target, formats=formats), columns, values)
    sample = Sample(table, coder.weights())
    folds, groups, times = (coder.helper(role) for role in ("fold", "group", "time"))
    typed.release()
    warned = [target.name, *(feature.name for feature in features)]
    warned += [name for name, reason in excluded if reason == "identifier"]
    return Prepared(
        sample,
        excluded,
        [int(np.count_nonzero(np.isnan(column))) for column in columns],
        [*coder.warnings(warned), *find_mistakes(table)],
        folds,
        groups,
        times,
    )


def _choose_features(typed: TypedTable, named: NamedColumns) -> tuple[list[int], list[Excluded]]:
    reasons = {
        position: named.reason_to_exclude(position, column.type)
        for position, column in enumerate(typed.facts.columns)
        if position != named.target
    }
    positions = [position for position in named.features or reasons if reasons[position] is None]
    excluded = [Excluded(typed.names[position], reason) for position, reason in reasons.items() if reason]
    if not positions:
        left_out = "".join(f" {quote(name)} is left out: {reason}." for name, reason in excluded[:5])
        raise InputError(
            f"There is no column to learn from.{left_out} Name the columns to use under features.", ("features",)
        )
    return positions, excluded


class _Coder:
    """Reads columns as the types that the request gives them, for the rows that have a target."""

    def __init__(self, typed: TypedTable, named: NamedColumns) -> None:
        self._typed = typed
        self._named = named
        self._conventions = Conventions(typed.facts.read)
        self._kept: Flags | slice = slice(None)
        self._warnings = dict(typed.facts.column_warnings)

    def target(self, spec: TrainingSpec, task: Task | None, max_classes: int) -> tuple[Target, Floats]:
        position = self._named.target
        name, column_type = self._typed.names[position], self._type(position)
        if column_type == "date":
            raise InputError(
                f"The target {quote(name)} holds dates. Predict a number of days instead, or make it a category "
                "under types.",
                ("target",),
            )
        if task == "regression" or (task is None and column_type == "number"):
            values = self._numbers(position, "number", ", or set task to classification")
            is_asked = task is not None or self._named.types.get(position) == "number"
            if is_asked or not are_classes(values):
                check_magnitude(name, values, self._typed.row_numbers, "target")
                self._keep(~np.isnan(values))
                return Target(name=name, task="regression"), values[self._kept].copy()
        classes = self._categories(position)
        self._keep(classes.codes >= 0)
        target, values = class_target(name, classes, spec.positive_class, max_classes)
        return target, values[self._kept]

    def _keep(self, has_target: Flags) -> None:
        name, n_left_out = self._typed.names[self._named.target], np.count_nonzero(~has_target)
        if n_left_out == len(has_target):
            raise InputError(f"The target {quote(name)} is missing in every row.", ("target",))
        if n_left_out:
            self._kept = has_target
            warning = f"The target {quote(name)} is missing in {n_left_out:,} of the rows, which were left out."
            self._warnings[name] = (*self._warnings.get(name, ()), warning)

    def feature(self, position: int, out: Floats) -> Feature:
        name, column_type = self._typed.names[position], self._type(position)
        if column_type in ("number", "date"):
            out[:] = self._numbers(position, column_type)[self._kept]
            feature = Feature(name=name, type=column_type)
        else:
            labels, codes, _ = self._categories(position)
            codes = codes[self._kept]
            seen = pa.array(codes).unique().to_numpy()  # in order of first appearance
            seen = seen[seen >= 0]
            recoded = np.full(len(labels) + 1, np.nan)
            recoded[seen] = np.arange(len(seen))
            recoded.take(codes, out=out, mode="wrap")
            feature = Feature(name=name, type="category", categories=tuple(labels[code] for code in seen))
        if out.nbytes > 1 << 20:
            self._typed.release()
        return feature

    def weights(self) -> Floats:
        typed, position = self._typed, self._named.helpers.get("weight")
        if position is None:
            return np.ones(len(typed.row_numbers[self._kept]))
        weights = self._numbers(position, "number")[self._kept].copy()
        check_weights(typed.names[position], weights, typed.row_numbers[self._kept])
        if not weights.any():
            raise InputError(f"Column {quote(typed.names[position])} gives every row a weight of zero.", ("weight",))
        return weights

    def helper(self, role: str) -> Floats | None:
        position = self._named.helpers.get(role)
        if position is None:
            return None
        column_type = self._type(position)
        if column_type != "category" or role == "time":
            return self._numbers(position, "number" if column_type == "number" else "date")[self._kept].copy()
        codes = self._categories(position).codes[self._kept]
        return np.where(codes < 0, np.nan, codes)

    def warnings(self, names: list[str]) -> list[str]:
        return [*self._typed.facts.warnings, *(warning for name in names for warning in self._warnings.get(name, ()))]

    def _type(self, position: int) -> ColumnType:
        """An identifier that is put to use is a number or a category."""
        column_type = self._named.types.get(position, self._typed.facts.columns[position].type)
        if column_type != "identifier":
            return column_type
        return "number" if is_numeric(self._typed.cells[position]) else "category"

    def _numbers(self, position: int, column_type: str, fix: str = "") -> Floats:
        typed, notation = self._typed, NOTATIONS[column_type]
        reading = self._conventions.read_column(typed.cells[position], notation)
        if typed.facts.columns[position].type != column_type:
            check_reading(reading, notation, typed.names[position], typed.cells[position], typed.row_numbers, fix)
        return reading.values

    def _categories(self, position: int) -> Categories:
        typed, name = self._typed, self._typed.names[position]
        found = categorize(name, typed.cells[position], typed.row_numbers, self._conventions, typed.facts.marks_text)
        self._warnings.setdefault(name, found.warnings)
        return found
