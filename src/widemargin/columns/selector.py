"""Univariate feature selection."""

import warnings
from collections.abc import Iterator
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.feature_selection import SelectorMixin, f_classif, f_regression
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.engine.rows import DTYPES, Rows, is_sparse
from widemargin.estimator import Count, Estimator, Flag
from widemargin.state import State, checked, restore_input

_BLOCK_VALUES = 2**21


class FeatureSelector(SelectorMixin, Estimator):
    """Keep the k features with the largest F statistic against the labels.

    It chooses as scikit-learn's `SelectKBest` does, but holds no function, so that a model file
    can store it. Constant features come last, and a tie goes to the earlier feature.

    Parameters
    ----------
    k : int, default=10
        With fewer features than this, all are kept.
    regression : bool, default=False
        Whether the labels are a quantity.

    Attributes
    ----------
    ranking_ : ndarray of shape (min(k, n_features),)
        The positions of the kept features, best first.
    """

    k: Count = 10
    _: KW_ONLY
    regression: Flag = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Rank the features."""
        self._validate_params()
        rows, y = validate_data(self, X, y, accept_sparse="csr", dtype=DTYPES)
        test = f_regression if self.regression else f_classif
        with warnings.catch_warnings(action="ignore"):  # They concern constant features.
            scores = np.concatenate([test(block, y)[0] for block in _column_blocks(rows)])
        # Rounding can turn the infinite F of a perfect correlation into a huge negative one.
        self.ranking_ = np.argsort(-np.abs(scores), kind="stable")[: self.k]
        return self

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"ranking": self.ranking_}

    def _restore(self, state: State) -> None:
        width = restore_input(self, state)
        self.ranking_ = checked(state, "ranking", (min(self.k, width),), "i")
        if not 0 <= self.ranking_.min() <= self.ranking_.max() < width:
            raise ValueError("it selects features that it does not have")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _column_blocks(X: Rows) -> Iterator[Rows]:
    if is_sparse(X):
        yield X.astype(np.float64)
        return
    step = 1 + _BLOCK_VALUES // len(X)
    for first in range(0, X.shape[1], step):
        # The statistic comes from sums of squares, in which a large offset would drown the spread.
        yield X[:, first : first + step] - X[0, first : first + step].astype(np.float64)
