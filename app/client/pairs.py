"""Read repeated NAME=VALUE options."""

import json
from typing import Any


def query_values(pairs: list[str] | None) -> dict[str, list[str]]:
    """The `read` options. Their names are checked here, since the service passes over an unknown one in a query."""
    if not pairs:
        return {}
    from core.data.options import ReadOptions

    values = _texts(pairs)
    for name in values:
        if name not in ReadOptions.model_fields:
            raise SystemExit(f"--read has no option {name!r}. Choose from {', '.join(ReadOptions.model_fields)}.")
    return values


def json_values(pairs: list[str] | None) -> dict[str, Any]:
    """The last value of each name, as JSON in which a word needs no quotes."""
    return {name: _parsed(texts[-1]) for name, texts in _texts(pairs or []).items()}


def _texts(pairs: list[str]) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for pair in pairs:
        name, equals, text = pair.partition("=")
        if not (name and equals):
            raise SystemExit(f"{pair!r} is not NAME=VALUE, such as max_depth=3.")
        values.setdefault(name, []).append(text)
    return values


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
