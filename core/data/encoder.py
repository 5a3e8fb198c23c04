"""Code rows sent for prediction as the model's training table was coded."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from difflib import get_close_matches
from functools import lru_cache
from itertools import chain
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from core.arrays import Columns, Floats
from core.data.cells import Cells, is_single_value, quote, quote_some
from core.data.coders import BatchCoder, CellCoder, Unseen, cell_coder, unseen_warnings
from core.data.lookup import Lookup
from core.data.missing import Markers
from core.data.names import Header, column_names
from core.data.options import ReadOptions
from core.data.raw import Batch, RawTable
from core.data.schema import Label, Schema
from core.errors import InputError

_MOST_ROWS_ONE_BY_ONE = 100  # From here on, whole columns are quicker.

_Step = tuple[int, Any, CellCoder]  # a feature's index, its key in a record or its place in a row, and its coder


class Encoded(NamedTuple):
    columns: Columns
    warnings: list[str]  # about all rows so far
    kept: Mapping[str, Cells] = MappingProxyType({})  # the columns named by `keep`, as they were sent
    target: Floats | None = None  # as Table.target, but NaN where it is missing; new classes follow the model's own
    new_classes: tuple[Label, ...] = ()  # those met so far that training never saw
    weights: Floats | None = None

    def unknown_values(self) -> int:
        return np.isnan(self.columns).tobytes().count(1)  # For one row, a third of the time of NumPy's count.


class Encoder:
    """Any number of threads may share one."""

    def __init__(self, schema: Schema, used_features: Iterable[int]) -> None:
        self.schema = schema
        self._names = [feature.name for feature in schema.features]
        self._used = sorted(map(int, used_features))
        formats, markers = schema.formats, Markers(schema.formats.missing)
        self._lookups = {
            feature.name: Lookup(feature.categories, markers, formats.case_sensitive)
            for feature in schema.features
            if feature.type == "category"
        }
        self._row_steps = [
            (index, index, self._lookups[feature.name].code)
            if feature.type == "category"
            else (index, index, cell_coder(feature.type, formats, markers))
            for index, feature in enumerate(schema.features)
        ]
        self._record_steps = lru_cache(16)(self._plan_records)

    def records(self, rows: Sequence[Any], *, allow_absent: bool = False, refuse_unseen: bool = False) -> Encoded:
        """JSON records, or lists of cells in the order of the features."""
        if 0 < len(rows) <= _MOST_ROWS_ONE_BY_ONE and (encoded := self._one_by_one(rows, allow_absent, refuse_unseen)):
            return encoded
        are_lists, read = not rows or isinstance(rows[0], list), ReadOptions()
        raw = RawTable.of_rows(self._names, rows, read) if are_lists else RawTable.of_records(rows, read)
        return self.table(raw, allow_absent=allow_absent, refuse_unseen=refuse_unseen)

    def batches(
        self,
        raw: RawTable,
        *,
        allow_absent: bool = False,
        refuse_unseen: bool = False,
        keep: Sequence[str] = (),
        scoring: bool = False,
        weight: str | None = None,
    ) -> Iterator[Encoded]:
        """At least one batch. `scoring` reads the target too."""
        header = Header(raw.names)
        positions = self._find_features(header, allow_absent)
        kept = {name: header.find(name, ("keep", index)) for index, name in enumerate(keep)}
        target = header.find(self.schema.target.name, ("target",)) if scoring else None
        weights = None if weight is None else header.find(weight, ("weight",))
        head = next(raw.batches, None) or Batch([pa.array([], pa.string())] * len(raw.names), np.empty(0, np.int64))
        coder = BatchCoder(self.schema, self._lookups, raw, head, refuse_unseen)
        for batch in chain([head], raw.batches):
            columns = np.empty((len(self._names), len(batch.row_numbers)))
            for index, feature in enumerate(self.schema.features):
                columns[index] = coder.feature(feature, batch, positions[index]) if index in positions else np.nan
            yield Encoded(
                columns,
                [*raw.warnings, *unseen_warnings(coder.unseen)],
                {name: batch.columns[position] for name, position in kept.items()},
                None if target is None else coder.target(batch, target),
                tuple(coder.new_classes),
                None if weights is None else coder.weights(batch, weights),
            )

    def table(self, raw: RawTable, **options: Any) -> Encoded:
        """All of `batches` at once."""
        parts = list(self.batches(raw, **options))
        if len(parts) == 1:
            return parts[0]
        columns, _, kept, targets, _, weights = zip(*parts, strict=True)
        return parts[-1]._replace(
            columns=np.concatenate(columns, axis=1),
            kept={name: pa.concat_arrays([part[name] for part in kept]) for name in kept[0]},
            target=None if targets[0] is None else np.concatenate(targets),
            weights=None if weights[0] is None else np.concatenate(weights),
        )

    def _one_by_one(self, rows: Sequence[Any], allow_absent: bool, refuse_unseen: bool) -> Encoded | None:
        """None for rows that are wrong, or whose cells need their neighbours to be understood."""
        n_rows, kinds = len(rows), set(map(type, rows))
        if kinds == {dict}:
            keys = rows[0] if n_rows == 1 else dict.fromkeys(chain.from_iterable(rows))
            steps, cell_of = self._record_steps(tuple(keys), allow_absent), dict.get
        elif kinds == {list} and set(map(len, rows)) == {len(self._names)}:
            steps, cell_of = self._row_steps, list.__getitem__  # type: ignore[assignment]
        else:
            return None
        values = [np.nan] * (len(self._names) * n_rows)
        unseen: Unseen = {}
        for position, row in enumerate(rows):
            for index, key, code in steps:
                value = code(cell_of(row, key))
                if value is not None:
                    values[index * n_rows + position] = value
                elif refuse_unseen or self._names[index] not in self._lookups or not is_single_value(row[key]):
                    return None
                else:
                    unseen.setdefault(self._names[index], {})[quote(row[key])] = None
        return Encoded(np.array(values).reshape(-1, n_rows), unseen_warnings(unseen) if unseen else [])

    def _plan_records(self, keys: tuple[str, ...], allow_absent: bool) -> list[_Step]:
        positions = self._find_features(Header(column_names(keys)), allow_absent)
        return [(index, keys[position], self._row_steps[index][2]) for index, position in positions.items()]

    def _find_features(self, header: Header, allow_absent: bool) -> dict[int, int]:
        """From the index of each feature that was sent to the position of its column."""
        positions = header.match(self._names)
        absent = [self._names[index] for index in self._used if index not in positions]
        if absent and not allow_absent:
            nearest = get_close_matches(absent[0], set(header.names) - set(self._names), n=1)
            hint = f" Is {quote(nearest[0])} meant to be {quote(absent[0])}?" if nearest else ""
            raise InputError(
                f"The model needs {quote_some(absent, 20)}, which no row has.{hint} Send null for a missing value, or "
                "add ?allow_absent=true.",
                ("data", absent[0]),
            )
        return positions
