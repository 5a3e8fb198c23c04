"""Lay rules out as the chains of splits that a RuleSet holds."""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats
from core.c50.rules import Rule, Test
from core.data.table import Sample
from core.model.draft import NODE, Draft, finish
from core.model.ruleset import DEFAULT_WEIGHT, STAT_NAMES, RuleSet
from core.model.tree import CATEGORIES, THRESHOLD, Tree


def rule_set(rules: Sequence[Rule], sample: Sample, class_factors: Floats) -> RuleSet:
    """Votes are divided by the factors by which the classes were weighed."""
    table, is_silent = sample.table, sample.weights > 0
    trees = []
    for rule in rules:
        # What a rule withholds from its class goes to all alike: no winner changes, and no probability is zero.
        votes = np.full(table.n_classes, (1 - rule.confidence) / table.n_classes)
        votes[rule.label] += rule.confidence
        trees.append(_chain(rule.tests, votes / class_factors, (rule.label, rule.confidence), sample))
        is_silent[rule.rows] = False
    totals = sample.reweighted(is_silent).class_totals() + sample.class_totals() / sample.weights.sum()
    shares = totals / totals.sum()
    trees.append(_chain((), shares / class_factors, (int(shares.argmax()), shares.max()), sample))
    weights = np.append(np.ones(len(rules)), DEFAULT_WEIGHT)
    return RuleSet(tuple(trees), weights, "sum", np.zeros(table.n_classes), STAT_NAMES)


def _chain(tests: Sequence[Test], votes: Floats, stats: tuple[int, float], sample: Sample) -> Tree:
    nodes = np.zeros(2 * len(tests) + 1, NODE)
    levels: list[int] = []
    index, rows = 0, sample.rows.astype(np.intp)
    nodes["n_samples"][0], nodes["weight"][0] = len(rows), sample.weights.sum()
    for depth, test in enumerate(tests):
        node, first = nodes[index], 2 * depth + 1
        node["kind"] = THRESHOLD if test.levels is None else CATEGORIES
        node["feature"], node["threshold"], node["unknown_branch"] = test.feature, test.threshold, not test.is_above
        node["first_child"], node["n_children"] = first, 2
        node["first_key"], node["n_keys"] = len(levels), len(test.levels or ())
        levels += test.levels or ()
        index, failed = first + test.is_above, first + (not test.is_above)
        rows = rows.compress(test.holds(sample.table.columns[test.feature].take(rows)))
        nodes["n_samples"][index], nodes["weight"][index] = len(rows), sample.weights.take(rows).sum()
        nodes["n_samples"][failed] = node["n_samples"] - len(rows)
        nodes["weight"][failed] = max(node["weight"] - nodes["weight"][index], 0.0)
        nodes["first_value"][failed], nodes["n_values"][failed] = len(votes), 1
    nodes["n_values"][index] = len(votes)
    keys = np.array(levels, np.float64), np.zeros(len(levels), np.int32)
    values = np.append(np.arange(len(votes)), 0).astype(np.uint16), np.append(votes, 0.0)
    return finish(Draft(nodes, np.tile(np.array(stats, np.float64), (len(nodes), 1)), *keys, *values))[0]
