"""Tell which cells stand for a missing value."""

from collections.abc import Sequence

import pyarrow as pa
import pyarrow.compute as pc

from core.data.cells import Cell, Cells, as_text
from core.data.numbers import parse_number

# Nothing, a spreadsheet's errors and a database dump's null mean the same in any column.
_ANYWHERE = {"", "#n/a", "#nv", "#div/0!", "#value!", "#wert!", "#ref!", "#name?", "#num!", "#null!", "\\n"}
# Among text these are categories like any other: NA is also Namibia, and None is a kind of garage.
_AMONG_NUMBERS = {
    *("na", "n/a", "n.a.", "n. a.", "<na>", "nan", "-nan", "nat", "null", "(null)", "none", "nil", "missing"),
    *("?", ".", "..", "-", "--", "---", "–", "—", "——", "/", "k.a.", "k. a.", "无", "空", "缺失", "未知", "暂无"),
}


class Markers:
    """The usual markers, and those that the user gave."""

    def __init__(self, given: Sequence[str] = ()) -> None:
        self.given = tuple(given)
        self.numbers = {number for marker in given if (number := parse_number(marker, ".")) is not None}
        self._in_text = _ANYWHERE | {marker.strip().lower() for marker in given}
        self._in_numbers = self._in_text | _AMONG_NUMBERS

    def in_text(self, cell: Cell) -> bool:
        return cell is None or cell != cell or as_text(cell).strip().lower() in self._in_text

    def in_numbers(self, cell: Cell) -> bool:
        """Whether the cell is missing in a column of numbers, dates or booleans."""
        return cell is None or as_text(cell).strip().lower() in self._in_numbers

    def blank_numbers(self, text: Cells) -> Cells:
        """A whole column of numbers or dates, trimmed and without its markers."""
        return _blank(text, self._in_numbers)

    def blank_text(self, text: Cells) -> Cells:
        return _blank(text, self._in_text)


def _blank(text: Cells, markers: set[str]) -> Cells:
    text = pc.utf8_trim_whitespace(text)
    is_marker = pc.is_in(pc.ascii_lower(text), pa.array(markers, pa.string()))
    return pc.if_else(is_marker, None, text) if is_marker.true_count else text
