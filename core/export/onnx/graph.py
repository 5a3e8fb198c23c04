"""Collect the nodes of an ONNX graph. The onnx package is slow to import, so only the last step needs it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

DOUBLE, INT64 = 11, 7  # as onnx.TensorProto numbers them
ML = "ai.onnx.ml"
_OPSETS = {"": 21, ML: 5}  # The classic tree operators are float32; TreeEnsemble, which takes doubles, came with 5.
_IR_VERSION = 10


class Port(NamedTuple):
    """An input or an output of the graph, with one entry or one row for each row of data."""

    name: str
    dtype: np.dtype[Any]
    width: int | None
    description: str


@dataclass
class Graph:
    features: dict[int, str] = field(default_factory=dict)  # [N, 1] as the engine codes them, NaN if unknown
    _nodes: list[tuple[str, tuple[str, ...], str, dict[str, Any]]] = field(default_factory=list)

    def add(self, operator: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        """Add a node, and return the name of its one output. A NumPy array as an attribute becomes a tensor."""
        output = output or f"treeserve/{len(self._nodes)}"
        self._nodes.append((operator, inputs, output, attributes))
        return output

    def constant(self, value: ArrayLike) -> str:
        return self.add("Constant", value=np.asarray(value))

    def serialize(self, inputs: list[Port], outputs: list[Port], metadata: dict[str, str]) -> bytes:
        from onnx import helper, numpy_helper

        def attribute(value: Any) -> Any:
            return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

        def declare(port: Port) -> Any:
            shape: list[str | int] = ["N"] if port.width is None else ["N", port.width]
            element = helper.np_dtype_to_tensor_dtype(port.dtype)
            return helper.make_tensor_value_info(port.name, element, shape, port.description)

        nodes = [
            helper.make_node(operator, sources, [output], **{key: attribute(value) for key, value in options.items()})
            for operator, sources, output, options in self._nodes
        ]
        graph = helper.make_graph(nodes, "treeserve", list(map(declare, inputs)), list(map(declare, outputs)))
        opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="treeserve")
        helper.set_model_props(model, metadata)
        return bytes(model.SerializeToString())
