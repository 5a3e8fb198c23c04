"""The shapes of rules and explanations, for OpenAPI."""

from typing import Literal

from pydantic import ConfigDict, Field

from core.data.schema import Frozen, Label
from core.export.conditions import Condition
from core.model.forest import Combiner
from core.model.model import Link


class Rule(Frozen):
    id: int = Field(description="Its leaf's node number, the same in DOT, SQL and `/predict?rule=true`.")
    prediction: Label = Field(description="A class or a number. In a boosted tree, its term of the raw score.")
    probabilities: list[float] = Field([], description="For a class, the probability of each of `classes`.")
    samples: int = Field(description="The training rows that met it.")
    conditions: list[Condition] = Field(description="All of these hold for a row that meets it.")


class Split(Frozen):
    id: int = Field(description="Its node number.")
    feature: str = Field(description="The column that it tests.")
    samples: int = Field(description="The training rows that reached it.")
    children: list[int] = Field(description="The node of each branch: another split, or a rule.")
    stats: dict[str, float] = Field(description="What chose it, such as `gain`, `gain_ratio` or CHAID's `p`.")


class Ensemble(Frozen):
    """The part that one tree plays in its model."""

    tree: int = Field(description="Its number, from 0.")
    trees: int = Field(description="The model's number of trees.")
    weight: float = Field(description="Its weight among them.")
    combiner: Combiner = Field(description="How the trees' weighted answers become raw scores.")
    link: Link = Field(description="How raw scores become probabilities or a value.")
    base: float = Field(0, description="For a `sum`, the raw score before any tree.")
    score_class: Label | None = Field(None, alias="class", description="For a `sum`, the class that it scores.")


class _Rules(Frozen):
    target: str = Field(description="The column that the model predicts.")
    classes: list[Label] = Field([], description="The target's classes. Not for regression.")


class TreeRules(_Rules):
    """One rule for each leaf of a tree."""

    kind: Literal["partition"] = Field(description="Exactly one rule holds for any row.")
    unknown_values: Literal["routed", "blended"] = Field(
        description="If `blended`, no rule holds for a row that meets an unknown value: it gets a blend of several."
    )
    ensemble: Ensemble | None = Field(None, description="For one tree of several, its part among them.")
    rules: list[Rule] = Field(description="The leaves from left to right.")
    splits: list[Split] = Field([], description="For a single tree, its splits from the root down.")


class Vote(Frozen):
    prediction: Label = Field(description="The class that it favours.")
    votes: list[float] = Field(description="What it adds to the votes of each of `classes`.")


class VotingRule(Vote):
    id: int = Field(description="Its number in the set.")
    confidence: float = Field(description="How often it was right in training, with Laplace's correction.")
    samples: int = Field(description="The training rows that met it.")
    conditions: list[Condition] = Field(description="It votes if all of these hold.")


class VoteRules(_Rules):
    """A C5.0 rule set."""

    kind: Literal["vote"] = Field(description="The probabilities are the shares of the votes of all rules that hold.")
    costs: list[list[float]] = Field([], description="If given, the cheapest class wins: [predicted][actual].")
    default: Vote = Field(description="The vote that every row gets.")
    rules: list[VotingRule] = Field(description="In no order. Several may hold for a row, or none.")


class Factor(Frozen):
    feature: str = Field(description="The column that it reads.")
    op: str = Field(description="What it does with the column and `value`, as the term's `text` spells out.")
    value: Label | None = Field(description="A knot, as a number or an ISO date, or a category.")
    if_unknown: float = Field(description="The factor's value where the column's is unknown.")


class Term(Frozen):
    id: int = Field(description="Its position; the constant's is 0.")
    text: str = Field(description="Its factors as a formula.")
    coefficients: list[float] = Field(description="One for each raw score.")
    factors: list[Factor] = Field(description="Their product is the term's value.")


class TermRules(_Rules):
    """The terms of a MARS model."""

    kind: Literal["terms"] = Field(description="A raw score is the sum of each term times its coefficient.")
    link: Link = Field(description="How raw scores become probabilities or a value.")
    formula: str = Field(description="The whole model as text.")
    terms: list[Term] = Field(description="The constant first.")


class Explanation(Frozen):
    prediction: Label = Field(description="What `/predict` gives.")
    explained_class: Label | None = Field(None, alias="class", description="The class that the numbers speak of.")
    output: float = Field(description="The predicted value, a probability, or boosting's raw score.")
    base: float = Field(description="The output to expect before any feature is known.")
    contributions: dict[str, float] = Field(description="Each feature's share of `output` less `base`.")
    rule: Rule | None = Field(description="The rule that fired in a single tree; null where none or several did.")


class Explanations(Frozen):
    model: str = Field(description="The id of the model that answered.")
    explanations: list[Explanation] = Field(description="One for each row, in the order sent.")
    warnings: list[str] = Field(description="What to know about these rows, such as categories that are new.")


class ModelFile(Frozen):
    """A `format=json` export, unchanged."""

    model_config = ConfigDict(extra="allow")

    format: Literal["treeserve"] = Field(description="Marks the file as an export.")
    format_version: int = Field(description="A release reads its own version and all earlier ones.")
