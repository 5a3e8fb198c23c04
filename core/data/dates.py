"""Read dates and times as people write them, as seconds since 1970 in UTC, and print them again."""

import re
from contextlib import suppress
from datetime import datetime, timedelta

import numpy as np
import pyarrow as pa

from core.arrays import Floats
from core.data.cells import Cell, Cells, as_text
from core.data.numbers import has_digit, plain_text

TIMESTAMP = pa.timestamp("us")

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = (datetime.min - _EPOCH).total_seconds(), (datetime(9999, 12, 31, 23, 59, 59) - _EPOCH).total_seconds()
_SPREADSHEET_EPOCH = datetime(1899, 12, 30)
_MONTH_NAMES = (
    "january januar jänner,february februar,march märz mrz,april,may mai,june juni,july juli,august,"
    "september sept,october oktober,november,december dezember"
)
_MONTHS = {
    spelling: number
    for number, names in enumerate(_MONTH_NAMES.split(","), 1)
    for name in names.split()
    for spelling in (name, name[:3])
}
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|die|mit|don|fre|sam|son)[a-z]*,? )?"
_CLOCK = (
    r"(?:(?:t|,? +|(?<=日))(?P<before>上午|下午)? ?(?P<hour>\d\d?)[:时](?P<minute>\d\d?)分?"
    r"(?::?(?P<second>\d\d?)(?:[.,](?P<fraction>\d+))?秒?)? ?(?P<after>am|pm|uhr)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?"
)
_DAY, _NAME, _YEAR = r"(?P<d>\d\d?)(?:st|nd|rd|th|\.)?", r"(?P<m>[a-zä]{3,9})\.?", r"(?P<y>\d{4}|\d\d)"
_LAYOUTS = [
    re.compile(_WEEKDAY + layout + _CLOCK, re.ASCII)
    for layout in (
        r"(?P<y>\d{4})(?P<mark>[-/.])(?P<m>\d\d?)(?P=mark)(?P<d>\d\d?)",
        rf"(?P<first>\d\d?)(?P<mark>[-/])(?P<middle>\d\d?)(?P=mark){_YEAR}",
        r"(?P<first>\d\d?)\. ?(?P<middle>\d\d?)\. ?(?P<y>\d{4})",
        r"(?P<first>\d\d)\.(?P<middle>\d\d)\.(?P<y>\d\d)",  # Not 1.2.10, which is a version.
        r"(?P<y>\d{4}) ?年 ?(?P<m>\d\d?) ?月(?: ?(?P<d>\d\d?) ?[日号])?",
        rf"{_DAY}[-/ ]?{_NAME}[-/, ]*{_YEAR}",
        rf"{_NAME}[- ]{_DAY}[-, ]+{_YEAR}",
        rf"{_NAME}[- ](?P<y>\d{{4}})",
        r"(?P<y>(?:19|20)\d\d)[-/](?P<m>\d\d)",
    )
]


def parse_date(cell: Cell, order: str) -> float | None:
    """None if the cell is no date in that order of day, month and year."""
    if not isinstance(cell, str) or not has_digit(cell):
        return None
    text = plain_text(cell).lower()
    for layout in _LAYOUTS:
        if match := layout.fullmatch(text):
            with suppress(ValueError, OverflowError):
                return min((_moment(match.groupdict(), order) - _EPOCH).total_seconds(), _LAST)
    return None


def parse_date_or_number(cell: Cell, order: str) -> float | None:
    """In a column known to hold dates, 2024, 20240125 and a spreadsheet's day number 45316 are dates too."""
    text = as_text(cell).strip()
    if re.fullmatch(r"\d{5}(\.\d+)?", text, re.ASCII):
        return float(round((_SPREADSHEET_EPOCH + timedelta(float(text)) - _EPOCH).total_seconds()))
    if match := re.fullmatch(r"(\d{4})(?:(\d\d)(\d\d))?(?:\.0)?", text):
        return parse_date("-".join(match.groups("1")), order)
    return parse_date(cell, order)


def to_seconds(moments: Cells) -> Floats:
    """A database's endless dates become the first and the last that can be written."""
    seconds: Floats = moments.cast(pa.int64()).to_numpy(zero_copy_only=False) / 1e6
    return seconds.clip(_FIRST, _LAST, out=seconds)


def to_timestamps(seconds: Floats) -> Cells:
    microseconds = seconds * 1e6
    return (
        pa.array(np.rint(microseconds, out=microseconds), from_pandas=True).cast(pa.int64(), safe=False).view(TIMESTAMP)
    )


def customary_order(cell: Cell) -> str | None:
    """Where dates are written with dots, the day comes first."""
    return "dmy" if re.match(r"\s*\d+\.", cell) else None


def format_date(seconds: float) -> str:
    """ISO 8601, with only as much of the time as there is. `parse_date` gives the same number back."""
    return (_EPOCH + timedelta(seconds=seconds)).isoformat().removesuffix("T00:00:00")


def _moment(parts: dict[str, str], order: str) -> datetime:
    year, month, day = _calendar(parts, order)
    number = int(month) if month.isdigit() else _MONTHS.get(month, 0)
    century = 0 if len(year) == 4 else 2000 if int(year) < 50 else 1900
    midnight = datetime(century + int(year), number, int(day))
    if not parts["hour"]:
        return midnight
    hour = int(parts["hour"])
    if (half := parts["before"] or parts["after"]) and half != "uhr":
        hour = hour % 12 + 12 * (half in ("pm", "下午"))
    microsecond = int((parts["fraction"] or "").ljust(6, "0")[:6])
    local = midnight.replace(
        hour=hour, minute=int(parts["minute"]), second=int(parts["second"] or 0), microsecond=microsecond
    )
    zone = parts["zone"] or "+0"
    return local - timedelta(hours=int(zone), minutes=int(zone[0] + (parts["zone_minute"] or "0")))


def _calendar(parts: dict[str, str], order: str) -> tuple[str, str, str]:
    """The year, the month and the day."""
    if "first" not in parts:
        return parts["y"], parts["m"], parts.get("d") or "1"
    first, middle, last = parts["first"], parts["middle"], parts["y"]
    if order == "ymd" and len(last) == 2:
        return first, middle, last
    return (last, first, middle) if order == "mdy" else (last, middle, first)
