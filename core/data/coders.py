"""Turn single cells, or the columns of one batch after another, into the numbers of a trained schema."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from core.arrays import Floats
from core.data.categories import categorize, check_single_values
from core.data.cells import Cell, distinct, quote
from core.data.lookup import Lookup
from core.data.missing import Markers
from core.data.notation import NOTATIONS, NUMBER, Conventions, cell_error, check_reading
from core.data.raw import Batch, RawTable
from core.data.schema import Feature, Formats, Label, Schema
from core.data.target import check_weights
from core.errors import InputError

CellCoder = Callable[[Cell], float | None]
Unseen = dict[str, dict[str, None]]  # for each feature, the first categories that training never saw, quoted

_MOST_UNSEEN_LISTED = 10
_MOST_NEW_CLASSES = 1000


def cell_coder(column_type: str, formats: Formats, markers: Markers) -> CellCoder:
    """Gives None unless the cell is certain to be read so in any table whose other cells give a value too."""
    notation = NOTATIONS[column_type]
    way = getattr(formats, notation.option) or notation.ways[0]
    other_ways = [other for other in notation.ways if other != way]
    missing_numbers = markers.numbers if notation is NUMBER else set()
    takes_bare_numbers = notation is NUMBER and not missing_numbers

    def code(cell: Cell) -> float | None:
        if takes_bare_numbers and (type(cell) is float or type(cell) is int) and -1e308 < cell < 1e308:
            return cell + 0.0
        if markers.in_numbers(cell):
            return math.nan
        value = notation.parse(cell, way)
        if value is None or math.isinf(value) or value in missing_numbers:
            return None
        return value if all(notation.parse(cell, other) in (value, None) for other in other_ways) else None

    return code


def unseen_warnings(unseen: Unseen) -> list[str]:
    return [
        f"Column {quote(name)} has categories that training never saw, which were treated as unknown: "
        f"{', '.join(list(cells)[:_MOST_UNSEEN_LISTED])}{' and others' if len(cells) > _MOST_UNSEEN_LISTED else ''}."
        for name, cells in sorted(unseen.items())
    ]


class BatchCoder:
    """Codes one table, and remembers what its batches have shown."""

    def __init__(
        self, schema: Schema, lookups: Mapping[str, Lookup], raw: RawTable, head: Batch, refuse_unseen: bool
    ) -> None:
        self.unseen: Unseen = {}
        self.new_classes: list[Label] = []
        self._schema = schema
        self._lookups = lookups
        self._raw = raw
        self._conventions = Conventions(raw.read, head, schema.formats)
        self._refuse_unseen = refuse_unseen
        self._ways: dict[int, str | None] = {}

    def feature(self, feature: Feature, batch: Batch, position: int) -> Floats:
        if feature.type != "category":
            return self._numbers(feature.type, batch, position)
        cells, lookup, markers = batch.columns[position], self._lookups[feature.name], self._conventions.markers
        values, codes = distinct(cells)
        check_single_values(feature.name, values, codes, batch.row_numbers)
        coded = [math.nan if markers.given and markers.in_text(value) else lookup.code(value) for value in values]
        if unseen := [index for index, code in enumerate(coded) if code is None]:
            if self._refuse_unseen:
                problem = "is a category that training never saw. Correct it, or leave out ?unseen=error"
                raise cell_error(
                    feature.name, batch.row_numbers[np.argmax(codes == unseen[0])], values[unseen[0]], problem
                )
            listed = self.unseen.setdefault(feature.name, {})
            if len(listed) <= _MOST_UNSEEN_LISTED:
                listed |= dict.fromkeys(quote(values[index]) for index in unseen[: _MOST_UNSEEN_LISTED + 1])
        return np.array(coded, np.float64)[codes]

    def target(self, batch: Batch, position: int) -> Floats:
        target, conventions = self._schema.target, self._conventions
        if not target.classes:
            return self._numbers("number", batch, position)
        found = categorize(target.name, batch.columns[position], batch.row_numbers, conventions, self._raw.marks_text)
        known = [*target.classes, *self.new_classes]
        lookup, coded = Lookup(known, conventions.markers, self._schema.formats.case_sensitive), []
        for label in found.labels:
            if (code := lookup.code(label)) is None:
                code = len(target.classes) + len(self.new_classes)
                self.new_classes.append(label)
            coded.append(code)
        if len(self.new_classes) > _MOST_NEW_CLASSES:
            message = f"Column {quote(target.name)} has over {_MOST_NEW_CLASSES:,} classes that training never saw."
            raise InputError(f"{message} Check that it is the model's target.", ("data", target.name))
        return np.array([*coded, math.nan])[found.codes]

    def weights(self, batch: Batch, position: int) -> Floats:
        weights = self._numbers("number", batch, position)
        check_weights(self._raw.names[position], weights, batch.row_numbers)
        return weights

    def _numbers(self, column_type: str, batch: Batch, position: int) -> Floats:
        cells, notation = batch.columns[position], NOTATIONS[column_type]
        reading = self._conventions.read_column(cells, notation, self._ways.get(position))
        check_reading(reading, notation, self._raw.names[position], cells, batch.row_numbers)
        self._ways[position] = self._ways.get(position) or reading.way
        return np.require(reading.values, requirements="W")
