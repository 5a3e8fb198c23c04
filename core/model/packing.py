"""Pack trees into one array of bytes for an artifact, losing nothing.

Each field is stored apart for splits and for leaves. Most of those arrays then hold one value throughout, or
nearly only small whole numbers, and take no room or a byte an element.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from core.arrays import Bytes, Longs
from core.model.tree import THRESHOLD, Tree

Array = NDArray[Any]

_BY_NODE = {
    "feature": np.int32,
    "threshold": np.float64,
    "unknown_branch": np.int32,
    "n_samples": np.uint32,
    "weight": np.float64,
}
_STARTS = {"child_start": 1, "key_start": 0, "value_start": 0}  # stored as counts; each begins at this offset
_BY_KEY = {"key": np.float64, "key_branch": np.int32}
_BY_VALUE = {"value_column": np.uint16, "value": np.float64}

_ESCAPE = 255  # in place of an element that is stored whole
_NODES_PER_BATCH = 1 << 15  # Small trees share NumPy's calls, and a forest is never copied whole.


def pack_trees(trees: Sequence[Tree]) -> dict[str, Any]:
    sizes = np.array([(tree.n_nodes, len(tree.key), len(tree.value)) for tree in trees], np.int64)
    batch_ends = [*np.flatnonzero(np.diff(sizes[:, 0].cumsum() // _NODES_PER_BATCH)) + 1, len(trees)]
    content, lengths = bytearray(), []
    for start, end in zip([0, *batch_ends], batch_ends, strict=False):
        for array in _arrays_of(trees[start:end]):
            for part in _squeeze(array):
                content += part.data
                lengths.append(len(part))
    return {
        "sizes": sizes,
        "n_stats": trees[0].stats.shape[1],
        "batch_ends": np.array(batch_ends, np.int64),
        "lengths": np.array(lengths, np.int64),
        "content": np.frombuffer(content, np.uint8),
    }


def unpack_trees(packed: dict[str, Any]) -> tuple[Tree, ...]:
    reader = _Reader(np.asarray(packed["content"]), packed["lengths"])
    batches = np.split(np.asarray(packed["sizes"]), packed["batch_ends"][:-1])
    return tuple(tree for sizes in batches for tree in _read_batch(reader, sizes, packed["n_stats"]))


def _arrays_of(trees: Sequence[Tree]) -> Iterator[Array]:
    """In the order in which `_read_batch` reads them."""
    fields = dict(zip(Tree._fields, zip(*trees, strict=True), strict=True))
    kind = _join(fields["kind"])
    yield kind
    by_node = [_join(fields[name]) for name in _BY_NODE]
    by_node += [_join([a[1:] for a in fields[name]]) - _join([a[:-1] for a in fields[name]]) for name in _STARTS]
    groups = _splits_and_leaves(kind)
    for array in (*by_node, *_join(fields["stats"]).T):
        yield from (array[nodes] for nodes in groups)
    yield from (_join(fields[name]) for name in _BY_KEY | _BY_VALUE)


def _read_batch(reader: _Reader, sizes: Longs, n_stats: int) -> Iterator[Tree]:
    def read_by_node(dtype: DTypeLike) -> Array:
        array = np.empty(len(kind), dtype)
        for nodes in groups:
            array[nodes] = reader.read(dtype, len(nodes))
        return array

    node_ends, key_ends, value_ends = sizes.cumsum(axis=0).T
    kind = reader.read(np.uint8, node_ends[-1])
    groups = _splits_and_leaves(kind)
    by_node = {"kind": kind} | {name: read_by_node(dtype) for name, dtype in _BY_NODE.items()}
    by_node |= {name: read_by_node(np.int32) for name in _STARTS}
    by_node["stats"] = np.empty((len(kind), n_stats))
    for stat in by_node["stats"].T:
        stat[:] = read_by_node(np.float64)
    fields = {name: np.split(array, node_ends[:-1]) for name, array in by_node.items()}
    for dtypes, ends in ((_BY_KEY, key_ends), (_BY_VALUE, value_ends)):
        fields |= {name: np.split(reader.read(dtype, ends[-1]), ends[:-1]) for name, dtype in dtypes.items()}
    for name, first in _STARTS.items():
        fields[name] = [np.concatenate([[first], counts]).cumsum(dtype=np.int32) for counts in fields[name]]
    return map(Tree, *(fields[name] for name in Tree._fields), strict=True)


def _join(arrays: Sequence[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _splits_and_leaves(kind: Bytes) -> tuple[Longs, Longs]:
    return np.flatnonzero(kind >= THRESHOLD), np.flatnonzero(kind < THRESHOLD)


def _squeeze(array: Array) -> tuple[Bytes, Array]:
    """A byte for each element, and the elements that need more. With no bytes the rest is all, or one for all."""
    no_bytes, bits = np.empty(0, np.uint8), array.view(f"u{array.itemsize}")
    if not len(array) or bits.min() == bits.max():
        return no_bytes, array[:1]
    with np.errstate(invalid="ignore"):
        small = array.astype(np.uint8)
    is_rest = (small.astype(array.dtype).view(bits.dtype) != bits) | (small == _ESCAPE)
    if len(array) + np.count_nonzero(is_rest) * array.itemsize >= array.nbytes:
        return no_bytes, array
    rest = np.flatnonzero(is_rest)
    small[rest] = _ESCAPE
    return small, array[rest]


class _Reader:
    """Reads back, in order, the arrays that `_squeeze` wrote."""

    def __init__(self, content: Bytes, lengths: Longs) -> None:
        self._content, self._lengths = content, iter(lengths.tolist())

    def read(self, dtype: DTypeLike, count: int) -> Array:
        small, rest = self._take(np.uint8), self._take(dtype)
        if not len(small):
            return np.broadcast_to(rest, count).copy()
        array = small.astype(dtype)
        array[np.flatnonzero(small == _ESCAPE)] = rest
        return array

    def _take(self, dtype: DTypeLike) -> Array:
        part = np.frombuffer(self._content, dtype, next(self._lengths))
        self._content = self._content[part.nbytes :]
        return part
