"""Estimators and the values in them to JSON and arrays, and back.

JSON's own values stand for themselves. Any other is an object whose "type" says what it is.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin.data.limits import MAX_INDEX
from widemargin.errors import InputError
from widemargin.model import registry
from widemargin.model.migrations import current_state

_SMALLEST_SHARED = 256
_SHORTEST_FILLED, _LONGEST_FILLED = 2**16, MAX_INDEX + 1
_NUMBER_TYPES = {kind.__name__: kind for kind in (np.float32, np.float64, np.int32, np.int64)}


class UnknownClassError(ValueError):
    """A file holds a class that this version does not have."""


class Encoder:
    """Turns values into JSON, and gathers their arrays. What occurs twice is stored once."""

    def __init__(self, disguise: Callable[[str], str]) -> None:
        """`disguise` gives what stands for a category's level."""
        self.arrays: list[NDArray[Any]] = []
        self._disguise = disguise
        self._alike: dict[object, list[int]] = defaultdict(list)
        self._estimators: list[BaseEstimator] = []
        self._numbers: dict[int, int] = {}

    def encode(self, value: Any, where: str) -> Any:
        """`where` names the value in an error."""

        def each(items: Iterable[Any]) -> list[Any]:
            return [self.encode(item, where) for item in items]

        match value:
            case np.generic():
                return self.encode(value.item(), where)
            case float() if not math.isfinite(value):
                return {"type": "float", "value": repr(value)}
            case None | bool() | int() | float() | str():
                return value
            case list() | range():
                return each(value)
            case set():
                return each(sorted(value))
            case tuple():
                return {"type": "tuple", "items": each(value)}
            case Mapping():
                items = [self.encode(self._shown(k, v), f"{where}: {k}") for k, v in value.items()]
                return {"type": "dict", "keys": each(value), "values": items}
            case np.ndarray() if value.dtype.kind == "O" and value.ndim == 1:
                return {"type": "objects", "items": each(value)}
            case np.ndarray() if value.dtype.kind in "iuf" and (parts := _exceptions(value)):
                return {"type": "filled", "size": len(value), "parts": each(parts)}
            case np.ndarray() if value.dtype.kind in "biufSU":
                return {"type": "array", "number": self._array_number(value)}
            case sparse.csr_array() | sparse.csr_matrix():
                parts = each((value.data, value.indices, value.indptr))
                return {"type": type(value).__name__, "shape": each(value.shape), "parts": parts}
            case type() if value in _NUMBER_TYPES.values():
                return {"type": "dtype", "name": value.__name__}
            case np.random.RandomState():
                return None  # It has no say in a fitted model.
            case Pipeline() if type(value) is Pipeline or getattr(value, "is_plain", False):
                steps = [[name, self.encode(step, f"step {name!r}")] for name, step in value.steps]
                return {"type": "pipeline", "steps": steps}
            case _ if hasattr(value, "fit"):
                return self._estimator(value, where)
            case _ if hasattr(value, "to_numpy"):  # Such as gamma=1 / frame.var().
                return self.encode(value.to_numpy(), where)
        raise InputError(
            f"Cannot save {where}: a model file holds no code, and this is a "
            f"{type(value).__name__}. Use a plain value, or save the model with pickle."
        )

    def _shown(self, key: object, value: Any) -> Any:
        """Every level of a category goes through the disguise."""
        if key not in ("levels", "categories"):
            return value
        if isinstance(value, list | tuple):
            return type(value)(self._shown(key, each) for each in value)
        return self._disguise(value) if isinstance(value, str) else value

    def _array_number(self, array: NDArray[Any]) -> int:
        alike = self._alike[array.dtype, array.shape, array.flat[:_SMALLEST_SHARED].tobytes()]
        for number in alike if array.size >= _SMALLEST_SHARED else ():
            if np.array_equal(self.arrays[number], array):
                return number
        alike.append(len(self.arrays))
        self.arrays.append(array)
        return alike[-1]

    def _estimator(self, estimator: BaseEstimator, where: str) -> Any:
        if id(estimator) in self._numbers:
            return {"type": "same", "number": self._numbers[id(estimator)]}
        name, number = registry.name_of(estimator, where), len(self._estimators)
        self._estimators.append(estimator)
        params = self.encode(estimator.get_params(deep=False), name)
        fitted = registry.fitted_state(estimator) if is_fitted(estimator) else None
        state = self.encode(fitted, name)
        if _holds_no_estimator([params, state]):
            self._numbers[id(estimator)] = number
        return {"type": "estimator", "class": name, "params": params, "state": state}


