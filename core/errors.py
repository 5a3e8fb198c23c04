"""The one error that the engine raises for input that its caller can correct."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """The message names the column, the row, the value and the fix; `loc` is the request field at fault."""

    def __init__(self, message: str, loc: tuple[str | int, ...] = ()) -> None:
        super().__init__(message)
        self.loc = loc


def did_you_mean(name: str, known: Iterable[str]) -> str:
    """A sentence, with its leading space, that offers the nearest known name; empty if none is near."""
    names = list(known)
    nearest = get_close_matches(name, [full for full in names if full.startswith(name)] or names, n=1, cutoff=0.5)
    return f" Did you mean {nearest[0]!r}?" if nearest else ""
