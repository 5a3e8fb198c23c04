"""Grow a CHAID tree a depth at a time: test every feature in every open node, and split on the most significant."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from core.arrays import Floats, Ints, Longs, Rows
from core.chaid.levels import Levels, Split, find_levels, split_of
from core.chaid.merging import TIE, Merger, Nodes, Rules, Test, assess_nodes
from core.data.table import Sample
from core.grow.limits import Grown, is_worth_splitting
from core.model.tree import LEAF, Tree
from core.scaling import unit_scale
from core.threads import map_threads

CLASS_STATS = ("impurity", "gain", "chi_square", "df", "p", "log_p")
REGRESSION_STATS = ("impurity", "gain", "f", "df", "df_within", "p", "log_p")

_ROWS_FOR_THREADS = 2000


class Settings(NamedTuple):
    alpha_merge: float
    alpha_split: float
    max_bins: int
    max_depth: int
    min_samples_split: int
    min_samples_leaf: int
    min_impurity_decrease: float


class Summary(NamedTuple):
    """Of each node's rows."""

    n_samples: Longs
    weight: Floats
    impurity: Floats
    values: Floats  # (n_nodes, n_outputs)


class Choice(NamedTuple):
    feature: int
    test: Test
    split: Split


_NO_CHOICE = Choice(0, Test(0.0, 0.0, 0.0, 0.0, 0.0), Split(LEAF, 0.0, np.empty(0), np.empty(0, np.int32), 0, 0))


def grow_chaid(sample: Sample, settings: Settings, threads: int) -> Grown:
    """`sample` counts its weights as cases."""
    grower = _Grower.of(sample, settings, threads)
    summaries: list[Summary] = []
    choices: list[Choice] = []
    leaves = np.full(sample.table.n_rows, -1, np.int32)
    children = [sample.rows]
    while children:
        nodes, summary = grower.summarise(children)
        leaves[nodes.rows] = np.repeat(len(choices) + np.arange(len(children)), summary.n_samples)
        is_open = (summary.n_samples >= settings.min_samples_split) & (summary.impurity > 0)
        splits = grower.split(nodes, summary, np.flatnonzero(is_open)) if len(summaries) < settings.max_depth else {}
        summaries.append(summary)
        choices += [splits[node][0] if node in splits else _NO_CHOICE for node in range(len(children))]
        children = [rows for node in sorted(splits) for rows in splits[node][1]]
    whole = Summary(*map(np.concatenate, zip(*summaries, strict=True)))
    tree = _assemble(whole, choices, grower.unit, bool(sample.table.n_classes))
    gains = whole.weight * [choice.test.gain for choice in choices]
    return Grown(tree, leaves, np.bincount(tree.feature, gains, sample.table.n_features).astype(np.float64))


