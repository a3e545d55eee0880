"""An ONNX graph, built in NumPy's notation: `np.exp(-x) @ weights` adds three operators."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import count
from math import prod
from typing import Any, TypeAlias

import numpy as np
import onnx
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, DTypeLike
from onnx import helper, numpy_helper

from widemargin import __version__
from widemargin.engine.rows import Floats, Rows, dense
from widemargin.errors import UnexportableError

# Those of ONNX 1.13, from 2022. The second domain has the lookup of strings, and the third their
# hashes. A graph that trims strings needs ONNX 1.15.
_OPSETS = {"": 18, "ai.onnx.ml": 3, "com.microsoft": 1}
_OPSETS_WITH_STRINGS = _OPSETS | {"": 20}
# Protocol Buffers stop at 2 GiB. The rest is left for all but the constants.
_MOST_BYTES = 2**31 - 2**26
_BLOCK_VALUES = 2**18
"""Empirical: few enough to stay in the cache."""
_OPERATORS = {
    "absolute": "Abs",
    "divide": "Div",
    "greater_equal": "GreaterOrEqual",
    "isnan": "IsNaN",
    "matmul": "MatMul",
    "maximum": "Max",
    "minimum": "Min",
    "multiply": "Mul",
    "negative": "Neg",
    "power": "Pow",
    "subtract": "Sub",
}
"""Any other function has NumPy's name, with a capital."""

Value: TypeAlias = Any
"""A Tensor. NumPy's stubs cannot tell that its functions give one back."""


