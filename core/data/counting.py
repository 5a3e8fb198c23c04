"""Count the different texts in a column of millions, in a tenth of the time and memory of a hash table."""

import numpy as np

from core.arrays import Bytes, Floats, Ints, Words
from core.data.cells import Cells, text_bytes
from core.hashing import mix
from core.jit import kernel


def count_texts(text: Cells) -> int:
    """By 64-bit hashes, which are all but certain to differ where the texts do."""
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
