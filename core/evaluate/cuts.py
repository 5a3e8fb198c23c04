"""Find the candidates that one loose fit covers, and where each of them cuts its trees short."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from core.arrays import Bytes, Flags, Floats, Ints
from core.grow.limits import is_worth_splitting
from core.jit import kernel
from core.learners.params import Params
from core.model.draft import collapse
from core.model.forest import Forest
from core.model.tree import HIDDEN_LEAF, THRESHOLD, Tree
from core.prune.weakest_links import weakest_link_alphas

Limits = tuple[tuple[str, Any], ...]  # names in _STOPS, each with its value


class Cut(NamedTuple):
    """How a candidate differs from the fit that covers it. The empty cut is that fit itself."""

    n_estimators: int | None = None
    limits: Limits = ()
    ccp_alpha: float = 0.0


class Family(NamedTuple):
    params: Params  # the loosest
    members: tuple[int, ...]  # positions among all candidates
    cuts: tuple[Cut, ...]


_LOOSEST: dict[str, Callable[[list[Any]], Any]] = {
    "n_estimators": max,
    "max_depth": lambda depths: None if None in depths else max(depths),
    "min_samples_split": min,
    "min_impurity_decrease": min,
    "min_impurity_split": min,
    "ccp_alpha": lambda alphas: 0.0,  # Pruning comes after the other limits, and does not commute with them.
}

_STOPS: dict[str, Callable[[Cutter, Any], Flags]] = {
    "max_depth": lambda cutter, depth: cutter.depths >= depth,
    "min_samples_split": lambda cutter, count: cutter.tree.n_samples < count,
    "min_impurity_decrease": lambda cutter, least: cutter.gains_less_than(least),
    "min_impurity_split": lambda cutter, impurity: cutter.stat("impurity") <= impurity,
}


def families(candidates: Sequence[Params]) -> list[Family]:
    alike: defaultdict[str, list[int]] = defaultdict(list)
    for position, params in enumerate(candidates):
        names = _cut_names(params)
        alike[repr([pair for pair in vars(params).items() if pair[0] not in names])].append(position)
    return [_family([candidates[member] for member in members], tuple(members)) for members in alike.values()]


def _cut_names(params: Params) -> frozenset[str]:
    """A share of the rows has no order among counts."""
    is_share = isinstance(getattr(params, "min_samples_split", None), float)
    return params.cuttable() - {"min_samples_split"} if is_share else params.cuttable()


def _family(candidates: list[Params], members: tuple[int, ...]) -> Family:
    if len(candidates) == 1:
        return Family(candidates[0], members, (Cut(),))
    names = sorted(_cut_names(candidates[0]))
    loosest = {name: _LOOSEST[name]([getattr(params, name) for params in candidates]) for name in names}
    cuts = []
    for params in candidates:
        tighter = {name: getattr(params, name) for name in names if getattr(params, name) != loosest[name]}
        n_estimators, ccp_alpha = tighter.pop("n_estimators", None), tighter.pop("ccp_alpha", 0.0)
        cuts.append(Cut(n_estimators, tuple(tighter.items()), ccp_alpha))
    return Family(candidates[0].model_copy(update=loosest), members, tuple(cuts))


def trees_kept(forest: Forest, cut: Cut) -> int:
    """A sum grows a tree for each output in each round. Boosting may have ended before the cut."""
    per_round = forest.n_outputs if forest.combiner == "sum" else 1
    return len(forest.trees) if cut.n_estimators is None else min(cut.n_estimators * per_round, len(forest.trees))


def cut_forest(forest: Forest, cut: Cut) -> Forest:
    count = trees_kept(forest, cut)
    trees = forest.trees[:count]
    if cut.limits or cut.ccp_alpha:
        trees = tuple(collapse(tree, Cutter(tree, forest.stat_names).stops(cut)) for tree in trees)
    return replace(forest, trees=trees, weights=forest.weights[:count])


class Cutter:
    """Cuts one tree in many ways, working out only once what they have in common."""

    def __init__(self, tree: Tree, stat_names: tuple[str, ...]) -> None:
        self.tree: Tree = tree
        self.depths: Ints = tree.depths()
        self._stat_names = stat_names
        self._alphas: dict[Limits, Floats] = {}

    def stat(self, name: str) -> Floats:
        return self.tree.stats[:, self._stat_names.index(name)]

    def gains_less_than(self, min_impurity_decrease: float) -> Flags:
        flags = np.empty(self.tree.n_nodes, np.bool_)
        _flag_small_gains(np.ascontiguousarray(self.stat("gain")), self.tree.weight, min_impurity_decrease, flags)
        return flags

    def stops(self, cut: Cut) -> Flags:
        """The nodes that the cut makes leaves, if it leaves them in the tree at all."""
        stops = np.zeros(self.tree.n_nodes, np.bool_)
        for name, value in cut.limits:
            stops |= _STOPS[name](self, value)
        if not cut.ccp_alpha:
            return stops
        if cut.limits not in self._alphas:
            is_kept = self._stand_ins(stops)[0] == np.arange(len(stops))
            self._alphas[cut.limits] = alphas = np.zeros(len(stops))
            alphas[is_kept] = weakest_link_alphas(collapse(self.tree, stops))
        return stops | (self._alphas[cut.limits] <= cut.ccp_alpha)

    def stand_ins(self, cut: Cut) -> tuple[Ints, int]:
        """For each node, the one that answers in its place once the tree is cut; and the cut tree's leaf count."""
        return self._stand_ins(self.stops(cut))

    def _stand_ins(self, stops: Flags) -> tuple[Ints, int]:
        stand_ins = np.empty(len(stops), np.int32)
        return stand_ins, _find_stand_ins(self.tree.kind, self.tree.child_start, stops, stand_ins)


@kernel
def _flag_small_gains(gain: Floats, weight: Floats, min_impurity_decrease: float, flags: Flags) -> None:
    for node in range(len(flags)):
        flags[node] = not is_worth_splitting(gain[node], weight[node] / weight[0], min_impurity_decrease)


@kernel
def _find_stand_ins(kind: Bytes, child_start: Ints, stops: Flags, stand_ins: Ints) -> int:
    stand_ins[0] = 0
    n_leaves = 0
    for node in range(len(kind)):
        is_kept = stand_ins[node] == node
        is_split = is_kept and kind[node] >= THRESHOLD and not stops[node]
        n_leaves += is_kept and not is_split and kind[node] != HIDDEN_LEAF
        for child in range(child_start[node], child_start[node + 1]):
            stand_ins[child] = child if is_split else stand_ins[node]
    return n_leaves
