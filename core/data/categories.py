"""Gather a column's cells into categories, whose labels keep their types."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from core.arrays import Ints, Longs
from core.data.cells import Cell, Cells, as_text, distinct, is_single_value, quote, quote_some, to_cells
from core.data.missing import Markers
from core.data.notation import Conventions, cell_error
from core.data.numbers import FULL_WIDTH
from core.data.schema import Label

CODE = r"^\s*0\d+\s*$"  # digits with a leading zero, as in a postcode, are no number

_INVISIBLE = "\0\u200b\ufeff "
_BOOLEANS = {"true": True, "false": False, "wahr": True, "falsch": False}
ANSWERS = _BOOLEANS | dict.fromkeys(["yes", "y", "t", "1", "ja", "是"], True)
ANSWERS |= dict.fromkeys(["no", "n", "f", "0", "nein", "否"], False)
_BARE_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(?:[.,]0+|([.,]\d+))?", re.ASCII)


class Categories(NamedTuple):
    labels: list[Label]  # in order of first appearance
    codes: Ints  # each cell's index among the labels; -1 if it is missing
    warnings: tuple[str, ...] = ()

    def cells(self) -> Cells:
        indices = pa.array(self.codes.astype(np.min_scalar_type(-len(self.labels) - 1)), mask=self.codes < 0)
        return pa.DictionaryArray.from_arrays(indices, to_cells(self.labels), safe=False)


def fold(text: str, case_sensitive: bool = False) -> str:
    """What all spellings of one category have in common."""
    text = _tidy(text)
    text = text if text.isascii() else text.translate(FULL_WIDTH)
    return text if case_sensitive else text.lower()


def bare(text: str) -> str:
    """Without a closing full stop, which some files put after each row's last cell."""
    return text.rstrip(".。") or text


def as_answer(cell: Cell) -> bool | None:
    """True for a cell that says yes, false for one that says no."""
    return ANSWERS.get(fold(as_text(cell)))


def categorize(name: str, cells: Cells, rows: Longs, conventions: Conventions, marks_text: bool) -> Categories:
    """Each category is named by its commonest spelling."""
    values, codes = distinct(cells)
    check_single_values(name, values, codes, rows)
    spelled = _labels(values, conventions.markers, marks_text)
    counts = np.bincount(codes, minlength=len(values)).tolist()
    groups: dict[object, list[int]] = {}
    for index, label in enumerate(spelled):
        if label is not None:
            key = fold(label, conventions.read.case_sensitive) if isinstance(label, str) else (type(label), label)
            groups.setdefault(key, []).append(index)
    labels, merged, recoded = [], [], [-1] * len(values)
    for code, members in enumerate(groups.values()):
        labels.append(spelled[members[0]] if len(members) == 1 else _commonest(members, spelled, counts))
        if len(members) > 1 and isinstance(labels[-1], str):
            merged.append(f"{quote_some([values[index] for index in members])} as {quote(labels[-1])}")
        for index in members:
            recoded[index] = code
    return Categories(labels, np.array(recoded, np.int32)[codes], _warnings(name, labels, merged))


def _commonest(members: list[int], spelled: list[Cell], counts: list[int]) -> Cell:
    totals: Counter[Cell] = Counter()
    for index in members:
        totals[spelled[index]] += counts[index]
    return totals.most_common(1)[0][0]


def check_single_values(name: str, values: list[Cell], codes: Ints, rows: Longs) -> None:
    for index, value in enumerate(values):
        if not is_single_value(value):
            problem = "is infinite" if isinstance(value, float) else "is not a single value"
            raise cell_error(name, rows[np.argmax(codes == index)], value, f"{problem}. Correct or remove it")


def _labels(values: list[Cell], markers: Markers, marks_text: bool) -> list[Cell]:
    """Booleans or numbers if all the values are, and else each as it is; None for a missing one."""
    filled = [index for index, value in enumerate(values) if not markers.in_numbers(value)]
    typed = [values[index] for index in filled]
    if not marks_text:
        typed = _read_bare_values([as_text(value).strip() for value in typed])
    kinds = set(map(type, typed))
    if kinds and (kinds == {bool} or kinds <= {int, float}):
        if float in kinds:
            are_whole = all(abs(value) < 2**53 and value % 1 == 0 for value in typed)
            typed = list(map(int if are_whole else float, typed))
        return list(map(dict(zip(filled, typed, strict=True)).get, range(len(values))))
    return [None if markers.in_text(value) else _among_text(value, marks_text) for value in values]


def _among_text(value: Cell, marks_text: bool) -> Cell:
    if isinstance(value, str) or not marks_text:
        return _tidy(value) or None
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _tidy(value: Cell) -> str:
    return unicodedata.normalize("NFC", as_text(value).strip().strip(_INVISIBLE))


def _read_bare_values(texts: list[str]) -> list[Cell]:
    if all(text.lower() in _BOOLEANS for text in texts):
        return [_BOOLEANS[text.lower()] for text in texts]
    numbers: dict[str, Label] = {}
    for text in texts:
        if not (match := _BARE_NUMBER.fullmatch(text)):
            return texts
        numbers[text] = float(text.replace(",", ".")) if match[2] else int(re.split(r"[.,]", text)[0])
    fractions = [number for number in numbers.values() if isinstance(number, float)]
    # 7 and 7.0 are one number, but 1.1 and 1.10 are two versions.
    return [numbers[text] for text in texts] if len(set(fractions)) == len(fractions) else texts


def _warnings(name: str, labels: list[Label], merged: list[str]) -> tuple[str, ...]:
    warnings = []
    if merged:
        more = f"; and {len(merged) - 5:,} more" if len(merged) > 5 else ""
        warnings.append(
            f"Column {quote(name)}: merged spellings that differ only in letter case or outer spaces: "
            f"{'; '.join(merged[:5])}{more}. read.case_sensitive keeps letter case apart."
        )
    texts = [label for label in labels if isinstance(label, str)]
    known = set(texts)
    if twins := [text for text in texts if bare(text) != text and bare(text) in known]:
        warnings.append(
            f"Column {quote(name)} has categories that differ from another only in a closing full stop, and were "
            f"kept apart: {quote_some(twins)}."
        )
    if len(examples := {type(label): label for label in labels}) > 1:
        warnings.append(
            f"Column {quote(name)} mixes types, as in {quote_some(list(examples.values()))}. They were kept apart."
        )
    return tuple(warnings)
