"""The passes that a tree makes over one shard of the rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bytes, Rows
from core.boost.gradients import BLOCK, Objective, differentiate, total_magnitude, total_square
from core.boost.layout import NARROW, Layout
from core.boost.quantise import Packing, quantise
from core.boost.state import FIXED_POINT, GRADIENT, HESSIAN, NONE, RIGHT, SQUARES, WEIGHT, Nodes, RowState
from core.jit import inlined, subroutine


@inlined
def span_of(rows: RowState, shard: int, node: int) -> slice:
    """Where a node's rows lie in `rows.order`."""
    return slice(rows.spans[shard, node, 0], rows.spans[shard, node, 1])


@inlined
def find_gradients(objective: Objective, rows: RowState, output: int, shard: int) -> None:
    for block in range(shard, len(rows.block_totals), len(rows.spans)):
        start, end = block * BLOCK, (block + 1) * BLOCK
        gradients, hessians = rows.gradients[start:end], rows.hessians[start:end]
        differentiate(objective, output, block, gradients, hessians)
        rows.block_totals[block, GRADIENT] = total_magnitude(gradients)
        rows.block_totals[block, HESSIAN] = total_magnitude(hessians)
        rows.block_totals[block, WEIGHT] = total_magnitude(objective.weights[start:end])
        rows.block_totals[block, SQUARES] = total_square(gradients)


@subroutine
def gather_root(objective: Objective, packing: Packing, rows: RowState, key: np.uint64, shard: int) -> None:
    """Quantise the shard, and list the rows that are in the bag."""
    first = shard * 2 * rows.capacity
    order, count = rows.order[first:], np.uint64(0)
    for block in range(shard, len(rows.block_totals), len(rows.spans)):
        start, end = block * BLOCK, (block + 1) * BLOCK
        quantise(packing, rows.gradients[start:end], rows.hessians[start:end], rows.totals, key, start, rows.words)
        weights = objective.weights[start:end]
        for row in range(len(weights)):
            order[count] = start + row
            count += np.uint64(weights[row] > 0)
    rows.spans[shard, 0, 0], rows.spans[shard, 0, 1] = first, first + np.int64(count)


@subroutine
def partition(layout: Layout, rows: RowState, tree: Nodes, shard: int) -> None:
    """Hand the rows of the plan's parent to its children."""
    parent = tree.plan[0].parent
    node, split = tree.nodes[parent], tree.splits[parent]
    feature = layout.features[split.feature]
    source = rows.order[span_of(rows, shard, parent)]
    start = rows.spans[shard, parent, 0] + (-rows.capacity if node.depth & 1 else rows.capacity)
    end = start + len(source)
    target = rows.order[start:end]
    sides = tree.sides[parent, : feature.n_bins if feature.is_category else 0]
    if feature.wide == NARROW:
        n_left = _part(layout.codes[split.feature], split, sides, source, target)
    else:
        n_left = _part(layout.wide_codes[feature.wide], split, sides, source, target)
    left = node.first_child
    rows.spans[shard, left, 0], rows.spans[shard, left, 1] = start, start + n_left
    rows.spans[shard, left + 1, 0], rows.spans[shard, left + 1, 1] = start + n_left, end


@inlined
def _part(codes: NDArray[Any], split: Any, sides: Bytes, source: Rows, target: Rows) -> np.int64:
    # Each row is written at both ends, and one end moves on: there is no branch to mispredict.
    # Where unknown values go right, taking one from every code wraps theirs round to the largest.
    shift = np.uint64(split.unknown_side == RIGHT)
    cut = np.uint64(split.cut) - shift
    left, right = np.uint64(0), np.uint64(len(source) - 1)
    for position in range(len(source)):
        row = source[position]
        code = np.uint64(codes[row])
        side = np.uint64(sides[code]) if len(sides) else np.uint64(code - shift > cut)
        target[left] = target[right] = row
        left += np.uint64(1) - side
        right -= side
    return np.int64(left)


@subroutine
def sum_leaves(objective: Objective, rows: RowState, tree: Nodes, shard: int) -> None:
    """Note each row's leaf, and sum the leaves anew from the gradients as they were before quantising."""
    sums, leaves = rows.leaf_sums[shard], rows.leaves
    for node in range(tree.plan[0].n_nodes):
        sums[node, GRADIENT] = sums[node, HESSIAN] = sums[node, WEIGHT] = 0
        if tree.nodes[node].first_child == NONE:
            for row in rows.order[span_of(rows, shard, node)]:
                leaves[row] = node
    gradient_scale, hessian_scale = FIXED_POINT / rows.totals[GRADIENT], FIXED_POINT / rows.totals[HESSIAN]
    weight_scale = FIXED_POINT / rows.totals[WEIGHT]
    for block in range(shard, len(rows.block_totals), len(rows.spans)):
        # A row outside the bag adds zeros to whichever leaf it had before.
        for row in range(np.uint64(block * BLOCK), np.uint64(min((block + 1) * BLOCK, len(leaves)))):
            leaf = np.uint32(leaves[row])
            sums[leaf, GRADIENT] += np.int64(rows.gradients[row] * gradient_scale)
            sums[leaf, HESSIAN] += np.int64(rows.hessians[row] * hessian_scale)
            sums[leaf, WEIGHT] += np.int64(objective.weights[row] * weight_scale)


@subroutine
def add_values(objective: Objective, rows: RowState, tree: Nodes, shard: int) -> None:
    for block in range(shard, len(rows.block_totals), len(rows.spans)):
        scores, leaves = objective.scores[block, tree.plan[0].output], rows.leaves[block * BLOCK : (block + 1) * BLOCK]
        for row in range(len(leaves)):
            scores[row] += tree.values[np.uint32(leaves[row])]
