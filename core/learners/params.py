"""The parameters that several algorithms share, each declared once."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, Strict, model_validator

from core.arrays import Floats, Ints
from core.data.schema import Frozen, Schema, Task
from core.data.table import Sample
from core.errors import InputError, did_you_mean

LARGEST_COUNT = 2**31 - 1

Count = Annotated[int, Field(ge=1, le=LARGEST_COUNT)]
Share = Annotated[float, Field(gt=0, le=1)]
CountOrShare = Annotated[Count, Strict()] | Share  # as in scikit-learn, 1 is a count and 1.0 is a share

MaxDepth = Annotated[Count | None, Field(description="The most splits from the root to a leaf; null for no limit.")]
MinSamplesLeaf = Annotated[CountOrShare, Field(description="The fewest rows in a leaf: a count, or a share of all.")]
MaxLeafNodes = Annotated[
    Annotated[Count, Field(ge=2)] | None,
    Field(description="Grow the best split first, up to this many leaves; null for no limit."),
]
MaxFeatures = Annotated[
    CountOrShare | Literal["sqrt", "log2"] | None,
    Field(description="Features drawn for each split: a count, a share, `sqrt` or `log2`; null for all."),
]
MaxBins = Annotated[
    Annotated[int, Field(ge=2, le=255)] | None,
    Field(description="Search each number column at this many quantiles at most; null for an exact search."),
]
Monotonic = Annotated[
    dict[str, Literal[-1, 0, 1]] | None,
    Field(description="Features with which the prediction, or the positive class, may only rise (1) or fall (-1)."),
]


class Params(Frozen):
    """An algorithm's parameters. The class gives validation, defaults, OpenAPI, the web form and the reference."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_names(cls, given: Any) -> Any:
        for name in given if isinstance(given, dict) else ():
            if name not in cls.model_fields:
                hint = did_you_mean(name, cls.model_fields) or f" The parameters are {', '.join(cls.model_fields)}."
                raise ValueError(f"Unknown parameter {name!r}.{hint}")
        return given

    def task(self) -> Task | None:
        """The only task that these values can serve, if they settle it."""
        return None

    def resolved(self, schema: Schema) -> Self:
        """With the defaults that depend on the table filled in. Raises InputError for what does not fit the table."""
        return self

    def weigh(self, sample: Sample) -> Sample:
        """The sample as these parameters weigh its rows."""
        return sample

    def cuttable(self) -> frozenset[str]:
        """The parameters whose tighter values, the others being as they are, only cut this very fit short.

        A search fits once with the loosest of their values. It knows how to cut by `n_estimators` (the first trees,
        with their weights as they are), `max_depth`, `min_samples_split`, the two impurity limits and `ccp_alpha`.
        """
        return frozenset()


class TreeParams(Params):
    max_depth: MaxDepth = None
    min_samples_split: Annotated[Count, Strict(), Field(ge=2)] | Share = Field(
        2, description="The fewest rows in a node that may be split: a count, or a share of all."
    )
    min_samples_leaf: MinSamplesLeaf = 1
    min_impurity_decrease: float = Field(
        0.0, ge=0, description="The least drop in impurity, scaled by the node's share of the weight, worth a split."
    )
    class_weight: Literal["balanced"] | dict[str, Annotated[float, Field(ge=0, le=1e100)]] | None = Field(
        None, description="A weight for each class named, or `balanced` to give all classes the same total."
    )
    random_state: int = Field(0, ge=0, lt=2**63, description="The seed of every random choice.")

    def resolved(self, schema: Schema) -> Self:
        if self.class_weight is not None and not schema.target.classes:
            raise InputError("class_weight needs classes, and this is a regression.", ("params", "class_weight"))
        if isinstance(self.class_weight, dict):
            per_class(self.class_weight, schema, "class_weight")
        return self

    def weigh(self, sample: Sample) -> Sample:
        if self.class_weight is None:
            return sample
        if self.class_weight == "balanced":
            totals = sample.class_totals()
            factors = totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)
        else:
            factors = per_class(self.class_weight, sample.table.schema, "class_weight")
        return sample.reweighted(factors[sample.table.labels])


def count_of(limit: int | float, total: int) -> int:
    """A count as it is, or a share of `total` rounded up."""
    return limit if isinstance(limit, int) else math.ceil(limit * total)


def features_per_split(max_features: MaxFeatures, n_features: int) -> int:
    named = {None: n_features, "sqrt": math.sqrt(n_features), "log2": math.log2(max(n_features, 1))}
    if max_features is None or isinstance(max_features, str):
        return max(1, int(named[max_features]))
    return max(1, min(max_features, n_features) if isinstance(max_features, int) else int(max_features * n_features))


def class_index(name: str, schema: Schema, parameter: str) -> int:
    """The class that a JSON key names. Keys are text, whatever the type of the labels."""
    names = [str(label).lower() if isinstance(label, bool) else str(label) for label in schema.target.classes]
    for spell in (str, str.casefold):
        if spell(name) in (known := [spell(known) for known in names]):
            return known.index(spell(name))
    message = f"{parameter} names {name!r}, which is not a class of {schema.target.name!r}.{did_you_mean(name, names)}"
    raise InputError(message, ("params", parameter, name))


def per_class(weights: dict[str, float], schema: Schema, parameter: str) -> Floats:
    factors = np.ones(len(schema.target.classes))
    for name, weight in weights.items():
        factors[class_index(name, schema, parameter)] = weight
    return factors


def monotonic_directions(constraints: Monotonic, schema: Schema) -> Ints:
    """For each feature, 1 if the value, or the probability of the second class, may only rise with it; -1 if fall."""
    positions = {feature.name: position for position, feature in enumerate(schema.features)}
    directions = np.zeros(len(positions), np.int32)
    for name, direction in (constraints or {}).items():
        loc = ("params", "monotonic_cst", name)
        if name not in positions:
            raise InputError(f"monotonic_cst names {name!r}, which is no feature.{did_you_mean(name, positions)}", loc)
        if direction and schema.features[positions[name]].type == "category":
            raise InputError(f"monotonic_cst needs a number or a date, and {name!r} is a category.", loc)
        if direction and len(schema.target.classes) > 2:
            raise InputError("monotonic_cst serves regression and two classes, and this target has more.", loc)
        directions[positions[name]] = -direction if schema.target.positive == 0 else direction
    return directions
