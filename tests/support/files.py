"""Small files read as the service reads them."""

from app.tables.limits import TableLimits
from app.tables.read import read_table
from core.data.detect import type_table
from core.data.options import ReadOptions


def raw_file(content, limits=None, **read):
    source = content.encode() if isinstance(content, str) else content
    return read_table(source, ReadOptions(**read), limits or TableLimits())


def typed_file(content, types=None, **read):
    return type_table(raw_file(content, **read), types)


def columns_of(typed):
    records = typed.records()
    return {name: [record[name] for record in records] for name in typed.names}
