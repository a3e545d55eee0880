"""Tables with text and missing cells, to numbers."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import (
    _check_feature_names_in,
    check_array,
    check_is_fitted,
    validate_data,
)

from widemargin.state import State, checked, input_state, restore_input

_FEW_CATEGORIES = 32
_MOST_CATEGORIES = 256


class TableEncoder(TransformerMixin, BaseEstimator):
    """One-hot encode text columns, and fill the missing cells of the others.

    A missing number (NaN or None) becomes its column's mean in training. Missing text is a
    category of its own. A category that training lacked is 0 in all of its column's outputs.
    A column of more than 32 categories keeps only those that repeat, and at most the commonest 256.

    The output has the numeric columns in order, and then each text column's categories.

    Parameters
    ----------
    text_columns : tuple of int, default=()
        The positions, from 0, of the columns whose values are categories.

    Attributes
    ----------
    means_ : ndarray of shape (n_numeric_columns,)
    categories_ : list of list of str
        For each text column, the categories that have an output. Missing text is "".
    """

    _parameter_constraints: ClassVar = {"text_columns": [tuple, list]}

    def __init__(self, text_columns: Sequence[int] = ()) -> None:
        self.text_columns = text_columns

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find the means and the categories."""
        self._validate_params()
        numbers, texts = self._parts(X, reset=True)
        known = np.maximum(np.sum(~np.isnan(numbers), axis=0), 1)
        self.means_ = np.nansum(numbers / known, axis=0)
        self.categories_ = [_kept(Counter(cells)) for cells in texts]
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The rows as finite numbers, in float64."""
        check_is_fitted(self)
        numbers, texts = self._parts(X, reset=False)
        blocks = [np.where(np.isnan(numbers), self.means_, numbers)]
        for cells, categories in zip(texts, self.categories_, strict=True):
            places = {category: place for place, category in enumerate(categories)}
            codes = np.array([places.get(cell, -1) for cell in cells])
            blocks.append(codes[:, None] == np.arange(len(categories)))
        return np.hstack(blocks)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """A numeric column keeps its name, and a category is named as `colour=red`."""
        check_is_fitted(self)
        names = _check_feature_names_in(self, input_features)
        pairs = zip(self.text_columns, self.categories_, strict=True)
        encoded = [f"{names[at]}={category}" for at, categories in pairs for category in categories]
        return np.array([*names[self._numeric_columns()], *encoded], object)

    def _parts(self, X: Any, *, reset: bool) -> tuple[NDArray[np.float64], list[list[str]]]:
        cells = check_array(as_cells(X), dtype=None, ensure_all_finite=False, estimator=self)
        validate_data(self, X, reset=reset, skip_check_array=True)
        numbers = cells[:, self._numeric_columns()].astype(np.float64)
        if np.isinf(numbers).any():
            raise ValueError("Input X contains infinity. Use NaN for a value that is not known.")
        return numbers, [categories_of(cells[:, at]) for at in self.text_columns]

    def _numeric_columns(self) -> NDArray[np.intp]:
        numeric = np.setdiff1d(np.arange(self.n_features_in_), self.text_columns)
        if len(numeric) + len(self.text_columns) != self.n_features_in_:
            raise ValueError(
                f"text_columns must be distinct positions from 0 to {self.n_features_in_ - 1}, "
                f"not {self.text_columns}."
            )
        return numeric

    def _fitted_state(self) -> State:
        return input_state(self) | {"means": self.means_, "categories": self.categories_}

    def _restore(self, state: State) -> None:
        width = restore_input(self, state)
        self.means_ = checked(state, "means", (width - len(self.text_columns),))
        self._numeric_columns()
        self.categories_ = [[str(name) for name in names] for names in state["categories"]]
        if len(self.categories_) != len(self.text_columns):
            raise ValueError("its categories do not match its text columns")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def as_cells(X: Any) -> Any:
    """A data frame or nested lists as an array that keeps numbers and text apart."""
    if hasattr(X, "iloc"):
        return X.to_numpy(object, na_value=np.nan)
    return np.array(X, object) if isinstance(X, list | tuple) else X


def categories_of(cells: NDArray[Any]) -> list[str]:
    return [_category(cell) for cell in cells.tolist()]


def _category(cell: object) -> str:
    """A whole number has the same one as an int, a float or text."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def _kept(counts: Counter[str]) -> list[str]:
    if len(counts) <= _FEW_CATEGORIES:
        return sorted(counts)
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[:_MOST_CATEGORIES]
    return sorted(name for name in commonest if counts[name] > 1)
