"""Read the formats that are parsed whole: JSON, JSON Lines and ARFF."""

import json
import re
from dataclasses import replace
from itertools import chain
from typing import IO, Any

import arff
import orjson

from app.tables.limits import TableLimits
from app.tables.text import read_whole
from core.data.options import ReadOptions
from core.data.raw import RawTable
from core.errors import InputError

_ARFF_DATE = re.compile(r"""^([ \t]*@attribute\s+(?:'.*?'|".*?"|\S+)\s+)date\b.*$""", re.IGNORECASE | re.MULTILINE)


def parse_json(text: str | bytes, where: str = "The JSON") -> Any:
    """Also takes the NaN that Python writes for a missing value."""
    try:
        try:
            return orjson.loads(text)
        except orjson.JSONDecodeError:
            return json.loads(text)
    except RecursionError:
        raise InputError(f"{where} is nested too deeply. Send flat records.", ("data",)) from None
    except ValueError as error:
        raise InputError(f"{where} is not valid: {error}.", ("data",)) from None


def read_json(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    data = parse_json(read_whole(file, options, limits))
    if isinstance(data, dict) and "columns" not in data and isinstance(data.get("data"), list | dict):
        data = data["data"]
    return table_of_json(data, options, limits)


def read_json_lines(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    lines = enumerate(read_whole(file, options, limits).split("\n"), 1)
    records = [parse_json(line, f"The JSON in line {number}") for number, line in lines if line.strip()]
    return table_of_json(records, options, limits)


def table_of_json(data: Any, options: ReadOptions, limits: TableLimits) -> RawTable:
    """Records, one record, `columns` with `rows`, or an object of columns as pandas and R write them."""
    if isinstance(data, dict) and isinstance(names := data.get("columns"), list):
        rows = data.get("rows", data.get("data"))
        if isinstance(rows, list):
            limits.check_columns(len(names))
            return RawTable.of_rows(names, rows, options)
    elif isinstance(data, dict) and data and all(isinstance(cells, list | dict) for cells in data.values()):
        limits.check_columns(len(data))
        return _table_of_columns(data, options)
    elif isinstance(data, list | dict):
        records = data if isinstance(data, list) else [data]
        n_columns = len(set(chain.from_iterable(record for record in records if isinstance(record, dict))))
        limits.check_columns(n_columns)
        limits.check_bytes(2 * n_columns * len(records))  # Absent keys take no room in JSON, but do in a table.
        return RawTable.of_records(records, options)
    raise InputError('A JSON table is a list of records, or {"columns": [...], "rows": [[...], ...]}.', ("data",))


def _table_of_columns(data: dict[str, Any], options: ReadOptions) -> RawTable:
    columns = [cells if isinstance(cells, list) else list(cells.values()) for cells in data.values()]
    if len({len(cells) if isinstance(cells, list) else tuple(cells) for cells in data.values()}) > 1:
        raise InputError("The JSON's columns do not all have the same rows. Send a list of records.", ("data",))
    return RawTable.of_columns(list(data), columns, options)


def read_arff(file: IO[bytes], options: ReadOptions, limits: TableLimits) -> RawTable:
    header, *rest = re.split(r"(?im)^(?=[ \t]*@data)", read_whole(file, options, limits), maxsplit=1)
    limits.check_columns(header.lower().count("@attribute"))
    # liac-arff refuses dates.
    header = _ARFF_DATE.sub(r"\1string", header)
    try:
        content = arff.loads("".join([header, *rest]))
    except arff.ArffException as error:
        fault = error.message.replace("%d", str(error.line))  # Its own str() fails where the line holds a %.
        raise InputError(f"The file is not valid ARFF. {fault[:200]}", ("data",)) from None
    table = RawTable.of_rows([name for name, _ in content["attributes"]], content["data"], options)
    kinds = [kind for _, kind in content["attributes"]]
    nominal = {name for name, kind in zip(table.names, kinds, strict=True) if isinstance(kind, list)}
    return replace(table, marks_text=False, categorical=frozenset(nominal))
