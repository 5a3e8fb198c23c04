"""Write a model as one SELECT of its prediction, its probabilities and, for a single tree, its rule."""

from collections import Counter
from collections.abc import Callable, Sequence

from core.data.cells import as_text
from core.data.schema import Label
from core.errors import InputError
from core.export.bodies import exporter_of
from core.export.sql.dialects import DIALECTS, DialectName
from core.export.sql.forests import rule_ids
from core.export.sql.inputs import ALIAS, read_inputs
from core.export.sql.query import Query, chain, identifier, pick, text
from core.export.wording import probability_names
from core.model.model import Link, Model
from core.predict.links import LARGEST_EXPONENT
from core.predict.rules import lone_tree

_SMALLEST_EXPONENT = -700  # PostgreSQL makes an underflow an error.


def to_sql(
    model: Model,
    dialect: DialectName = "sqlite",
    table: str = "data",
    keep: Sequence[str] = (),
    threshold: float | None = None,
) -> str:
    """`table` may name its schema too, before a dot. `keep` names columns to copy into the result."""
    body, classes = model.estimator.body, model.schema.target.classes
    used, kept = (
        body.used_features().tolist(),
        {f"k{position}": name for position, name in enumerate(dict.fromkeys(keep))},
    )
    _check_names(table, [model.schema.features[index].name for index in used], list(kept.values()), dialect)
    query = Query(DIALECTS[dialect], f"{'.'.join(map(identifier, table.split('.')))} AS {ALIAS}")
    read_inputs(query, model.schema, used, kept)

    scores = exporter_of(model).sql(body, query)
    rule = {} if (tree := lone_tree(body)) is None else {"rule": rule_ids(tree, query)}
    query.carried = list(kept)
    names = query.step({f"s{output}": score for output, score in enumerate(scores)} | rule)[: len(scores)]
    query.carried += rule
    outputs = _LINKS[model.estimator.link](query, names)

    answers = {"prediction": _label(query, model, outputs, threshold) if classes else outputs[0]}
    answers |= zip(map(identifier, probability_names(classes)), outputs, strict=False)
    answers |= {name: name for name in rule}
    for name in kept.values():
        if name in answers or identifier(name) in answers:
            raise InputError(f"The query has a column {name!r} of its own, so keep cannot name it.", ("keep",))
    return query.finish({identifier(column): name for name, column in kept.items()} | answers)


def _check_names(table: str, features: list[str], kept: list[str], dialect: DialectName) -> None:
    if not all([*table.split("."), *kept]):
        raise InputError("A name in table or keep is empty.", ("table",) if all(kept) else ("keep",))
    # These two take names that differ only in the case of ASCII letters for one column.
    alike = Counter(name.encode().lower() for name in features) if dialect != "postgres" else {}
    if twins := [name for name in features if alike.get(name.encode().lower(), 0) > 1]:
        raise InputError(f"{dialect} cannot tell the columns {twins} apart. Use dialect=postgres.", ("dialect",))


def _label(query: Query, model: Model, probabilities: list[str], threshold: float | None) -> str:
    """As `decide` chooses."""
    dialect, target, costs = query.dialect, model.schema.target, model.estimator.costs
    literals = _literals(query, target.classes)
    if threshold is not None and target.positive is not None:
        test = f"{probabilities[target.positive]} >= {dialect.exact(threshold)}"
        return f"CASE WHEN {test} THEN {literals[target.positive]} ELSE {literals[1 - target.positive]} END"
    if costs is None:
        [likeliest] = query.numbered_step("best", [query.extreme(dialect.greatest, probabilities)], probabilities)
        return pick(likeliest, probabilities, literals)
    query.reserve(costs.size)
    expected = [
        chain("+", [f"{name} * {dialect.exact(cost)}" for name, cost in zip(probabilities, row, strict=True)])
        for row in costs.tolist()
    ]
    names = query.numbered_step("cost", expected, probabilities)
    return pick(query.extreme(dialect.least, names), names, literals)


def _literals(query: Query, classes: Sequence[Label]) -> list[str]:
    """A column has one type, so classes of mixed types become text."""
    kinds = set(map(type, classes))
    if kinds == {float}:
        return [query.dialect.exact(float(label)) for label in classes]
    return [as_text(label) if kinds in ({bool}, {int}) else text(as_text(label)) for label in classes]


def _exp(query: Query, exponent: str) -> str:
    dialect = query.dialect
    return f"exp({dialect.least}({dialect.greatest}({exponent}, {_SMALLEST_EXPONENT}), {LARGEST_EXPONENT:.0f}))"


def _logistic(query: Query, scores: list[str]) -> list[str]:
    second = f"1 / (1 + {_exp(query, f'-{scores[0]}')})"
    return query.numbered_step("p", [f"1 - {second}", second])


def _shares(query: Query, parts: list[str]) -> list[str]:
    [total] = query.numbered_step("total", [chain("+", parts)], parts)
    return query.numbered_step("p", (f"{part} / {total}" for part in parts))


def _softmax(query: Query, scores: list[str]) -> list[str]:
    [top] = query.numbered_step("top", [query.extreme(query.dialect.greatest, scores)], scores)
    return _shares(query, query.numbered_step("e", (_exp(query, f"{score} - {top}") for score in scores)))


# From the columns of the raw scores to those of the outputs.
_LINKS: dict[Link, Callable[[Query, list[str]], list[str]]] = {
    "identity": lambda query, scores: scores,
    "logistic": _logistic,
    "softmax": _softmax,
    "exp": lambda query, scores: [_exp(query, scores[0])],
    "share": _shares,
}
