"""For each kind of model body, the parts of every export that depend on it."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from core.arrays import Columns, Floats
from core.data.schema import Schema
from core.explain.term_shares import term_shares
from core.explain.tree_shap import tree_shap
from core.export.json.forests import forest_from_json, forest_to_json
from core.export.json.rule_sets import rule_set_from_json
from core.export.json.terms import terms_from_json, terms_to_json
from core.export.onnx.forests import forest_to_onnx
from core.export.onnx.graph import Graph
from core.export.onnx.terms import terms_to_onnx
from core.export.sql.forests import forest_to_sql
from core.export.sql.query import Query
from core.export.sql.terms import terms_to_sql
from core.export.term_dot import term_dot
from core.export.term_rules import term_rules, term_rules_text
from core.export.tree_dot import tree_dot
from core.export.tree_rules import tree_rules, tree_rules_text
from core.export.vote_dot import vote_dot
from core.export.vote_rules import vote_rules, vote_rules_text
from core.model.body import Body
from core.model.model import Model


class Exporter(NamedTuple):
    """Each raises InputError for what it cannot do exactly. `Any` stands for the body."""

    rules: Callable[[Model, int], dict[str, Any]]  # of one tree, as JSON in which a top-level list may be an iterator
    rules_text: Callable[[Model, int], Iterable[str]]  # the same as lines
    dot: Callable[[Model, int, int | None, bool], str]  # of one tree, down to a depth; cut to fit if for a picture
    shapley: Callable[[Any, Columns, int, int], tuple[float, Floats]]  # as `tree_shap`
    sql: Callable[[Any, Query], list[str]]  # an expression for each raw score
    onnx: Callable[[Any, Graph], str]  # the tensor of the [N, n_outputs] raw scores
    to_json: Callable[[Any], dict[str, Any]]  # which may hold arrays
    from_json: Callable[[dict[str, Any], Schema], Body]  # from that and "kind", trusting nothing in it


EXPORTERS: dict[str, Exporter] = {
    "forest": Exporter(
        rules=tree_rules,
        rules_text=tree_rules_text,
        dot=tree_dot,
        shapley=tree_shap,
        sql=forest_to_sql,
        onnx=forest_to_onnx,
        to_json=forest_to_json,
        from_json=forest_from_json,
    ),
    "terms": Exporter(
        rules=term_rules,
        rules_text=term_rules_text,
        dot=term_dot,
        shapley=term_shares,
        sql=terms_to_sql,
        onnx=terms_to_onnx,
        to_json=terms_to_json,
        from_json=terms_from_json,
    ),
}
EXPORTERS["rule_set"] = EXPORTERS["forest"]._replace(
    rules=vote_rules, rules_text=vote_rules_text, dot=vote_dot, from_json=rule_set_from_json
)


def exporter_of(model: Model) -> Exporter:
    return EXPORTERS[model.estimator.body.kind]
