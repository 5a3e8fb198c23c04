"""Tabulate what a model is made of: a tree's rules, a rule set's, or the terms of MARS."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from app.web.report.formats import Phrase, label, phrase
from app.web.report.outcomes import Outcome, outcomes_at
from app.web.report.tree import known_leaf, with_ancestors
from core.export.conditions import Region
from core.export.drawing import class_colour
from core.export.member import Member
from core.export.paths import walk
from core.export.term_rules import score_names, term_notes, term_text, terms_of
from core.export.vote_rules import how_votes_count, voters
from core.export.wording import counted
from core.model.model import Model
from core.model.tree import LEAF

_MOST_RULES = 300
_MOST_CONDITIONS = 16
_MOST_SCORES = 10  # columns of coefficients


class Rule(NamedTuple):
    id: int
    conditions: list[Phrase]
    outcome: Outcome
    rows: int


class RuleTable(NamedTuple):
    rules: list[Rule]
    notes: list[str]
    template: str = "rules.html"


class TermTable(NamedTuple):
    scores: list[str]  # what each column of coefficients adds up to
    terms: list[tuple[str, list[float]]]
    notes: list[str]
    template: str = "terms.html"


def rule_table(model: Model, tree: int, rule: int | None) -> RuleTable | TermTable:
    return _TABLES[model.estimator.body.kind](model, tree, rule)


def _leaves(model: Model, index: int, rule: int | None) -> RuleTable:
    member = Member(model, index)
    tree = member.tree
    leaves = np.flatnonzero(tree.kind == LEAF)
    largest = leaves[np.argsort(-tree.n_samples[leaves].astype(np.int64), kind="stable")[:_MOST_RULES]]
    chosen = {*largest.tolist(), *known_leaf(tree, rule)}
    visits = [visit for visit in walk(tree, model.schema, among=with_ancestors(tree, chosen)) if visit.node in chosen]
    rules = [
        Rule(visit.node, _conditions(visit.regions.values()), outcome, tree.n_samples.item(visit.node))
        for visit, outcome in zip(visits, outcomes_at(member, [visit.node for visit in visits]), strict=True)
    ]
    note = "One for each leaf." if member.is_alone else f"One for each leaf of tree {index}."
    return RuleTable(_largest_first(rules), [note, *_left_out(len(leaves))])


def _votes(model: Model, index: int, rule: int | None) -> RuleTable:
    (found, default), classes = voters(model, index), model.schema.target.classes
    rules = [
        Rule(
            voter.id,
            _conditions(voter.regions),
            Outcome(label(classes[voter.label]), voter.label, class_colour(voter.label), voter.confidence),
            voter.samples,
        )
        for voter in sorted(found, key=lambda voter: -voter.samples)[:_MOST_RULES]
    ]
    fallback = f"If no rule holds, the answer is {label(classes[default.label])}."
    return RuleTable(rules, [how_votes_count(model), fallback, *_left_out(len(found))])


def _terms(model: Model, index: int, rule: int | None) -> TermTable:
    body, scores = terms_of(model, index), score_names(model)
    texts = [label(term_text(term, model.schema), 400) for term in body.terms]
    notes = ["Multiply each term by its coefficient, and add them up.", *term_notes(model)]
    if len(scores) > _MOST_SCORES:
        notes.insert(1, f"These are the first {_MOST_SCORES} of {len(scores):,} scores; /rules has them all.")
    coefficients = body.coefficients[:, :_MOST_SCORES].tolist()
    return TermTable(scores[:_MOST_SCORES], list(zip(texts, coefficients, strict=True)), notes)


def _conditions(regions: Iterable[Region]) -> list[Phrase]:
    tested = [region for region in regions if region.conditions]
    more = [Phrase(counted(len(tested) - _MOST_CONDITIONS, "more condition"))] * (len(tested) > _MOST_CONDITIONS)
    return [*map(phrase, tested[:_MOST_CONDITIONS]), *more]


def _largest_first(rules: list[Rule]) -> list[Rule]:
    return sorted(rules, key=lambda rule: -rule.rows)


def _left_out(n_rules: int) -> list[str]:
    note = f"These are the {_MOST_RULES} with the most rows, of {n_rules:,}; /rules has them all."
    return [note] if n_rules > _MOST_RULES else []


_TABLES: dict[str, Callable[[Model, int, int | None], RuleTable | TermTable]] = {
    "forest": _leaves,
    "rule_set": _votes,
    "terms": _terms,
}
