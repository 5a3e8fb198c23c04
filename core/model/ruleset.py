"""Unordered rules that vote, held as a forest so that whatever predicts or exports a forest serves them too."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from core.arrays import Longs
from core.model.body import Size
from core.model.forest import Forest
from core.model.tree import Tree

STAT_NAMES = ("class", "confidence")  # of the rule, at each of its nodes
DEFAULT_WEIGHT = 1e-9  # The default decides only where no rule holds, or where votes tie.


@dataclass(frozen=True, eq=False)
class RuleSet(Forest):
    """A sum of trees, for the link "share". The last tree is one leaf, the default; each other is one rule.

    A rule is a chain of splits, one a condition. Where a condition fails or its value is unknown, the chain ends in
    a leaf of zeros; where all hold, in a leaf with the rule's vote for each class.
    """

    kind: ClassVar[str] = "rule_set"

    def size(self) -> Size:
        return Size(1, len(self.trees) - 1, max(tree.depth for tree in self.trees))


def voting_leaves(chain: Tree) -> Longs:
    """The leaves with any vote; a rule has one."""
    owners = np.repeat(np.arange(chain.n_nodes), np.diff(chain.value_start))
    return np.unique(owners[(chain.value > 0) & ~chain.is_split[owners]])
