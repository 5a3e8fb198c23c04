"""One tree of a model, with what its nodes answer and the part that it plays among the others."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np

from core.arrays import Floats, Ints, Outputs
from core.data.schema import Label
from core.errors import InputError
from core.export.node_values import values_at
from core.export.wording import counted, quoted, rounded
from core.model.forest import Combiner, Forest
from core.model.model import Link, Model
from core.model.tree import Tree
from core.predict.links import LINKS
from core.predict.predictor import decide

_COMBINERS: dict[Combiner, str] = {
    "sum": "The score is {base} plus each tree's value times its weight",
    "mean": "The model takes the weighted mean of its trees' answers",
    "vote": "Each tree votes for one class with its weight",
    "median": "The model takes the weighted median of its trees' answers",
}
_LINKS: dict[Link, str] = {
    "identity": "",
    "logistic": ", and the logistic function turns it into a probability",
    "softmax": ", and softmax turns the classes' scores into probabilities",
    "exp": ", and the prediction is its exponential",
}


class Answers(NamedTuple):
    """What some nodes would answer as leaves."""

    values: Outputs  # each class's probability, or one number
    classes: list[int] | None  # None if the answers are numbers


@dataclass(frozen=True, eq=False)
class Member:
    model: Model
    index: int

    def __post_init__(self) -> None:
        count = len(self.forest.trees)
        if not 0 <= self.index < count:
            message = f"There is no tree {self.index}: this model has {counted(count, 'tree')}, numbered from 0."
            raise InputError(message, ("tree",))

    @property
    def forest(self) -> Forest:
        return cast(Forest, self.model.estimator.body)

    @property
    def tree(self) -> Tree:
        return self.forest.trees[self.index]

    @property
    def is_alone(self) -> bool:
        return len(self.forest.trees) == 1

    @property
    def adds_to_score(self) -> bool:
        """Whether its values are terms of a raw score, and no predictions of their own."""
        return self.forest.combiner == "sum" and not self.is_alone

    @cached_property
    def score_column(self) -> int:
        return int(self.tree.value_column.max(initial=0))

    @property
    def score_class(self) -> Label | None:
        """The class whose raw score it adds to; the lone score of two classes is the second's."""
        classes = self.model.schema.target.classes
        if not (self.adds_to_score and classes):
            return None
        return classes[-1 if self.forest.n_outputs == 1 else self.score_column]

    def answers(self, nodes: Ints) -> Answers:
        """A tree that is alone answers just as the model does."""
        values = values_at(self.tree, nodes, self.forest.n_outputs)
        if self.adds_to_score:
            return Answers(values[:, [self.score_column]], None)
        if self.is_alone:
            values = LINKS[self.model.estimator.link](self._scores(values))
        if not self.model.schema.target.classes:
            return Answers(values, None)
        return Answers(values, decide(values, self.model.estimator.costs if self.is_alone else None).tolist())

    def stats(self, node: int) -> dict[str, float]:
        """The node's statistics, less those that are undefined there."""
        pairs = zip(self.forest.stat_names, self.tree.stats[node].tolist(), strict=True)
        return {name: value for name, value in pairs if math.isfinite(value)}

    def stats_text(self, node: int) -> list[str]:
        """Of a statistic and its logarithm, shows the logarithm only where the other has underflowed."""
        stats = self.stats(node)
        for name in [name for name in stats if f"log_{name}" in stats]:
            del stats[f"log_{name}" if stats[name] else name]
        return [f"{name.replace('_', ' ')} {rounded(value, 3)}" for name, value in stats.items()]

    def role(self) -> dict[str, Any] | None:
        """How it combines with the other trees, as JSON."""
        if self.is_alone:
            return None
        forest = self.forest
        role = {
            "tree": self.index,
            "trees": len(forest.trees),
            "weight": forest.weights.item(self.index),
            "combiner": forest.combiner,
            "link": self.model.estimator.link,
        }
        score = {"base": forest.base.item(self.score_column), "class": self.score_class}
        return role | score if self.adds_to_score else role

    def role_text(self) -> list[str]:
        """The same in sentences."""
        if self.is_alone:
            return []
        forest = self.forest
        adds = "" if self.score_class is None else f" It adds to the score of class {quoted(self.score_class)}."
        combiner = _COMBINERS[forest.combiner].format(base=rounded(forest.base[self.score_column]))
        return [
            f"Tree {self.index} of {len(forest.trees):,}, with weight {rounded(forest.weights[self.index])}.{adds}",
            f"{combiner}{_LINKS[self.model.estimator.link]}.",
        ]

    def _scores(self, values: Floats) -> Outputs:
        if self.forest.combiner == "vote":
            return np.where(np.arange(values.shape[1]) == values.argmax(axis=1, keepdims=True), 1.0, 0.0)
        return self.forest.base + self.forest.weights.item(0) * values if self.forest.combiner == "sum" else values
