"""A MARS model as JSON: each term with its factors, coefficients and mean."""

import math
from typing import Any

import numpy as np
from pydantic import Field

from core.data.dates import format_date
from core.data.schema import Frozen, Schema
from core.export.json.checks import Index, Loc, Number, Numbers, parse, require
from core.model.terms import EQUALS, MAX_DEGREE, MAX_TERMS, OP_NAMES, UNKNOWN, Factor, Terms


class _FactorJson(Frozen):
    feature: Index
    op: str
    value: Number
    fill: Number


class _TermJson(Frozen):
    factors: list[_FactorJson] = Field(max_length=MAX_DEGREE)
    coefficients: Numbers = Field(min_length=1)
    mean: Number


class _TermsJson(Frozen):
    kind: str
    terms: list[_TermJson] = Field(min_length=1, max_length=MAX_TERMS)


def terms_to_json(terms: Terms) -> dict[str, Any]:
    return {
        "terms": [
            {
                "factors": [factor._asdict() | {"op": OP_NAMES[factor.op]} for factor in term],
                "coefficients": coefficients,
                "mean": mean,
            }
            for term, coefficients, mean in zip(terms.terms, terms.coefficients, terms.means.tolist(), strict=True)
        ]
    }


def terms_from_json(content: dict[str, Any], schema: Schema) -> Terms:
    given, terms = parse(_TermsJson, content, ("body",)).terms, []
    for index, term in enumerate(given):
        loc = ("body", "terms", index)
        require(bool(term.factors) == (index > 0), (*loc, "factors"), "be empty for the first term, and no other")
        require(len(term.coefficients) == len(given[0].coefficients), (*loc, "coefficients"), "match the constant's")
        terms.append(tuple(_factor(factor, schema, (*loc, "factors", at)) for at, factor in enumerate(term.factors)))
    require(given[0].mean == 1, ("body", "terms", 0, "mean"), "be 1")
    return Terms.of(terms, np.array([term.coefficients for term in given]), np.array([term.mean for term in given]))


def _factor(given: _FactorJson, schema: Schema, loc: Loc) -> Factor:
    require(given.feature < len(schema.features), (*loc, "feature"), "be the index of a feature")
    require(given.op in OP_NAMES, (*loc, "op"), f"be one of {', '.join(OP_NAMES)}")
    feature, op, values = schema.features[given.feature], OP_NAMES.index(given.op), (given.value, given.fill)
    require(op == UNKNOWN or (op == EQUALS) == (feature.type == "category"), (*loc, "op"), f"suit a {feature.type}")
    if op == EQUALS:
        suits = all(value.is_integer() and 0 <= value < len(feature.categories) for value in values)
    else:
        suits = all(map(_is_date, values)) if feature.type == "date" else math.isfinite(given.value - given.fill)
    require(suits, loc, f"have a value and a fill that {feature.name!r} can take")
    return Factor(given.feature, op, *values)


def _is_date(seconds: float) -> bool:
    try:
        format_date(seconds)
    except OverflowError:
        return False
    return True
