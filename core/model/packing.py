"""Concatenate trees into the few small arrays of an artifact, losing nothing."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.model.tree import Tree

_STARTS = {"child_start": 1, "key_start": 0, "value_start": 0}  # stored as counts; each begins at this offset
_DTYPES = {
    "kind": np.uint8,
    "feature": np.int32,
    "threshold": np.float64,
    "unknown_branch": np.int32,
    "n_samples": np.uint32,
    "weight": np.float64,
    "stats": np.float64,
    "key": np.float64,
    "key_branch": np.int32,
    "value_column": np.uint16,
    "value": np.float64,
}


def pack_trees(trees: Sequence[Tree]) -> dict[str, NDArray[Any]]:
    packed = {name: np.concatenate([getattr(tree, name) for tree in trees]) for name in _DTYPES}
    packed |= {name: np.concatenate([np.diff(getattr(tree, name)) for tree in trees]) for name in _STARTS}
    packed["lengths"] = np.array([[len(getattr(tree, name)) for name in _DTYPES] for tree in trees])
    return packed


def unpack_trees(packed: dict[str, NDArray[Any]]) -> tuple[Tree, ...]:
    ends = np.cumsum(packed["lengths"], axis=0)[:-1].T
    fields = {
        name: np.split(np.array(packed[name], dtype), cuts)
        for (name, dtype), cuts in zip(_DTYPES.items(), ends, strict=True)
    }
    for name, first in _STARTS.items():
        counts = np.split(packed[name], ends[0])
        fields[name] = [np.cumsum(np.concatenate([[first], part]), dtype=np.int32) for part in counts]
    return tuple(Tree(*arrays) for arrays in zip(*(fields[name] for name in Tree._fields), strict=True))
