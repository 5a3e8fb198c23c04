"""Randomness as a hash of the seed, the tree and the node's path, so that no order of work can change a model."""

import numpy as np

from core.arrays import Integer, Longs
from core.jit import inlined, kernel


@inlined
def mix(key: np.uint64, salt: Integer) -> np.uint64:
    """A new key from a key and a number: SplitMix64's finaliser (Steele, Lea and Flood 2014)."""
    bits = np.uint64(key) + (np.uint64(salt) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def uniform(key: np.uint64) -> float:
    """The number in [0, 1) that a key stands for."""
    return np.int64(key >> np.uint64(11)) * 2.0**-53


@inlined
def below(key: np.uint64, bound: Integer) -> np.int64:
    """The whole number in [0, bound) that a key stands for; bound is under 2**32."""
    return np.int64(((key >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))


def tree_key(seed: int, tree: int) -> np.uint64:
    return np.uint64(_tree_key(seed, tree))


@kernel
def _tree_key(seed: int, tree: int) -> np.uint64:
    return mix(mix(np.uint64(0), seed), tree)


@kernel
def shuffle(order: Longs, key: np.uint64) -> None:
    for position in range(len(order) - 1, 0, -1):
        other = below(mix(key, position), position + 1)
        order[position], order[other] = order[other], order[position]
