"""The leader's part in growing a tree leaf by leaf: after each step, decide the next."""

from typing import Any

import numpy as np

from core.arrays import Flags, Longs, Records
from core.boost.state import NONE, SPARE_SLOT, Nodes, RowState, Search, Settings, State
from core.hashing import below, mix
from core.heap import pop, push
from core.jit import inlined, subroutine

# Each step but SEARCH has a task for each shard of the rows. Those from GATHER to FILL end by filling a histogram.
FINISHED, DIFFERENTIATE, GATHER, PARTITION, FILL, SEARCH, SUM_LEAVES, ADD_VALUES = range(8)

_LEAST_TOTAL = 1e-200


@subroutine
def next_step(settings: Settings, features: Records, state: State, finished: int) -> int:
    tree, free_slots = state.nodes, state.histograms.free_slots
    plan = tree.plan[0]
    if finished >= SUM_LEAVES:
        return FINISHED
    if finished == DIFFERENTIATE:
        _plant(settings, state.rows, tree, free_slots)
        return GATHER
    if finished == SEARCH:
        for which in range(1 if plan.sibling == NONE else 2):
            _adopt_best(features, tree, state.search, free_slots, which)
        if plan.deferred != NONE:
            plan.filled, plan.deferred = plan.deferred, NONE
            tree.nodes[plan.filled].slot = _take_slot(plan, free_slots)
            return FILL
    elif plan.filled != NONE:
        if settings.max_features < len(features):
            for which in range(1 if plan.sibling == NONE else 2):
                key = tree.nodes[plan.sibling if which else plan.filled].key
                _draw_features(key, settings.max_features, state.search.is_drawn[which])
        return SEARCH
    if not plan.n_waiting or plan.n_nodes == len(tree.nodes):
        return SUM_LEAVES
    _split_best(settings, features, tree, free_slots)
    return PARTITION


@inlined
def bound(parent: Any, child: Any, direction: int, side: int, middle: float) -> None:
    """Under a monotonic split, no value on one side may pass any on the other."""
    rise = direction * (2 * side - 1)
    child.lower = middle if rise > 0 else parent.lower
    child.upper = middle if rise < 0 else parent.upper


@inlined
def _plant(settings: Settings, rows: RowState, tree: Nodes, free_slots: Longs) -> None:
    for kind in range(len(rows.totals)):
        rows.totals[kind] = _LEAST_TOTAL
        for block in range(len(rows.block_totals)):
            rows.totals[kind] += rows.block_totals[block, kind]
    plan, root = tree.plan[0], tree.nodes[0]
    plan.n_nodes, plan.n_waiting, plan.n_free = 1, 0, len(free_slots) - 1
    for position in range(plan.n_free):
        free_slots[position] = plan.n_free - position
    root.depth, root.first_child, root.key = 0, NONE, mix(plan.key, NONE)
    root.lower, root.upper, root.slot = -np.inf, np.inf, _take_slot(plan, free_slots)
    root.is_open = root.count >= settings.min_samples_split
    plan.filled, plan.sibling, plan.deferred = 0 if root.is_open else NONE, NONE, NONE


@inlined
def _adopt_best(features: Records, tree: Nodes, search: Search, free_slots: Longs, which: int) -> None:
    """Give a searched node the best of the tasks' splits. A tie goes to the earlier feature."""
    plan = tree.plan[0]
    node = plan.sibling if which else plan.filled
    winner = 0
    for task in range(1, len(search.splits)):
        split, best = search.splits[task, which], search.splits[winner, which]
        if split.merit > best.merit or (split.merit == best.merit and split.feature < best.feature):
            winner = task
    best = search.splits[winner, which]
    if best.feature == NONE:
        _release_slot(plan, free_slots, tree.nodes[node].slot)
        return
    tree.splits[node] = best
    if features[best.feature].is_category:
        for code in range(features[best.feature].n_bins):
            tree.sides[node, code] = search.sides[winner, which, code]
    push(tree.priorities, tree.waiting, plan.n_waiting, -best.merit, node)
    plan.n_waiting += 1


@inlined
def _split_best(settings: Settings, features: Records, tree: Nodes, free_slots: Longs) -> None:
    """Give the best waiting leaf its children, and plan their histograms."""
    plan = tree.plan[0]
    plan.parent = pop(tree.priorities, tree.waiting, plan.n_waiting)
    plan.n_waiting -= 1
    parent, split = tree.nodes[plan.parent], tree.splits[plan.parent]
    parent.first_child = plan.n_nodes
    plan.n_nodes += 2
    for side in range(2):
        child = tree.nodes[parent.first_child + side]
        child.count = parent.count - split.left_count if side else split.left_count
        child.depth, child.first_child, child.key = parent.depth + 1, NONE, mix(parent.key, side)
        bound(parent, child, features[split.feature].direction, side, split.middle)
        has_room = child.depth < settings.max_depth and plan.n_nodes < len(tree.nodes)
        child.is_open = has_room and child.count >= settings.min_samples_split
    is_left_larger = int(2 * split.left_count > parent.count)
    small, large = parent.first_child + is_left_larger, parent.first_child + 1 - is_left_larger
    plan.filled = plan.sibling = NONE
    if not tree.nodes[large].is_open:
        _release_slot(plan, free_slots, parent.slot)
        return
    if parent.slot == SPARE_SLOT:
        plan.filled, plan.deferred = large, small if tree.nodes[small].is_open else NONE
    else:
        plan.filled, plan.sibling, tree.nodes[large].slot = small, large, parent.slot
    tree.nodes[plan.filled].slot = _take_slot(plan, free_slots)


@inlined
def _take_slot(plan: Any, free_slots: Longs) -> int:
    if not plan.n_free:
        return SPARE_SLOT
    plan.n_free -= 1
    return int(free_slots[plan.n_free])


@inlined
def _release_slot(plan: Any, free_slots: Longs, slot: int) -> None:
    if slot != SPARE_SLOT:
        free_slots[plan.n_free] = slot
        plan.n_free += 1


@inlined
def _draw_features(key: np.uint64, count: int, is_drawn: Flags) -> None:
    """Selection sampling (Knuth's algorithm S). The salts 0 and 1 are the children's."""
    for feature in range(len(is_drawn)):
        is_drawn[feature] = below(mix(key, 2 + feature), len(is_drawn) - feature) < count
        count -= is_drawn[feature]
