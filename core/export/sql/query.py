"""Build a query as a chain of steps, each a SELECT from the one before, within every database's limits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from core.errors import InputError
from core.export.sql.dialects import Dialect

MOST_OPERANDS = 200  # in a row. SQLite and DuckDB refuse an expression that is 1,000 deep.
_MOST_ARGUMENTS = 100  # of one function, in SQLite
_MOST_COLUMNS = 1600  # of one SELECT, in PostgreSQL
_MOST_PIECES = 2_000_000  # tests and values, some 50 MB of text


@dataclass
class Query:
    dialect: Dialect
    source: str  # what the next step selects from
    carried: list[str] = field(default_factory=list)  # columns that every step passes on
    _steps: list[str] = field(default_factory=list)
    _n_pieces: int = 0

    def step(self, columns: dict[str, str]) -> list[str]:
        """Compute these columns, and return their names. The next step sees just them and the carried ones."""
        name = f"treeserve_{len(self._steps) + 1}"
        select = self._select({carried: carried for carried in self.carried} | columns or {"no_feature": "0"})
        self._steps.append(f"{name} AS (\n{f'{select} {self.dialect.fence}'.rstrip()}\n)")
        self.source = name
        return list(columns)

    def numbered_step(self, prefix: str, expressions: Iterable[str], keeping: Iterable[str] = ()) -> list[str]:
        """A step whose new columns are prefix0, prefix1 and so on, and which also passes on those in `keeping`."""
        columns = {f"{prefix}{index}": expression for index, expression in enumerate(expressions)}
        self.step({name: name for name in keeping} | columns)
        return list(columns)

    def finish(self, columns: dict[str, str]) -> str:
        return "WITH " + ",\n".join(self._steps) + f"\n{self._select(columns)}\n"

    def has_room_for(self, n_columns: int) -> bool:
        return len(self.carried) + n_columns <= _MOST_COLUMNS

    def reserve(self, n_pieces: int) -> None:
        """Call before writing so many tests and values, to refuse early a query that no database would run."""
        self._n_pieces += n_pieces
        if self._n_pieces > _MOST_PIECES:
            raise _too_large(f"more than {_MOST_PIECES:,} tests and values")

    def extreme(self, function: str, expressions: Sequence[str]) -> str:
        """The dialect's `greatest` or `least` of any number of expressions."""
        while len(expressions) > 1:
            groups = batches(expressions, _MOST_ARGUMENTS)
            expressions = [f"{function}({', '.join(group)})" if len(group) > 1 else group[0] for group in groups]
        return expressions[0]

    def _select(self, columns: dict[str, str]) -> str:
        if len(columns) > _MOST_COLUMNS:
            raise _too_large(f"more than {_MOST_COLUMNS:,} columns")
        items = [name if name == expression else f"{expression} AS {name}" for name, expression in columns.items()]
        return "SELECT\n  " + ",\n  ".join(items) + f"\nFROM {self.source}"


def feature_column(feature: int) -> str:
    """The carried column that holds a feature as the engine codes it, with NULL for an unknown value."""
    return f"x{feature}"


def pick(best: str, names: Sequence[str], results: Iterable[object]) -> str:
    """The result that goes with the first of these columns to equal `best`."""
    cases = " ".join(f"WHEN {name} THEN {result}" for name, result in zip(names, results, strict=True))
    return f"CASE {best} {cases} END"


def chain(operator: str, operands: Sequence[str]) -> str:
    """Operands from left to right; a very long chain is bracketed in groups."""
    while len(operands) > MOST_OPERANDS:
        operands = [f"({f' {operator} '.join(group)})" for group in batches(operands, MOST_OPERANDS)]
    return f"({f' {operator} '.join(operands)})" if len(operands) > 1 else operands[0]


def batches(items: Sequence[str], size: int) -> list[Sequence[str]]:
    return [items[start : start + size] for start in range(0, len(items), size)]


def identifier(name: str) -> str:
    return _quote(name, '"')


def text(value: str) -> str:
    return _quote(value, "'")


def _quote(content: str, mark: str) -> str:
    if "\0" in content:
        raise InputError(f"SQL cannot hold the NUL character in {content!r}. Use format=json, or remove it and train.")
    return mark + content.replace(mark, 2 * mark) + mark


def _too_large(need: str) -> InputError:
    return InputError(
        f"In SQL this model needs {need}, which is too large for a database. Use format=onnx or format=json, or "
        "train fewer or smaller trees.",
        ("format",),
    )
