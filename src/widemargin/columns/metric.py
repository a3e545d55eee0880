"""Column weights and warps, learnt from labelled rows."""

from dataclasses import KW_ONLY, replace
from numbers import Integral, Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import (
    _check_feature_names_in,
    _check_sample_weight,
    validate_data,
)

from widemargin.columns.embedding import GEOMETRIES, Embedding
from widemargin.columns.learning import (
    LeaveOneOutLogLoss,
    LeaveOneOutSquares,
    Loss,
    Objective,
    learn,
)
from widemargin.columns.warps import Bins, Floats
from widemargin.engine.resources import blas_threads
from widemargin.estimator import Estimator, Flag, Seed
from widemargin.state import State, checked, restore_input

# All empirical.
_FEWEST_BINS, _MOST_BINS, _ROWS_IN_A_BIN = 16, 32, 250
_FEWEST_STEPS, _MOST_STEPS = 32, 250
_MOST_ROWS, _MOST_CELLS, _FEWEST_ROWS = 30_000, 2**22, 2_000
"""Of the sample from which batches are drawn."""
LEAST_WEIGHT = 1e-6
"""As a share of the mean. It keeps a batch's matrix within float32."""


class MetricLearner(TransformerMixin, Estimator):
    """Rescale the columns so that distance between rows predicts the label.

    Each column passes through an increasing, piecewise-linear function, which is steep where the
    column matters and nearly level where it does not. The functions minimise the error of kernel
    ridge regression on rows that it has not seen, under a prior that weighs all columns alike.

    The input needs no scaling, and constant columns are dropped. Follow it with `KernelRidge` or an
    SVM of the same kernel at `gamma=1`, or with nearest neighbours: by Manhattan distance after
    "laplacian", and by Euclidean after "matern".

    Parameters
    ----------
    kernel : {"laplacian", "matern"}, default="laplacian"
        "laplacian" suits columns that act by thresholds. "matern" suits smooth functions.
    regression : bool, default=False
        Whether the labels are a quantity. Several quantities then share the distance.
    mix : bool, optional
        Whether to learn a linear mixing of the columns too, if there are at most 200. The default
        is to do so for "matern".
    flexibility : float, default=1.0
        How far the functions may depart from equal weights. Lower suits noisier labels.
    n_steps : int, default=None
        The number of gradient steps, each on a few hundred rows. None chooses by the rows' number.
    random_state : int, RandomState or None, default=0
        Draws the batches.

    Attributes
    ----------
    alpha_ : float
        The penalty of kernel ridge regression that was learnt with the functions.
    group_variance_ : float
        The variance of the groups' offsets, where the kernel's is 1. It is 0 without groups.
    columns_ : ndarray of shape (n_outputs,)
        The positions of the columns that are kept.
    feature_importances_ : ndarray of shape (n_features,)
        Each column's standard deviation after its function, as a share of the sum.
    """

    kernel: Annotated[str, StrOptions(set(GEOMETRIES))] = "laplacian"
    _: KW_ONLY
    regression: Flag = False
    mix: Annotated[bool | None, "boolean", None] = None
    flexibility: Annotated[float, Interval(Real, 0, 2, closed="right")] = 1.0
    n_steps: Annotated[int | None, Interval(Integral, 0, None, closed="left"), None] = None
    random_state: Seed = 0
    _needs_labels = True

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Learn the functions. `sample_weight` is each row's factor in the loss, as for ridge.

        With `groups`, the distance is one that predicts a group's rows from the other groups.
        """
        self._validate_params()
        is_values = self.regression
        table, labels = validate_data(self, X, y, y_numeric=is_values, multi_output=is_values)
        check_consistent_length(table, groups)
        random, geometry = check_random_state(self.random_state), GEOMETRIES[self.kernel]
        geometry = geometry if self.mix is None else replace(geometry, mixes=self.mix)
        given = _check_sample_weight(sample_weight, table, dtype=float, ensure_non_negative=True)
        counted = np.flatnonzero(given)
        sample = counted[_sample(len(counted), sample_size(self.n_features_in_), random)]
        if groups is not None:
            codes = np.unique(np.asarray(groups)[sample], return_inverse=True)[1]
            sample, groups = sample[codes.argsort(kind="stable")], np.sort(codes)
        mean_weight = float(given[sample].mean())
        weights = np.maximum(given[sample] / mean_weight, LEAST_WEIGHT).astype(np.float32)
        table = table[sample].astype(np.float64)
        varies = table.min(axis=0) < table.max(axis=0)
        self.columns_ = np.flatnonzero(varies) if varies.any() else np.arange(1)
        table = table[:, self.columns_]
        targets, frequencies, loss = self._objective(labels[sample])
        n_bins = int(np.clip(len(table) // _ROWS_IN_A_BIN, _FEWEST_BINS, _MOST_BINS))
        n_steps = usual_steps(len(counted)) if self.n_steps is None else self.n_steps

        # Small products gain nothing from threads, and would round differently with their number.
        with blas_threads(1):
            self._bins = Bins.at_quantiles(table, frequencies, n_bins)
            rows = self._bins.locate(table)
            embedding = Embedding(self._bins, rows, geometry, self.flexibility)
            objective = Objective(embedding, loss, rows, targets, weights, groups)
            learn(objective, frequencies, n_steps, np.random.default_rng(random.randint(2**31)))
            self._rises = embedding.rises()
        self._mix_by(embedding.mixing())
        alpha, self.group_variance_ = objective.variances()
        self.alpha_ = mean_weight * alpha
        spreads = rows.warp(self._rises).std(axis=0, dtype=np.float64)
        self.feature_importances_ = np.zeros(self.n_features_in_)
        self.feature_importances_[self.columns_] = spreads / (spreads.sum() or 1)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.float64]:
        """The rows in the learnt metric."""
        return self._points(self._queries(X))

    def _points(self, X: Floats) -> NDArray[np.float64]:
        """Of rows that have been checked."""
        return self._warp(X.take(self.columns_, axis=1))

    def _mix_by(self, mixing: Floats | None) -> None:
        self._mixing, self._warp = mixing, self._bins.warp(self._rises, mixing)

    def __getstate__(self) -> State:
        return {name: item for name, item in super().__getstate__().items() if name != "_warp"}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        if "_rises" in state:
            self._mix_by(self._mixing)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The names of the columns that are kept."""
        self._check_fitted()
        return np.asarray(_check_feature_names_in(self, input_features)[self.columns_])

    def _objective(self, labels: NDArray[Any]) -> tuple[NDArray[Any], Floats, Loss]:
        """The targets, how often each row is drawn, and the loss."""
        if self.regression:
            values = standardised(labels.reshape(len(labels), -1))
            # The likelihood has the less noisy gradient, but trusts the kernel to fit the data.
            loss = Loss() if self.kernel == "matern" else LeaveOneOutSquares()
            return values, np.ones(len(values)), loss
        _, codes, counts = np.unique(labels, return_inverse=True, return_counts=True)
        # A class's share of a batch goes as the root of its size, so that rare ones are seen.
        shares = counts / len(codes)
        targets = (np.eye(len(counts)) - shares).astype(np.float32)[codes]
        return targets, counts[codes] ** -0.5, LeaveOneOutLogLoss(shares)

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "alpha": self.alpha_,
            "group_variance": self.group_variance_,
            "columns": self.columns_,
            "importances": self.feature_importances_,
            "centres": self._bins.centres,
            "spreads": self._bins.spreads,
            "edges": self._bins.edges,
            "rises": self._rises,
            "mixing": self._mixing,
        }

    def _restore(self, state: State) -> None:
        width = restore_input(self, state)
        self.alpha_ = float(state["alpha"])
        self.group_variance_ = float(state.get("group_variance", 0))
        self.feature_importances_ = checked(state, "importances", (width,))
        self.columns_ = checked(state, "columns", (None,), "i")
        kept = len(self.columns_)
        centres, spreads = (checked(state, key, (kept,)) for key in ("centres", "spreads"))
        self._rises = checked(state, "rises", (kept, None))
        edges = checked(state, "edges", (kept, self._rises.shape[1] + 1))
        self._bins = Bins(centres, spreads, edges)
        mixing = None if state["mixing"] is None else checked(state, "mixing", (kept, kept))
        if not (self._rises.size and 0 <= self.columns_.min() <= self.columns_.max() < width):
            raise ValueError("it keeps columns that it does not have")
        if spreads.min() <= 0:
            raise ValueError("its columns' spreads are not positive")
        self._mix_by(mixing)


def standardised(columns: Floats) -> Floats:
    """Each with a mean of 0 and, unless it is constant, a variance of 1."""
    values = columns / np.abs(columns).max(axis=0, initial=np.finfo(float).tiny)
    spreads = values.std(axis=0)
    return np.asarray((values - values.mean(axis=0)) / np.where(spreads, spreads, 1))


def usual_steps(n_rows: int) -> int:
    """More rows support a finer distance, which takes longer to find."""
    return int(np.clip(n_rows ** (2 / 3) / 5.2, _FEWEST_STEPS, _MOST_STEPS))


def sample_size(n_columns: int) -> int:
    """The most rows that a distance is learnt from."""
    return int(np.clip(_MOST_CELLS // n_columns, _FEWEST_ROWS, _MOST_ROWS))


def _sample(n_rows: int, size: int, random: np.random.RandomState) -> NDArray[np.intp]:
    return np.arange(n_rows) if n_rows <= size else np.sort(random.permutation(n_rows)[:size])
