"""A value in an ONNX graph, with NumPy's notation: `np.exp(-x) @ weights` adds three operators."""

from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from onnx.helper import np_dtype_to_tensor_dtype

Value: TypeAlias = Any
"""A Tensor. NumPy's stubs cannot tell that its functions give one back."""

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
    "subtract": "Sub",
}
"""Any other function has NumPy's name, with a capital."""


@dataclass(eq=False)
class Tensor(NDArrayOperatorsMixin):
    """ONNX converts no types, so a float64 must meet 1.0 and not 1. Integers divide to integers."""

    graph: Any
    name: str

    def __array_ufunc__(self, function: np.ufunc, method: str, *inputs: Any, **_: Any) -> Value:
        name = function.__name__
        return self.graph.apply(_OPERATORS.get(name, name.title()), *inputs)

    def apply(self, operator: str, *others: Any, **attributes: Any) -> Value:
        return self.graph.apply(operator, self, *others, **attributes)

    def astype(self, dtype: type) -> Value:
        return self.apply("Cast", to=np_dtype_to_tensor_dtype(np.dtype(dtype)))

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


def hstack(*parts: Value) -> Value:
    return parts[0].apply("Concat", *parts[1:], axis=1)
