"""Find each feature's best split of a node by information gain, and choose among them."""

import math
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Integer, Ints, Longs, Records
from core.grow.multiway.cases import Tally, add_cases, drain, empty_tally, xlog2x
from core.grow.multiway.ranking import Ranks, Sorter, empty_sorter, order_cases
from core.grow.multiway.subsets import Merger, best_subsets, empty_merger
from core.jit import inlined, kernel, subroutine

NO_SPLIT = -1
SLACK = 1e-6  # C4.5 takes weights, gains and gain ratios this close to be equal

_ROUNDING = 1e-10  # ID3 takes gains to be equal only when rounding could explain the difference
_BLOCK = 256  # cuts scored at a time, so that their numbers stay in the fastest cache

# A feature's best split. The gain is in bits, and is scaled by the share of the weight whose value is known.
CANDIDATE = np.dtype(
    [
        ("gain", np.float64),
        ("split_info", np.float64),
        ("cut", np.int64),  # the highest rank that goes left; the number of subsets, zero for a branch a level
    ],
    align=True,
)


class Method(NamedTuple):
    """An algorithm and its parameters as plain numbers. Sizes are in rows for ID3, and in cases otherwise."""

    is_id3: bool  # if not, C4.5: gain ratio, a cost for choosing a cut, and unknown values in fractions
    has_subsets: bool
    max_depth: int
    min_split: float
    min_leaf: float
    min_gain: float
    min_weighted_gain: float  # the gain times the node's weight
    average_share: float  # The least gain is this share of the average, and the rest of the MDL bound.
    n_classes: int  # that occur


class Catalog(NamedTuple):
    """What a search needs to know of the features."""

    ranks: Ranks
    level_start: Longs  # (n_features + 1,) a category's levels in the arrays by level; a number has none
    has_rows: Flags  # by level
    in_average: Flags  # (n_features,) whether its gain counts toward the average


class Found(NamedTuple):
    candidates: Records  # (n_features,) of CANDIDATE
    branches: Ints  # by level: its subset in the candidate


class Scratch(NamedTuple):
    """One thread's working room."""

    sorter: Sorter
    merger: Merger
    whole: Tally
    part: Tally
    left: Floats  # (n_classes, 2): a class's weight left of a cut, and its terms of the information
    block: Floats  # (3, _BLOCK)


def empty_found(catalog: Catalog) -> Found:
    return Found(np.empty(len(catalog.in_average), CANDIDATE), np.empty(len(catalog.has_rows), np.int32))


def empty_scratch(n_cases: int, n_classes: int) -> Scratch:
    tallies = empty_tally(n_classes), empty_tally(n_classes)
    sweep = np.empty((n_classes, 2)), np.empty((3, _BLOCK))
    return Scratch(empty_sorter(n_cases), empty_merger(n_classes), *tallies, *sweep)


@kernel
def search(
    method: Method, catalog: Catalog, cases: Records, total: float, features: Ints, scratch: Scratch, found: Found
) -> None:
    """Write the candidate of each of `features`, for cases that weigh `total`."""
    may_pool = not (method.is_id3 and method.min_leaf > 1)  # Pooled cases can no longer be counted as rows.
    for feature in features:
        ranks, n_ranks = catalog.ranks.of_rows[feature], catalog.ranks.counts[feature]
        side, count = order_cases(scratch.sorter, cases, ranks, n_ranks, len(scratch.left), may_pool)
        ordered = scratch.sorter.sides[side][:count]
        gain, split_info, cut = 0.0, 0.0, NO_SPLIT
        if len(ordered) and ordered[0].key != ordered[-1].key:
            n_seen = add_cases(scratch.whole, np.int64(0), ordered)
            branches = found.branches[catalog.level_start[feature] : catalog.level_start[feature + 1]]
            if not len(branches):
                gain, split_info, cut = _best_cut(method, ordered, total, n_seen, scratch)
            elif method.has_subsets:
                information, classes = drain(scratch.whole, n_seen)[2], scratch.whole.seen[:n_seen]
                min_leaf = method.min_leaf - SLACK
                best = best_subsets(scratch.merger, ordered, classes, information, total, min_leaf, branches)
                gain, split_info, cut = best[0], best[1], best[2] or NO_SPLIT
            else:
                information = drain(scratch.whole, n_seen)[2]
                gain, split_info, cut = _by_level(method, ordered, total, information, scratch.part)
        candidate = found.candidates[feature]
        candidate.gain, candidate.split_info, candidate.cut = gain / total, split_info / total, cut


