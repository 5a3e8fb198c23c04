"""Write one tree as an SQL expression."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import numpy as np

from core.export.branches import branch_codes, branch_intervals
from core.export.sql.query import Query, chain, feature_column
from core.model.tree import BLEND, CATEGORIES, Tree

_NEVER = "FALSE"


@dataclass
class _Case:
    """A CASE that is built from its end, or a lone value."""

    otherwise: str
    clauses: list[str] = field(default_factory=list)  # last first
    nesting: int = 0

    def __str__(self) -> str:
        return f"CASE {' '.join(reversed(self.clauses))} ELSE {self.otherwise} END" if self.clauses else self.otherwise


@dataclass(frozen=True)
class TreeSql:
    query: Query
    tree: Tree

    def routed(self, values: Mapping[int, str], default: str) -> str:
        """The value of the leaf that a row reaches, or the default if none is given or the row blends on the way.

        SQLite's parser overflows at 25 nested CASEs. So each split's most nested branch goes on in the same CASE, and
        only the others nest, which takes at most log2(leaves) levels however deep the tree is.
        """
        self.query.reserve(self.tree.n_nodes)
        cases: dict[int, _Case] = {}
        for node, (tests, blends) in reversed(self._tests.items()):
            children = [
                cases.pop(child) if child in cases else _Case(values.get(child, default))
                for child in self.tree.children(node)
            ]
            branches = [(test, case) for test, case in zip(tests, children, strict=True) if test != _NEVER]
            branches += [(blends, _Case(default))] if blends else []
            _, main = max(reversed(branches), key=lambda branch: (branch[1].nesting, branch[1].otherwise == default))
            others = [(test, case) for test, case in branches if case != main]
            main.clauses += [f"WHEN {test} THEN {case}" for test, case in reversed(others)]
            main.nesting = max([main.nesting, *(case.nesting + 1 for _, case in others)])
            cases[node] = main
        return str(cases.get(0) or values.get(0, default))

    def name_factors(self) -> None:
        """Spend a step, if it has room, on the factors that `blended` would write again for each leaf below them."""
        if self.query.has_room_for(self.tree.n_nodes):
            names = iter(self.query.numbered_step("f", [factor for own in self._factors.values() for factor in own]))
            for own in self._factors.values():
                own[:] = islice(names, len(own))

    def blended(self, values: Mapping[int, str], zero: str) -> str:
        """The sum of the leaves' values, each times the share of the row that reaches it.

        Products run from the root down and the sum from right to left, as in prediction, so that ties fall alike.
        """
        terms: list[str] = []
        pending: list[tuple[int, tuple[str, ...]]] = [(0, ())]
        while pending:
            node, factors = pending.pop()
            if node in self._tests:
                children = zip(self.tree.children(node), self._factors[node], strict=True)
                pending += [(child, (*factors, factor)) for child, factor in children]
            elif node in values:
                self.query.reserve(len(factors) + 1)
                terms.append(chain("*", [*factors, values[node]]))
        return chain("+", terms or [zero])

    @cached_property
    def _tests(self) -> dict[int, tuple[list[str], str | None]]:
        """For each split, the test of each branch, and that of blending. Exactly one of them is true of any row."""
        tests: dict[int, tuple[list[str], str | None]] = {}
        for node in np.flatnonzero(self.tree.is_split).tolist():
            column, unknown_branch = feature_column(self.tree.feature.item(node)), self.tree.unknown_branch.item(node)
            if self.tree.kind.item(node) == CATEGORIES:
                known, unknown = _category_tests(column, branch_codes(self.tree, node), unknown_branch)
            else:
                known = [self._interval_test(column, *interval) for interval in branch_intervals(self.tree, node)]
                own = _NEVER if unknown_branch == BLEND else known[unknown_branch]
                unknown = f"{column} IS NULL" if own == _NEVER else f"{own} OR {column} IS NULL"
            branches = [unknown if branch == unknown_branch else test for branch, test in enumerate(known)]
            tests[node] = branches, unknown if unknown_branch == BLEND else None
        return tests

    @cached_property
    def _factors(self) -> dict[int, list[str]]:
        """For each split, the share of a row that takes each branch."""
        factors = {}
        for node, (tests, blends) in self._tests.items():
            weights = self.tree.weight[self.tree.children(node)]
            shares = map(self.query.dialect.exact, (weights / weights.cumsum()[-1]).tolist())
            factors[node] = [
                f"CASE WHEN {test} THEN 1{f' WHEN {blends} THEN {share}' if blends else ''} ELSE 0 END"
                for test, share in zip(tests, shares, strict=True)
            ]
        return factors

    def _interval_test(self, column: str, low: float, high: float) -> str:
        if low >= high:
            return _NEVER
        sides = ((">", low), ("<=", high))
        bounds = [f"{column} {sign} {self.query.dialect.exact(bound)}" for sign, bound in sides if math.isfinite(bound)]
        return " AND ".join(bounds) or f"{column} IS NOT NULL"


def _category_tests(column: str, codes: list[list[int]], unknown_branch: int) -> tuple[list[str], str]:
    """A test for each branch's listed categories, and one for all that the other branches leave to the unknown one."""
    listed = [", ".join(map(str, branch)) for branch in codes]
    elsewhere = ", ".join(text for branch, text in enumerate(listed) if text and branch != unknown_branch)
    unknown = f"{column} NOT IN ({elsewhere}) OR {column} IS NULL" if elsewhere else "TRUE"
    return [f"{column} IN ({text})" if text else _NEVER for text in listed], unknown
