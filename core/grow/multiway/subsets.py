"""Merge a category's levels greedily into subsets, as C5.0 does (Kuhn and Johnson 2013, section 14.6)."""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Ints, Labels, Records
from core.grow.multiway.cases import xlog2x
from core.jit import inlined, subroutine

_MOST_GROUPS = 64  # Merging is cubic, so more levels than this start out grouped by their likeliest class.


def _log2_stirling_numbers() -> Floats:
    """[n, k]: the bits that name one way to part n levels into k subsets."""
    ways = np.zeros((_MOST_GROUPS + 1, _MOST_GROUPS + 1))
    ways[0, 0] = 1
    for n in range(1, _MOST_GROUPS + 1):
        ways[n, 1:] = np.arange(1, _MOST_GROUPS + 1) * ways[n - 1, 1:] + ways[n - 1, :-1]
    return np.log2(np.maximum(ways, 1))


_LOG2_STIRLING = _log2_stirling_numbers()


class Merger(NamedTuple):
    totals: Floats  # (_MOST_GROUPS, n_classes + 2): a group's weight in each class, in all, and its information
    losses: Floats  # [i, j] for j < i: the information that merging two groups loses
    merged_into: Ints  # (_MOST_GROUPS,) for each first group, the one that it is part of now
    best_into: Ints


def empty_merger(n_classes: int) -> Merger:
    groups = np.empty(_MOST_GROUPS, np.int32), np.empty(_MOST_GROUPS, np.int32)
    return Merger(np.empty((_MOST_GROUPS, n_classes + 2)), np.empty((_MOST_GROUPS, _MOST_GROUPS)), *groups)


@subroutine
def best_subsets(
    merger: Merger, ordered: Records, classes: Labels, gain: float, total: float, min_leaf: float, branches: Ints
) -> tuple[float, float, int]:
    """The gain, split information and size of the grouping with the best gain ratio; size zero if none gains.

    `gain` comes in as the information of the known cases. Gain and split information are in bits times weight.
    Each level's subset is written to `branches`; levels without cases join the heaviest.
    """
    n_levels, n_first = _first_groups(merger.totals, ordered, classes, branches)
    known, split_info = 0.0, xlog2x(total)
    for group in range(n_first):
        merger.merged_into[group] = group
        _settle(merger, group, classes, np.int64(group))
        weight, information = merger.totals[group, -2], merger.totals[group, -1]
        known, gain, split_info = known + weight, gain - information, split_info - xlog2x(weight)
    split_info -= xlog2x(total - known)

    best_gain, best_info, best_size = 0.0, 1.0, 0
    for size in range(n_first, 1, -1):
        heavy, kept, absorbed = _closest_pair(merger, n_first, min_leaf)
        net_gain = gain - _naming_cost(n_levels, size)
        if heavy >= 2 and net_gain > 0 and net_gain * best_info >= best_gain * split_info:
            best_gain, best_info, best_size = net_gain, split_info, size
            for group in range(n_first):
                merger.best_into[group] = merger.merged_into[group]
        gain -= merger.losses[absorbed, kept]
        split_info += xlog2x(merger.totals[kept, -2]) + xlog2x(merger.totals[absorbed, -2])
        for label in classes:
            merger.totals[kept, label] += merger.totals[absorbed, label]
        for group in range(n_first):
            if merger.merged_into[group] == absorbed:
                merger.merged_into[group] = kept
        _settle(merger, kept, classes, n_first)
        split_info -= xlog2x(merger.totals[kept, -2])
    if best_size:
        _number_subsets(merger, n_first, ordered, branches)
    return best_gain, best_info, best_size


