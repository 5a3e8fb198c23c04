"""Write a model as an ONNX file, with one input for each feature."""

import json
from collections.abc import Callable

import numpy as np

from core.data.cells import as_text
from core.errors import InputError
from core.export.bodies import exporter_of
from core.export.onnx.graph import INT64, Graph, Port
from core.export.onnx.inputs import coded, input_port
from core.model.model import Link, Model
from core.predict.links import LARGEST_EXPONENT

_OUTPUTS = ("prediction", "probabilities")
_FLOAT = np.dtype(np.float64)


def to_onnx(model: Model, threshold: float | None = None) -> bytes:
    schema, body, classes = model.schema, model.estimator.body, model.schema.target.classes
    for feature in schema.features:
        if feature.name in _OUTPUTS:
            message = (
                f"In ONNX an output is named {feature.name!r}, so no feature can be. Rename it, or use format=sql."
            )
            raise InputError(message, ("format",))
    graph = Graph()
    # A model that reads nothing still takes the number of rows from an input.
    for index in body.used_features().tolist() or [0]:
        graph.features[index] = coded(graph, schema.features[index], schema.formats)
    outputs = _LINKS[model.estimator.link](graph, exporter_of(model).onnx(body, graph))
    ports = _classes(graph, model, outputs, threshold) if classes else _number(graph, outputs)
    metadata = {"target": schema.target.name, "classes": json.dumps(classes, ensure_ascii=False)}
    return graph.serialize(list(map(input_port, schema.features)), ports, metadata)


def _number(graph: Graph, outputs: str) -> list[Port]:
    graph.add("Gather", outputs, graph.constant(0), axis=1, output="prediction")
    return [Port("prediction", _FLOAT, None, "The predicted value.")]


def _classes(graph: Graph, model: Model, probabilities: str, threshold: float | None) -> list[Port]:
    classes = model.schema.target.classes
    labels = np.array(classes)
    if len(set(map(type, classes))) > 1 or labels.dtype.kind not in "bif":
        labels = np.array(list(map(as_text, classes)), object)
    graph.add("Gather", graph.constant(labels), _decide(graph, model, probabilities, threshold), output="prediction")
    graph.add("Identity", probabilities, output="probabilities")
    return [
        Port("prediction", labels.dtype, None, "The predicted class."),
        Port(
            "probabilities", _FLOAT, len(classes), "Each class's probability, in the order of the metadata's classes."
        ),
    ]


def _decide(graph: Graph, model: Model, probabilities: str, threshold: float | None) -> str:
    positive, costs = model.schema.target.positive, model.estimator.costs
    if threshold is not None and positive is not None:
        share = graph.add("Gather", probabilities, graph.constant(positive), axis=1)
        is_second = graph.add("GreaterOrEqual" if positive else "Less", share, graph.constant(float(threshold)))
        return graph.add("Cast", is_second, to=INT64)
    if costs is None:
        return graph.add("ArgMax", probabilities, axis=1, keepdims=0)
    gains = graph.add("MatMul", probabilities, graph.constant(-costs.T))
    return graph.add("ArgMax", gains, axis=1, keepdims=0)


def _exp(graph: Graph, scores: str) -> str:
    return graph.add("Exp", graph.add("Min", scores, graph.constant(LARGEST_EXPONENT)))


def _logistic(graph: Graph, scores: str) -> str:
    one = graph.constant(1.0)
    second = graph.add("Div", one, graph.add("Add", one, _exp(graph, graph.add("Neg", scores))))
    return graph.add("Concat", graph.add("Sub", one, second), second, axis=1)


_LINKS: dict[Link, Callable[[Graph, str], str]] = {
    "identity": lambda graph, scores: scores,
    "logistic": _logistic,
    "softmax": lambda graph, scores: graph.add("Softmax", scores, axis=1),
    "exp": _exp,
    "share": lambda graph, votes: graph.add("Div", votes, graph.add("ReduceSum", votes, graph.constant([1]))),
}