@dataclass(frozen=True, eq=False)
class _Grower:
    sample: Sample
    settings: Settings
    threads: int
    levels: list[Levels]
    rules: Rules
    unit: float  # Targets are multiplied by it, so that their squares are safe.
    total_weight: float

    @classmethod
    def of(cls, sample: Sample, settings: Settings, threads: int) -> _Grower:
        table = sample.table
        threads = threads if len(sample.rows) >= _ROWS_FOR_THREADS else 1
        levels = map_threads(lambda j: find_levels(sample, j, settings.max_bins), range(table.n_features), threads)
        rules = Rules(table.n_classes, math.log(settings.alpha_merge), settings.min_samples_leaf)
        unit = 1.0 if table.n_classes else unit_scale(np.abs(table.target[sample.rows]).max())
        return cls(sample, settings, threads, levels, rules, unit, sample.weights[sample.rows].sum())

    def summarise(self, rows_by_node: list[Rows]) -> tuple[Nodes, Summary]:
        table, rows = self.sample.table, np.concatenate(rows_by_node)
        sizes = np.array([len(part) for part in rows_by_node])
        starts, node_of = np.append(0, sizes.cumsum()), np.repeat(np.arange(len(sizes)), sizes)
        targets, weights = table.target[rows] * self.unit, self.sample.weights[rows]
        weight = np.add.reduceat(weights, starts[:-1])
        if table.n_classes:
            cells = np.bincount(node_of * table.n_classes + table.labels[rows], weights, len(sizes) * table.n_classes)
            totals = cells.reshape(len(sizes), -1)
            values = totals / totals.sum(axis=1, keepdims=True)  # Summed in this order, a pure node gives exactly 1.
            impurity = (values * (1 - values)).sum(axis=1)
        else:
            first = targets[starts[:-1]]
            targets -= first[node_of]  # A large offset goes exactly, before any sum.
            shift = np.add.reduceat(weights * targets, starts[:-1]) / weight
            targets -= shift[node_of]
            values = ((first + shift) / self.unit)[:, np.newaxis]
            impurity = np.add.reduceat(weights * targets**2, starts[:-1]) / weight
        return Nodes(starts, rows, targets, weights), Summary(sizes, weight, impurity, values)

    def split(self, nodes: Nodes, summary: Summary, open_nodes: Longs) -> dict[int, tuple[Choice, list[Rows]]]:
        """For each of the open nodes that splits, how it does and its children's rows."""
        features = range(len(self.levels))
        tests = map_threads(lambda feature: self._assess(feature, nodes, open_nodes)[0], features, self.threads)
        best, best_log_p = np.zeros(len(open_nodes), np.intp), np.full(len(open_nodes), np.inf)
        for feature in features:
            is_better = tests[feature][:, -1] < best_log_p - TIE
            best[is_better], best_log_p[is_better] = feature, tests[feature][is_better, -1]
        splits = {}
        for index in np.flatnonzero(best_log_p < math.log(self.settings.alpha_split)):
            node, feature = int(open_nodes[index]), int(best[index])
            test = Test(*tests[feature][index].tolist())
            share = summary.weight[node] / self.total_weight
            if is_worth_splitting(test.gain / self.unit / self.unit, share, self.settings.min_impurity_decrease):
                split, children = self._part(feature, nodes, node)
                splits[node] = Choice(feature, test, split), children
        return splits

    def _assess(self, feature: int, nodes: Nodes, chosen: Longs) -> tuple[Floats, Longs]:
        levels = self.levels[feature]
        merger = Merger.of(levels.n_levels, levels.is_ordered, self.rules.n_classes)
        tests = np.empty((len(chosen), len(Test._fields)))
        assess_nodes(levels.codes, nodes, chosen, self.rules, merger, tests)
        return tests, merger.joined

    def _part(self, feature: int, nodes: Nodes, node: int) -> tuple[Split, list[Rows]]:
        # Merging the winner again costs less than keeping the groups of every feature in every node.
        groups = self._assess(feature, nodes, np.array([node]))[1]
        levels, span = self.levels[feature], slice(nodes.starts[node], nodes.starts[node + 1])
        rows = nodes.rows[span]
        split, branches = split_of(levels, groups, levels.codes[rows], nodes.weights[span])
        return split, [rows.compress(branches == branch) for branch in range(split.n_branches)]


def _assemble(summary: Summary, choices: list[Choice], unit: float, has_classes: bool) -> Tree:
    features, tests, splits = zip(*choices, strict=True)
    kinds, thresholds, keys, key_branches, unknown_branches, n_branches = zip(*splits, strict=True)
    gain, statistic, df, df_within, log_p = np.array(tests).T
    with np.errstate(over="ignore"):
        impurities = np.nan_to_num(np.array([summary.impurity, gain]) / unit / unit)
    p = np.where(np.array(kinds) == LEAF, 0.0, np.exp(log_p))
    is_stored = summary.values > 0 if has_classes else np.ones(summary.values.shape, np.bool_)
    return Tree(
        kind=np.array(kinds, np.uint8),
        feature=np.array(features, np.int32),
        threshold=np.array(thresholds),
        unknown_branch=np.array(unknown_branches, np.int32),
        n_samples=summary.n_samples.astype(np.uint32),
        weight=summary.weight,
        stats=np.column_stack([*impurities, statistic, df, *([] if has_classes else [df_within]), p, log_p]),
        child_start=_starts(np.array(n_branches), first=1),
        key_start=_starts(np.array([len(key) for key in keys])),
        key=np.concatenate(keys),
        key_branch=np.concatenate(key_branches),
        value_start=_starts(is_stored.sum(axis=1)),
        value_column=np.nonzero(is_stored)[1].astype(np.uint16),
        value=summary.values[is_stored],
    )


def _starts(counts: Longs, first: int = 0) -> Ints:
    return np.cumsum(np.append(first, counts), dtype=np.int32)
