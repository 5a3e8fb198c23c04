"""A trained model: what a learner fitted, and the names and types that give it meaning."""

from dataclasses import dataclass
from typing import Any, Literal

from core.arrays import Floats
from core.data.schema import Schema
from core.model.body import Body
from core.model.forest import Forest
from core.model.ruleset import RuleSet
from core.model.terms import Terms

BODIES: dict[str, type[Body]] = {body.kind: body for body in (Forest, RuleSet, Terms)}

# From raw scores to outputs. "logistic" turns one score into the probabilities [1 - p, p] of two classes.
# "share" divides scores, which are votes, by their sum.
Link = Literal["identity", "logistic", "softmax", "exp", "share"]


@dataclass(frozen=True, eq=False)
class Estimator:
    body: Body
    importances: Floats  # (n_features,) summing to one, or all zero
    link: Link = "identity"
    costs: Floats | None = None  # [predicted, actual]; the answer is then the cheapest class, not the likeliest


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    estimator: Estimator
    algorithm: str
    params: dict[str, Any]  # every value in force, as JSON


def as_shares(totals: Floats) -> Floats:
    """Scale each feature's total so that they sum to one; a model with no split keeps its zeros."""
    total = totals.sum()
    return totals / total if total > 0 else totals
