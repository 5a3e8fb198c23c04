"""Turn a tree into a short list of rules: a rule a leaf, each made general, then the subset that pays its way."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from core.arrays import Flags, Floats, Ints, Words
from core.c50.covers import SLOT, Ballot, choose_rules, generalise
from core.c50.trees import limit_leaves
from core.data.table import Sample
from core.model.tree import CATEGORIES, Tree
from core.prune.subtrees import answers, training_errors
from core.threads import map_threads

_MOST_LEAVES = 4096  # Every rule is tried on every row, so without a limit the time would grow as their square.
_FULL_VOTE = 2**31 // _MOST_LEAVES // 2  # so that the votes of all rules fit a slot
_REDUNDANCY = 0.23  # A rule's bits are overcounted, since many others would do as well (Quinlan 1993, chapter 5).
_SILENT = 0.5  # the errors that a row of the commonest class counts for if no rule covers it; any other is one


class Test(NamedTuple):
    """A condition, which no unknown value meets."""

    feature: int
    threshold: float = 0.0
    is_above: bool = False
    levels: tuple[int, ...] | None = None  # for a category

    def holds(self, values: Floats) -> Flags:
        if self.levels is None:
            return values > self.threshold if self.is_above else values <= self.threshold
        is_listed = np.zeros(max(self.levels, default=0) + 2, np.bool_)
        is_listed[list(self.levels)] = True
        return is_listed[np.fmin(values, len(is_listed) - 1).astype(np.intp)]


class Rule(NamedTuple):
    tests: tuple[Test, ...]
    label: int
    confidence: float  # (correct + 1) / (covered + 2)
    rows: Ints  # those that it covers


def rules_from(tree: Tree, sample: Sample, threads: int) -> list[Rule]:
    """By class, and then the most confident first. The sample's weights count cases."""
    tree = limit_leaves(tree, _MOST_LEAVES)
    leaves = np.flatnonzero(~tree.is_split & (tree.weight > 0) & (tree.parents() >= 0))
    paths = sorted(_paths(tree, leaves.tolist()))  # Neighbours then share most of their tests.
    size = -(-len(paths) // threads)
    batches = [paths[start : start + size] for start in range(0, len(paths), max(size, 1))]
    labels = answers(tree, sample.table.n_classes).astype(int)
    general = map_threads(lambda batch: _general_rules(tree, batch, labels, sample), batches, threads)
    unique = {(frozenset(rule.tests), rule.label): rule for batch in general for rule in batch}
    priors = sample.class_totals() / sample.weights.sum()
    rules = [rule for rule in unique.values() if len(rule.rows) and rule.confidence > priors[rule.label] * 0.95]
    error_rate = (training_errors(tree)[leaves].sum() + 1) / (tree.weight[0] + 2)
    chosen = _select(sorted(rules, key=lambda rule: rule.confidence), sample, error_rate) if rules else []
    return sorted(chosen, key=lambda rule: (rule.label, -rule.confidence))


def _paths(tree: Tree, leaves: list[int]) -> Iterator[list[int]]:
    """The nodes below the root on the way to each leaf."""
    parents = tree.parents().tolist()
    for leaf in leaves:
        path = [leaf]
        while parents[path[-1]]:
            path.append(parents[path[-1]])
        yield path[::-1]


def _general_rules(tree: Tree, paths: Sequence[list[int]], labels: Ints, sample: Sample) -> list[Rule]:
    table, rules = sample.table, []
    in_sample = _bits(sample.weights > 0)
    fails = np.empty((2, len(in_sample)), np.uint64)
    known: dict[Test, Words] = {}
    for path in paths:
        tests, label = _tests(tree, path), int(labels[path[-1]])
        known = {
            test: known[test] if test in known else _bits(test.holds(table.columns[test.feature])) & in_sample
            for test in tests
        }
        is_kept, totals = np.ones(len(tests), np.bool_), np.empty((len(tests) + 1, 2))
        generalise(np.array(list(known.values())), table.labels, sample.weights, label, is_kept, fails, totals)
        covered, errors = totals[-1]
        rows = np.flatnonzero(np.unpackbits(fails[0].view(np.uint8), bitorder="little").view(np.bool_))
        kept = tuple(test for test, keeps in zip(tests, is_kept, strict=True) if keeps)
        rules.append(Rule(kept, label, (covered - errors + 1) / (covered + 2), rows.astype(np.int32)))
    return rules


def _tests(tree: Tree, path: list[int]) -> list[Test]:
    """The conditions on a path, with only the tightest of each feature and side."""
    tests: dict[tuple[int, bool], Test] = {}
    for split, child in zip([0, *path], path, strict=False):
        feature, branch = int(tree.feature[split]), int(child - tree.child_start[split])
        if tree.kind[split] != CATEGORIES:
            tests[feature, branch == 1] = Test(feature, float(tree.threshold[split]), branch == 1)
            continue
        keys = slice(tree.key_start[split], tree.key_start[split + 1])
        levels = set(tree.key[keys][tree.key_branch[keys] == branch].astype(int).tolist())
        if (feature, False) in tests:
            levels &= set(tests[feature, False].levels or ())
        tests[feature, False] = Test(feature, levels=tuple(sorted(levels)))
    return list(tests.values())


def _bits(flags: Flags) -> Words:
    words = np.zeros(-(-len(flags) // 64), np.uint64)
    packed = np.packbits(flags, bitorder="little")
    words.view(np.uint8)[: len(packed)] = packed
    return words


def _select(rules: list[Rule], sample: Sample, error_rate: float) -> list[Rule]:
    """Minimise the bits that describe the rules and their mistakes, with the bits of a mistake held fixed."""
    table = sample.table
    row_start = np.cumsum([0, *(len(rule.rows) for rule in rules)])
    rows = np.concatenate([rule.rows for rule in rules])
    n_slots = np.minimum(np.bincount(rows, minlength=table.n_rows), table.n_classes)
    slots = np.zeros(n_slots.sum(), SLOT)
    slots["label"] = -1
    classes = np.array([rule.label for rule in rules], np.int32)
    votes = np.array([math.ceil(rule.confidence * _FULL_VOTE) for rule in rules], np.int32)
    ballot = Ballot(row_start, rows, classes, votes, np.concatenate([[0], np.cumsum(n_slots)]), slots)

    mistake_bits = max(math.log2((1 - error_rate) / error_rate * max(table.n_classes - 1, 1)), 1.0)
    prices = np.array([_rule_bits(rule, sample) for rule in rules]) * (_REDUNDANCY / mistake_bits)
    totals = sample.class_totals()
    if_silent = np.where(np.arange(table.n_classes) == totals.argmax(), _SILENT, 1.0)
    is_in = np.ones(len(rules), np.bool_)
    choose_rules(ballot, table.labels, sample.weights, prices, if_silent, is_in)
    return [rule for rule, is_chosen in zip(rules, is_in, strict=True) if is_chosen]


def _rule_bits(rule: Rule, sample: Sample) -> float:
    """The bits that name each test's feature and its cut or levels, less those of their order, which is free."""
    table = sample.table
    bits = len(rule.tests) * math.log2(table.n_features) - math.log2(math.factorial(len(rule.tests)))
    for test in rule.tests:
        if test.levels is None:
            bits += 1 + math.log2(len(sample.rows)) / 2
        else:
            bits += math.log2(math.comb(int(table.n_categories[test.feature]), len(test.levels)))
    return max(bits, 1.0)
