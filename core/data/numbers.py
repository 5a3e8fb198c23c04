"""Read numbers as people write them: with either decimal mark, thousands, percentages and currency."""

import math
import re

from core.data.cells import Cell

FULL_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}  # to the ASCII characters that they stand for
_PLAIN_CHARACTERS = FULL_WIDTH | {
    ord(odd): ord(plain) for odd, plain in zip("−–’\xa0\u202f\u2009\u3000", "--'    ", strict=True)
}

has_digit = re.compile(r"\d").search

_CURRENCY = r"(?:(?:US|HK|NT|[ACR])?\$|[€£¥￥₹₩₽元]|USD|EUR|GBP|CHF|CNY|RMB|JPY|INR)"
_SCALES = {"%": "e-2", "‰": "e-3", "万": "e4", "亿": "e8"}
_TIME_OF_DAY = re.compile(r"(\d{1,2}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([AP])M)?", re.IGNORECASE | re.ASCII)
_INFINITY = re.compile(r"[+-]?(?:inf|infinity|∞)", re.IGNORECASE)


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
    if cell.isdecimal():
        return float(cell)
    if not has_digit(cell):
        return math.inf if _INFINITY.fullmatch(cell.strip()) else None
    if parts := split_number(cell, decimal):
        return float("".join(parts))
    return _parse_hours(plain_text(cell))


def split_number(text: str, decimal: str) -> tuple[str, str, str] | None:
    """The sign, the digits and the exponent. As an exponent, 3.4% is the very number 0.034, which 3.4 / 100 is not."""
    match = _GRAMMARS[decimal].fullmatch(plain_text(text))
    if not match:
        return None
    bracket, sign, whole, grouped, _, fraction, exponent, scale, trailing_minus = match.groups()
    digits = re.sub(r"\D", "", grouped) if grouped else whole
    is_negative = bracket or trailing_minus or sign == "-"
    return "-" if is_negative else "", f"{digits}.{fraction or 0}", exponent or _SCALES.get(scale, "")


def plain_text(text: str) -> str:
    return (text if text.isascii() else text.translate(_PLAIN_CHARACTERS)).strip()


def _parse_hours(text: str) -> float | None:
    match = _TIME_OF_DAY.fullmatch(text)
    if not match:
        return None
    hour, minute, second, half = match.groups()
    hours = int(hour) % 12 + 12 * (half.upper() == "P") if half else int(hour)
    return hours + int(minute) / 60 + float(second or 0) / 3600
