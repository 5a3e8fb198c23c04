"""Read a rule set from JSON: a forest, held also to what `RuleSet` states."""

from typing import Any

from core.data.schema import Schema
from core.export.json.checks import require
from core.export.json.forests import forest_from_json
from core.model.forest import Forest
from core.model.ruleset import STAT_NAMES, voting_leaves


def rule_set_from_json(content: dict[str, Any], schema: Schema) -> Forest:
    rules = forest_from_json(content, schema)
    require(rules.combiner == "sum" and not rules.base.any(), ("body", "combiner"), "be a sum from a base of zeros")
    require(rules.stat_names == STAT_NAMES, ("body", "stat_names"), f"be {' and '.join(STAT_NAMES)}")
    require(not rules.blends, ("body", "trees"), "send an unknown value down one branch")
    for index, tree in enumerate(rules.trees):
        loc = ("body", "trees", index)
        require(tree.value.min() >= 0 and len(voting_leaves(tree)) == 1, (*loc, "value"), "be votes, at one leaf")
        label, confidence = tree.stats[voting_leaves(tree)[0]].tolist()
        require(label in range(rules.n_outputs) and 0 <= confidence <= 1, (*loc, "stats"), "be a class and a share")
    has_default = rules.trees[-1].n_nodes == 1 and rules.weights[-1] * rules.trees[-1].value.max() > 0
    require(has_default, ("body", "trees"), "end in the default: one leaf, with a vote above 0")
    return rules
