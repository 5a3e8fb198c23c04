"""Count the different values of a column."""

import numpy as np
import pyarrow.compute as pc

from core.arrays import Floats, Longs
from core.data.cells import Cells, is_text
from core.threads import blocks

_TEXTS_AT_A_TIME = 10_000


def count_distinct(cells: Cells) -> int:
    """Texts are counted by sorting 64-bit hashes: a table of millions would take longer, and many times the memory."""
    if not is_text(cells):
        return int(pc.count_distinct(cells).as_py())
    texts = cells.drop_null()
    hashes = np.empty(len(texts), np.int64)
    for block in blocks(len(texts), _TEXTS_AT_A_TIME):
        part = slice(block.start, block.stop)
        hashes[part] = np.fromiter(map(hash, texts[part].to_numpy(zero_copy_only=False)), np.int64)
    hashes.sort()
    return count_sorted(hashes)


def count_sorted(values: Floats | Longs) -> int:
    return int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))
