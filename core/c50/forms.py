"""The two forms that a C5.0 model takes, trees or rules, and how the trials of each become one estimator."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from core.arrays import Floats
from core.c50.lowering import rule_set
from core.c50.rules import Rule, rules_from
from core.c50.trees import smooth
from core.data.table import Sample
from core.grow.multiway.expand import STAT_NAMES
from core.model.forest import Forest
from core.model.model import Estimator, as_shares
from core.model.tree import Tree
from core.prune.entropy import feature_gains


class Form[Classifier](NamedTuple):
    of_tree: Callable[[Tree, Sample, int], Classifier]  # given its sample, and threads
    combine: Callable[[list[Classifier], Sample, Floats], Estimator]  # given the factors that weighed the classes


def _average_trees(trees: list[Tree], sample: Sample, class_factors: Floats) -> Estimator:
    smoothed = tuple(smooth(tree, class_factors) for tree in trees)
    forest = Forest(smoothed, np.ones(len(trees)), "mean", np.zeros(len(class_factors)), STAT_NAMES)
    gains = np.sum([feature_gains(tree, sample.table.n_features) for tree in trees], axis=0)
    return Estimator(forest, as_shares(gains))


def _pool_rules(trials: list[list[Rule]], sample: Sample, class_factors: Floats) -> Estimator:
    """A feature's importance is the weight that the rules which test it cover."""
    pooled = [rule for rules in trials for rule in rules]
    usage = np.zeros(sample.table.n_features)
    for rule in pooled:
        usage[[test.feature for test in rule.tests]] += sample.weights[rule.rows].sum()
    return Estimator(rule_set(pooled, sample, class_factors), as_shares(usage), "share")


TREES: Form[Tree] = Form(lambda tree, sample, threads: tree, _average_trees)
RULES: Form[list[Rule]] = Form(rules_from, _pool_rules)
