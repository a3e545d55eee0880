"""Estimators and the values in them to JSON and arrays, and back.

JSON's own values stand for themselves. Any other is an object whose "type" says what it is.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from widemargin.columns.pipeline import TablePipeline
from widemargin.data.limits import MAX_INDEX
from widemargin.errors import InputError
from widemargin.model import registry

_SHORTEST_FILLED, _LONGEST_FILLED = 2**16, MAX_INDEX + 1
_NUMBER_TYPES = {kind.__name__: kind for kind in (np.float32, np.float64, np.int32, np.int64)}


class UnknownClassError(ValueError):
    """A file holds a class that this version does not have."""


def encode(value: Any, arrays: list[NDArray[Any]], where: str) -> Any:
    """`value` as JSON, with its arrays appended to `arrays`. `where` names it in an error."""

    def each(items: Any) -> list[Any]:
        return [encode(item, arrays, where) for item in items]

    match value:
        case np.generic():
            return encode(value.item(), arrays, where)
        case float() if not math.isfinite(value):
            return {"type": "float", "value": repr(value)}
        case None | bool() | int() | float() | str():
            return value
        case list():
            return each(value)
        case tuple():
            return {"type": "tuple", "items": each(value)}
        case Mapping():
            items = [encode(item, arrays, f"{where}: {key}") for key, item in value.items()]
            return {"type": "dict", "keys": each(value), "values": items}
        case np.ndarray() if value.dtype.kind == "O" and value.ndim == 1:
            return {"type": "objects", "items": each(value)}
        case np.ndarray() if value.dtype.kind in "iuf" and _is_nearly_constant(value):
            places = np.flatnonzero(value != (fill := _usual(value)))
            parts = each((places, np.append(value[places], fill)))
            return {"type": "filled", "size": len(value), "parts": parts}
        case np.ndarray() if value.dtype.kind in "biufSU":
            arrays.append(value)
            return {"type": "array", "number": len(arrays) - 1}
        case sparse.csr_array() | sparse.csr_matrix():
            kind = "csr_array" if isinstance(value, sparse.csr_array) else "csr_matrix"
            parts = each((value.data, value.indices, value.indptr))
            return {"type": kind, "shape": each(value.shape), "parts": parts}
        case type() if value in _NUMBER_TYPES.values():
            return {"type": "dtype", "name": value.__name__}
        case np.random.RandomState():
            return None  # It has no say in a fitted model.
        case _ if hasattr(value, "fit"):
            return _encode_estimator(value, arrays, where)
    raise InputError(
        f"Cannot save {where}: a model file holds no code, and this is a {type(value).__name__}. "
        "Use a plain value, or save the model with pickle."
    )


def decode(node: Any, arrays: Sequence[NDArray[Any]]) -> Any:
    """The value that `encode` turned into `node`. Raises ValueError or the like if unsound."""

    def each(items: Any) -> list[Any]:
        return [decode(item, arrays) for item in items]

    match node:
        case None | bool() | int() | float() | str():
            return node
        case list():
            return each(node)
        case {"type": "float", "value": str(text)}:
            return float(text)
        case {"type": "dtype", "name": str(name)}:
            return _NUMBER_TYPES[name]
        case {"type": "tuple", "items": list(items)}:
            return tuple(each(items))
        case {"type": "dict", "keys": list(keys), "values": list(values)}:
            return dict(zip(each(keys), each(values), strict=True))
        case {"type": "objects", "items": list(items)}:
            return np.fromiter(each(items), object, len(items))
        case {"type": "array", "number": int(number)} if 0 <= number < len(arrays):
            return arrays[number]
        case {"type": "filled", "size": int(size), "parts": parts} if size <= _LONGEST_FILLED:
            places, values = each(parts)
            # Zeros take no memory until they are written.
            array = np.full(size, values[-1]) if values[-1] else np.zeros(size, values.dtype)
            array[places] = values[:-1]
            return array
        case {"type": "csr_array" | "csr_matrix" as kind, "shape": [rows, width], "parts": parts}:
            matrix = getattr(sparse, kind)(tuple(each(parts)), shape=(rows, width))
            matrix.check_format(full_check=True)
            return matrix
        case {"type": "pipeline", "steps": list(steps)} if steps:
            return Pipeline([(str(name), decode(step, arrays)) for name, step in steps])
        case {"type": "estimator", "class": str(name), "params": params, "state": state}:
            return _decode_estimator(name, decode(params, arrays), decode(state, arrays))
    raise ValueError("it holds a value of no known type")


def _is_nearly_constant(array: NDArray[Any]) -> bool:
    """As a scaler's terms are for sparse rows, most of whose columns are empty."""
    if array.ndim != 1 or not _SHORTEST_FILLED <= len(array) <= _LONGEST_FILLED:
        return False
    return bool(np.count_nonzero(array != _usual(array)) < len(array) / 8)


def _usual(array: NDArray[Any]) -> Any:
    """The value that most entries have, if there is one."""
    sample = np.sort(array[:: len(array) // 1000])
    return sample[len(sample) // 2]


def _encode_estimator(estimator: BaseEstimator, arrays: list[NDArray[Any]], where: str) -> Any:
    if type(estimator) in (Pipeline, TablePipeline):
        steps = [[name, encode(step, arrays, f"step {name!r}")] for name, step in estimator.steps]
        return {"type": "pipeline", "steps": steps}
    name = type(estimator).__name__
    if not registry.is_registered(estimator):
        package = type(estimator).__module__.partition(".")[0]
        search = " For a search, save its best_estimator_." * hasattr(estimator, "best_estimator_")
        raise InputError(
            f"Cannot save {where}, which is {package}'s {name}. A model file holds widemargin's "
            f"estimators, alone or in a Pipeline, from among {', '.join(registry.CLASS_NAMES)}."
            + search
        )
    state = registry.fitted_state(estimator) if is_fitted(estimator) else None
    return {
        "type": "estimator",
        "class": name,
        "params": encode(estimator.get_params(deep=False), arrays, name),
        "state": encode(state, arrays, name),
    }


def _decode_estimator(name: str, params: dict[str, Any], state: dict[str, Any] | None) -> Any:
    if name not in registry.CLASS_NAMES:
        raise UnknownClassError(name)
    estimator = registry.class_named(name)(**params)
    if hasattr(estimator, "_parameter_constraints"):
        estimator._validate_params()
    if state is not None:
        registry.restore(estimator, state)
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
