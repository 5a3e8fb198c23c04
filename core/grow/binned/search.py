"""Size a node up, draw its features, and find the best split among them."""

from typing import Any

import numpy as np

from core.arrays import Floats, Records
from core.grow.binned.cuts import cut_numbers
from core.grow.binned.groups import group_levels
from core.grow.binned.rows import BinnedRows, Column, bin_of, column_of
from core.grow.binned.state import Growth, Scratch, Search
from core.grow.criteria import NO_SPLIT, TIE, cost_of
from core.grow.limits import POISSON, SQUARED_ERROR, is_worth_splitting
from core.hashing import below, mix
from core.intrinsics import signed
from core.jit import inlined, kernel
from core.lanes import WIDTH, load, spread, store, where

_DRAW_SALT = 3


@inlined
def weigh_classes(growth: Growth, search: Search, work: Any, entries: Records) -> None:
    """List the classes that are present, so that a small node never pays for all of them."""
    by_class = search.by_class
    if growth.n_classes == 2:
        first, second = 0.0, 0.0
        for position in range(len(entries)):
            first += entries[position].weight * (1 - entries[position].target)
            second += entries[position].weight * entries[position].target
        by_class[0], by_class[1] = first, second
    else:
        for position in range(len(entries)):
            by_class[entries[position].label] += entries[position].weight
    n_present, weight = np.uint64(0), 0.0
    for label in range(len(by_class)):
        total, by_class[label] = by_class[label], 0.0
        search.totals[n_present], search.present[n_present], search.channel[label] = total, label, n_present
        n_present += np.uint64(total > 0)
        weight += total
    work.weight, work.centre, work.n_present = weight, 0.0, n_present
    work.cost = (
        max(cost_of(growth.limits.criterion, search.totals, signed(n_present)), 1e-300) if n_present > 1 else 0.0
    )


@inlined
def weigh_numbers(growth: Growth, search: Search, work: Any, entries: Records) -> None:
    # Sums are taken about the first value, so that a large offset costs no digits.
    origin, weight, total, squares = entries[0].target, 0.0, 0.0, 0.0
    for position in range(len(entries)):
        entry = entries[position]
        weight += entry.weight
        total += entry.weight * (entry.target - origin)
        squares += entry.weight * (entry.target - origin) ** 2
    mean = origin + total / weight
    search.totals[0], search.present[0] = mean, 0
    work.weight, work.centre, work.n_present = weight, mean, 1
    cost = squares - total * total / weight
    if growth.limits.criterion == POISSON:
        work.centre, cost = 0.0, 0.0
        for position in range(len(entries)):
            entry = entries[position]
            cost += entry.weight * entry.target * np.log(entry.target / mean) if entry.target > 0 else 0.0
    work.cost = max(cost, 1e-300) if squares > 0 else 0.0


@inlined
def draw_features(binned: BinnedRows, growth: Growth, search: Search, work: Any, entries: Records) -> int:
    """List in `search.drawn` up to max_features features that vary in the node, and count them."""
    limits, drawn = growth.limits, search.drawn
    is_small = len(entries) < max(limits.min_samples_split, 2 * limits.min_samples_leaf)
    if is_small or work.depth >= limits.max_depth or work.cost <= limits.min_impurity_split * work.weight:
        return 0
    for slot in range(len(drawn)):
        drawn[slot] = limits.features[slot]
    # Any feature that tells two rows apart is as good as the next, and a third of all splits have only two.
    n_wanted = 1 if len(entries) == 2 and not growth.is_constrained else limits.max_features
    key, n_drawn = mix(work.key, _DRAW_SALT), 0
    for slot in range(len(drawn)):
        other = np.uint64(slot + (below(mix(key, slot), len(drawn) - slot) if limits.max_features < len(drawn) else 0))
        feature = np.uint32(drawn[other])
        drawn[other] = drawn[slot]
        drawn[np.uint64(n_drawn)] = feature
        n_drawn += _varies(column_of(binned, feature), entries)
        if n_drawn == n_wanted:
            break
    return n_drawn


@inlined
def _varies(column: Column, entries: Records) -> bool:
    first, position = bin_of(column, entries[0].row), np.uint64(len(entries) - 1)
    while position and bin_of(column, entries[position].row) == first:
        position -= np.uint64(1)
    return bool(position)


@kernel
def search_features(binned: BinnedRows, growth: Growth, scratch: Scratch, work: Any, first: int, step: int) -> None:
    """Fill in the gain and the cut of every `step`th drawn feature, or drop those that cannot win."""
    search, panel, n_drawn = scratch.search, scratch.panel, work.n_drawn
    entries, n_lanes = growth.entries[work.depth & 1, work.start : work.end], signed(0)
    enough = _best_possible(growth, work, entries, panel.answers) - TIE / 2 * work.cost
    scratch.grouping.latest[0], slot, greatest = -1, first, NO_SPLIT
    while slot < n_drawn and greatest < enough:
        feature = np.uint32(search.drawn[np.uint64(slot)])
        if binned.is_category[feature]:
            greatest = group_levels(binned, growth, search, scratch.grouping, work, entries, feature)
            search.gains[np.uint64(slot)] = greatest
        else:
            panel.slots[np.uint64(n_lanes)], panel.features[np.uint64(n_lanes)] = slot, feature
            n_lanes += 1
        slot += step
        if n_lanes == WIDTH or (n_lanes and (slot >= n_drawn or greatest >= enough)):
            greatest = max(greatest, cut_numbers(binned, growth, search, panel, work, entries, n_lanes))
            n_lanes = 0
    work.n_drawn = min(slot, n_drawn)


@inlined
def _best_possible(growth: Growth, work: Any, entries: Records, room: Floats) -> float:
    """In a tiny node, the gain that no feature can beat. One of the first few nearly always reaches it."""
    if len(entries) > WIDTH:
        return np.inf
    if growth.limits.criterion != SQUARED_ERROR:
        return float(work.cost)
    # Nothing parts the rows better than a cut of the target itself does.
    for lane in range(WIDTH):
        room[lane] = entries[min(lane, len(entries) - 1)].target
    cuts, weight, total = load(room, 0), spread(0.0), spread(0.0)
    for position in range(len(entries)):
        entry = entries[position]
        weight += where(cuts > entry.target, entry.weight, 0.0)
        total += where(cuts > entry.target, entry.weight * (entry.target - work.centre), 0.0)
    store(room, 0, where(weight > 0.0, total * total / weight + total * total / (work.weight - weight), 0.0))
    greatest = 0.0
    for lane in range(WIDTH):
        greatest = max(greatest, room[lane])
    return greatest


@inlined
def choose(growth: Growth, search: Search, work: Any) -> bool:
    """Note the best of the searched splits in the work record, and say whether it is worth making."""
    best, to_beat, margin = 0, NO_SPLIT, TIE * work.cost
    for slot in range(work.n_drawn):
        gain = search.gains[slot]
        best, to_beat = (slot, gain + margin) if gain > to_beat else (best, to_beat)
    if to_beat == NO_SPLIT:
        return False
    work.gain, work.feature, work.cut = search.gains[best], search.drawn[best], search.cuts[best]
    share = work.weight / growth.weight
    return is_worth_splitting(work.gain / work.weight, share, growth.limits.min_impurity_decrease)
