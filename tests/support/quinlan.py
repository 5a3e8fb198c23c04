"""Slow, plain ID3, C4.5 and pruning, over nested nodes and lists of (row, weight) cases."""

import math
from dataclasses import dataclass, field

import numpy as np
from scipy.stats import norm

from core.model.tree import BLEND, HIDDEN_LEAF, THRESHOLD


@dataclass
class Node:
    feature: int = 0
    threshold: float | None = None
    branch_of_level: dict = field(default_factory=dict)
    unknown: int = BLEND
    children: list = field(default_factory=list)
    is_hidden: bool = False
    index: int = field(default=0, compare=False)  # in the Tree that it came from


def nested(tree, index=0):
    node = Node(is_hidden=tree.kind[index] == HIDDEN_LEAF, index=index)
    if tree.is_split[index]:
        keys = slice(*tree.key_start[index : index + 2])
        node.feature, node.unknown = tree.feature[index], tree.unknown_branch[index]
        node.children = [nested(tree, child) for child in tree.children(index)]
        if tree.kind[index] == THRESHOLD or np.inf in tree.key[keys]:
            node.threshold = tree.threshold[index] if tree.kind[index] == THRESHOLD else tree.key[keys][0]
        else:
            node.branch_of_level = dict(zip(tree.key[keys], tree.key_branch[keys], strict=True))
    return node


def cases_of(weights):
    return [(row, weight) for row, weight in enumerate(weights) if weight > 0]


def totals(table, cases):
    counts = np.zeros(table.n_classes)
    for row, weight in cases:
        counts[table.labels[row]] += weight
    return counts


def weight_of(cases):
    return sum(weight for _, weight in cases)


def entropy(counts):
    return -sum(count / sum(counts) * math.log2(count / sum(counts)) for count in counts if count > 1e-12)


def divide(table, node, cases, shares=None):
    """Cases that blend are shared out like the known ones, unless `shares` are given."""
    parts, blended = [[] for _ in node.children], []
    for row, weight in cases:
        value = table.columns[node.feature, row]
        is_cut = node.threshold is not None and not np.isnan(value)
        branch = int(value > node.threshold) if is_cut else node.branch_of_level.get(value, node.unknown)
        (blended if branch == BLEND else parts[branch]).append((row, weight))
    shares = list(map(weight_of, parts)) if shares is None else shares
    return [
        part + [(row, weight * share / sum(shares)) for row, weight in blended if share > 0]
        for part, share in zip(parts, shares, strict=True)
    ]


def grow(table, cases, is_id3, min_leaf, everything=None):
    everything, counts = everything or cases, totals(table, cases)
    if np.count_nonzero(counts) < 2 or (not is_id3 and counts.sum() < 2 * min_leaf - 1e-6):
        return Node()
    found = [_candidate(table, feature, cases, is_id3, min_leaf, everything) for feature in range(table.n_features)]
    found = [candidate for candidate in found if candidate]
    average, node, best = np.mean([gain for gain, *_ in found] or 0), Node(), 0
    for gain, split_info, split in found:
        score = gain if is_id3 else gain / split_info if gain >= average - 1e-3 else 0
        if score > best + (1e-10 if is_id3 else 1e-6):
            node, best = split, score
    if best:
        parts = divide(table, node, cases)
        node.children = [grow(table, part, is_id3, min_leaf, everything) for part in parts]
        if is_id3:
            node.children[-1] = Node(is_hidden=True)
    return node


