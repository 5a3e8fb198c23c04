"""Choose the folds that a request's `validation` stands for."""

from typing import Literal, NamedTuple

from core.data.folds import (
    Folds,
    forward_folds,
    forward_holdout,
    labelled_folds,
    no_folds,
    shuffled_folds,
    shuffled_holdout,
)
from core.data.prepare import Prepared
from core.data.table import Sample
from core.errors import InputError
from core.spec import Validation

_DEFAULT_FOLDS = 5
_DEFAULT_HOLDOUT = 0.2
_MOST_FOLDS = 1000
_SMALL_TABLE_ROWS = 10_000  # Above it a holdout has 2,000 rows, and a standard error of about a point at worst.


class Method(NamedTuple):
    name: str
    folds: Folds  # none under "none", or under "auto" for a table of one row


def is_small(sample: Sample) -> bool:
    return len(sample.rows) <= _SMALL_TABLE_ROWS


def choose_method(validation: Literal["auto", "none"] | Validation, prepared: Prepared, seed: int) -> Method:
    if validation == "none":
        return Method("none", no_folds(prepared.sample))
    if validation == "auto":
        automatic = Validation() if is_small(prepared.sample) else Validation(holdout=_DEFAULT_HOLDOUT)
        return _make_method(automatic, prepared, seed)
    method = _make_method(validation, prepared, seed)
    _check_count(len(method.folds), validation)
    return method


def _make_method(validation: Validation, prepared: Prepared, seed: int) -> Method:
    sample, groups, times = prepared.sample, prepared.groups, prepared.times
    if prepared.folds is not None:
        folds = labelled_folds(sample, prepared.folds)
        return Method(f"{_counted(len(folds))} from {validation.column}", folds)
    if share := validation.holdout:
        folds = (
            shuffled_holdout(sample, share, seed, groups) if times is None else forward_holdout(sample, share, times)
        )
        name = f"{share * 100:g}% holdout"
    else:
        count = validation.folds or _DEFAULT_FOLDS
        folds = shuffled_folds(sample, count, seed, groups) if times is None else forward_folds(sample, count, times)
        name = _counted(len(folds))
    if validation.group is not None:
        name += f", grouped by {validation.group}"
    if validation.time is not None:
        name += f", in order of {validation.time}"
    return Method(name, folds)


def _counted(n_folds: int) -> str:
    return "1 fold" if n_folds == 1 else f"{n_folds} folds"


def _check_count(count: int, validation: Validation) -> None:
    column = validation.column or validation.group or validation.time
    if count > _MOST_FOLDS:
        raise InputError(
            f"Column {column!r} has {count:,} fold labels, and the most is {_MOST_FOLDS:,}. To keep rows with equal "
            "values together, name it as validation.group instead.",
            ("validation", "column"),
        )
    shortage = f"Column {column!r} has too few distinct values" if column else "The table has too few rows"
    if not count:
        raise InputError(f"{shortage} to hold any rows out. Choose another validation, or none.", ("validation",))
    if validation.folds and count < validation.folds:
        raise InputError(f"{shortage} for {validation.folds} folds: it gives {count}.", ("validation", "folds"))
