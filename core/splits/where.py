"""Find the rows of a table that meet a rule's conditions."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Flags, Floats
from core.data.dates import parse_date
from core.data.lookup import Lookup
from core.data.missing import Markers
from core.data.schema import Feature, Formats
from core.data.table import Table
from core.errors import InputError, did_you_mean
from core.export.conditions import Condition


def rows_meeting(table: Table, conditions: Sequence[Condition]) -> Flags:
    features = {
        feature.name: (feature, column) for feature, column in zip(table.schema.features, table.columns, strict=True)
    }
    meets = np.ones(table.n_rows, np.bool_)
    for index, condition in enumerate(conditions):
        if condition.feature not in features:
            hint = did_you_mean(condition.feature, features) or " List it under features."
            raise InputError(
                f"where names {condition.feature!r}, which is no feature.{hint}", ("where", index, "feature")
            )
        feature, values = features[condition.feature]
        is_unknown = np.isnan(values)
        if condition.op in ("is_known", "is_unknown"):
            meets &= is_unknown == (condition.op == "is_unknown")
        else:
            compare = _among if feature.type == "category" else _beside
            holds = compare(condition, feature, values, table.schema.formats, ("where", index))
            meets &= holds | (is_unknown & condition.or_unknown)
    return meets


def _among(condition: Condition, feature: Feature, values: Floats, formats: Formats, loc: tuple[str, int]) -> Flags:
    if condition.op != "in" or not isinstance(condition.value, list):
        raise InputError(f"{feature.name!r} is a category: test it with the op 'in' and a list of values.", loc)
    lookup = Lookup(feature.categories, Markers(formats.missing), formats.case_sensitive)
    codes = [lookup.code(label) for label in condition.value]
    if None in codes:
        label = condition.value[codes.index(None)]
        hint = did_you_mean(str(label), map(str, feature.categories))
        raise InputError(f"{feature.name!r} has no category {label!r}.{hint}", (*loc, "value"))
    return np.isin(values, np.array(codes, np.float64))


def _beside(condition: Condition, feature: Feature, values: Floats, formats: Formats, loc: tuple[str, int]) -> Flags:
    bound = condition.value
    if feature.type == "date":
        bound = parse_date(bound, formats.date_order or "dmy") if isinstance(bound, str) else None
    if condition.op == "in" or not isinstance(bound, float | int):
        kind = "an ISO date" if feature.type == "date" else "a number"
        raise InputError(f"{feature.name!r} is a {feature.type}: test it with the op '<=' or '>' and {kind}.", loc)
    return values <= bound if condition.op == "<=" else values > bound
