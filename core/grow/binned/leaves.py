"""Write a node into the draft as a leaf, which it stays unless it is split later."""

from typing import Any

from core.arrays import Records
from core.grow.binned.state import Growth, Search
from core.intrinsics import reserve, signed
from core.jit import inlined
from core.model.draft import Draft
from core.model.tree import LEAF


@inlined
def write_leaf(growth: Growth, draft: Draft, search: Search, work: Any, entries: Records, may_stay: bool) -> None:
    node = work.node
    leaf = draft.nodes[node]
    leaf.kind, leaf.n_samples, leaf.weight, leaf.n_values = LEAF, len(entries), work.weight, 0
    if growth.limits.describes_splits:
        growth.costs[node] = work.cost
    if may_stay:
        for position in range(len(entries)):
            growth.leaves[entries[position].row] = node
        for position in range(work.first_passenger, work.end_passenger):
            growth.leaves[growth.passengers[work.depth & 1, position]] = node
    if may_stay or growth.limits.describes_splits:
        _write_values(growth, draft, search, work, leaf)


@inlined
def _write_values(growth: Growth, draft: Draft, search: Search, work: Any, leaf: Any) -> None:
    totals, present, n_values = search.totals, search.present, signed(work.n_present)
    scale = work.weight if growth.n_classes else 1.0
    if growth.is_constrained:
        value = totals[n_values - 1] / scale if present[n_values - 1] or not growth.n_classes else 0.0
        bounded = min(max(value, work.lower), work.upper)
        if bounded != value:
            n_values, scale = max(growth.n_classes, 1), 1.0
            totals[0], present[0] = 1 - bounded, 0
            totals[n_values - 1], present[n_values - 1] = bounded, n_values - 1
    # A leaf has at most two values for each of its rows, so their stretch tells it where it has room of its own.
    first = reserve(growth.n_values, n_values) if growth.limits.describes_splits else 2 * work.start
    if first + n_values <= len(draft.value):
        leaf.first_value, leaf.n_values = first, n_values
        for index in range(n_values):
            draft.value_column[first + index], draft.value[first + index] = present[index], totals[index] / scale
