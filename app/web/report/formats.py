"""Print names, numbers and conditions at a length that suits a page."""

from dataclasses import replace
from typing import NamedTuple

from core.data.cells import as_text
from core.data.schema import Label
from core.export.conditions import Region
from core.export.wording import quoted, rounded

_UNDEFINED = "–"


class Phrase(NamedTuple):
    """A condition. Half of them hold for an unknown value too, so a page says that more quietly than the rest."""

    text: str
    or_unknown: bool = False


def phrase(region: Region) -> Phrase:
    if not region.has_known:
        return Phrase(label(region.text, 160))
    text = replace(region, unknown=False).text if region.text else f"any {quoted(region.feature.name)}"
    return Phrase(label(text, 160), region.unknown)


def label(value: Label, longest: int = 80) -> str:
    text = as_text(value)
    return text if len(text) <= longest else f"{text[: longest - 1]}…"


def score(value: float | None) -> str:
    if value is None:
        return _UNDEFINED
    return f"{value:z.3f}" if value == 0 or 1e-3 <= abs(value) < 10 else rounded(value)


def share(value: float | None) -> str:
    return _UNDEFINED if value is None else f"{value:.1%}"
