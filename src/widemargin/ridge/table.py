"""One member of a table's model: a Gaussian process in a distance that it learns."""

from copy import copy
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import RegressorMixin, is_classifier
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import _check_sample_weight, validate_data

from widemargin.columns.derived import operands_of, telling_pairs, with_derived
from widemargin.columns.embedding import GEOMETRIES
from widemargin.columns.metric import LEAST_WEIGHT, MetricLearner, sample_size, usual_steps
from widemargin.engine.kernel import Kernel
from widemargin.engine.resources import blas_threads
from widemargin.engine.rows import Floats, chunks, in_chunks
from widemargin.engine.tasks import Map, in_threads, portion
from widemargin.estimator import (
    COUNT,
    AgainstTheRest,
    Estimator,
    Flag,
    Positions,
    Positive,
    Threads,
)
from widemargin.ridge.cells import CellRidge, Solver, System, sums_by
from widemargin.ridge.cuts import Indices
from widemargin.ridge.landmarks import BLOCK_ROWS
from widemargin.ridge.trend import Trend
from widemargin.state import State, checked, class_codes, restore_input


class TableMachine(Estimator):
    """The sum of a linear part, kernel ridge in a learnt distance, and an offset for each id.

    It takes the numbers that `KernelEncoder` gives. `tune` averages several of these.

    Parameters
    ----------
    kernel : {"laplacian", "matern"} or None, default="laplacian"
        With None, the linear part is all.
    mix : bool, default=False
        Whether the distance mixes the columns.
    derive : bool, default=False
        Whether the distance may gain differences and ratios of two columns.
    linear : bool, default=False
        Whether a linear part comes first. The kernel then fits what that leaves.
    trends : tuple of int, default=()
        The columns that the distance does not see.
    has_ids : bool, default=False
        Whether the last column numbers the rows' groups from 0, with -1 for an unknown one.
    alpha : float, default=1
        The ridge penalty, as a multiple of the one that is learnt with the distance.
    loss : {"squared", "absolute"}, default="squared"
    compact : int, optional
        About the most bytes that it may take. It then has no cells, and so no training row.
    n_jobs : int, optional
    random_state : int, default=0

    Attributes
    ----------
    trend_ : Trend or None
    derived_ : ndarray of shape (n_derived, 3)
        Whether each is a ratio, and its two operands. They follow the columns of the distance.
    metric_ : MetricLearner or None
    ridge_ : CellRidge or None
        A function of the points that `metric_` gives.
    offsets_ : ndarray of shape (n_ids + 1, n_outputs)
        The last row is that of an unknown id, and is all that there is without ids.
    """

    kernel: Annotated[str | None, StrOptions(set(GEOMETRIES)), None] = "laplacian"
    mix: Flag = False
    derive: Flag = False
    linear: Flag = False
    trends: Positions = ()
    has_ids: Flag = False
    alpha: Positive = 1.0
    loss: Annotated[str, StrOptions({"squared", "absolute"})] = "squared"
    compact: Annotated[int | None, COUNT, None] = None
    n_jobs: Threads = None
    random_state: Annotated[int, "random_state"] = 0

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the distance, and fit all rows in it."""
        rows, labels = validate_data(self, X, y, dtype=np.float64)
        weights = _check_sample_weight(sample_weight, rows, ensure_non_negative=True)
        self.cross_fit(rows, labels, weights, None, np.full(len(rows), -1))
        return self

    @blas_threads(1)
    def cross_fit(
        self,
        X: Floats,
        y: NDArray[Any],
        weights: Floats,
        groups: Indices | None,
        held: Indices,
        run: Map | None = None,
        like: Self | None = None,
    ) -> Floats:
        """Fit checked rows, and return the held-out ones' values as [row][output].

        `held` is as in `System`. The held-out rows have no say in the distance, the linear part or
        the landmarks, but the cells hold them. y may have a column for each of several labels.
        The distance and the linear part are taken from `like`, if it is given.
        """
        self._validate_params()
        self.n_features_in_, random = X.shape[1], np.random.default_rng(self.random_state)
        ids = X[:, -1].astype(np.intp) if self.has_ids else None
        if ids is not None and groups is None:
            groups = np.where(ids < 0, ids.max() + 1 + np.arange(len(ids)), ids)
        X, targets, train = X[:, : X.shape[1] - self.has_ids], self._targets(y), held < 0
        weights = np.maximum(weights / weights.mean(), LEAST_WEIGHT)
        sample = random.permutation(np.flatnonzero(train))[: sample_size(X.shape[1])]

        self.trend_: Trend | None = None
        self.metric_: MetricLearner | None = None
        self.ridge_: CellRidge | None = None
        self.derived_, self.offsets_ = np.empty((0, 3), np.intp), np.zeros((1, targets.shape[1]))
        if like:
            self.trend_, self.metric_, self.derived_ = like.trend_, like.metric_, like.derived_
        elif self.linear or not self.kernel:
            self.trend_ = Trend.fit(X[sample], targets[sample], weights[sample])
            if not self.kernel and y.ndim == 1 and targets.shape[1] > 2:
                self.trend_ = self.trend_.discriminant(X[sample], targets[sample].argmax(axis=1))
        if not self.trend_:
            self.offsets_ += np.average(targets[train], axis=0, weights=weights[train])
        left = targets - (self.trend_.values(X) if self.trend_ else self.offsets_)
        if not self.kernel:
            return np.asarray(targets - left)[~train]

        unit = np.abs(left[train]).mean(axis=0).clip(min=1e-100)
        unit[np.ptp(targets[train], axis=0) == 0] = 1  # Such as a class that is only held out.
        system = System(X, left / unit, 1 / weights, groups, held)
        share, run = len(sample) / (len(sample) + len(X)), run or self._locally
        if not self.metric_:
            with portion(0, share):
                labels = y if is_classifier(self) and y.ndim == 1 else system.targets
                task = self, system[sample], labels[sample], usual_steps(train.sum())
                [learnt] = run(TableMachine._learn, [task])
            self.metric_, self.derived_ = learnt.metric_, learnt.derived_
        with portion(share, 1 - share):
            counts = np.unique(y, return_counts=True)[1] if is_classifier(self) else [np.inf]
            system, solver = self._embedded(system, random, run)
            ridge, errors, offsets = self._solve(system, solver, ids, min(counts))
        self.ridge_, self.offsets_ = ridge.times(np.diag(unit)), self.offsets_ + unit * offsets
        return np.asarray(targets[~train] - unit * errors)

    def output(self, at: int, unit: float = 1) -> Self:
        """The model of one of several labels, times its unit. It shares this one's rows."""
        part, factors = copy(self), unit * np.eye(self.offsets_.shape[1])[:, [at]]
        part.trend_ = self.trend_ and self.trend_.times(factors)
        part.ridge_ = self.ridge_ and self.ridge_.times(factors)
        part.offsets_ = self.offsets_ @ factors
        return part

    def variance(self, X: Floats) -> Floats:
        """Of a new label at each row, up to a factor."""
        if not (self.metric_ and self.ridge_):
            return np.ones(len(X))
        noise = self.alpha * self.metric_.alpha_ + self.metric_.group_variance_
        ridge, rows = self.ridge_, X[:, : X.shape[1] - self.has_ids]
        return in_chunks(lambda part: ridge.variance(self.points(part), noise), rows, BLOCK_ROWS)

    def points(self, X: Floats) -> Floats:
        """Of rows without their ids."""
        assert self.metric_
        return self.metric_._points(self._measured(X))

    def _measured(self, X: Floats) -> Floats:
        """The columns of the distance. One that is made constant is one that it drops."""
        if self.trends:
            X = X.copy()
            X[:, list(self.trends)] = 0
        return with_derived(X, self.derived_)

    def _learn(self, sample: System, labels: NDArray[Any], n_steps: int) -> Self:
        """Learn the distance, and again if its errors call for more columns or for new weights."""
        X, random = np.asarray(sample.points, np.float64), np.random.default_rng(self.random_state)
        options = {"mix": self.mix, "n_steps": n_steps, "random_state": self.random_state}

        def learn(weights: Floats) -> MetricLearner:
            learner = MetricLearner(str(self.kernel), regression=labels.ndim == 2)
            learner.set_params(**options)
            self.metric_ = learner.fit(self._measured(X), labels, weights, sample.groups)
            return learner

        weights = 1 / sample.penalties
        operands, n_rows = operands_of(X, learn(weights).feature_importances_)
        if self.derive and n_rows:
            system, solver = self._embedded(sample[np.arange(min(n_rows, len(X)))], random)
            self.derived_ = telling_pairs(X[:n_rows], operands, solver.errors(system))
            if len(self.derived_):
                learn(weights)
        if self.loss == "absolute":
            system, solver = self._embedded(sample, random)
            learn(weights * system.penalties / solver.for_absolute_errors(system).penalties)
        return self

    def _embedded(
        self, rows: System, random: np.random.Generator, run: Map | None = None
    ) -> tuple[System, Solver]:
        """From a system that has the rows in place of points, and 1 / weight as its penalties."""
        assert self.metric_
        points = np.empty((len(rows.points), len(self.metric_.columns_)), np.float32)
        found = self._locally(self.points, zip(chunks(rows.points, BLOCK_ROWS), strict=True))
        for block, values in zip(chunks(points, BLOCK_ROWS), found, strict=True):
            block[:] = values
        penalties = rows.penalties * self.alpha * self.metric_.alpha_
        kernel, between = Kernel(str(self.kernel)), self.metric_.group_variance_
        solver = Solver(kernel, between, random, run or self._locally)
        return replace(rows, points=points, penalties=penalties), solver

    @property
    def _locally(self) -> Map:
        return partial(in_threads, n_jobs=self.n_jobs)

    def _solve(
        self, system: System, solver: Solver, ids: Indices | None, least_class: float
    ) -> tuple[CellRidge, Floats, Floats]:
        """The function, its errors on the held-out rows, and the ids' offsets."""
        assert self.metric_
        system = solver.for_absolute_errors(system) if self.loss == "absolute" else system
        if self.compact:
            used = sum(np.asarray(each).nbytes for each in self.metric_._fitted_state().values())
            ridge, errors, residuals = solver.fit_compact(system, self.compact - used)
        else:
            ridge, errors, residuals = solver.fit(system, least_class)
        if ids is None:
            return ridge, errors, np.zeros(1)
        # The best linear unbiased predictor, as in a mixed model.
        known, shares = ids >= 0, solver.between / system.penalties[:, None]
        sums = sums_by(ids[known], (shares * np.c_[residuals, np.ones(len(ids))])[known])
        return ridge, errors, np.pad(sums[:, :-1] / (1 + sums[:, -1:]), ((0, 1), (0, 0)))

    def _targets(self, y: NDArray[Any]) -> Floats:
        return np.asarray(y, np.float64).reshape(len(y), -1)

    def _input_options(self) -> dict[str, Any]:
        return {"dtype": np.float64}

    def _decide(self, rows: Floats) -> Floats:
        values = in_chunks(self._values, rows, 2**22 / rows.shape[1])
        return values[:, 0] if values.shape[1] == 1 else values

    def _values(self, X: Floats) -> Floats:
        if self.has_ids:
            ids, X = X[:, -1].clip(-1, len(self.offsets_) - 1).astype(np.intp), X[:, :-1]
        values: Floats = self.offsets_[ids if self.has_ids else -1]
        if self.trend_:
            values = values + self.trend_.values(X)
        if self.ridge_:
            values = values + self.ridge_.values(self.points(X), self.n_jobs)
        return values if values.ndim == 2 else np.tile(values, (len(X), 1))

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "trend": self.trend_ and vars(self.trend_),
            "derived": self.derived_,
            "metric": self.metric_,
            "ridge": self.ridge_ and self.ridge_.state(),
            "offsets": self.offsets_,
        }

    def _restore(self, state: State) -> None:
        self._validate_params()
        width = restore_input(self, state) - self.has_ids
        n_classes = len(getattr(self, "classes_", ()))
        n_outputs = n_classes if n_classes > 2 else 1
        self.offsets_ = checked(state, "offsets", (None, n_outputs))
        self.derived_, self.metric_ = checked(state, "derived", (None, 3), "i"), state["metric"]
        self.trend_ = state["trend"] and Trend.restored(state["trend"], width, n_outputs)
        self.ridge_, columns = None, [*self.derived_[:, 1:].flat, *self.trends]
        if not (len(self.offsets_) and np.isin(columns, range(width)).all()):
            raise ValueError("it reads columns that it does not have")
        if self.kernel:
            metric, n_measured = self.metric_, width + len(self.derived_)
            if not (isinstance(metric, MetricLearner) and metric.n_features_in_ == n_measured):
                raise ValueError("its distance does not fit its columns")
            shape = len(metric.columns_), n_outputs
            self.ridge_ = CellRidge.restored(state["ridge"], Kernel(self.kernel), *shape)


class TableRegressor(RegressorMixin, TableMachine):
    """A `TableMachine` of values."""

    def predict(self, X: ArrayLike) -> Floats:
        """One value for each row."""
        return self._decide(self._queries(X))


class TableClassifier(AgainstTheRest, TableMachine):
    """A `TableMachine` on targets of 1 for a row's own class and -1 for each other."""

    def _targets(self, y: NDArray[Any]) -> Floats:
        if y.ndim == 2:  # Several labels, each of the codes 0 and 1.
            self.classes_ = np.arange(2)
            return np.asarray(2.0 * y - 1)
        self.classes_, codes = class_codes(y)
        signs = np.where(codes[:, None] == np.arange(len(self.classes_)), 1.0, -1.0)
        return signs[:, 1:] if len(self.classes_) == 2 else signs
