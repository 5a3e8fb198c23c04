"""Count the different values of a column."""

import numpy as np
import pyarrow.compute as pc

from core.arrays import Bytes, Floats, Ints, Words
from core.data.cells import Cells, is_text, text_bytes
from core.hashing import mix
from core.jit import kernel

_FEWEST_TEXTS_TO_HASH = 10_000


def count_distinct(cells: Cells) -> int:
    is_long_text = is_text(cells) and len(cells) >= _FEWEST_TEXTS_TO_HASH
    return count_texts(cells) if is_long_text else int(pc.count_distinct(cells).as_py())


def count_texts(text: Cells) -> int:
    """Sorts 64-bit hashes, in a tenth of a hash table's time and memory. They all but surely differ where texts do."""
    starts, characters = text_bytes(text.drop_null())
    characters.flags.writeable = False  # as Arrow's often are, so that the kernel has one signature
    hashes = np.empty(len(starts) - 1, np.uint64)
    _hash_texts(starts, characters, hashes)
    hashes.sort()
    return count_sorted(hashes)


def count_sorted(values: Floats | Words) -> int:
    return int(np.count_nonzero(values[1:] != values[:-1])) + bool(len(values))


@kernel
def _hash_texts(starts: Ints, characters: Bytes, hashes: Words) -> None:
    for cell in range(len(hashes)):
        key = np.uint64(0)
        for position in range(starts[cell], starts[cell + 1]):
            key = mix(key, characters[position])
        hashes[cell] = key
