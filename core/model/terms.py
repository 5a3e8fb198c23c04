"""A MARS model: raw scores as a weighted sum of terms, each the product of a few one-feature factors."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from core.arrays import Floats, Integer, Ints, Records
from core.jit import kernel
from core.model.body import Size

ABOVE = 0  # max(0, x - value)
BELOW = 1  # max(0, value - x)
LINEAR = 2  # x - value
EQUALS = 3  # 1 if x is the category whose index is value, else 0
UNKNOWN = 4  # 1 if x is unknown, else 0
OP_NAMES = ("above", "below", "linear", "equals", "is_unknown")

MAX_TERMS, MAX_DEGREE = 1000, 10

FACTOR = np.dtype([("feature", np.int32), ("op", np.int32), ("value", np.float64), ("fill", np.float64)])


class Factor(NamedTuple):
    feature: int
    op: int
    value: float  # zero under UNKNOWN
    fill: float  # what an unknown x counts as under every other op: training's median, or its heaviest category


Term = tuple[Factor, ...]  # of distinct features; without its last factor, it is the term that it was built on


@dataclass(frozen=True, eq=False)
class Terms:
    """Term 0 is the constant, which has no factor."""

    kind: ClassVar[str] = "terms"

    factors: Records  # of FACTOR
    factor_start: Ints  # (n_terms + 1,) term i owns factors[factor_start[i]:factor_start[i + 1]]
    coefficients: Floats  # (n_terms, n_outputs)
    means: Floats  # (n_terms,) over the training rows, from which a term's contribution is measured

    @classmethod
    def of(cls, terms: Sequence[Term], coefficients: Floats, means: Floats) -> Self:
        factors = np.array([factor for term in terms for factor in term], FACTOR)
        starts = np.cumsum([0, *map(len, terms)], dtype=np.int32)
        return cls(factors, starts, np.array(coefficients, np.float64, order="C"), np.array(means, np.float64))

    @property
    def terms(self) -> list[Term]:
        factors = [Factor(*fields) for fields in self.factors.tolist()]
        return [tuple(factors[start:end]) for start, end in pairwise(self.factor_start)]

    @property
    def n_outputs(self) -> int:
        return int(self.coefficients.shape[1])

    def size(self) -> Size:
        return Size(0, len(self.coefficients), int(np.diff(self.factor_start).max()))

    def used_features(self) -> Ints:
        return np.unique(self.factors["feature"])

    def pack(self) -> dict[str, Any]:
        fields = {name: self.factors[name].copy() for name in Factor._fields}
        return fields | {"factor_start": self.factor_start, "coefficients": self.coefficients, "means": self.means}

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> Self:
        factors = np.empty(len(packed["op"]), FACTOR)
        for name in Factor._fields:
            factors[name] = packed[name]
        coefficients, means = (np.array(packed[name], np.float64) for name in ("coefficients", "means"))
        return cls(factors, np.array(packed["factor_start"], np.int32), coefficients, means)


@kernel
def factor_value(op: Integer, value: float, fill: float, x: float) -> float:
    if op == UNKNOWN:
        return 1.0 if np.isnan(x) else 0.0
    x = fill if np.isnan(x) else x
    if op == EQUALS:
        return 1.0 if x == value else 0.0
    if op == LINEAR:
        return x - value
    return max(0.0, x - value if op == ABOVE else value - x)
