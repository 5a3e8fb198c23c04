"""A MARS model's terms and formula, as JSON and as text. A term's id is its position, the constant's being 0."""

import json
import math
from collections.abc import Iterable
from typing import Any, cast

from core.data.dates import format_date
from core.data.schema import Feature, Schema
from core.errors import InputError
from core.export.wording import quoted, whole_number
from core.model.model import Model
from core.model.terms import ABOVE, BELOW, EQUALS, OP_NAMES, UNKNOWN, Factor, Term, Terms, factor_value


def term_rules(model: Model, tree: int) -> dict[str, Any]:
    body, schema = terms_of(model, tree), model.schema
    return {
        "kind": "terms",
        "target": schema.target.name,
        **({"classes": list(schema.target.classes)} if schema.target.classes else {}),
        "link": model.estimator.link,
        "formula": "\n".join(term_rules_text(model, tree)),
        "terms": [
            {
                "id": index,
                "text": term_text(term, schema),
                "coefficients": coefficients,
                "factors": [_factor_json(factor, schema.features[factor.feature]) for factor in term],
            }
            for index, (term, coefficients) in enumerate(zip(body.terms, body.coefficients.tolist(), strict=True))
        ],
    }


def term_rules_text(model: Model, tree: int) -> Iterable[str]:
    body, lines = terms_of(model, tree), []
    texts = [term_text(term, model.schema) for term in body.terms[1:]]
    for name, (constant, *coefficients) in zip(score_names(model), body.coefficients.T.tolist(), strict=True):
        lines.append(f"{name} = {whole_number(constant)}")
        lines += [f"  {_signed(coefficient)} * {text}" for coefficient, text in zip(coefficients, texts, strict=True)]
        lines.append("")
    notes = [f"# {note}" for note in term_notes(model)]
    return lines + notes if notes else lines[:-1]


def terms_of(model: Model, tree: int) -> Terms:
    if tree:
        raise InputError(f"There is no tree {tree}: this model is one formula. Leave tree out.", ("tree",))
    return cast(Terms, model.estimator.body)


def score_names(model: Model) -> list[str]:
    """What each column of coefficients adds up to."""
    name, classes = _name(model.schema.target.name), model.schema.target.classes
    if model.estimator.link == "logistic":
        return [f"log odds [{name} is {quoted(classes[1])}]"]
    return [f"score [{name} is {quoted(label)}]" for label in classes] or [name]


def term_text(term: Term, schema: Schema) -> str:
    return " * ".join(factor_text(factor, schema.features[factor.feature]) for factor in term) or "1"


def factor_text(factor: Factor, feature: Feature) -> str:
    name = _name(feature.name)
    if factor.op in (EQUALS, UNKNOWN):
        return f"[{name} is {_value_text(factor.value, feature) if factor.op == EQUALS else 'unknown'}]"
    is_date = feature.type == "date"
    knot = f"date({format_date(factor.value)})" if is_date else whole_number(factor.value)
    if factor.op == BELOW:
        return f"max(0, {knot} - {name})"
    past = f"{name} - {knot}" if is_date else f"{name} {_signed(-factor.value)}" if factor.value else name
    return f"max(0, {past})" if factor.op == ABOVE else past if past == name else f"({past})"


def term_notes(model: Model) -> list[str]:
    """What a reader needs besides the formula to work out a prediction."""
    features, factors = model.schema.features, [factor for term in terms_of(model, 0).terms for factor in term]
    fills = sorted({(factor.feature, factor.fill) for factor in factors if factor.op != UNKNOWN})
    notes = [f"An unknown {_name(features[j].name)} counts as {_value_text(fill, features[j])}." for j, fill in fills]
    if any(features[j].type == "date" for j, _ in fills):
        notes.append("Dates differ by seconds.")
    if model.estimator.link == "softmax":
        notes.append("Softmax turns the scores into probabilities.")
    return notes


def _factor_json(factor: Factor, feature: Feature) -> dict[str, Any]:
    if factor.op == UNKNOWN:
        value = None
    elif factor.op == EQUALS:
        value = feature.categories[int(factor.value)]
    else:
        value = format_date(factor.value) if feature.type == "date" else factor.value
    if_unknown = factor_value(factor.op, factor.value, factor.fill, math.nan)
    return {"feature": feature.name, "op": OP_NAMES[factor.op], "value": value, "if_unknown": if_unknown}


def _value_text(value: float, feature: Feature) -> str:
    if feature.type != "category":
        return format_date(value) if feature.type == "date" else whole_number(value)
    text = quoted(feature.categories[int(value)])
    return f'"{text}"' if text == "unknown" else text


def _signed(value: float) -> str:
    return f"{'-' if value < 0 else '+'} {whole_number(abs(value))}"


def _name(name: str) -> str:
    """In quotes if it could be misread as arithmetic."""
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)