@inlined
def _first_groups(totals: Floats, ordered: Records, classes: Labels, branches: Ints) -> tuple[int, int]:
    """Write each level's group to `branches`, or -1, and the groups' class totals. Returns how many of each."""
    n_levels = 1
    for position in range(1, len(ordered)):
        n_levels += ordered[position].key != ordered[position - 1].key
    for level in range(len(branches)):
        branches[level] = -1
    n_groups, position = 0, 0
    slots = totals[:, -1]  # the group of each likeliest class and purity
    for slot in range(_MOST_GROUPS):
        slots[slot] = -1
    while position < len(ordered):
        end, group = position + 1, n_groups
        while end < len(ordered) and ordered[end].key == ordered[position].key:
            end += 1
        if n_levels > _MOST_GROUPS:
            slot = _slot_of(ordered[position:end], classes)
            if slots[slot] < 0:
                slots[slot] = n_groups
            group = int(slots[slot])
        if group == n_groups:
            n_groups += 1
            for label in classes:
                totals[group, label] = 0.0
        branches[ordered[position].key] = group
        for case in ordered[position:end]:
            totals[group, case.label] += case.weight
        position = end
    return n_levels, n_groups


@inlined
def _slot_of(level: Records, classes: Labels) -> int:
    total, heaviest, likeliest = 0.0, 0.0, 0
    for index in range(len(classes)):
        weight = 0.0
        for case in level:
            weight += case.weight if case.label == classes[index] else 0.0
        total += weight
        if weight > heaviest:
            heaviest, likeliest = weight, index
    steps = max(_MOST_GROUPS // len(classes), 1)
    return (likeliest * steps + min(int(heaviest / total * steps), steps - 1)) % _MOST_GROUPS


@subroutine
def _settle(merger: Merger, group: Integer, classes: Labels, n_others: Integer) -> None:
    """Work out a group's weight and information, and the loss from merging it with each of the first groups."""
    totals = merger.totals
    weight, terms = 0.0, 0.0
    for label in classes:
        weight, terms = weight + totals[group, label], terms + xlog2x(totals[group, label])
    totals[group, -2], totals[group, -1] = weight, xlog2x(weight) - terms
    for other in range(n_others):
        if other != group and merger.merged_into[other] == other:
            loss = xlog2x(weight + totals[other, -2]) - totals[group, -1] - totals[other, -1]
            for label in classes:
                loss -= xlog2x(totals[group, label] + totals[other, label])
            merger.losses[max(group, other), min(group, other)] = loss


@inlined
def _closest_pair(merger: Merger, n_first: Integer, min_leaf: float) -> tuple[int, np.int64, np.int64]:
    """How many groups weigh `min_leaf` or more, and the two that lose the least by merging."""
    heavy, least, kept, absorbed = 0, np.inf, np.int64(0), np.int64(0)
    for group in range(n_first):
        if merger.merged_into[group] == group:
            heavy += merger.totals[group, -2] >= min_leaf
            for other in range(group):
                if merger.losses[group, other] < least and merger.merged_into[other] == other:
                    least, kept, absorbed = merger.losses[group, other], np.int64(other), np.int64(group)
    return heavy, kept, absorbed


@inlined
def _naming_cost(n_levels: int, n_subsets: int) -> float:
    if n_levels <= _MOST_GROUPS:
        return float(_LOG2_STIRLING[n_levels, n_subsets])
    return n_levels * math.log2(n_subsets) - math.lgamma(n_subsets + 1) / math.log(2)  # its bound, k^n / k!


@inlined
def _number_subsets(merger: Merger, n_first: Integer, ordered: Records, branches: Ints) -> None:
    numbers, weights = merger.merged_into, merger.losses[0]
    count, heaviest = 0, 0
    for group in range(n_first):
        is_first = merger.best_into[group] == group
        numbers[group], weights[group] = count if is_first else numbers[merger.best_into[group]], 0.0
        count += is_first
    for case in ordered:
        weights[numbers[branches[case.key]]] += case.weight
    for subset in range(count):
        heaviest = subset if weights[subset] > weights[heaviest] else heaviest
    for level in range(len(branches)):
        branches[level] = numbers[branches[level]] if branches[level] >= 0 else heaviest
