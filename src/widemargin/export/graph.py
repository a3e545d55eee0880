"""An ONNX graph, built one operator at a time."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike, DTypeLike, NDArray
from onnx import helper, numpy_helper

from widemargin import __version__

# Old enough for runtimes from 2023 on.
_OPSET = 18
_IR_VERSION = 8

Value = str
"""The name of a tensor in the graph."""


class Graph:
    def __init__(self, prefix: str = "") -> None:
        """The names in a graph that lies inside another need a prefix."""
        self._prefix = prefix
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, *shape: int) -> Value:
        """`shape` is that of one row."""
        self._inputs.append(_described(name, dtype, shape))
        return name

    def output(self, name: str, value: Value, dtype: DTypeLike, *shape: int) -> None:
        self._nodes.append(helper.make_node("Identity", [value], [name]))
        self._outputs.append(_described(name, dtype, shape))

    def apply(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator. An input that is not a tensor's name becomes a constant."""
        names = [each if isinstance(each, str) else self._constant(each) for each in inputs]
        result = f"{self._prefix}{operator}_{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, names, [result], **attributes))
        return result

    def sum_over_columns(
        self, term: Callable[["Graph", Value, Value], Value], x: Value, vectors: NDArray[np.float64]
    ) -> Value:
        """The sum of term(x_j, z_j), as [row][vector].

        It takes one column at a time, since all the terms at once could fill the memory.
        """
        body = Graph(f"{self._prefix}scan_{len(self._nodes)}_")
        total, row, column = (body._prefix + name for name in ("total", "x", "z"))
        result = body.apply("Add", total, term(body, row, column))
        *inputs, output = (
            helper.make_tensor_value_info(name, onnx.TensorProto.DOUBLE, None)
            for name in (total, row, column, result)
        )
        step = helper.make_graph(body._nodes, "column", inputs, [output], body._constants)
        shape = self.apply("Concat", self.apply("Shape", x, end=1), [len(vectors)], axis=0)
        zeros = self.apply("Expand", 0.0, shape)
        columns = self.apply("Unsqueeze", self.apply("Transpose", x), [2])
        return self.apply("Scan", zeros, columns, vectors.T, body=step, num_scan_inputs=2)

    def as_float64(self, value: Value) -> Value:
        return self.apply("Cast", value, to=onnx.TensorProto.DOUBLE)

    def serialised(self, metadata: Mapping[str, str]) -> bytes:
        graph = helper.make_graph(self._nodes, "svm", self._inputs, self._outputs, self._constants)
        model = helper.make_model(
            graph,
            opset_imports=[helper.make_opsetid("", _OPSET)],
            ir_version=_IR_VERSION,
            producer_name="widemargin",
            producer_version=__version__,
        )
        helper.set_model_props(model, dict(metadata))
        return bytes(model.SerializeToString())

    def _constant(self, values: ArrayLike) -> Value:
        name = f"{self._prefix}constant_{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name


def _described(name: str, dtype: DTypeLike, shape: Sequence[int]) -> onnx.ValueInfoProto:
    kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    return helper.make_tensor_value_info(name, kind, ["rows", *shape])
