"""A rule set's rules and their votes, as JSON and as text. A rule's id is its position."""

from collections.abc import Iterator
from typing import Any, NamedTuple, cast

import numpy as np

from core.errors import InputError
from core.export.conditions import Region, conditions_of, premise
from core.export.paths import walk
from core.export.wording import counted, quoted, rounded
from core.model.model import Model
from core.model.ruleset import RuleSet, voting_leaves
from core.predict.predictor import decide


class Voter(NamedTuple):
    id: int
    regions: list[Region]
    label: int
    confidence: float
    votes: list[float]  # for each class
    samples: int


def voters(model: Model, tree: int) -> tuple[list[Voter], Voter]:
    """The rules, and the default."""
    if tree:
        raise InputError(f"There is no tree {tree}: this model is one set of rules. Leave tree out.", ("tree",))
    body, found = cast(RuleSet, model.estimator.body), []
    for index, (chain, weight) in enumerate(zip(body.trees, body.weights, strict=True)):
        [leaf] = voting_leaves(chain).tolist()
        (label, confidence), votes = chain.stats[leaf].tolist(), weight * chain.node_values(body.n_outputs)[leaf]
        found += [
            Voter(
                index, list(visit.regions.values()), int(label), confidence, votes.tolist(), int(chain.n_samples[leaf])
            )
            for visit in walk(chain, model.schema)
            if visit.node == leaf
        ]
    *rules, default = found
    return rules, default._replace(label=int(decide(np.array([default.votes]), model.estimator.costs)[0]))


def vote_rules(model: Model, tree: int) -> dict[str, Any]:
    (rules, default), target, costs = voters(model, tree), model.schema.target, model.estimator.costs
    return {
        "kind": "vote",
        "target": target.name,
        "classes": list(target.classes),
        **({} if costs is None else {"costs": costs.tolist()}),
        "default": {"prediction": target.classes[default.label], "votes": default.votes},
        "rules": [
            {
                "id": rule.id,
                "prediction": target.classes[rule.label],
                "confidence": rule.confidence,
                "votes": rule.votes,
                "samples": rule.samples,
                "conditions": conditions_of(rule.regions),
            }
            for rule in rules
        ],
    }


def vote_rules_text(model: Model, tree: int) -> Iterator[str]:
    rules, default = voters(model, tree)
    target = model.schema.target
    lines = [f"# {how_votes_count(model)}"]
    for rule in rules:
        outcome = f"{quoted(target.name)} = {quoted(target.classes[rule.label])}"
        lines.append(f"Rule {rule.id}: {premise(rule.regions)} {outcome} ({support(rule)})")
    return iter([*lines, f"Default: {quoted(target.name)} = {quoted(target.classes[default.label])}"])


def support(rule: Voter) -> str:
    return f"confidence {rounded(rule.confidence, 3)}, {counted(rule.samples, 'row')}"


def how_votes_count(model: Model) -> str:
    winner = "The class with the most wins" if model.estimator.costs is None else "Costs then weigh the classes"
    return f"Each rule that holds votes for its class with its confidence. {winner}."
