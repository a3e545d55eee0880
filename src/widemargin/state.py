"""An estimator's fitted state as plain values and arrays, and the checks that it must pass to
come back from a file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils.multiclass import check_classification_targets

from widemargin.data.limits import MAX_CLASSES
from widemargin.engine.rows import is_sparse

State = dict[str, Any]


def class_codes(y: NDArray[np.generic]) -> tuple[NDArray[Any], NDArray[np.intp]]:
    """The classes in order, and each row's place among them."""
    classes, codes = np.unique(y, return_inverse=True)
    # Whole numbers are always labels, unless so many that scikit-learn would warn.
    if y.dtype.kind not in "biu" or 2 * len(classes) > len(y):
        check_classification_targets(y)
    if len(classes) < 2:
        raise ValueError("The number of classes has to be greater than one; got 1 class")
    if len(classes) > MAX_CLASSES:
        raise ValueError(f"y has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}.")
    return classes, codes


def restore_input(estimator: BaseEstimator, state: State) -> int:
    """Give it what it knew of its input's columns. Returns the number of features."""
    width = state["n_features"]
    if type(width) is not int or width < 1:
        raise ValueError("its number of features is unsound")
    estimator.n_features_in_ = width
    if state["feature_names"] is not None:
        estimator.feature_names_in_ = checked(state, "feature_names", (width,), kinds="O")
    return width


def checked(state: State, key: str, shape: tuple[int | None, ...], kinds: str = "f") -> Any:
    """The array under `key`, if it is finite and has this shape and one of these dtype kinds.

    None in the shape stands for any size.
    """
    array = state[key]
    if not (
        isinstance(array, np.ndarray)
        and array.dtype.kind in kinds
        and _has_shape(array, shape)
        and (array.dtype.kind != "f" or np.isfinite(array).all())
    ):
        raise ValueError(f"its array {key} has the wrong shape or values")
    return array


def checked_rows(state: State, key: str, shape: tuple[int | None, int | None]) -> Any:
    """Like `checked`, for dense or sparse rows of numbers."""
    if not (is_sparse(rows := state[key]) and _has_shape(rows, shape)):
        return checked(state, key, shape, "fu")
    checked({key: rows.data}, key, (None,), "fu")
    return rows


def checked_classes(state: State, key: str = "classes") -> Any:
    return checked(state, key, (None,), kinds="biufSUO")


def _has_shape(array: Any, shape: tuple[int | None, ...]) -> bool:
    sizes = zip(shape, array.shape, strict=False)
    return array.ndim == len(shape) and all(wanted in (None, size) for wanted, size in sizes)
