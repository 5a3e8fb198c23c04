"""The first steps of a query, which code the user's columns as prediction codes them."""

from collections.abc import Sequence

from core.data.missing import Markers
from core.data.schema import Feature, Formats, Schema
from core.export.spellings import OUTER_SPACES, Spellings, spellings_of
from core.export.sql.dialects import Dialect
from core.export.sql.query import Query, batches, feature_column, identifier, text

_MOST_NESTED = 15  # calls of replace in one step, for SQLite's parser
ALIAS = "source"  # SQLite reads a quoted name that is no column as a text, unless it is qualified.


def read_inputs(query: Query, schema: Schema, used: Sequence[int], kept: dict[str, str]) -> None:
    """Afterwards the query carries each used feature, and under each key of `kept` the column that it names."""
    dialect, features = query.dialect, {feature_column(index): schema.features[index] for index in used}
    spelled = {name: spellings_of(f, schema.formats) for name, f in features.items() if _is_matched_as_text(f)}
    columns = {name: f"{ALIAS}.{identifier(column)}" for name, column in kept.items()}
    for name, feature in features.items():
        cell = f"{ALIAS}.{identifier(feature.name)}"
        is_text = name in spelled
        columns[name] = (
            _text(dialect, cell, spelled[name]) if is_text else _value(dialect, cell, feature, schema.formats)
        )
    query.carried = query.step(columns)
    _lower_other_letters(query, spelled)
    if codes := {name: _code(dialect, name, f, spelled.get(name)) for name, f in features.items() if f.categories}:
        query.step(codes)


def _is_matched_as_text(feature: Feature) -> bool:
    """Databases print fractions each in its own way, so those are matched as numbers."""
    return not all(isinstance(label, float) for label in feature.categories)


def _value(dialect: Dialect, cell: str, feature: Feature, formats: Formats) -> str:
    if feature.type == "date":
        return dialect.read_date.format(cell)
    number = dialect.read_number.format(cell)
    if markers := sorted(Markers(formats.missing).numbers):
        return f"CASE WHEN {number} NOT IN ({', '.join(map(dialect.exact, markers))}) THEN {number} END"
    return number


def _text(dialect: Dialect, cell: str, spellings: Spellings) -> str:
    spaces = " || ".join(dialect.character.format(ord(space)) for space in OUTER_SPACES)
    trimmed = f"trim(CAST({cell} AS TEXT), {spaces})"
    return dialect.lower_ascii.format(trimmed) if spellings.capitals else trimmed


def _lower_other_letters(query: Query, spelled: dict[str, Spellings]) -> None:
    """Beyond ASCII, lower() does nothing in SQLite and depends on the locale in PostgreSQL."""
    rounds = {
        name: batches([capital for capital in spellings.capitals if not capital.isascii()], _MOST_NESTED)
        for name, spellings in spelled.items()
    }
    while columns := {name: _replaced(name, left.pop()) for name, left in rounds.items() if left}:
        query.step(columns)


def _replaced(expression: str, capitals: Sequence[str]) -> str:
    for capital in capitals:
        expression = f"replace({expression}, {text(capital)}, {text(capital.lower())})"
    return expression


def _code(dialect: Dialect, name: str, feature: Feature, spellings: Spellings | None) -> str:
    if spellings is None:
        codes = {dialect.exact(float(label)): code for code, label in enumerate(feature.categories)}
    else:
        codes = {text(spelling): code for spelling, code in spellings.codes.items()}
    cases = " ".join(f"WHEN {literal} THEN {code}" for literal, code in codes.items())
    return f"CASE {name} {cases} END" if codes else "CAST(NULL AS INTEGER)"
