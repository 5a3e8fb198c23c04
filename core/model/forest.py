"""Trees and the way that their answers combine into raw scores. A single tree is a forest of one."""

from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np

from core.arrays import Bytes, Floats, Ints
from core.jit import kernel
from core.model.body import Size
from core.model.packing import pack_trees, unpack_trees
from core.model.tree import BLEND, THRESHOLD, Tree

# sum:    base + the sum of weight * values
# mean:   the weighted mean of the values
# vote:   each tree gives its weight to its likeliest class (the first, on ties); a score is a share of all weight
# median: the smallest value at which the weights, summed in order of value, reach half of their total
Combiner = Literal["sum", "mean", "vote", "median"]


@dataclass(frozen=True, eq=False)
class Forest:
    kind: ClassVar[str] = "forest"

    trees: tuple[Tree, ...]
    weights: Floats  # (n_trees,)
    combiner: Combiner
    base: Floats  # (n_outputs,) zeros unless the combiner is "sum"
    stat_names: tuple[str, ...] = ()  # "gain" is a split's own drop in impurity, not scaled by its share of the rows

    @classmethod
    def single(cls, tree: Tree, n_outputs: int, stat_names: tuple[str, ...]) -> Self:
        return cls((tree,), np.ones(1), "mean", np.zeros(n_outputs), stat_names)

    @property
    def n_outputs(self) -> int:
        return len(self.base)

    @property
    def blends(self) -> bool:
        """Whether an unknown value can follow several branches."""
        return any(tree.unknown_branch.min() == BLEND for tree in self.trees)

    def size(self) -> Size:
        return Size(len(self.trees), sum(tree.n_leaves for tree in self.trees), max(tree.depth for tree in self.trees))

    def used_features(self) -> Ints:
        is_used = np.zeros(1 + max(tree.feature.max() for tree in self.trees), np.uint8)
        for tree in self.trees:
            _mark_features(tree.kind, tree.feature, is_used)
        return np.flatnonzero(is_used).astype(np.int32)

    def pack(self) -> dict[str, Any]:
        return {
            "trees": pack_trees(self.trees),
            "weights": self.weights,
            "combiner": self.combiner,
            "base": self.base,
            "stat_names": list(self.stat_names),
        }

    @classmethod
    def unpack(cls, packed: dict[str, Any]) -> Self:
        weights, base = np.array(packed["weights"], np.float64), np.array(packed["base"], np.float64)
        return cls(unpack_trees(packed["trees"]), weights, packed["combiner"], base, tuple(packed["stat_names"]))


@kernel
def _mark_features(kind: Bytes, feature: Ints, is_used: Bytes) -> None:
    for node in range(len(kind)):
        is_used[feature[node]] |= kind[node] >= THRESHOLD
