"""Read a tree from JSON, holding it to every invariant that `Tree` states."""

from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import FailFast, Field

from core.arrays import Flags, Floats, Ints
from core.data.schema import Frozen, Schema
from core.export.json.checks import Index, Indices, Loc, Number, Numbers, parse, require
from core.model.tree import BLEND, CATEGORIES, INTERVALS, THRESHOLD, Tree

_FIRST_DATE, _LAST_DATE = -62135596800, 253402300799  # the years 1 and 9999, in seconds since 1970

_Bounds = Annotated[list[Number | None], FailFast()]  # null for infinity, which JSON lacks


class _TreeJson(Frozen):
    kind: Annotated[list[Annotated[Index, Field(le=INTERVALS)]], FailFast(), Field(min_length=1)]
    feature: Indices
    threshold: _Bounds
    unknown_branch: Annotated[list[Annotated[int, Field(strict=True, ge=BLEND, lt=2**31)]], FailFast()]
    n_samples: Indices
    weight: Numbers
    stats: Annotated[list[list[Number | None]], FailFast()]  # one list for each statistic; null where it is undefined
    child_start: Indices
    key_start: Indices
    key: _Bounds
    key_branch: Indices
    value_start: Indices
    value_column: Annotated[list[Annotated[Index, Field(lt=2**16)]], FailFast()]
    value: Numbers


def tree_to_json(tree: Tree) -> dict[str, NDArray[Any]]:
    return tree._asdict() | {"stats": np.ascontiguousarray(tree.stats.T)}


def tree_from_json(content: Any, schema: Schema, n_outputs: int, n_stats: int, loc: Loc) -> Tree:
    given = parse(_TreeJson, content, loc)
    n_nodes = len(given.kind)
    require([len(stat) for stat in given.stats] == [n_nodes] * n_stats, (*loc, "stats"), "match stat_names and kind")
    indices = ("feature", "unknown_branch", "child_start", "key_start", "key_branch", "value_start")
    tree = Tree(
        kind=np.array(given.kind, np.uint8),
        threshold=_with_infinity(given.threshold),
        n_samples=np.array(given.n_samples, np.uint32),
        weight=np.array(given.weight, np.float64),
        stats=np.array(given.stats, np.float64).reshape(n_stats, n_nodes).T.copy(),
        key=_with_infinity(given.key),
        value_column=np.array(given.value_column, np.uint16),
        value=np.array(given.value, np.float64),
        **{name: np.array(getattr(given, name), np.int32) for name in indices},
    )
    _check_lengths(tree, loc)
    _check_nodes(tree, len(schema.features), loc)
    _check_keys(tree, loc)
    _check_against_features(tree, schema, loc)
    _check_values(tree, n_outputs, loc)
    return tree


def _with_infinity(bounds: list[float | None]) -> Floats:
    numbers = np.array(bounds, np.float64)
    return np.where(np.isnan(numbers), np.inf, numbers)


def _check_lengths(tree: Tree, loc: Loc) -> None:
    for name in ("feature", "threshold", "unknown_branch", "n_samples", "weight"):
        require(len(getattr(tree, name)) == tree.n_nodes, (*loc, name), "have an entry for each node")
    require(len(tree.key_branch) == len(tree.key), (*loc, "key_branch"), "have an entry for each key")
    require(len(tree.value_column) == len(tree.value), (*loc, "value_column"), "have an entry for each value")
    spans = {"child_start": (1, tree.n_nodes), "key_start": (0, len(tree.key)), "value_start": (0, len(tree.value))}
    for name, (first, last) in spans.items():
        starts = getattr(tree, name)
        require(len(starts) == tree.n_nodes + 1, (*loc, name), "have an entry for each node, and one more")
        rises = (starts[0], starts[-1]) == (first, last) and np.diff(starts) >= 0
        require(rises, (*loc, name), f"rise from {first} to {last}")


