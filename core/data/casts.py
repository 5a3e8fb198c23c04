"""Read whole columns of numbers or dates at Arrow's speed, leaving each rule to the parsers of single cells.

Each function raises ArrowInvalid for a column that must be read cell by cell.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import repeat, takewhile
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from core.arrays import Bytes, Ints
from core.data.cells import Cells, distinct, text_bytes
from core.data.dates import TIMESTAMP, parse_date, to_timestamps
from core.data.numbers import split_number

_FRACTION_OR_THOUSANDS = r"^[+-]?[1-9]\d{0,2}\.\d{3}$"
_FULL_WIDTH_LEAD = 0xEF  # the first byte of a full-width digit, which the mask would miss
_SHAPES = np.frombuffer(bytes.maketrans(b"23456789", b"11111111"), np.uint8)


class Cast(NamedTuple):
    cells: Cells
    way: str | None = None  # the decimal mark or date order that was assumed; None if no cell depends on it
    is_proven: bool = False  # whether some cell can be read in no other way


def cast_numbers(text: Cells) -> Cast:
    with suppress(pa.ArrowInvalid):
        return _cast_bare_numbers(text)
    return _cast_by_shape(text)


def cast_dates(text: Cells) -> Cast:
    for iso in (TIMESTAMP, pa.timestamp("us", "UTC")):
        with suppress(pa.ArrowInvalid):
            return Cast(_cast(text, iso).cast(TIMESTAMP))
    return _cast_day_and_clock(text)


def _cast(text: Cells, arrow_type: pa.DataType) -> Cells:
    if len(text) > 1000:
        text[:100].cast(arrow_type)  # Arrow goes on after a cell that it cannot read, and slowly.
    return text.cast(arrow_type)


def _cast_bare_numbers(text: Cells) -> Cast:
    starts, characters = text_bytes(text)
    has_comma, has_point = ((characters == ord(mark)).any() for mark in ",.")
    if has_comma and has_point:
        raise pa.ArrowInvalid
    if has_comma:
        text = _rewritten(text, starts, np.where(characters == ord(","), np.uint8(ord(".")), characters))
    numbers = _cast(text, pa.float64())
    if not (has_comma or has_point):
        return Cast(numbers)
    return Cast(numbers, "," if has_comma else ".", _proves_point(text))


def _proves_point(text: Cells) -> bool:
    """Whether some point cannot be one that groups thousands. The first cells nearly always tell."""
    if any("." in cell and not re.match(_FRACTION_OR_THOUSANDS, cell) for cell in filter(None, text[:8].to_pylist())):
        return True
    with_point = text.filter(pc.match_substring(text, "."))
    return not pc.all(pc.match_substring_regex(with_point, _FRACTION_OR_THOUSANDS), min_count=0).as_py()


def _cast_by_shape(text: Cells) -> Cast:
    """With their digits masked, a million amounts are a few shapes like `($1,101.10)`, which tell sign and scale."""
    starts, characters = text_bytes(text)
    if (characters == _FULL_WIDTH_LEAD).any():
        raise pa.ArrowInvalid
    shapes, codes = distinct(_rewritten(text, starts, _SHAPES[characters]))
    mark, parts = _read_in_one_way(shapes[:-1], split_number, ".,")
    if any(re.search(r"\d\W?[eE][+-]?\d", shape) for shape in shapes[:-1]):  # The mask hides an exponent.
        raise pa.ArrowInvalid
    is_mark = characters == ord(mark or ".")
    is_kept = is_mark | (characters - np.uint8(ord("0")) < 10)
    kept_before = np.concatenate([[0], is_kept], dtype=np.int32).cumsum(dtype=np.int32)
    digits = _rewritten(text, kept_before[starts], np.where(is_mark, np.uint8(ord(".")), characters)[is_kept])
    signs, _, exponents = zip(*parts, ("", "", ""), strict=True)
    joined = pc.binary_join_element_wise(pa.array(signs).take(codes), digits, pa.array(exponents).take(codes), "")
    return Cast(joined.cast(pa.float64()), mark, mark is not None)


def _cast_day_and_clock(text: Cells) -> Cast:
    """A million moments are a few thousand days, each with one of 86,400 times of day."""
    halves = pc.list_slice(pc.split_pattern(text, " ", max_splits=1), 0, 2, return_fixed_size_list=True)
    (days, day_codes), (clocks, clock_codes) = (distinct(pc.list_element(halves, half)) for half in range(2))
    order, midnights = _read_in_one_way(days[:-1], parse_date, ("dmy", "mdy"))
    _, seconds = _read_in_one_way([f"1970-01-01 {clock}" for clock in clocks[:-1]], parse_date, ("dmy",))
    if not all(second.is_integer() for second in seconds):  # A sum would round a fraction twice.
        raise pa.ArrowInvalid
    moments = np.array([*midnights, np.nan])[day_codes] + np.array([*seconds, 0])[clock_codes]
    return Cast(to_timestamps(moments), order, order is not None)


def _read_in_one_way[Result](
    texts: list[str], parse: Callable[[str, str], Result | None], ways: Sequence[str]
) -> tuple[str | None, list[Result]]:
    """The only way that reads all the texts, or None if every way reads them alike; and what is read."""
    readings = {way: list(takewhile(lambda read: read is not None, map(parse, texts, repeat(way)))) for way in ways}
    complete = {way: reading for way, reading in readings.items() if len(reading) == len(texts)}
    for way, reading in complete.items():
        if all(other == reading for other in complete.values()):
            return way if len(complete) < len(ways) else None, cast(list[Result], reading)
    raise pa.ArrowInvalid


def _rewritten(text: Cells, starts: Ints, characters: Bytes) -> Cells:
    """Other text in the same cells, with the same ones empty."""
    validity = text.is_valid().buffers()[1] if text.null_count else None
    return pa.StringArray.from_buffers(len(text), pa.py_buffer(starts), pa.py_buffer(characters), validity)
