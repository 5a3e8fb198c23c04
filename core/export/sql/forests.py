"""Write a forest's raw scores in SQL, adding its trees in the order that prediction does."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from core.export.branches import blends
from core.export.sql.query import MOST_OPERANDS, Query, batches, chain, pick
from core.export.sql.trees import TreeSql
from core.model.additive import as_additive, is_median
from core.model.forest import Forest
from core.model.tree import Tree
from core.threads import blocks

_SPARE_COLUMNS = 500  # that one step may spend on the answers of trees that blend before they vote


def forest_to_sql(forest: Forest, query: Query) -> list[str]:
    if is_median(forest):
        return [_median(forest, query)]
    if forest.combiner == "vote" and forest.blends:
        return _votes_on_blends(forest, query)
    additive, exact = as_additive(forest), query.dialect.exact
    # Only probabilities tie. SQLite takes quadratic time over many exact numbers, so other values are literals.
    number = exact if forest.n_outputs > 1 and forest.combiner != "sum" else query.dialect.near
    terms = [[exact(base)] if base else [] for base in additive.base.tolist()]
    for index, (tree, weight) in enumerate(zip(additive.trees, additive.weights.tolist(), strict=True)):
        if index and index % MOST_OPERANDS == 0:
            terms = [[name] for name in query.numbered_step("s", (_sum(query, parts) for parts in terms))]
        sql = TreeSql(query, tree)
        if len(forest.trees) == 1 and blends(tree):  # With more trees, a step here would hide the sums so far.
            sql.name_factors()
        for output, term in _tree_terms(sql, weight, number).items():
            terms[output].append(term)
    divided = "" if additive.divisor == 1 else f" / {exact(additive.divisor)}"
    return [_sum(query, parts) + divided for parts in terms]


def rule_ids(tree: Tree, query: Query) -> str:
    return TreeSql(query, tree).routed({leaf: str(leaf) for leaf in np.flatnonzero(~tree.is_split).tolist()}, "NULL")


def _tree_terms(sql: TreeSql, weight: float, number: Callable[[float], str]) -> dict[int, str]:
    """The tree's weighted value, for each output in which it has any."""
    query, tree = sql.query, sql.tree
    nodes = np.repeat(np.arange(tree.n_nodes), np.diff(tree.value_start))
    is_term = ~tree.is_split[nodes] & (tree.value != 0)
    weighed = tree.value if blends(tree) else weight * tree.value
    values: defaultdict[int, dict[int, str]] = defaultdict(dict)
    query.reserve(int(is_term.sum()))
    for node, output, value in zip(
        *(array[is_term].tolist() for array in (nodes, tree.value_column, weighed)), strict=True
    ):
        values[output][node] = number(value)
    zero = number(0.0)
    if not blends(tree):
        return {output: sql.routed(leaves, zero) for output, leaves in values.items()}
    factor = "" if weight == 1 else f" * {query.dialect.exact(weight)}"
    return {output: sql.blended(leaves, zero) + factor for output, leaves in values.items()}


def _answers(query: Query, tree: Tree, n_outputs: int) -> list[str]:
    terms = _tree_terms(TreeSql(query, tree), 1.0, query.dialect.exact)
    return [terms.get(output, query.dialect.exact(0.0)) for output in range(n_outputs)]


def _votes_on_blends(forest: Forest, query: Query) -> list[str]:
    """A vote is known only once the tree's blend is, so each batch of trees takes three steps."""
    exact, width = query.dialect.exact, forest.n_outputs
    scores = query.numbered_step("s", [exact(0.0)] * width)
    for batch in blocks(len(forest.trees), min(max(_SPARE_COLUMNS // width, 1), MOST_OPERANDS)):
        answers = [answer for index in batch for answer in _answers(query, forest.trees[index], width)]
        names = query.numbered_step("a", answers, scores)
        likeliest = [
            pick(query.extreme(query.dialect.greatest, own), own, range(width)) for own in batches(names, width)
        ]
        votes = dict(zip(query.numbered_step("v", likeliest, scores), forest.weights[batch].tolist(), strict=True))
        sums = [
            [score, *(f"CASE {vote} WHEN {output} THEN {exact(weight)} ELSE 0 END" for vote, weight in votes.items())]
            for output, score in enumerate(scores)
        ]
        scores = query.numbered_step("s", (_sum(query, parts) for parts in sums))
    return [f"{score} / {exact(float(forest.weights.cumsum()[-1]))}" for score in scores]


def _median(forest: Forest, query: Query) -> str:
    """The least answer that has half of the weight at or below it. Sorting would need a join, which reorders rows."""
    dialect = query.dialect
    query.reserve(len(forest.trees) ** 2)
    answers = query.numbered_step("a", (_answers(query, tree, 1)[0] for tree in forest.trees))
    weights, half = list(map(dialect.exact, forest.weights.tolist())), dialect.exact(float(forest.weights.sum() / 2))
    candidates = []
    for answer in answers:
        at_or_below = [
            f"CASE WHEN {other} <= {answer} THEN {w} ELSE 0 END" for other, w in zip(answers, weights, strict=True)
        ]
        candidates.append(
            f"CASE WHEN {chain('+', at_or_below)} >= {half} THEN {answer} ELSE {dialect.near(1.7e308)} END"
        )
    return query.extreme(dialect.least, candidates)


def _sum(query: Query, parts: list[str]) -> str:
    """One part a line, never regrouped."""
    return "(" + "\n    + ".join(parts) + ")" if len(parts) > 1 else parts[0] if parts else query.dialect.exact(0.0)
