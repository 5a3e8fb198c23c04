"""What every kind of model body offers, whether it is a forest, a rule set or MARS terms."""

from typing import Any, ClassVar, NamedTuple, Protocol, Self

from core.arrays import Ints


class Size(NamedTuple):
    trees: int
    leaves: int  # or rules, or terms
    depth: int


class Body(Protocol):
    kind: ClassVar[str]

    @property
    def n_outputs(self) -> int:
        """The width of its raw scores."""

    def size(self) -> Size: ...

    def used_features(self) -> Ints:
        """Ascending indices of the features that can change a score."""

    def pack(self) -> dict[str, Any]:
        """Plain arrays and JSON values, for an artifact."""

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> Self: ...
