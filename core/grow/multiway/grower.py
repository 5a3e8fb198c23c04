"""Grow a multiway tree: large nodes with their features shared among threads, then whole subtrees side by side."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Floats, Ints, Records
from core.data.sorting import ROW_MASK
from core.data.table import Sample, Table
from core.grow.multiway.cases import cases_of
from core.grow.multiway.expand import DONE, FRESH, HIGH, SEARCHED, SET_ASIDE, STAT_NAMES, Growth, expand
from core.grow.multiway.ranking import rank_columns
from core.grow.multiway.refit import refit
from core.grow.multiway.routing import Splits, start_route
from core.grow.multiway.search import Catalog, Found, Method, Scratch, empty_found, empty_scratch, search
from core.grow.thresholds import threshold_between
from core.model.draft import NODE, Draft
from core.model.tree import INTERVALS, THRESHOLD, Tree
from core.threads import map_threads

_FEWEST_SHARED_CELLS = 1 << 17  # cases times features; a smaller node is searched faster than threads wake
_MANY_LEVELS = 0.3  # of the rows; C4.5 leaves such a column out of the average gain


def catalog_of(sample: Sample, threads: int) -> Catalog:
    """It serves any part of the sample too, whose trees then have a branch for each level of the whole."""
    table = sample.table
    ranks = rank_columns(table, threads)
    has_rows = [
        np.bincount(ranks.of_rows[feature, sample.rows], minlength=count)[:count] > 0 if count else np.empty(0, bool)
        for feature, count in enumerate(table.n_categories)
    ]
    in_average = np.array([levels.sum() < _MANY_LEVELS * len(sample.rows) for levels in has_rows], bool)
    level_start = np.concatenate([[0], np.cumsum(table.n_categories, dtype=np.int64)])
    return Catalog(ranks, level_start, np.concatenate([np.empty(0, bool), *has_rows]), in_average | ~in_average.any())


@dataclass(frozen=True, eq=False)
class Grower:
    method: Method
    catalog: Catalog
    features: Ints  # those that the tree may use; ties go to the earlier entry
    threads: int

    def grow(self, sample: Sample) -> Tree:
        """A tree with STAT_NAMES, not yet collapsed or pruned. The sample's weights count cases."""
        draft = _graft(self._grow_parts(sample.table, cases_of(sample)))
        if self.method.is_id3:
            _cut_at_midpoints(draft, sample.table)
        else:
            _cut_at_training_values(draft, sample)
        return refit(draft, sample)

    def search(self, cases: Records, scratches: list[Scratch], found: Found) -> None:
        """Find every feature's candidate, with a thread for each scratch."""
        total = float(cases["weight"].sum())

        def search_share(thread: int) -> None:
            features = self.features[thread :: len(scratches)].copy()
            search(self.method, self.catalog, cases, total, features, scratches[thread], found)

        map_threads(search_share, range(len(scratches)), len(scratches))

    def _grow_parts(self, table: Table, cases: Records) -> dict[int, Growth]:
        """The top of the tree, under -1, and a subtree for each of its leaves that was set aside.

        Where the parts meet depends on the sample alone, so the number of threads cannot change a sum's order.
        """
        large = max(len(cases) // 32, _FEWEST_SHARED_CELLS // max(len(self.features), 1))
        top = _Part(self, table, cases, 0)
        scratches = [top.scratch]
        parts: dict[int, Growth] = {}
        waiting: dict[int, tuple[Records, int]] = {}

        def grow_waiting() -> None:
            nodes = sorted(waiting, key=lambda node: -len(waiting[node][0]))
            grown = map_threads(lambda node: _Part(self, table, *waiting.pop(node)).grow(), nodes, self.threads)
            parts.update(zip(nodes, grown, strict=True))

        if len(cases) < large:
            return {-1: top.grow()}
        scratches += [empty_scratch(len(cases), table.n_classes) for _ in range(self.threads - 1)]
        node, state, n_waiting = 0, FRESH, 0
        while (node := top.resume(node, state, large // 16 + 1)) != DONE:
            span = top.route.spans[node]
            at_node = cases[span["start"] : span["end"]]
            if len(at_node) >= large:
                self.search(at_node, scratches, top.found)
                state = SEARCHED
                continue
            waiting[node], n_waiting, state = (at_node.copy(), span["depth"]), n_waiting + len(at_node), SET_ASIDE
            if n_waiting > len(cases):  # With fractions of rows, the copies could otherwise outgrow the table.
                grow_waiting()
                n_waiting = 0
        grow_waiting()
        return {-1: top.growth} | parts


class _Part:
    """A subtree as it grows, in arrays that double when they are full."""

    def __init__(self, grower: Grower, table: Table, cases: Records, depth: int) -> None:
        self.grower = grower
        self.scratch, self.found = empty_scratch(len(cases), table.n_classes), empty_found(grower.catalog)
        self.most_branches = int(table.n_categories.max(initial=0)) + 3
        room = len(cases) // 2 + 2 * self.most_branches
        splits = Splits(np.zeros(room, NODE), np.empty(room), np.empty(room, np.int32))
        self.growth = Growth(splits, np.zeros((room, len(STAT_NAMES))), np.array([1, 0], np.int64))
        self.route = start_route(table, cases, room)
        self.route.spans["depth"][0] = depth

    def grow(self) -> Growth:
        self.resume(0, FRESH, len(self.route.cases) + 1)
        return self.growth

    def resume(self, node: int, state: int, pause_from: int) -> int:
        """Grow until DONE, or until a node with `pause_from` cases."""
        method, catalog, features = self.grower.method, self.grower.catalog, self.grower.features
        while True:
            work = self.growth, self.route, self.scratch, self.found
            node = int(expand(method, catalog, features, *work, node, state, pause_from))
            splits, stats, used = self.growth
            if node == DONE or used.max() + self.most_branches <= len(stats):
                return node
            self.growth = Growth(Splits(*map(_doubled, splits)), _doubled(stats), used)
            self.route, state = self.route._replace(spans=_doubled(self.route.spans)), FRESH


def _doubled(array: NDArray[Any]) -> NDArray[Any]:
    longer = np.zeros((2 * len(array), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def _graft(parts: dict[int, Growth]) -> Draft:
    """One draft, in which each subtree's root takes the place of the leaf that it grew from."""
    top = parts.pop(-1)
    n_nodes, n_keys = top.used
    pieces = [
        (top.splits.nodes[:n_nodes], top.stats[:n_nodes], top.splits.key[:n_keys], top.splits.key_branch[:n_keys])
    ]
    for leaf, ((nodes, key, key_branch), stats, (size, keys)) in parts.items():
        nodes["first_child"][:size] += n_nodes - 1
        nodes["first_key"][:size] += n_keys
        top.splits.nodes[leaf], top.stats[leaf] = nodes[0], stats[0]
        pieces.append((nodes[1:size], stats[1:size], key[:keys], key_branch[:keys]))
        n_nodes, n_keys = n_nodes + size - 1, n_keys + keys
    all_nodes, all_stats, all_keys, all_branches = zip(*pieces, strict=True)
    keys = np.concatenate(all_keys), np.concatenate(all_branches)
    nodes = np.concatenate(all_nodes, dtype=NODE)
    return Draft(nodes, np.concatenate(all_stats), *keys, np.empty(0, np.uint16), np.empty(0))


def _cut_at_midpoints(draft: Draft, table: Table) -> None:
    is_cut = draft.nodes["kind"] == INTERVALS
    cuts = draft.nodes[is_cut]
    gaps = cuts["threshold"].tolist(), draft.stats[is_cut, HIGH].tolist(), table.is_date[cuts["feature"]].tolist()
    draft.key[cuts["first_key"]] = list(map(threshold_between, *gaps, strict=True))


def _cut_at_training_values(draft: Draft, sample: Sample) -> None:
    """C4.5's threshold is the largest value in the whole sample that is not above the midpoint."""
    cuts = np.flatnonzero(draft.nodes["kind"] == THRESHOLD)
    features = draft.nodes["feature"][cuts]
    for feature in np.unique(features):
        nodes = cuts[features == feature]
        low, high = draft.nodes["threshold"][nodes], draft.stats[nodes, HIGH]
        # A value that is the midpoint in decimal may be a hair above it in binary.
        middle = np.clip(low / 2 + high / 2 + (high / 2 - low / 2) * 1e-9, low, np.nextafter(high, low))
        values = _sorted_values(sample, feature)
        draft.nodes["threshold"][nodes] = values[np.searchsorted(values, middle, side="right") - 1]


def _sorted_values(sample: Sample, feature: int) -> Floats:
    order, n_known = sample.table.sorted(1)
    rows = order[feature, : n_known[feature]] & ROW_MASK
    if len(sample.rows) < sample.table.n_rows:
        rows = rows[sample.weights[rows] > 0]
    values: Floats = sample.table.columns[feature][rows]
    return values
