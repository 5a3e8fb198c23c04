"""Settle what a target column asks for, its classes, and the weights of its rows."""

import numpy as np

from core.arrays import Floats, Longs
from core.data.categories import Categories, as_answer
from core.data.cells import quote, quote_some
from core.data.lookup import Lookup
from core.data.missing import Markers
from core.data.schema import Label, Target
from core.errors import InputError

_MOST_WHOLE_NUMBERS_AS_CLASSES = 20
_LARGEST = {"target": 1e100, "weight": 1e250}


def are_classes(numbers: Floats) -> bool:
    for part in (numbers[:1000], numbers):
        values = np.unique(part[~np.isnan(part)])
        if len(values) > _MOST_WHOLE_NUMBERS_AS_CLASSES or np.any(values % 1):
            return False
    return True


def class_target(name: str, found: Categories, positive_class: Label | None, max_classes: int) -> tuple[Target, Floats]:
    """The target with its classes sorted, and each row's class; NaN where it is missing."""
    labels = found.labels
    if len(labels) > max_classes:
        raise InputError(
            f"The target {quote(name)} has {len(labels):,} classes, such as {quote_some(labels, 3)}, and the limit is "
            f"{max_classes:,}. If it is a quantity, set task to regression.",
            ("target",),
        )
    order = sorted(range(len(labels)), key=lambda code: _sort_key(labels[code]))
    classes = tuple(labels[code] for code in order)
    counts = np.bincount(found.codes + 1, minlength=len(labels) + 1)[1:][order]
    positive = _positive(name, classes, counts, positive_class)
    ranks = np.append(np.argsort(order), np.nan)
    return Target(name=name, task="classification", classes=classes, positive=positive), ranks[found.codes]


def find_class(label: Label, classes: tuple[Label, ...]) -> int | None:
    """The class that a request names, perhaps as text or in another letter case."""
    code = Lookup(classes, Markers()).code(label)
    return None if code is None or np.isnan(code) else int(code)


def check_weights(name: str, weights: Floats, rows: Longs) -> None:
    if len(wrong := np.flatnonzero(~(weights >= 0))):
        weight = "missing" if np.isnan(weights[wrong[0]]) else f"negative ({weights[wrong[0]]:g})"
        raise InputError(
            f"Column {quote(name)}, row {rows[wrong[0]]}: the weight is {weight}. Give a number of zero or more.",
            ("weight",),
        )
    check_magnitude(name, weights, rows, "weight")


def check_magnitude(name: str, values: Floats, rows: Longs, field: str) -> None:
    """Sums of weights, and of the target's squares, must not overflow."""
    if len(wrong := np.flatnonzero(np.abs(values) > _LARGEST[field])):
        raise InputError(
            f"Column {quote(name)}, row {rows[wrong[0]]}: {values[wrong[0]]:g} is too large for a {field}, which can "
            f"be at most {_LARGEST[field]:g}. Correct it, or divide the column by a power of ten.",
            (field,),
        )


def _sort_key(label: Label) -> tuple[bool, bool, Label]:
    return isinstance(label, str), not isinstance(label, bool), label


def _positive(name: str, classes: tuple[Label, ...], counts: Longs, asked: Label | None) -> int | None:
    if asked is not None:
        found = find_class(asked, classes)
        if found is None or len(classes) != 2:
            problem = f"names {quote(asked)}" if found is None else "needs two classes"
            message = f"positive_class {problem}, and the classes of {quote(name)} are {quote_some(classes)}."
            raise InputError(message, ("positive_class",))
        return found
    if len(classes) != 2:
        return None
    first, second = (as_answer(label) for label in classes)
    if bool(first) != bool(second):
        return int(bool(second))
    return int(counts[1] <= counts[0])
