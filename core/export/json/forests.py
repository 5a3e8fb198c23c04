"""A forest as JSON: how its trees combine, and each tree's own arrays."""

from typing import Any, cast

import numpy as np
from pydantic import Field

from core.data.schema import Frozen, Schema
from core.export.json.checks import Numbers, parse, require
from core.export.json.trees import tree_from_json, tree_to_json
from core.model.forest import Combiner, Forest
from core.model.model import BODIES


class _ForestJson(Frozen):
    kind: str
    combiner: Combiner
    base: Numbers = Field(min_length=1)
    weights: Numbers
    stat_names: tuple[str, ...]
    trees: list[Any] = Field(min_length=1)


def forest_to_json(forest: Forest) -> dict[str, Any]:
    return {
        "combiner": forest.combiner,
        "base": forest.base,
        "weights": forest.weights,
        "stat_names": forest.stat_names,
        "trees": list(map(tree_to_json, forest.trees)),
    }


def forest_from_json(content: dict[str, Any], schema: Schema) -> Forest:
    given = parse(_ForestJson, content, ("body",))
    combiner, base, weights = given.combiner, np.array(given.base), np.array(given.weights)
    has_classes = bool(schema.target.classes)
    require(combiner != ("median" if has_classes else "vote"), ("body", "combiner"), f"suit a {schema.target.task}")
    require(combiner == "sum" or not base.any(), ("body", "base"), "be zeros unless the trees are summed")
    require(len(weights) == len(given.trees), ("body", "weights"), "have an entry for each tree")
    require(weights.min() >= 0 and weights.max() > 0, ("body", "weights"), "hold none below 0, and some above")
    trees = tuple(
        tree_from_json(tree, schema, len(base), len(given.stat_names), ("body", "trees", index))
        for index, tree in enumerate(given.trees)
    )
    for index, tree in enumerate(trees if has_classes and combiner != "sum" else ()):
        require((tree.value >= 0) & (tree.value < 1 + 1e-9), ("body", "trees", index, "value"), "be a probability")
    # Plain floats overflow to infinity without a warning.
    largest = sum(w * max(np.abs(tree.value).max().item(), 1) for w, tree in zip(given.weights, trees, strict=True))
    require(np.isfinite(largest + max(map(abs, given.base))), ("body", "weights"), "keep every score finite")
    return cast(type[Forest], BODIES[given.kind])(trees, weights, combiner, base, given.stat_names)