def _check_nodes(tree: Tree, n_features: int, loc: Loc) -> None:
    is_split, n_children = tree.is_split, np.diff(tree.child_start)
    require(tree.child_start[:-1] > np.arange(tree.n_nodes), (*loc, "child_start"), "put children after their parent")
    has_its_children = np.where(is_split, n_children >= 1 + (tree.kind == THRESHOLD), n_children == 0)
    require(has_its_children, (*loc, "child_start"), "give each split its branches, and a leaf none")
    require(tree.feature < np.where(is_split, n_features, 1), (*loc, "feature"), "be a feature's index, or 0 at a leaf")
    is_branch = np.where(is_split, tree.unknown_branch < n_children, tree.unknown_branch == 0)
    require(is_branch, (*loc, "unknown_branch"), "be one of a split's branches, or 0 at a leaf")
    require(tree.threshold[tree.kind != THRESHOLD] == 0, (*loc, "threshold"), "be 0 at other kinds of node")
    below = np.bincount(tree.parents()[1:], tree.weight[1:], tree.n_nodes)[is_split]
    require(tree.weight >= 0, (*loc, "weight"), "not be negative")
    require((below > 0) & np.isfinite(below), (*loc, "weight"), "give each split's branches a finite total above 0")


def _check_keys(tree: Tree, loc: Loc) -> None:
    node, follows = _owners(tree.key_start)
    require(tree.kind[node] > THRESHOLD, (*loc, "key_start"), "give keys only to splits by categories or intervals")
    require((tree.key[1:] > tree.key[:-1])[follows], (*loc, "key"), "ascend within a node")
    require(tree.key_branch < np.diff(tree.child_start)[node], (*loc, "key_branch"), "be one of its node's branches")
    is_interval = tree.kind[node] == INTERVALS
    ends_open = np.array_equal(node[tree.key == np.inf], np.flatnonzero(tree.kind == INTERVALS))
    require(ends_open, (*loc, "key"), "be null, for infinity, just at the end of each split by intervals")
    starts_run = np.concatenate([[True], ~follows | (np.diff(tree.key_branch) != 0)])[: len(node)]
    children = (tree.child_start[node] + tree.key_branch)[is_interval & starts_run]
    require(len(np.unique(children)) == len(children), (*loc, "key_branch"), "give a branch adjacent intervals only")


def _check_against_features(tree: Tree, schema: Schema, loc: Loc) -> None:
    node, _ = _owners(tree.key_start)
    types = np.array([feature.type for feature in schema.features])[tree.feature]
    require(types[tree.kind == CATEGORIES] == "category", (*loc, "kind"), "split by categories only on a category")
    n_categories = np.array([len(feature.categories) for feature in schema.features])[tree.feature[node]]
    is_code = (tree.key >= 0) & (tree.key < n_categories) & (tree.key == np.floor(tree.key))
    require(is_code[tree.kind[node] == CATEGORIES], (*loc, "key"), "be the index of one of its feature's categories")
    for name, dates in ("threshold", tree.threshold[types == "date"]), ("key", tree.key[types[node] == "date"]):
        is_date = (dates == np.inf) | (dates >= _FIRST_DATE) & (dates <= _LAST_DATE)
        require(is_date, (*loc, name), "cut dates between the years 1 and 9999")


def _check_values(tree: Tree, n_outputs: int, loc: Loc) -> None:
    _, follows = _owners(tree.value_start)
    require(np.diff(tree.value_start)[~tree.is_split] > 0, (*loc, "value_start"), "give every leaf a value")
    require(tree.value_column < n_outputs, (*loc, "value_column"), f"be below the number of outputs, {n_outputs}")
    require((tree.value_column[1:] > tree.value_column[:-1])[follows], (*loc, "value_column"), "ascend within a node")


def _owners(starts: Ints) -> tuple[Ints, Flags]:
    """The node that owns each entry, and for each entry but the first whether the one before has the same."""
    node = np.repeat(np.arange(len(starts) - 1, dtype=np.int32), np.diff(starts))
    return node, node[1:] == node[:-1]