class Decoder:
    def __init__(self, arrays: Sequence[NDArray[Any]]) -> None:
        self._arrays, self._count = arrays, 0
        self._shared: dict[int, BaseEstimator] = {}

    def decode(self, node: Any) -> Any:
        """The value that was encoded as `node`. Raises ValueError or the like if it is unsound."""
        match node:
            case None | bool() | int() | float() | str():
                return node
            case list():
                return list(map(self.decode, node))
            case {"type": "float", "value": str(text)}:
                return float(text)
            case {"type": "dtype", "name": str(name)}:
                return _NUMBER_TYPES[name]
            case {"type": "tuple", "items": list(items)}:
                return tuple(self.decode(items))
            case {"type": "dict", "keys": list(keys), "values": list(values)}:
                return dict(zip(self.decode(keys), self.decode(values), strict=True))
            case {"type": "objects", "items": list(items)}:
                return np.fromiter(self.decode(items), object, len(items))
            case {"type": "array", "number": int(number)} if 0 <= number < len(self._arrays):
                return self._arrays[number]
            case {"type": "filled", "size": int(size), "parts": parts} if size <= _LONGEST_FILLED:
                places, values = self.decode(parts)
                # Zeros take no memory until they are written.
                array = np.full(size, values[-1]) if values[-1] else np.zeros(size, values.dtype)
                array[places] = values[:-1]
                return array
            case {"type": "csr_array" | "csr_matrix" as kind, "shape": [n, width], "parts": parts}:
                matrix = getattr(sparse, kind)(tuple(self.decode(parts)), shape=(n, width))
                matrix.check_format(full_check=True)
                return matrix
            case {"type": "pipeline", "steps": list(steps)} if steps:
                return Pipeline([(str(name), self.decode(step)) for name, step in steps])
            case {"type": "estimator", "class": str(name), "params": params, "state": state}:
                number, self._count = self._count, self._count + 1
                estimator = _restored(name, self.decode(params), self.decode(state))
                if _holds_no_estimator([params, state]):
                    self._shared[number] = estimator
                return estimator
            case {"type": "same", "number": int(number)} if number in self._shared:
                return self._shared[number]
        raise ValueError("it holds a value of no known type")


def _holds_no_estimator(node: Any) -> bool:
    """Only such an estimator is shared. Else a short file could unfold into a vast tree."""
    if isinstance(node, dict):
        return node["type"] not in ("estimator", "same") and _holds_no_estimator([*node.values()])
    return not isinstance(node, list) or all(map(_holds_no_estimator, node))


def _exceptions(array: NDArray[Any]) -> list[NDArray[Any]]:
    """Where a nearly constant vector has other values, and those followed by its usual one.

    A scaler's terms are so for sparse rows, most of whose columns are empty.
    """
    if array.ndim != 1 or not _SHORTEST_FILLED <= len(array) <= _LONGEST_FILLED:
        return []
    sample = np.sort(array[:: len(array) // 1000])
    places = np.flatnonzero(array != (usual := sample[len(sample) // 2]))
    return [places, np.append(array[places], usual)] if len(places) < len(array) / 8 else []


def _restored(name: str, params: dict[str, Any], state: dict[str, Any] | None) -> Any:
    if name not in registry.CLASS_NAMES:
        raise UnknownClassError(name)
    estimator = registry.class_named(name)(**params)
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    if state is not None:
        registry.restore(estimator, current_state(name, params, state))
    return estimator


def is_fitted(model: BaseEstimator) -> bool:
    """Whether this is a fitted estimator, or a pipeline all of whose steps are."""
    if isinstance(model, Pipeline):
        return all(step in (None, "passthrough") or is_fitted(step) for _, step in model.steps)
    try:
        check_is_fitted(model)
    except (NotFittedError, TypeError):
        return False
    return True
