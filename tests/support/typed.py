"""Typed tables from plain columns, as JSON would bring them."""

import numpy as np

from core.data.detect import type_table
from core.data.options import ReadOptions
from core.data.raw import RawTable


def raw_table(columns, **read):
    cells = [values.tolist() if isinstance(values, np.ndarray) else list(values) for values in columns.values()]
    return RawTable.of_columns(list(columns), cells, ReadOptions(**read))


def typed_table(columns, **types):
    return type_table(raw_table(columns), types)
