"""Write docs/parameters.md from the algorithms' schemas: `python -m tests.support.parameters`."""

import json

from core.learners.params import LARGEST_COUNT
from core.learners.registry import LEARNERS
from tests.support.service import ROOT

PAGE = ROOT / "docs/parameters.md"

_OPENING = """# Parameters

These go in a training request's `params`, or in a [search](tuning.md)'s `grid`. `GET /algorithms` gives the same as
JSON Schema, and a Model lists every value in force. Where scikit-learn has the parameter, its name and meaning hold:
`1` is a count and `1.0` a share. An unknown name is refused, with the nearest known one.

The shared parameters come first. Where an algorithm has a name twice, the later row holds.
"""

_HEADER = "| Parameter | Default | Values | Meaning |\n|---|---|---|---|"

_BAGGED = ["bagging", "random_forest", "extra_trees"]
_SHARED = {
    "Every tree": ["cart", "id3", "c45", "c50", "chaid", *_BAGGED, "adaboost", "gradient_boosting"],
    "Pruning": ["cart", "id3", "c45", *_BAGGED, "adaboost"],
    "Binary trees": ["cart", *_BAGGED, "adaboost"],
    "Bags of trees": _BAGGED,
}


def parameter_page(schemas):
    """`schemas` holds the JSON Schema of each algorithm's `params`, by its name."""
    rows = {
        algorithm: {name: _row(name, field) for name, field in schema["properties"].items()}
        for algorithm, schema in schemas.items()
    }
    told = {algorithm: {} for algorithm in rows}

    def table(algorithms):
        """Of the parameters that all of them have, those not yet told as the first of them declares them."""
        first = algorithms[0]
        new = {
            name: row
            for name, row in rows[first].items()
            if told[first].get(name) != row and all(name in rows[algorithm] for algorithm in algorithms)
        }
        for algorithm in algorithms:
            told[algorithm] |= new
        return ["\n".join([_HEADER, *new.values()])] if new else []

    parts = [_OPENING.strip()]
    for title, algorithms in _SHARED.items():
        parts += [f"## {title}", f"For {_listed(f'`{name}`' for name in algorithms)}.", *table(algorithms)]
    for algorithm in rows:
        links = [f"[{title}](#{title.lower().replace(' ', '-')})" for title in _SHARED if algorithm in _SHARED[title]]
        parts.append(f"## `{algorithm}`")
        own = table([algorithm])
        if links:
            parts.append(f"Those of {_listed(links)}{', with:' if own else '.'}")
        parts += own
    return "\n\n".join(parts) + "\n"


def _row(name, field):
    values = "; ".join(_values(choice) for choice in field.get("anyOf", [field]))
    return f"| `{name}` | {_literal(field['default'])} | {values} | {field['description']} |"


def _values(schema):
    if "enum" in schema or "const" in schema:
        return ", ".join(map(_literal, schema.get("enum") or [schema["const"]]))
    if schema["type"] not in ("integer", "number"):
        return {"boolean": "true, false", "array": "list"}.get(schema["type"], schema["type"])
    low = f"[{schema['minimum']:g}" if "minimum" in schema else f"({schema['exclusiveMinimum']:g}"
    high = schema.get("maximum", schema.get("exclusiveMaximum"))
    if schema["type"] == "integer":
        return f"{low[1:]}, {schema['minimum'] + 1}, …" if high >= LARGEST_COUNT else f"{low[1:]} to {high}"
    return f"{low}, ∞)" if high is None else f"{low}, {high:g}{']' if 'maximum' in schema else ')'}"


def _literal(value):
    if isinstance(value, str):
        return f"`{value}`"
    return f"{value:g}" if isinstance(value, float) else json.dumps(value)


def _listed(words):
    *most, last = words
    return f"{', '.join(most)} and {last}" if most else last


if __name__ == "__main__":
    PAGE.write_text(parameter_page({name: each.params.model_json_schema() for name, each in LEARNERS.items()}), "utf-8")
