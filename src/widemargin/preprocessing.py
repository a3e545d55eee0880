"""Scaling as `svm-scale` does it."""

from dataclasses import KW_ONLY
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_array, validate_data

from widemargin.engine.rows import DTYPES, Rows, dense, is_sparse
from widemargin.engine.scaled import ScaledBytes, scaled
from widemargin.estimator import Estimator, Flag
from widemargin.state import State, checked

# Narrow rows take little room, and a k-d tree wants them as they are.
_NARROW = 16
# Of outliers. All empirical.
_FEWEST_VALUES = 20
_MOST_SHARE, _MOST_OF_FEW = 0.005, 2
_RANGES = 5
"""How far an outlier lies from the rest, in the rest's ranges."""
_TAIL, _TAIL_SPREADS = 5, 30
"""And in the spread of the rest's last few, which is wide where a long tail is natural."""


class RangeScaler(OneToOneFeatureMixin, TransformerMixin, Estimator):
    """Scale each column so that its training values span a range.

    A column that is constant in training becomes 0, whatever it holds later: this is where
    `MinMaxScaler` differs. Sparse rows stay sparse if the scaling keeps their zeros at zero, and
    are made dense otherwise.

    Parameters
    ----------
    feature_range : tuple (low, high), default=(-1, 1)
        Where each column's least and greatest training values go.
    clip : bool, default=False
        Whether new values are held within the range too.
    robust : bool, default=False
        Whether a column's range leaves out a few values that lie several ranges beyond all its
        others. It is for dense rows, and best used with `clip`.

    Attributes
    ----------
    data_min_, data_max_ : ndarray of shape (n_features,)
        Each column's least and greatest training value.
    """

    feature_range: Annotated[tuple[float, float], tuple, list] = (-1, 1)
    _: KW_ONLY
    clip: Flag = False
    robust: Flag = False
    _fitted_attribute = "data_max_"

    def fit(self, X: ArrayLike, y: None = None) -> Self:
        """Find each column's range."""
        self._start_fit()
        self._bounds()
        rows = validate_data(self, X, **self._input_options())
        low, high = (dense(end(axis=0)).ravel().astype(np.float64) for end in (rows.min, rows.max))
        if self.robust and not is_sparse(rows):
            low, high = np.transpose([usual_range(column) for column in rows.T])
        if (is_huge := high / 2 - low / 2 > np.finfo(np.float64).max / 2).any():
            raise ValueError(
                f"The range of the feature at index {is_huge.argmax()} overflows float64. "
                "Divide that feature by a constant."
            )
        self.data_min_, self.data_max_ = low, high
        return self

    def transform(self, X: ArrayLike) -> Rows:
        """Scale the rows. The result is float32 for float32 input, and float64 for any other."""
        result = _map_columns(self._queries(X), self._terms())
        if self.clip:
            values = result.data if is_sparse(result) else result
            varies = (self.data_min_ < self.data_max_)[result.indices if is_sparse(result) else ...]
            np.clip(values, *self._bounds(), out=values, where=varies)
        return result

    def inverse_transform(self, X: ArrayLike) -> Rows:
        """Undo the scaling. A constant column gets its training value back."""
        self._check_fitted()
        rows = check_array(X, **self._input_options())
        if rows.shape[1] != self.n_features_in_:
            raise ValueError(f"X has {rows.shape[1]} features, but needs {self.n_features_in_}.")
        low, high = self._bounds()
        with np.errstate(divide="ignore", over="ignore"):
            unit = (high - low) / (self.data_max_ - self.data_min_)
        return _map_columns(rows, np.stack([np.full_like(unit, low), unit, self.data_min_]))

    def _for_engine(self, X: Any) -> Rows:
        """`transform`, for an estimator of ours: it can scale bytes as it reads them."""
        is_bytes = isinstance(X, np.ndarray) and X.dtype == np.uint8
        if is_bytes and X.shape[1] > _NARROW and not self.clip:
            return ScaledBytes(np.ascontiguousarray(X), self._terms())
        return self.transform(X)

    def _terms(self) -> NDArray[np.float64]:
        low, high = self._bounds()
        unit = (self.data_max_ - self.data_min_) / (high - low)
        varies = unit > 0
        return np.stack([self.data_min_, np.where(varies, unit, np.inf), np.where(varies, low, 0)])

    def _bounds(self) -> tuple[float, float]:
        bounds = np.asarray(self.feature_range, np.float64)
        if bounds.shape != (2,) or not -np.inf < bounds[0] < bounds[1] < np.inf:
            raise ValueError(
                f"feature_range must be (low, high) with low < high, not {self.feature_range}."
            )
        return float(bounds[0]), float(bounds[1])

    def _input_options(self) -> dict[str, Any]:
        return {"accept_sparse": "csr", "dtype": DTYPES}

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"data_min": self.data_min_, "data_max": self.data_max_}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._bounds()
        self.data_min_ = checked(state, "data_min", (self.n_features_in_,)).astype(np.float64)
        self.data_max_ = checked(state, "data_max", (self.n_features_in_,)).astype(np.float64)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _map_columns(X: Rows, terms: NDArray[np.float64]) -> Rows:
    dtype = np.float32 if X.dtype == np.float32 else np.float64
    origin, unit, base = terms
    if is_sparse(X) and not (base - origin / unit).any():
        result = X.astype(dtype)
        result.data[:] = X.data / unit[X.indices]
        return result
    return scaled(dense(X), terms, dtype)


def usual_range(values: NDArray[Any]) -> tuple[float, float]:
    """The range without values so far out that they can only be mistakes. NaN is ignored."""
    ranked = np.sort(values[~np.isnan(values)]).astype(np.float64)
    if len(ranked) < _FEWEST_VALUES:
        return ranked.min(initial=np.inf), ranked.max(initial=-np.inf)
    return -_usual_end(-ranked[::-1]), _usual_end(ranked)


def _usual_end(ranked: NDArray[np.float64]) -> float:
    most = max(int(_MOST_SHARE * len(ranked)), _MOST_OF_FEW)
    ends = np.arange(len(ranked) - most - 1, len(ranked) - 1)
    with np.errstate(over="ignore"):
        gaps, ranges = ranked[ends + 1] - ranked[ends], ranked[ends] - ranked[most]
        least = np.maximum(_RANGES * ranges, _TAIL_SPREADS * (ranked[ends] - ranked[ends - _TAIL]))
    cuts = ends[(gaps > least) & (ranges > 0)]
    return float(ranked[cuts[0] if len(cuts) else -1])
