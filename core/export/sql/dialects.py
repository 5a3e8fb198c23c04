"""What differs between the databases that a query is written for."""

import string
from collections.abc import Callable
from decimal import Decimal
from typing import Literal, NamedTuple

DialectName = Literal["sqlite", "postgres", "duckdb"]

_EXACT_DIGITS, _EXACT_POWER_OF_TEN = 15, 22  # that a double holds exactly
_LARGEST_SHIFT = 62  # for a power of two that is an integer in SQL
_HAS_OFFSET = "'.*:[0-9.]+ ?(Z|[+-][0-9:]+)'"


class Dialect(NamedTuple):
    """The texts are templates, in which {0} is the argument."""

    exact: Callable[[float], str]  # an expression for this very double
    near: Callable[[float], str]  # a literal, which may be read one bit off
    read_number: str  # from any column, a double that is NULL if missing
    read_date: str  # the same for seconds since 1970
    lower_ascii: str
    character: str  # from its code point
    greatest: str
    least: str
    fence: str  # keeps a step from being copied into each expression that reads it


def _exact_in_sqlite(value: float) -> str:
    """SQLite rounds twice as it reads a decimal, so 0.383881 is one bit off. Its arithmetic rounds correctly."""
    decimal = Decimal(repr(value)).normalize()
    n_digits, exponent = len(decimal.as_tuple().digits), int(decimal.as_tuple().exponent)
    if n_digits <= _EXACT_DIGITS and abs(exponent) <= _EXACT_POWER_OF_TEN:
        if decimal == Decimal(value):
            return repr(value)
        return f"({int(decimal.scaleb(-exponent))} {'*' if exponent > 0 else '/'} 1e{abs(exponent)})"
    numerator, denominator = value.as_integer_ratio()
    shift = denominator.bit_length() - 1 if denominator > 1 else max(abs(numerator).bit_length() - 53, 0)
    mantissa, operator = (numerator, "/") if denominator > 1 else (numerator >> shift, "*")
    powers = [1 << min(shift - done, _LARGEST_SHIFT) for done in range(0, shift, _LARGEST_SHIFT)]
    return f"(CAST({mantissa} AS REAL){''.join(f' {operator} {power}' for power in powers)})"


def _in_postgres(value: float) -> str:
    return f"{value!r}::float8"


def _in_duckdb(value: float) -> str:
    """Without an exponent it would be a DECIMAL."""
    return repr(value) if "e" in repr(value) else f"{value!r}e0"


_READ_DATE = (
    f"CAST(CASE WHEN CAST({{0}} AS TEXT) ~ {_HAS_OFFSET} THEN EXTRACT(EPOCH FROM CAST({{0}} AS TIMESTAMPTZ)) "
    "ELSE EXTRACT(EPOCH FROM CAST(NULLIF(CAST({0} AS TEXT), '') AS TIMESTAMP)) END AS FLOAT8)"
)
_READ_NUMBER = "NULLIF(CAST({0} AS FLOAT8), 'NaN')"

DIALECTS: dict[DialectName, Dialect] = {
    "sqlite": Dialect(
        exact=_exact_in_sqlite,
        near=repr,
        # A cast alone would read an empty text, or NA, as zero.
        read_number="CASE WHEN typeof({0}) <> 'text' OR {0} GLOB '*[0-9]*' THEN CAST({0} AS REAL) END",
        read_date="round((julianday({0}) - 2440587.5) * 86400000) / 1000",
        lower_ascii="lower({0})",
        character="char({0})",
        greatest="max",
        least="min",
        fence="LIMIT -1 OFFSET 0",
    ),
    "postgres": Dialect(
        exact=_in_postgres,
        near=_in_postgres,
        read_number=_READ_NUMBER,
        read_date=_READ_DATE,
        lower_ascii='lower({0} COLLATE "C")',
        character="chr({0})",
        greatest="greatest",
        least="least",
        fence="OFFSET 0",
    ),
    "duckdb": Dialect(
        exact=_in_duckdb,
        near=_in_duckdb,
        read_number=_READ_NUMBER,
        read_date=_READ_DATE,
        lower_ascii=f"translate({{0}}, '{string.ascii_uppercase}', '{string.ascii_lowercase}')",
        character="chr({0})",
        greatest="greatest",
        least="least",
        fence="",
    ),
}
