"""Prune by an upper bound on each leaf's errors, raising a split's largest branch where that is better (C4.5)."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Integer, Longs
from core.data.table import Sample
from core.grow.multiway.cases import CASE, Tally, add_cases, cases_of, empty_tally
from core.grow.multiway.refit import Impurity, refit
from core.grow.multiway.routing import Route, Splits, at, first_leaf, next_in_postorder, start_route
from core.jit import inlined, kernel, subroutine
from core.model.draft import to_draft
from core.model.tree import BLEND, HIDDEN_LEAF, LEAF, THRESHOLD, Tree
from core.prune.subtrees import training_errors

_SLACK = 0.1 + 1e-6  # of a case, in favour of the smaller tree


class _Bound(NamedTuple):
    confidence: float
    z: float  # the normal deviate with `confidence` above it


class _Pruning(NamedTuple):
    splits: Splits
    stats: Floats
    estimates: Floats  # (n_nodes,) the bound on the errors of each subtree that has been pruned
    first_errors: Floats  # (n_nodes,) as a leaf, before any branch was raised
    settled: Longs  # (n_nodes,) the number of cases with which a split was last found worth keeping
    tally: Tally
    bound: _Bound
    is_additive: bool  # whether more cases at a node leave its own where they are; not so where unknown values blend


def prune_by_estimated_errors(tree: Tree, sample: Sample, confidence: float, impurity: Impurity) -> Tree:
    """The tree must have been grown on the sample, whose weights count cases."""
    table, draft = sample.table, to_draft(tree._replace(stats=tree.stats.copy()))
    has_gaps = any(np.isnan(table.columns[feature].min()) for feature in np.unique(tree.feature[tree.is_split]))
    is_additive = not (has_gaps and (tree.unknown_branch.min() == BLEND or HIDDEN_LEAF in tree.kind))
    errors = training_errors(tree) * (len(sample.rows) / tree.weight[0])
    records = np.zeros(tree.n_nodes), errors, np.zeros(tree.n_nodes, np.int64), empty_tally(table.n_classes)
    bound = _Bound(confidence, -NormalDist().inv_cdf(confidence))
    pruning = _Pruning(Splits(draft.nodes, draft.key, draft.key_branch), draft.stats, *records, bound, is_additive)
    trial = start_route(table, np.empty(len(sample.rows), CASE), tree.n_nodes)
    route = start_route(table, cases_of(sample), tree.n_nodes)
    _prune(pruning, route, trial)
    return refit(draft, sample, impurity, route._replace(is_divided=True) if is_additive else None)


@kernel
def _prune(pruning: _Pruning, route: Route, trial: Route) -> None:
    splits = pruning.splits
    node = first_leaf(route, splits, np.int64(0))
    while True:
        if splits.nodes[node].kind < THRESHOLD:
            estimate, splits.nodes[node].weight = _leaf_estimate(pruning, route, route, node, np.bool_(False))
            pruning.estimates[node] = estimate
        elif _raises_branch(pruning, route, trial, node):
            node = first_leaf(route, splits, node)  # The branch has new cases, and is pruned again.
            continue
        if node == 0:
            return
        node = next_in_postorder(route, splits, node)


@inlined
def _raises_branch(pruning: _Pruning, route: Route, trial: Route, node: Integer) -> bool:
    """Make a split a leaf, keep it, or put its largest branch in its place: whichever should err the least."""
    nodes, n_cases = pruning.splits.nodes, route.spans[node].end - route.spans[node].start
    if pruning.is_additive and pruning.settled[node] == n_cases:
        return False
    as_tree, largest = _children(pruning, node)
    as_leaf = np.inf
    # More cases never lower a leaf's errors, so most splits need no count to rule the leaf out.
    if not pruning.is_additive or pruning.first_errors[node] <= as_tree + _SLACK:
        as_leaf = _leaf_estimate(pruning, route, route, node, np.bool_(False))[0]
    raised = as_leaf
    if nodes[largest].kind >= THRESHOLD:
        raised = _raised_estimate(pruning, route, trial, node, largest, as_tree + _SLACK)
    if as_leaf <= min(as_tree, raised) + _SLACK:
        nodes[node].kind, pruning.estimates[node] = LEAF, as_leaf
        return False
    if raised > as_tree + _SLACK:
        pruning.estimates[node], pruning.settled[node] = as_tree, n_cases
        return False
    nodes[node], pruning.settled[node] = nodes[largest], 0
    for stat in range(pruning.stats.shape[1]):
        pruning.stats[node, stat] = pruning.stats[largest, stat]
    return True


@inlined
def _children(pruning: _Pruning, node: Integer) -> tuple[float, np.int64]:
    """Update a split's weight. Returns the sum of its children's estimates, and the last of the heaviest."""
    nodes, split = pruning.splits.nodes, pruning.splits.nodes[node]
    total, largest, split.weight = 0.0, np.int64(split.first_child), 0.0
    for child in range(split.first_child, split.first_child + split.n_children):
        total, split.weight = total + pruning.estimates[child], split.weight + nodes[child].weight
        if nodes[child].kind != HIDDEN_LEAF and nodes[child].weight >= nodes[largest].weight - 1e-6:
            largest = np.int64(child)
    return total, largest


@inlined
def _raised_estimate(
    pruning: _Pruning, route: Route, trial: Route, node: Integer, largest: Integer, enough: float
) -> float:
    """The estimate for a node's largest branch with all the node's cases; beyond `enough`, any higher number."""
    splits, span, own = pruning.splits, route.spans[node], route.spans[largest]
    # Where it can, the trial sends down only the other branches' cases: a few, for most of a tree's splits.
    skipped = range(own.start, own.end) if pruning.is_additive else range(span.end, span.end)
    n_cases = 0
    for part in (route.cases[span.start : skipped.start], route.cases[skipped.stop : span.end]):
        for case in part:
            trial.cases[n_cases] = case
            n_cases += 1
    trial.spans[largest].start, trial.spans[largest].end = 0, n_cases
    estimate = pruning.estimates[largest] if pruning.is_additive else 0.0
    visited = first_leaf(trial, splits, largest)
    while visited != largest:
        if splits.nodes[visited].kind < THRESHOLD and len(trial.cases[at(trial, visited)]):
            estimate += _leaf_estimate(pruning, trial, route, visited, np.bool_(pruning.is_additive))[0]
            estimate -= pruning.estimates[visited] if pruning.is_additive else 0.0
            if estimate > enough + _SLACK:
                break
        visited = next_in_postorder(trial, splits, visited)
    return float(estimate)


@subroutine
def _leaf_estimate(
    pruning: _Pruning, route: Route, other: Route, node: Integer, adds_other: np.bool_
) -> tuple[float, float]:
    """The bound on a node's errors as a leaf, and its weight. A hidden leaf answers as its parent would."""
    tally, answer, correct, total = pruning.tally, -1, 0.0, 0.0
    is_hidden = pruning.splits.nodes[node].kind == HIDDEN_LEAF and len(route.cases[at(route, node)]) > 0
    for source in range(1 - is_hidden, 2):
        counted = np.int64(node if source else route.spans[node].parent)
        n_seen = add_cases(tally, np.int64(0), route.cases[at(route, counted)])
        if adds_other:
            n_seen = add_cases(tally, n_seen, other.cases[at(other, counted)])
        if not (source and is_hidden):
            answer, most = 0, 0.0
            for label in tally.seen[:n_seen]:
                if tally.weights[label] > most or (tally.weights[label] == most and label < answer):
                    answer, most = label, tally.weights[label]
        correct, total = tally.weights[answer], 0.0
        for label in tally.seen[:n_seen]:
            total, tally.weights[label] = total + tally.weights[label], 0.0
    return _upper_bound(total, total - correct, pruning.bound), total


@inlined
def _upper_bound(n: float, errors: float, bound: _Bound) -> float:
    """Wilson's bound with a continuity correction; below one error, a line from the exact bound for none."""
    if n < 1e-6:
        return 0.0
    whole, z = max(errors, 1.0), bound.z
    estimate = max(n, whole)
    if whole + 0.5 < n:
        rate = (whole + 0.5) / n
        spread = z * math.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
        estimate = n * (rate + z * z / (2 * n) + spread) / (1 + z * z / n)
    if errors >= 1:
        return estimate
    if_none = n * (1 - math.exp(math.log(bound.confidence) / n))
    return if_none + errors * (estimate - if_none)
