"""Read repeated NAME=VALUE options."""

import json
from typing import Any


def query_values(pairs: list[str] | None) -> dict[str, list[str]]:
    """Every value of each name, as text."""
    values: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, equals, text = pair.partition("=")
        if not (name and equals):
            raise SystemExit(f"{pair!r} is not NAME=VALUE, such as max_depth=3.")
        values.setdefault(name, []).append(text)
    return values


def json_values(pairs: list[str] | None) -> dict[str, Any]:
    """The last value of each name, as JSON in which a word needs no quotes."""
    return {name: _parsed(texts[-1]) for name, texts in query_values(pairs).items()}


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
