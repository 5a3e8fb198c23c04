"""Name a table's columns, and find them again however a later table or request spells them."""

import re
import unicodedata
from collections.abc import Sequence

from core.data.cells import Cell, as_text, quote, quote_some
from core.errors import InputError, did_you_mean

_UNNAMED = re.compile(r"column \d+")
_IDENTIFIER = re.compile(
    r"""(?i: (^|[\W_]) (id|uid|uuid) ($|[\W_]) | ^ (index|no\.?|nr\.?|\#|row|row.?(id|names?|number|no)) $
           | ^ (unnamed:\ 0|column\ 1|__index_level_0__) $
           | ^ (customer|user|client|order|account|invoice|passenger|patient|employee|student|serial|record)
               .? (id|no\.?|number) $
           | (nummer|[\W_]nr\.?) $ )
        | [^A-Z] (Id|ID) $ | ^ (Id|ID|id) [A-Z][a-z] | [^\x00-\x7f] id $
        | (编号|編號|序号|序號|学号|工号|单号|账号|卡号|证号|号码|手机号) $""",
    re.VERBOSE,
)
_DATE = re.compile(r"(?i:(?<![a-z])(?<!to.)date(?![a-z])|datum|日期|时间$|[ _](on|at)$)|[a-z](?<!To)Date")


def column_names(header: Sequence[Cell]) -> list[str]:
    """Without outer spaces or line breaks. A column with no name is called by its place."""
    places: dict[str, int] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(line.strip() for line in as_text("" if cell is None else cell).strip().splitlines())
        name = unicodedata.normalize("NFC", name.strip("\ufeff\u200b")) or f"column {place}"
        name = name.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair.
        if places.setdefault(name, place) != place:
            raise InputError(
                f"Columns {places[name]} and {place} have the duplicate name {quote(name)}. Rename or remove one.",
                ("data",),
            )
    return list(places)


def is_unnamed(name: str) -> bool:
    return bool(_UNNAMED.fullmatch(name))


def says_identifier(name: str) -> bool:
    return bool(_IDENTIFIER.search(name))


def says_date(name: str) -> bool:
    return bool(_DATE.search(name))


class Header:
    """Finds a column by its exact name, or else by the only name that differs just in case, width and spacing."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = names
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}
        for position, name in enumerate(names):
            key = _fold(name)
            self._folded[key] = None if key in self._folded else position

    def get(self, name: str) -> int | None:
        return self._exact[name] if name in self._exact else self._folded.get(_fold(name))

    def match(self, names: Sequence[str]) -> dict[int, int]:
        """From the index of each name that is found to its position. A column never stands in for two names."""
        taken = {self._exact.get(name) for name in names}
        found = ((index, name, self.get(name)) for index, name in enumerate(names))
        return {
            index: position
            for index, name, position in found
            if position is not None and (name in self._exact or position not in taken)
        }

    def find(self, name: str, loc: tuple[str | int, ...]) -> int:
        position = self.get(name)
        if position is None:
            hint = did_you_mean(name, self.names) or f" Its columns are {quote_some(self.names, 20)}."
            raise InputError(f"{loc[0]} names {quote(name)}, and the table has no such column.{hint}", loc)
        return position


def _fold(name: str) -> str:
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())
