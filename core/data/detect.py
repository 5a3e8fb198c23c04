"""Type a whole table, column by column."""

from collections.abc import Callable, Mapping
from itertools import chain

from core.data.column_types import TypedColumn, Typer
from core.data.names import Header, is_unnamed
from core.data.notation import NOTATIONS, Conventions
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.data.roles import named_columns
from core.data.spool import Spool
from core.data.typed import Facts, TypedTable, threads_for
from core.errors import InputError
from core.spec import ColumnType, TrainingSpec
from core.threads import map_threads


def type_table(raw: RawTable, types: Mapping[str, ColumnType] | None = None, threads: int = 1) -> TypedTable:
    """Refuses a cell that does not fit its column."""
    header = Header(raw.names)
    asked = {header.find(name, ("types", name)): column_type for name, column_type in (types or {}).items()}
    return _type_table(raw, asked, lambda position: True, threads)


def type_for_training(raw: RawTable, spec: TrainingSpec, threads: int = 1) -> TypedTable:
    """As `type_table`, but a column that the training leaves out may hold anything."""
    named = named_columns(Header(raw.names), spec)
    classes: dict[int, ColumnType] = {named.target: "category"} if spec.task == "classification" else {}
    return _type_table(raw, classes | named.types, named.may_use, threads)


def _type_table(
    raw: RawTable, asked: Mapping[int, ColumnType], is_used: Callable[[int], bool], threads: int
) -> TypedTable:
    head = next(raw.batches, None)
    with Spool(len(raw.names)) as spool:
        spool.fill(chain([head] if head else [], raw.batches))
        rows = spool.row_numbers
        if not len(rows) or not raw.names:
            raise InputError("The table has no rows.", ("data",))
        typer = Typer(raw, rows, Conventions(raw.read, head))

        def type_column(position: int) -> TypedColumn:
            name, cells = raw.names[position], spool.take(position)
            try:
                return typer.column(name, cells, asked.get(position))
            except InputError:
                if is_used(position):
                    raise
                return typer.column(name, cells, "identifier")

        # A column being typed takes several times its final room, so only a small share of them is in hand at once.
        threads = min(threads, max(len(raw.names) // 8, 2))
        columns = map_threads(type_column, range(len(raw.names)), threads_for(len(rows), threads))
    columns = [each for each in columns if each.summary.distinct or not is_unnamed(each.summary.name)] or columns
    facts = Facts(
        columns=[each.summary for each in columns],
        read=_with_agreed_ways(raw.read, columns),
        marks_text=raw.marks_text,
        warnings=raw.warnings,
        column_warnings={each.summary.name: each.warnings for each in columns if each.warnings},
    )
    return TypedTable(facts, [each.cells for each in columns], rows)


def _with_agreed_ways(read: ReadOptions, columns: list[TypedColumn]) -> ReadOptions:
    for column_type, notation in NOTATIONS.items():
        ways = {each.way for each in columns if each.way and each.summary.type == column_type}
        if len(ways) == 1:
            read = read.model_copy(update={notation.option: ways.pop()})
    return read
