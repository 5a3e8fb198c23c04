"""List the texts that prediction reads as each category, for exports that have to match text themselves."""

import sys
import unicodedata
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from core.data.categories import ANSWERS
from core.data.cells import as_text
from core.data.lookup import Lookup
from core.data.missing import Markers
from core.data.schema import Feature, Formats, Label

OUTER_SPACES = " \t\n\r\xa0\u3000"


class Spellings(NamedTuple):
    codes: dict[str, int]  # by a text with no outer spaces and, unless case matters, no capitals
    capitals: dict[str, str]  # the small form of each capital that these texts can be written with


def spellings_of(feature: Feature, formats: Formats) -> Spellings:
    keeps_case = formats.case_sensitive and any(isinstance(label, str) for label in feature.categories)
    lookup = Lookup(feature.categories, Markers(formats.missing), keeps_case)
    codes: dict[str, int] = {}
    for text in _candidates(feature.categories):
        if (code := lookup.code(text)) is not None and code >= 0:
            codes.setdefault(text.strip() if keeps_case else "".join(map(str.lower, text.strip())), int(code))
    letters = set() if keeps_case else set("".join(codes))
    return Spellings(codes, {capital: small for capital, small in _capitals().items() if letters.issuperset(small)})


def _candidates(labels: tuple[Label, ...]) -> Iterator[str]:
    texts = list(map(as_text, labels))
    yield from texts
    for text in texts:
        yield unicodedata.normalize("NFD", text)
        yield from (text.lower(), text.upper())  # A final sigma has two small forms.
        if text.removeprefix("-").isdecimal():
            yield from (f"{text}.0", text.lstrip("0"))
    yield from ANSWERS


@cache
def _capitals() -> dict[str, str]:
    letters = (letter for letter in map(chr, range(sys.maxunicode + 1)) if letter.lower() != letter)
    return {letter: letter.lower() for letter in letters if unicodedata.is_normalized("NFC", letter)}
