"""Give every node of a classification tree the weight, class shares and impurity of the cases that reach it."""

from collections.abc import Callable

import numpy as np

from core.arrays import Floats
from core.data.table import Sample
from core.grow.multiway.cases import cases_of
from core.grow.multiway.routing import Route, Splits, at, first_leaf, next_in_postorder, start_route
from core.jit import kernel
from core.model.draft import Draft, finish
from core.model.tree import HIDDEN_LEAF, THRESHOLD, Tree

Impurity = Callable[[Floats], Floats]  # from class shares to their terms of a node's impurity


def entropy_terms(shares: Floats) -> Floats:
    return shares * np.log2(1 / np.maximum(shares, 1e-300))


def gini_terms(shares: Floats) -> Floats:
    return shares * (1 - shares)


def impurities(tree: Tree, impurity: Impurity) -> Floats:
    return np.add.reduceat(impurity(tree.value), tree.value_start[:-1])


def refit(draft: Draft, sample: Sample, impurity: Impurity = entropy_terms, divided: Route | None = None) -> Tree:
    """The draft's first stat is the impurity. A route that `is_divided` saves sending the cases down again.

    An empty or hidden leaf answers as its parent does. A fraction of a row counts as that fraction in `n_samples`.
    """
    nodes, n_classes = draft.nodes, sample.table.n_classes
    splits, rows = Splits(nodes, draft.key, draft.key_branch), np.zeros(len(nodes))
    nodes["n_values"], n_values, room = 0, -1, 2 * len(nodes)
    while n_values < 0:
        room *= 4
        draft = draft._replace(value_column=np.empty(room, np.uint16), value=np.empty(room))
        route = divided or start_route(sample.table, cases_of(sample), len(nodes))
        n_values = _count_classes(route, splits, draft, sample.weights, np.zeros(n_classes), rows)
    nodes["n_samples"] = np.rint(rows)

    filled = np.flatnonzero(nodes["n_values"])
    filled = filled[np.argsort(nodes["first_value"][filled])]
    shares = draft.value[:n_values]
    shares /= np.repeat(nodes["weight"][filled], nodes["n_values"][filled])
    draft.stats[:, 0] = 0.0
    draft.stats[filled, 0] = np.add.reduceat(impurity(shares), nodes["first_value"][filled])

    heirs = np.flatnonzero((nodes["n_values"] == 0) | (nodes["kind"] == HIDDEN_LEAF))
    for name in ("first_value", "n_values"):
        nodes[name][heirs] = nodes[name][route.spans["parent"][heirs]]
    return finish(draft)[0]


@kernel
def _count_classes(route: Route, splits: Splits, draft: Draft, weights: Floats, totals: Floats, rows: Floats) -> int:
    """Write each node's class totals as its values. Returns how many there are, or -1 if the room ran out."""
    n_values = 0
    index = first_leaf(route, splits, np.int64(0))
    while n_values + len(totals) <= len(draft.value):
        node, n_rows = draft.nodes[index], 0.0
        if node.kind < THRESHOLD:
            for case in route.cases[at(route, index)]:
                totals[case.label] += case.weight
                n_rows += case.weight / weights[case.key]
        else:
            for child_index in range(node.first_child, node.first_child + node.n_children):
                child = draft.nodes[child_index]
                n_rows += rows[child_index]
                for entry in range(child.first_value, child.first_value + child.n_values):
                    totals[draft.value_column[entry]] += draft.value[entry]
        rows[index], node.weight, node.first_value = n_rows, 0.0, n_values
        for label in range(len(totals)):
            if totals[label] > 0:
                draft.value_column[n_values], draft.value[n_values] = label, totals[label]
                node.weight += totals[label]
                totals[label], n_values = 0.0, n_values + 1
        node.n_values = n_values - node.first_value
        if index == 0:
            return n_values
        index = next_in_postorder(route, splits, index)
    return -1
