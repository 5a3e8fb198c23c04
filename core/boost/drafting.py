"""Write a grown tree out in the one tree form."""

import numpy as np

from core.arrays import Floats, Records
from core.boost.layout import Edges
from core.boost.plan import bound
from core.boost.state import ABSENT, NONE, Nodes
from core.data.bins import UNKNOWN
from core.grow.thresholds import threshold_between
from core.jit import kernel
from core.model.draft import Draft
from core.model.tree import CATEGORIES, LEAF, THRESHOLD


@kernel
def settle(features: Records, tree: Nodes, weights: Floats, values: Floats) -> None:
    """From the leaves' weights and values, fill in those of the splits, and hold all to the monotonic constraints.

    Growth kept to them in rounded gradients. The final values come from exact sums or from quantiles, and may stray.
    """
    for index in range(len(values) - 1, -1, -1):
        left = tree.nodes[index].first_child
        if left != NONE:
            weights[index] = weights[left] + weights[left + 1]
            values[index] = values[left] + (values[left + 1] - values[left]) * (weights[left + 1] / weights[index])
    for index in range(len(values)):
        node = tree.nodes[index]
        values[index] = min(max(values[index], node.lower), node.upper)
        if node.first_child != NONE:
            middle = min(max((values[node.first_child] + values[node.first_child + 1]) / 2, node.lower), node.upper)
            direction = features[tree.splits[index].feature].direction
            for side in range(2):
                bound(node, tree.nodes[node.first_child + side], direction, side, middle)


@kernel
def write_draft(
    features: Records, edges: Edges, tree: Nodes, weights: Floats, values: Floats, draft: Draft, gains: Floats
) -> None:
    """Also add each split's gain to its feature's."""
    n_keys = 0
    for index in range(len(values)):
        node, left = draft.nodes[index], tree.nodes[index].first_child
        node.n_samples, node.weight = tree.nodes[index].count, weights[index]
        node.kind, node.first_value, node.n_values = LEAF, index, left == NONE
        draft.value[index], draft.value_column[index] = values[index], tree.plan[0].output
        if left == NONE:
            continue
        split = tree.splits[index]
        feature = features[split.feature]
        gains[split.feature] += split.gain
        node.feature, node.first_child, node.n_children = split.feature, left, 2
        node.unknown_branch = weights[left + 1] > weights[left] if split.unknown_side == ABSENT else split.unknown_side
        if feature.is_category:
            # A category that is not listed goes the way of unknown values, so that side needs no list.
            node.kind, node.first_key = CATEGORIES, n_keys
            for code in range(UNKNOWN + 1, feature.n_bins):
                if tree.sides[index, code] == 1 - node.unknown_branch:
                    draft.key[n_keys], draft.key_branch[n_keys] = code - 1, tree.sides[index, code]
                    n_keys += 1
            node.n_keys = n_keys - node.first_key
        elif split.next_bin == NONE:
            node.kind, node.threshold = THRESHOLD, np.inf
        else:
            low, high = edges.high[feature.start + split.cut], edges.low[feature.start + split.next_bin]
            node.kind, node.threshold = THRESHOLD, threshold_between(low, high, feature.is_date)
