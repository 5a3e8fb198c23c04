"""Find the columns that a training request names, and say which of the others are features."""

from dataclasses import dataclass

from core.data.cells import quote
from core.data.names import Header
from core.errors import InputError
from core.spec import ColumnType, TrainingSpec, Validation


@dataclass(frozen=True)
class NamedColumns:
    """Positions in the table."""

    target: int
    helpers: dict[str, int]  # those of "weight", "fold", "group" and "time" that were given
    features: dict[int, None] | None  # in the order given
    ignored: set[int]
    types: dict[int, ColumnType]

    def may_use(self, position: int) -> bool:
        is_candidate = position not in self.ignored and (self.features is None or position in self.features)
        return is_candidate or position == self.target or position in self.helpers.values()

    def reason_to_exclude(self, position: int, detected: ColumnType) -> str | None:
        if position in self.ignored:
            return "ignored"
        if self.features is not None and position in self.features:
            return None
        for role, helper in self.helpers.items():
            if helper == position:
                return role
        if self.types.get(position, detected) == "identifier":
            return "identifier"
        return None if self.features is None else "not in features"


def named_columns(header: Header, spec: TrainingSpec) -> NamedColumns:
    validation = spec.validation if isinstance(spec.validation, Validation) else None
    helpers: dict[str, tuple[str | None, tuple[str, ...]]] = {"weight": (spec.weight, ("weight",))}
    for role, field in (("fold", "column"), ("group", "group"), ("time", "time")):
        helpers[role] = getattr(validation, field, None), ("validation", field)
    features = [header.find(name, ("features", index)) for index, name in enumerate(spec.features or ())]
    named = NamedColumns(
        target=header.find(spec.target, ("target",)),
        helpers={role: header.find(name, loc) for role, (name, loc) in helpers.items() if name is not None},
        features=None if spec.features is None else dict.fromkeys(features),
        ignored={header.find(name, ("ignore", index)) for index, name in enumerate(spec.ignore)},
        types={header.find(name, ("types", name)): column_type for name, column_type in spec.types.items()},
    )
    if named.target in features:
        raise InputError(f"The target {quote(spec.target)} cannot be a feature too. Remove it there.", ("features",))
    if named.target == named.helpers.get("weight"):
        raise InputError(f"The target {quote(spec.target)} cannot be the weight too.", ("weight",))
    return named