def _candidate(table, feature, cases, is_id3, min_leaf, everything):
    column, total = table.columns[feature], weight_of(cases)
    known = [case for case in cases if not np.isnan(column[case[0]])]
    values = sorted({column[row] for row, _ in known})
    seen = sorted({column[row] for row, _ in everything if not np.isnan(column[row])})
    size = len if is_id3 else weight_of

    def judge(n_branches, **test):
        split = Node(feature, unknown=n_branches if is_id3 else BLEND, children=[None] * (n_branches + is_id3), **test)
        parts = divide(table, split, known)[:n_branches]
        after = sum(weight_of(part) * entropy(totals(table, part)) for part in parts)
        gain = (weight_of(known) * entropy(totals(table, known)) - after) / total
        return gain, entropy([*map(weight_of, parts), total - weight_of(known)]), split, list(map(size, parts))

    if len(values) < 2:
        return None
    if table.n_categories[feature]:
        *candidate, sizes = judge(len(seen), branch_of_level={level: branch for branch, level in enumerate(seen)})
        return candidate if sum(n >= min_leaf - 1e-6 for n in sizes) >= (len(values) if is_id3 else 2) else None
    side = min_leaf if is_id3 else max(min_leaf, min(0.1 * weight_of(known) / table.n_classes, 25))
    cuts = [cut for cut in (judge(2, threshold=value) for value in values[:-1]) if min(cut[3]) >= side - 1e-6]
    best, slack = (0,), 1e-10 if is_id3 else 1e-6
    for cut in cuts:
        best = cut if cut[0] > best[0] + slack else best
    gain = best[0] - (0 if is_id3 else math.log2(len(cuts) or 1) / total)
    if gain <= slack:
        return None
    split = best[2]
    middle = (split.threshold + values[values.index(split.threshold) + 1]) / 2
    split.threshold = middle if is_id3 else max(value for value in seen if value <= middle + 1e-12)
    return gain, best[1], split


def collapse_useless(table, node, cases):
    """Returns the training errors."""
    counts = totals(table, cases)
    as_leaf = counts.sum() - counts.max()
    if not node.children:
        return as_leaf
    errors = sum(
        map(lambda *pair: collapse_useless(table, *pair), node.children, divide(table, node, cases), strict=True)
    )
    if errors >= as_leaf - 1e-3:
        make_leaf(node)
    return errors


def make_leaf(node):
    vars(node).update(vars(Node(index=node.index)))


def upper_bound(n, errors, confidence):
    if n < 1e-6:
        return 0
    if errors < 1:
        if_none = n * (1 - confidence ** (1 / n))
        return if_none + errors * (upper_bound(n, 1, confidence) - if_none)
    if errors + 0.5 >= n:
        return max(n, errors)
    z, rate = norm.isf(confidence), (errors + 0.5) / n
    return n * (rate + z**2 / 2 / n + z * math.sqrt(rate / n - rate**2 / n + z**2 / 4 / n**2)) / (1 + z**2 / n)


def estimated_errors(table, node, cases, confidence, parent=None):
    counts = totals(table, cases)
    if not node.children:
        answer = (parent if node.is_hidden else counts).argmax()
        return upper_bound(counts.sum(), counts.sum() - counts[answer], confidence)
    parts = zip(node.children, divide(table, node, cases), strict=True)
    return sum(estimated_errors(table, child, part, confidence, counts) for child, part in parts)


def prune_error_based(table, node, cases, confidence):
    if not node.children:
        return
    parts = divide(table, node, cases)
    for child, part in zip(node.children, parts, strict=True):
        prune_error_based(table, child, part, confidence)
    sizes = [-1 if child.is_hidden else weight_of(part) for child, part in zip(node.children, parts, strict=True)]
    largest = node.children[max(branch for branch, size in enumerate(sizes) if size >= max(sizes) - 1e-6)]
    as_leaf, as_tree, raised = (estimated_errors(table, each, cases, confidence) for each in (Node(), node, largest))
    if as_leaf <= min(as_tree, raised) + 0.1:
        make_leaf(node)
    elif raised <= as_tree + 0.1:
        vars(node).update(vars(largest))
        prune_error_based(table, node, cases, confidence)


def leaves_of(table, node, cases):
    """The class totals at each leaf, from left to right."""
    if not node.children:
        return [totals(table, cases)]
    parts = zip(node.children, divide(table, node, cases), strict=True)
    return [leaf for child, part in parts for leaf in leaves_of(table, child, part)]


def leaf_indices(node):
    return [index for child in node.children for index in leaf_indices(child)] or [node.index]
