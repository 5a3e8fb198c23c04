"""The columns that a model reads and the one that it predicts, settled once at training."""

from typing import Literal

from pydantic import BaseModel, ConfigDict

Task = Literal["classification", "regression"]
Label = bool | int | float | str  # a class or a category, in the type that it was trained with
DecimalMark = Literal[".", ","]
DateOrder = Literal["dmy", "mdy", "ymd"]


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Feature(Frozen):
    name: str
    type: Literal["number", "category", "date"]
    categories: tuple[Label, ...] = ()  # in order of first appearance


class Target(Frozen):
    name: str
    task: Task
    classes: tuple[Label, ...] = ()  # sorted; empty for regression
    positive: int | None = None  # of two classes, the index of the one that thresholds and curves speak of


class Formats(Frozen):
    """How the training table wrote its cells, which settles what a later table leaves in doubt."""

    decimal: DecimalMark | None = None
    date_order: DateOrder | None = None
    missing: tuple[str, ...] = ()  # the user's own markers
    case_sensitive: bool = False


class Schema(Frozen):
    features: tuple[Feature, ...]
    target: Target
    formats: Formats = Formats()
