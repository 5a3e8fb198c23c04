"""What a rule asks of one feature: as a set of coded values, as JSON conditions and as text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Literal

from pydantic import ConfigDict, Field

from core.data.dates import format_date
from core.data.schema import Feature, Label
from core.export.wording import quoted, whole_number


# Neither class is frozen, since that makes each of a large tree's many instances several times slower to build.
@dataclass
class Condition:
    """A test of one feature. A value is unknown if it is missing, or a category that training never saw."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    feature: Annotated[str, Field(description="The column that is tested.")]
    op: Annotated[Literal["<=", ">", "in", "is_known", "is_unknown"], Field(description="The test.")]
    value: Annotated[
        float | str | list[Label] | None,
        Field(description="A number or an ISO date for `<=` and `>`, categories for `in`, otherwise null."),
    ] = None
    or_unknown: Annotated[bool, Field(description="Whether the condition holds for an unknown value.")] = False


@dataclass(eq=False)
class Region:
    """Some of a feature's coded values: those in (low, high] or, for a category, those in `codes`."""

    feature: Feature
    unknown: bool  # whether it holds the unknown value too
    low: float = -math.inf
    high: float = math.inf
    codes: frozenset[int] | None = None  # None for a number or a date

    @classmethod
    def everything(cls, feature: Feature) -> Region:
        return cls(
            feature, True, codes=frozenset(range(len(feature.categories))) if feature.type == "category" else None
        )

    @property
    def has_known(self) -> bool:
        return self.low < self.high if self.codes is None else bool(self.codes)

    @property
    def has_all_known(self) -> bool:
        if self.codes is None:
            return self.low == -math.inf and self.high == math.inf
        return len(self.codes) == len(self.feature.categories)

    @property
    def is_empty(self) -> bool:
        return not (self.unknown or self.has_known)

    @property
    def categories(self) -> list[Label]:
        return [self.feature.categories[code] for code in sorted(self.codes or ())]

    # Cached, since all the rules below a split share its regions.
    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """The fewest conditions that together hold for just these values, which must not be none."""
        name = self.feature.name
        if not self.has_known:
            return (Condition(name, "is_unknown", None, True),)
        if self.has_all_known:
            return () if self.unknown else (Condition(name, "is_known"),)
        if self.codes is not None:
            return (Condition(name, "in", self.categories, self.unknown),)
        above = [Condition(name, ">", self._bound(self.low), self.unknown)] if self.low > -math.inf else []
        up_to = [Condition(name, "<=", self._bound(self.high), self.unknown)] if self.high < math.inf else []
        return (*above, *up_to)

    @cached_property
    def text(self) -> str:
        """The conditions as one phrase; empty if there are none."""
        if not self.conditions:
            return ""
        name, first = quoted(self.feature.name), self.conditions[0]
        if first.value is None:
            return f"{name} {first.op.replace('_', ' ')}"
        if isinstance(first.value, list):
            listed = ", ".join(map(quoted, first.value))
            test = f"{name} = {listed}" if len(first.value) == 1 else f"{name} in {{{listed}}}"
        elif len(self.conditions) == 2:
            test = f"{self.bound_text(self.low)} < {name} <= {self.bound_text(self.high)}"
        else:
            test = f"{name} {first.op} {self.bound_text(self.low if first.op == '>' else self.high)}"
        return f"({test} or unknown)" if self.unknown else test

    def bound_text(self, bound: float) -> str:
        return format_date(bound) if self.feature.type == "date" else whole_number(bound)

    def _bound(self, bound: float) -> float | str:
        return format_date(bound) if self.feature.type == "date" else bound


def conditions_of(regions: Iterable[Region]) -> list[Condition]:
    return [condition for region in regions for condition in region.conditions]


def premise(regions: Iterable[Region]) -> str:
    """The opening of a rule in text, up to what it concludes."""
    tests = " AND ".join([region.text for region in regions if region.text])
    return f"IF {tests} THEN" if tests else "ALWAYS"
