"""Write a MARS model's raw scores in ONNX: a column for each term, times the matrix of coefficients."""

from functools import partial, reduce

from core.export.onnx.graph import DOUBLE, Graph
from core.model.terms import BELOW, EQUALS, LINEAR, UNKNOWN, Factor, Terms


def terms_to_onnx(terms: Terms, graph: Graph) -> str:
    ones = graph.add("Expand", graph.constant(1.0), graph.add("Shape", next(iter(graph.features.values()))))
    products = [reduce(partial(graph.add, "Mul"), map(partial(_factor, graph), term)) for term in terms.terms[1:]]
    return graph.add("MatMul", graph.add("Concat", ones, *products, axis=1), graph.constant(terms.coefficients))


def _factor(graph: Graph, factor: Factor) -> str:
    is_unknown = graph.add("IsNaN", graph.features[factor.feature])
    if factor.op == UNKNOWN:
        return graph.add("Cast", is_unknown, to=DOUBLE)
    x = graph.add("Where", is_unknown, graph.constant(factor.fill), graph.features[factor.feature])
    value = graph.constant(factor.value)
    if factor.op == EQUALS:
        return graph.add("Cast", graph.add("Equal", x, value), to=DOUBLE)
    difference = graph.add("Sub", value, x) if factor.op == BELOW else graph.add("Sub", x, value)
    return difference if factor.op == LINEAR else graph.add("Max", difference, graph.constant(0.0))
