"""Write a MARS model's raw scores in SQL: one step for the terms, then a sum for each output."""

from core.export.sql.dialects import Dialect
from core.export.sql.query import Query, chain, feature_column
from core.model.terms import BELOW, EQUALS, LINEAR, UNKNOWN, Factor, Terms


def terms_to_sql(terms: Terms, query: Query) -> list[str]:
    query.reserve(terms.coefficients.size + len(terms.factors))
    near, products = query.dialect.near, [[_factor(query.dialect, factor) for factor in term] for term in terms.terms]
    names = query.numbered_step("t", (chain("*", factors) for factors in products[1:]))
    return [
        chain("+", [near(constant), *(f"{near(factor)} * {name}" for factor, name in zip(rest, names, strict=True))])
        for constant, *rest in terms.coefficients.T.tolist()
    ]


def _factor(dialect: Dialect, factor: Factor) -> str:
    column = feature_column(factor.feature)
    if factor.op == UNKNOWN:
        return f"CASE WHEN {column} IS NULL THEN 1 ELSE 0 END"
    if factor.op == EQUALS:
        return f"CASE coalesce({column}, {factor.fill:.0f}) WHEN {factor.value:.0f} THEN 1 ELSE 0 END"
    x, knot = f"coalesce({column}, {dialect.exact(factor.fill)})", dialect.exact(factor.value)
    difference = f"{knot} - {x}" if factor.op == BELOW else f"{x} - {knot}"
    return f"({difference})" if factor.op == LINEAR else f"{dialect.greatest}(0, {difference})"