@dataclass(eq=False)
class Tensor(NDArrayOperatorsMixin):
    """ONNX converts no types, so a float64 must meet 1.0 and not 1. Integers divide to integers."""

    graph: "Graph"
    name: str

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **_: Any) -> Value:
        name = function.__name__
        return self.graph.apply(_OPERATORS.get(name, name.title()), *inputs)

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.apply(operator, self, *others, **attributes)

    def astype(self, dtype: type) -> Value:
        return self.apply("Cast", to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def take(self, indices: Any, axis: int) -> Value:
        return self.apply("Gather", indices, axis=axis)

    def look_up(self, table: Any) -> Value:
        """table[self]"""
        return self.graph.apply("Gather", table, self)

    def choose(self, if_true: Any, if_false: Any) -> Value:
        return self.apply("Where", if_true, if_false)

    def clip(self, low: Any, high: Any) -> Value:
        """ONNX's own Clip takes only one pair of limits."""
        return self.apply("Max", low).apply("Min", high)

    def sum(self, axis: int, *, keepdims: bool = False) -> Value:
        return self.apply("ReduceSum", [axis], keepdims=int(keepdims))

    def unsqueeze(self, axis: int) -> Value:
        return self.apply("Unsqueeze", [axis])


class Graph:
    """What no output depends on is left out of the file, so a converter may offer more."""

    def __init__(self, reserved: Collection[str] = ()) -> None:
        """Only inputs get the `reserved` names."""
        self._reserved, self._numbers, self._size = frozenset(reserved), count(), 0
        self._nodes: list[onnx.NodeProto] = []
        self._constants: dict[bytes, onnx.TensorProto] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._outputs: list[onnx.ValueInfoProto] = []

    def input(self, name: str, dtype: DTypeLike, *shape: int, unit: str = "") -> Value:
        """`shape` is that of one row."""
        self._inputs.append(helper.make_value_info(name, tensor_type(dtype, ["rows", *shape])))
        self._inputs[-1].doc_string = unit
        return Tensor(self, name)

    def output(self, name: str, value: Value, dtype: DTypeLike, *shape: int) -> None:
        name = self._unreserved(name)
        self._nodes.append(helper.make_node("Identity", [value.name], [name]))
        self._outputs.append(helper.make_value_info(name, tensor_type(dtype, ["rows", *shape])))

    def apply(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        """Add an operator. An input that is no tensor becomes a constant."""
        names = [each.name if isinstance(each, Tensor) else self._constant(each) for each in inputs]
        result = self._new_name(operator)
        unused = [self._new_name("counts")] if operator == "StringSplit" else []
        self._nodes.append(helper.make_node(operator, names, [result, *unused], **attributes))
        return Tensor(self, result)

    def check_room(self, n_bytes: int) -> None:
        if (size := self._size + n_bytes) > _MOST_BYTES:
            raise UnexportableError(
                f"it would take at least {size / 2**30:,.1f} GiB, and an ONNX file holds under "
                "2 GiB. For an SVM, use --format libsvm, which is sparse."
            )

    def dense(self, matrix: Rows) -> Floats:
        """A matrix as the graph would hold it. One that is too large is refused while sparse."""
        self.check_room(8 * prod(matrix.shape))
        return np.asarray(dense(matrix), np.float64)

    def body(
        self, function: Callable[..., Sequence[Value]], *types: onnx.TypeProto
    ) -> onnx.GraphProto:
        """The body of a Scan or a Loop. The types of its outputs are inferred."""
        names = [self._new_name("argument") for _ in types]
        outer, self._nodes = self._nodes, []
        results = [each.name for each in function(*(Tensor(self, name) for name in names))]
        nodes, self._nodes = self._nodes, outer
        inputs = list(map(helper.make_value_info, names, types))
        outputs = list(map(helper.make_empty_tensor_value_info, results))
        return helper.make_graph(nodes, self._new_name("body"), inputs, outputs)

    def in_blocks(
        self, function: Callable[[Value], Value], x: Value, row_values: int = _BLOCK_VALUES
    ) -> Value:
        """A function from matrix to matrix, applied to a few rows at a time.

        It holds `row_values` numbers for each row, which for a whole batch could fill the memory.
        By default it is given one row at a time.
        """
        apply, n_rows = self.apply, x.apply("Shape", end=1)
        # Both are rounded up, and at least 1.
        n_blocks = np.maximum(n_rows - 1, 0) / max(_BLOCK_VALUES // row_values, 1) + 1
        size = np.maximum(n_rows - 1, 0) / n_blocks + 1
        padded = x.apply("Pad", apply("Concat", [0, 0], n_blocks * size - n_rows, [0], axis=0))
        blocks = padded.apply("Reshape", apply("Concat", n_blocks, size, [-1], axis=0))
        body = self.body(lambda block: [function(block)], tensor_type(np.float64))
        results = blocks.apply("Scan", body=body, num_scan_inputs=1).apply("Flatten", axis=2)
        return results.apply("Slice", [0], n_rows)

    def model(self, metadata: Mapping[str, str]) -> onnx.ModelProto:
        needed, nodes = {output.name for output in self._outputs}, []
        for node in reversed(self._nodes):
            if node.output[0] in needed:
                nodes.append(node)
                needed.update(_operands(node))
        constants = [each for each in self._constants.values() if each.name in needed]
        domains = sorted({node.domain for node in nodes})
        has_strings = any(node.op_type == "StringSplit" for node in nodes)
        opsets = _OPSETS_WITH_STRINGS if has_strings else _OPSETS
        model = helper.make_model(
            helper.make_graph(nodes[::-1], "widemargin", self._inputs, self._outputs, constants),
            opset_imports=[helper.make_opsetid(domain, opsets[domain]) for domain in domains],
            ir_version=9 if has_strings else 8,
            producer_name="widemargin",
            producer_version=__version__,
        )
        helper.set_model_props(model, dict(metadata))
        return model

    def _constant(self, values: ArrayLike) -> str:
        """Equal ones are stored once."""
        self.check_room((array := np.asarray(values)).nbytes)
        tensor = numpy_helper.from_array(array)
        key = blake2b(tensor.SerializeToString()).digest()
        if key not in self._constants:
            tensor.name, self._constants[key] = self._new_name("constant"), tensor
            self._size += array.nbytes
        return self._constants[key].name

    def _new_name(self, stem: str) -> str:
        return self._unreserved(f"{stem}_{next(self._numbers)}")

    def _unreserved(self, name: str) -> str:
        while name in self._reserved:
            name += "_"
        return name


def hstack(*parts: Value) -> Value:
    return parts[0].apply("Concat", *parts[1:], axis=1)


def tensor_type(dtype: DTypeLike, shape: Sequence[int | str] | None = None) -> onnx.TypeProto:
    return helper.make_tensor_type_proto(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)), shape)


def _operands(node: onnx.NodeProto) -> Iterator[str]:
    """With those that its body reads from the graph around it."""
    yield from node.input
    for attribute in node.attribute:
        for inner in attribute.g.node:
            yield from _operands(inner)
