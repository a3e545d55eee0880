"""What the five kinds of SVM share."""

import warnings
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import cached_property, partial
from numbers import Integral, Real
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import (
    _check_sample_weight,
    check_array,
    check_is_fitted,
    validate_data,
)

from widemargin.engine.kernel import KINDS, Kernel
from widemargin.engine.machine import Machine
from widemargin.engine.rows import DTYPES, Rows, dense, is_sparse, variance
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, train
from widemargin.engine.watch import shown
from widemargin.state import State, checked, checked_rows, input_state, restore_input

Floats = NDArray[np.float64]

C_CONSTRAINT = {"C": [Interval(Real, 0, None, closed="right")]}
NU_CONSTRAINT = {"nu": [Interval(Real, 0, 1, closed="right")]}


class SupportVectorMachine(BaseEstimator):
    """A subclass names its formulation, and says how labels become a training set."""

    _formulation: ClassVar[str]
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        "kernel": [StrOptions(set(KINDS)), callable],
        "degree": [Interval(Integral, 0, 2**31, closed="left")],
        "gamma": [StrOptions({"scale", "auto"}), Interval(Real, 0, None, closed="left")],
        "coef0": [Interval(Real, None, None, closed="neither")],
        "tol": [Interval(Real, 0, None, closed="neither")],
        "shrinking": ["boolean"],
        "cache_size": [StrOptions({"auto"}), Interval(Real, 0, None, closed="neither")],
        "verbose": ["verbose"],
        "max_iter": [Interval(Integral, -1, None, closed="left")],
        "n_jobs": [None, Integral],
        "warm_start": ["boolean"],
    }

    kernel: str | Callable[[Any, Any], Any]
    degree: int
    gamma: float | str
    coef0: float
    tol: float
    cache_size: float | str
    verbose: bool | int
    max_iter: int
    n_jobs: int | None
    warm_start: bool

    def _keep(self, parameters: dict[str, Any]) -> None:
        """Store a constructor's `locals()`."""
        for name, value in parameters.items():
            if name != "self":
                setattr(self, name, value)

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : array or sparse matrix of shape (n_samples, n_features)
            With a precomputed kernel, the kernel matrix of the training rows.
        y : array of shape (n_samples,)
        sample_weight : array of shape (n_samples,), optional
            Each row's factor on C. A row whose weight is not positive is left out.
        """
        self._validate_params()
        # A fit that fails or is interrupted leaves no mixture of two models.
        last = self.__dict__.pop("_machine", None)
        data = self._training_set(*self._training_input(X, y))
        weights = self._row_weights(data, checked_weights(sample_weight, data.X))
        path = Path(
            self._settings(data.X.shape[1], partial(variance, data.X)),
            [self._cost],
            weights,
            start=last if self.warm_start and _can_start(last, data) else None,
        )
        with shown("Fitting") if self.verbose else nullcontext():
            fit = self._train(data, path)
        self._adopt(fit, fit.machine(), data.X.shape)
        if callable(self.kernel):
            self._training_rows = X
        if not fit.converged:
            warnings.warn(self._unconverged_message(), ConvergenceWarning, stacklevel=2)
        return self

    def _training_input(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Rows, Any]:
        if callable(self.kernel):
            X = dense(self.kernel(X, X))
        labels = {"y": y} if self.__sklearn_tags__().target_tags.required else {}
        found = validate_data(self, X, **labels, **self._input_options())
        rows, y = found if labels else (found, None)
        if self._is_table and rows.shape[0] != rows.shape[1]:
            raise ValueError(
                "Precomputed matrix must be a square matrix. "
                f"Input is a {rows.shape[0]}x{rows.shape[1]} matrix."
            )
        return rows, y

    def _input_options(self) -> dict[str, Any]:
        if self._is_table:
            return {"dtype": np.float64, "order": "C"}
        return {"dtype": DTYPES, "order": "C", "accept_sparse": "csr"}

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        raise NotImplementedError

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        return sample_weight

    def _settings(self, width: int, variance: Callable[[], float]) -> Settings:
        """`variance` gives that of the training values, which only gamma="scale" needs."""
        kind = "precomputed" if callable(self.kernel) else self.kernel
        kernel = Kernel(kind)
        if kind not in ("linear", "precomputed"):
            if self.gamma == "scale":
                gamma = 1 / (width * spread) if (spread := variance()) else 1.0
            else:
                gamma = 1 / width if self.gamma == "auto" else float(self.gamma)
            kernel = Kernel(kind, gamma, float(self.coef0), int(self.degree))
        return Settings(
            self._formulation,
            kernel,
            nu=float(getattr(self, "nu", 0)),
            epsilon=float(getattr(self, "epsilon", 0)),
            tolerance=float(self.tol),
            most_steps=int(self.max_iter),
        )

    @property
    def _cost(self) -> float:
        return float(getattr(self, "C", 1))

    @property
    def _is_table(self) -> bool:
        return callable(self.kernel) or self.kernel == "precomputed"

    def _train(self, data: TrainingSet, path: Path) -> Fit:
        [[fit]] = train(data, [path], self.n_jobs, self.cache_size)
        return fit

    def _adopt(self, fit: Fit, machine: Machine, shape: tuple[int, int]) -> None:
        self.__dict__.pop("support_vectors_", None)
        self._machine, self._steps = machine, fit.steps
        self.kkt_gap_ = fit.gaps
        self.fit_status_ = int(not fit.converged)
        self.shape_fit_ = shape

    def _unconverged_message(self) -> str:
        limit = f"max_iter={self.max_iter}" if self.max_iter >= 0 else "at its own limit"
        return (
            f"Solver terminated early ({limit}), with a KKT gap of {self.kkt_gap_.max():.3g} "
            f"against tol={self.tol}. Consider scaling the features, or a smaller C."
        )

    def _queries(self, X: ArrayLike) -> Rows:
        check_is_fitted(self)
        if not callable(self.kernel):
            return validate_data(self, X, reset=False, **self._input_options())
        values = check_array(dense(self.kernel(X, self._training_rows)))
        if values.shape[1] != self.shape_fit_[0]:
            raise ValueError("The kernel must return one column for each training row.")
        return values

    def _decide(self, X: ArrayLike) -> Floats:
        """The decision values as [row][pair], with LIBSVM's signs."""
        queries = self._queries(X)
        return self._machine.decide(queries, self.n_jobs)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's values are positive for the second."""
        return -1 if len(self._machine.n_support) == 2 else 1

    @property
    def support_(self) -> NDArray[np.int32]:
        """The training rows that are support vectors."""
        return self._fitted_machine().support

    @cached_property
    def support_vectors_(self) -> Rows:
        """The support vectors, in float64. Empty with a precomputed or callable kernel."""
        return self._fitted_machine().support_vectors.astype(np.float64, copy=False)

    @property
    def n_support_(self) -> NDArray[np.int32]:
        """The number of support vectors in each class."""
        return self._fitted_machine().n_support

    @property
    def dual_coef_(self) -> Rows:
        """Each support vector's coefficient against each other class. Sparse after a sparse fit."""
        machine = self._fitted_machine()
        coef, vectors = self._sign * machine.dual_coef, machine.support_vectors
        return type(vectors)(coef) if is_sparse(vectors) else coef

    @property
    def intercept_(self) -> Floats:
        """The constant in each decision function."""
        return self._fitted_machine().intercept * self._sign

    @property
    def coef_(self) -> Rows:
        """The weights of each decision function, with the linear kernel only."""
        if self.kernel != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        machine = self._fitted_machine()
        coef = self._sign * machine.linear_weights()
        if is_sparse(coef):
            coef = type(machine.support_vectors)(coef)
        (coef.data if is_sparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def n_iter_(self) -> Any:
        """The solver's steps: for a classifier, one count for each class pair."""
        has_pairs = len(self._fitted_machine().n_support) > 1
        return (
            self._steps.clip(max=2**31 - 1).astype(np.int32) if has_pairs else int(self._steps[0])
        )

    def _fitted_machine(self) -> Machine:
        check_is_fitted(self)
        return self._machine

    def _fitted_state(self) -> dict[str, Any]:
        machine = self._machine
        return input_state(self) | {
            "kernel": asdict(machine.kernel),
            "support": machine.support,
            "support_vectors": machine.support_vectors,
            "n_support": machine.n_support,
            "dual_coef": machine.dual_coef,
            "intercept": machine.intercept,
            "kkt_gap": self.kkt_gap_,
            "steps": self._steps,
            "fit_status": self.fit_status_,
            "n_samples": self.shape_fit_[0],
        }

    def _restore(self, state: State, n_classes: int = 1) -> None:
        width = restore_input(self, state)
        self.shape_fit_ = (int(state["n_samples"]), width)
        self._machine = _checked_machine(state, n_classes, self.shape_fit_)
        self.kkt_gap_ = checked(state, "kkt_gap", self._machine.intercept.shape)
        self._steps = checked(state, "steps", self._machine.intercept.shape, "i")
        self.fit_status_ = int(state["fit_status"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_machine")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = self.kernel != "precomputed"
        return tags


def checked_weights(sample_weight: ArrayLike | None, X: Rows) -> Floats:
    if sample_weight is None:
        return np.ones(X.shape[0])
    weights: Floats = _check_sample_weight(sample_weight, X, dtype=np.float64).clip(min=0)
    if not weights.any():
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    return weights


def _can_start(last: Machine | None, data: TrainingSet) -> bool:
    """Any coefficients can be made a feasible start, as long as each has a place."""
    return (
        last is not None
        and len(last.n_support) == data.n_classes
        and last.support.max(initial=0) < data.X.shape[0]
    )


def _checked_machine(state: State, n_classes: int, shape: tuple[int, int]) -> Machine:
    kernel = Kernel(**state["kernel"])
    kernel = replace(kernel, gamma=float(kernel.gamma), coef0=float(kernel.coef0))
    kernel.native()
    support = checked(state, "support", (None,), "i")
    n_support = checked(state, "n_support", (n_classes,), "i")
    is_table = kernel.kind == "precomputed"
    if (
        ((n_support < 0) | (n_support > len(support))).any()
        or n_support.sum() != len(support)
        or ((support < 0) | (support >= shape[is_table])).any()
    ):
        raise ValueError("its support vectors do not add up")
    return Machine(
        kernel,
        support.astype(np.int32),
        checked_rows(state, "support_vectors", (0, 0) if is_table else (len(support), shape[1])),
        n_support.astype(np.int32),
        checked(state, "dual_coef", (max(n_classes - 1, 1), len(support))).astype(np.float64),
        checked(state, "intercept", (max(n_classes * (n_classes - 1) // 2, 1),)).astype(np.float64),
    )
