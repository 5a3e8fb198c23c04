"""A binary min-heap of (key, item) in the caller's arrays, for kernels that cannot allocate."""

from core.arrays import Floats, Integer, Longs
from core.intrinsics import signed
from core.jit import inlined, subroutine

_LONGEST_INSERTION_SORT = 48


@inlined
def _precedes(key: float, item: Integer, other_key: float, other_item: Integer) -> bool:
    return bool((key < other_key) | ((key == other_key) & (item < other_item)))


@subroutine
def push(keys: Floats, items: Longs, size: Integer, key: float, item: Integer) -> None:
    """Add to a heap that holds `size` entries."""
    slot = size
    while slot > 0 and _precedes(key, item, keys[(slot - 1) >> 1], items[(slot - 1) >> 1]):
        keys[slot], items[slot] = keys[(slot - 1) >> 1], items[(slot - 1) >> 1]
        slot = (slot - 1) >> 1
    keys[slot], items[slot] = key, item


@subroutine
def pop(keys: Floats, items: Longs, size: Integer) -> int:
    """Take the item of least key (the least item, on ties) from a heap that holds `size` entries."""
    least: int = items[0]
    size = signed(size) - 1
    key, item = keys[size], items[size]
    slot, child = 0, 1
    while child < size:
        if child + 1 < size:
            child += _precedes(keys[child + 1], items[child + 1], keys[child], items[child])
        if not _precedes(keys[child], items[child], key, item):
            break
        keys[slot], items[slot] = keys[child], items[child]
        slot, child = child, 2 * child + 1
    keys[slot], items[slot] = key, item
    return least


@subroutine
def argsort(keys: Floats, order: Longs, count: Integer) -> None:
    """Fill `order` with the positions of the first `count` keys, ascending and stable. The keys are used up."""
    if count <= _LONGEST_INSERTION_SORT:
        for position in range(count):
            key, slot = keys[position], position
            while slot > 0 and keys[slot - 1] > key:
                keys[slot], order[slot] = keys[slot - 1], order[slot - 1]
                slot -= 1
            keys[slot], order[slot] = key, position
        return
    for position in range(count):
        push(keys, order, position, -keys[position], -position)
    for size in range(count, 0, -1):
        order[size - 1] = -pop(keys, order, size)
