"""Read numbers as people write them: with either decimal mark, thousands, percentages and currency."""

import math
import re

import pyarrow as pa
import pyarrow.compute as pc

from core.data.cells import Cell, Cells

# Full-width forms, typographic minus signs and apostrophes, and the spaces that group digits.
PLAIN_CHARACTERS = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | str.maketrans(
    "−–’\u00a0\u202f\u2009\u3000", "--'    "
)

_CURRENCY = r"(?:(?:US|HK|NT|[ACR])?\$|[€£¥￥₹₩₽元]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR)"
_SCALES = {"%": "e-2", "‰": "e-3", "万": "e4", "亿": "e8"}
_TIME_OF_DAY = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AP])M)?", re.IGNORECASE | re.ASCII)
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)
_FRACTION_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"


def _grammar(decimal: str, group: str) -> re.Pattern[str]:
    return re.compile(
        rf"""(?P<bracket>\()? (?:{_CURRENCY}\ ?)? (?P<sign>[+-])? (?:{_CURRENCY}\ ?)? (?=[{decimal}]?\d)
        (?: (?P<whole>\d*) | (?P<grouped>[1-9]\d{{0,2}} (?P<group>[{group}'\ ]) (?:\d{{3}}(?P=group))* \d{{3}}
                                       | [1-9]\d? (?:,\d\d)+ ,\d{{3}}) )
        (?:[{decimal}](?P<fraction>\d*))? (?: (?P<exponent>[eE][+-]?\d+) | \ ?(?P<scale>[%‰万亿]) )?
        (?:\ ?{_CURRENCY})? (?(bracket)\)|(?P<trailing_minus>-)?)""",
        re.VERBOSE | re.ASCII,
    )


_GRAMMARS = {".": _grammar(".", ","), ",": _grammar(",", ".")}


def parse_number(cell: Cell, decimal: str) -> float | None:
    """None if the cell is no number with that decimal mark. A time of day is a number of hours."""
    if not isinstance(cell, str):
        if not isinstance(cell, int | float):
            return None
        return math.inf if isinstance(cell, int) and cell.bit_length() > 1023 else float(cell)
    text = (cell if cell.isascii() else cell.translate(PLAIN_CHARACTERS)).strip()
    match = _GRAMMARS[decimal].fullmatch(text)
    if not match:
        return math.inf if _INFINITY.fullmatch(text) else parse_hours(text)
    bracket, sign, whole, grouped, _, fraction, exponent, scale, trailing_minus = match.groups()
    digits = re.sub(r"\D", "", grouped) if grouped else whole
    # Scaling by an exponent makes 3.4% the very number 0.034, which 3.4 / 100 is not always.
    value = float(f"{digits}.{fraction or 0}{exponent or _SCALES.get(scale, '')}")
    return -value if bracket or trailing_minus or sign == "-" else value


def parse_hours(text: str) -> float | None:
    match = _TIME_OF_DAY.fullmatch(text)
    if not match:
        return None
    hour, minute, second, half = match.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    return hours + int(minute) / 60 + float(second or 0) / 3600


def cast_numbers(text: Cells) -> tuple[Cells, str | None, bool]:
    """Arrow's reading of bare numbers, the decimal mark that it assumed, and whether any cell proves that mark."""
    characters = text.buffers()[2].to_pybytes()
    mark = "," if b"," in characters else "." if b"." in characters else None
    if mark == ",":
        if b"." in characters:
            raise pa.ArrowInvalid("both marks")
        text = pc.replace_substring(text, ",", ".")
    numbers = text.cast(pa.float64())
    return numbers, mark, mark is not None and (_proves_point(text[:64]) or _proves_point(text))


def _proves_point(text: Cells) -> bool:
    with_point = text.filter(pc.match_substring(text, "."))
    return not pc.all(pc.match_substring_regex(with_point, _FRACTION_OR_THOUSANDS), min_count=0).as_py()
