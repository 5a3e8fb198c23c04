"""What a comparison of splits is asked, and what it answers."""

from typing import Literal

from pydantic import BaseModel, Field

from core.data.schema import Label
from core.export.conditions import Condition
from core.spec import ColumnSpec


class SplitsSpec(ColumnSpec):
    where: list[Condition] = Field([], description="A rule's conditions; only the rows that meet all of them count.")
    algorithm: Literal["id3", "c45"] = Field(
        "id3", description="`id3` gives the textbooks' numbers; `c45` adds its limits, and its cost for choosing a cut."
    )


class Group(BaseModel):
    rows: int
    counts: list[float] = Field(description="The weight of each class, in the order of `classes`.")
    entropy: float = Field(description="In bits.")
    gini: float


class Branch(Group):
    conditions: list[Condition]


class Split(BaseModel):
    feature: str
    threshold: float | str | None = Field(description="The cut of a number or a date.")
    missing: int = Field(description="Rows whose value is unknown. They are in no branch.")
    entropy: float = Field(description="The weighted mean of the branches' entropies.")
    gain: float = Field(description="The drop in entropy among the rows with a value, times their share of all.")
    split_information: float = Field(description="The entropy of the branches' weights, unknown values being one more.")
    gain_ratio: float
    gini: float = Field(description="The weighted mean of the branches' Gini impurities.")
    branches: list[Branch] = Field(description="Those with rows, up to 256; none if the column offers no split.")


class Comparison(Group):
    target: str
    classes: list[Label]
    best: str | None = Field(description="The column that the algorithm would split on; null for none.")
    splits: list[Split] = Field(description="One for each feature, in the table's order.")
    warnings: list[str]