@kernel
def choose(method: Method, in_average: Flags, candidates: Records, total: float, features: Ints) -> int:
    """The feature to split on, or NO_SPLIT. Ties go to the earlier one."""
    n_averaged, gains = 0, 0.0
    for feature in features:
        if candidates[feature].cut != NO_SPLIT and in_average[feature]:
            n_averaged, gains = n_averaged + 1, gains + candidates[feature].gain
    least_gain = np.inf
    if n_averaged:
        average, bound = gains / n_averaged - 1e-3, math.log2(n_averaged) / total
        least_gain = method.average_share * average + (1 - method.average_share) * bound
    chosen, best = NO_SPLIT, method.min_gain
    for feature in features:
        candidate = candidates[feature]
        if candidate.cut == NO_SPLIT or candidate.gain * total < method.min_weighted_gain:
            continue
        if method.is_id3:
            if candidate.gain > best + _ROUNDING:
                chosen, best = feature, candidate.gain
        elif candidate.gain >= least_gain and candidate.gain > (best + SLACK) * candidate.split_info > 0:
            chosen, best = feature, candidate.gain / candidate.split_info
    return chosen


@inlined
def _by_level(
    method: Method, ordered: Records, total: float, information: float, part: Tally
) -> tuple[float, float, int]:
    gain, split_info, unknown = information, xlog2x(total), total
    start, n_levels, n_large = 0, 0, 0
    for end in range(1, len(ordered) + 1):
        if end == len(ordered) or ordered[end].key != ordered[start].key:
            weight, _, remaining = drain(part, add_cases(part, np.int64(0), ordered[start:end]))
            gain, split_info, unknown = gain - remaining, split_info - xlog2x(weight), unknown - weight
            n_large += (end - start if method.is_id3 else weight) >= method.min_leaf - SLACK
            start, n_levels = end, n_levels + 1
    is_allowed = n_large >= (n_levels if method.is_id3 else 2)
    return max(gain, 0.0), split_info - xlog2x(unknown), 0 if is_allowed else NO_SPLIT


@subroutine
def _best_cut(
    method: Method, ordered: Records, total: float, n_seen: Integer, scratch: Scratch
) -> tuple[float, float, int]:
    whole, left = scratch.whole.weights, scratch.left
    known, terms = 0.0, 0.0
    for label in scratch.whole.seen[:n_seen]:
        left[label, 0], left[label, 1] = 0.0, xlog2x(whole[label])
        known, terms = known + whole[label], terms + left[label, 1]
    information = xlog2x(known) - terms
    # Quinlan 1996: a side needs a tenth of the weight of an average class, but no more than 25 cases.
    min_side = max(method.min_leaf, min(0.1 * known / method.n_classes, 25.0)) - SLACK
    tolerance = total * (_ROUNDING if method.is_id3 else SLACK)
    least, cut, cut_weight, n_cuts, weight = information - tolerance, NO_SPLIT, 0.0, 0, 0.0
    weights, in_class, sides = scratch.block[0], scratch.block[1], scratch.block[2]
    for start in range(0, len(ordered) - 1, _BLOCK):
        # Three loops, so that the middle one, which holds all the logarithms, vectorises.
        block = ordered[start : start + _BLOCK + 1]
        for index in range(len(block) - 1):
            label = block[index].label
            left[label, 0] += block[index].weight
            weight += block[index].weight
            weights[index], in_class[index], sides[index] = weight, left[label, 0], whole[label] - left[label, 0]
        for index in range(len(block) - 1):
            in_class[index] = xlog2x(in_class[index]) + xlog2x(sides[index])
            sides[index] = xlog2x(weights[index]) + xlog2x(known - weights[index])
        for index in range(len(block) - 1):
            label = block[index].label
            terms += in_class[index] - left[label, 1]
            left[label, 1] = in_class[index]
            if method.is_id3:
                is_large = min(start + index + 1, len(ordered) - start - index - 1) >= method.min_leaf
            else:
                is_large = min(weights[index], known - weights[index]) >= min_side
            is_cut = is_large & (block[index].key != block[index + 1].key)
            n_cuts += is_cut
            if is_cut & (sides[index] - terms < least):
                least, cut, cut_weight = sides[index] - terms - tolerance, block[index].key, weights[index]
    drain(scratch.whole, n_seen)
    gain = information - least - tolerance - (0.0 if method.is_id3 else math.log2(max(n_cuts, 1)))
    split_info = xlog2x(total) - xlog2x(cut_weight) - xlog2x(known - cut_weight) - xlog2x(total - known)
    return gain, split_info, cut if gain > tolerance else NO_SPLIT
