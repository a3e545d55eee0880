"""What the five kinds of SVM share: parameters, fitting, fitted attributes and stored state."""

import warnings
from collections.abc import Callable
from dataclasses import fields
from functools import cached_property, partial
from math import comb
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import _check_sample_weight, check_array, validate_data

from widemargin.engine.expansion import Summary
from widemargin.engine.gram import Gram
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import KERNELS
from widemargin.engine.machine import Machine
from widemargin.engine.rows import Floats, Rows, dense, is_sparse, variance
from widemargin.engine.scaled import ScaledBytes
from widemargin.engine.tasks import shown
from widemargin.engine.training import Fit, Path, Settings, Trainer, TrainingSet, train
from widemargin.estimator import NON_NEGATIVE, Flag, KernelMachine, Positive, Verbose, check_square
from widemargin.state import State, checked, checked_rows

Cost = Annotated[float, Interval(Real, 0, None, closed="right")]
Share = Annotated[float, Interval(Real, 0, 1, closed="right")]


class SupportVectorMachine(KernelMachine):
    """A subclass names its formulation, and says how any labels enter the training set.

    The engine's `Machine` is the model, and scikit-learn's fitted attributes are read from it.
    """

    _formulation: ClassVar[str]
    _fitted_attribute = "_machine"
    kernel: Annotated[str | Callable[[Rows, Rows], Rows], StrOptions({*KERNELS}), callable] = "rbf"
    degree: Annotated[int, Interval(Integral, 0, 2**31, closed="left")] = 3
    gamma: Annotated[ArrayLike, StrOptions({"scale", "auto"}), NON_NEGATIVE, "array-like"] = "scale"
    tol: Positive = 1e-3
    shrinking: Flag = True
    verbose: Verbose = False
    max_iter: Annotated[int, Interval(Integral, -1, None, closed="left")] = -1
    warm_start: Flag = False

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. With a precomputed kernel, X is the kernel matrix of the training rows.

        `sample_weight` has each row's factor on C. A row whose weight is not positive is left out.
        """
        return self._fit(X, y, sample_weight)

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
        coef = self._sign * (machine.pair_coef.T @ machine.support_vectors)
        if is_sparse(coef):
            coef = type(machine.support_vectors)(coef)
        (coef.data if is_sparse(coef) else coef).flags.writeable = False
        return coef

    @property
    def n_iter_(self) -> Any:
        """The solver's steps: for a classifier, one count for each class pair."""
        if len(self._fitted_machine().n_support) == 1:
            return int(self._steps[0])
        return self._steps.clip(max=2**31 - 1).astype(np.int32)

    def _fit(
        self,
        X: ArrayLike | Gram,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        trainer: Trainer = train,
    ) -> Self:
        """A Gram in place of X spares the coding of its rows."""
        last: Any = getattr(self, "_machine", None)
        self._start_fit()
        given = X.X if isinstance(X, Gram) else X
        rows, labels = self._training_input(given, y)
        data = self._training_set(X if rows is given else rows, labels)
        weights = self._row_weights(data, checked_weights(sample_weight, rows))
        settings = self._settings(rows.shape[1], partial(variance, rows))
        # Any coefficients can be made a feasible start, as long as each has a place.
        is_warm = self.warm_start and last and len(last.n_support) == data.n_classes
        start = last if is_warm and last.support.max(initial=0) < len(weights) else None
        with shown("Fitting", self.verbose):
            fit = self._train(data, Path(settings, [self._cost], weights, start=start), trainer)
        self._adopt(fit, fit.machine(), rows.shape)
        if callable(self.kernel):
            # The features are X's own, if it has any, and not the columns of its kernel matrix.
            self._training_rows = validate_data(self, given, skip_check_array=True)
        if not fit.converged:
            is_spent = 0 <= self.max_iter <= fit.steps.max()
            at = f"max_iter={self.max_iter}" if is_spent else "at its own limit, or that of float64"
            message = (
                f"Solver terminated early ({at}), with a KKT gap of {fit.gaps.max():.3g} "
                f"against tol={self.tol}. Consider scaling the features, or a smaller C."
            )
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _training_input(self, X: ArrayLike, y: ArrayLike | None) -> tuple[Rows, Any]:
        if callable(self.kernel):
            X = dense(self.kernel(X, X))
        if isinstance(X, ScaledBytes):
            return X, validate_data(self, X.values, y, **self._input_options())[1]
        if self._formulation == "one_class":
            rows = validate_data(self, X, **self._input_options())
        else:
            rows, y = validate_data(self, X, y, **self._input_options())
        if self._is_table:
            check_square(rows)
        return rows, y

    def _input_options(self) -> dict[str, Any]:
        return {"dtype": np.float64, "order": "C"} if self._is_table else super()._input_options()

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        return TrainingSet(X, np.zeros(X.shape[0], np.intp))

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        return sample_weight

    def _settings(self, width: int, variance: Callable[[], float]) -> Settings:
        """`variance` gives that of the training values, which only gamma="scale" needs."""
        kind = "precomputed" if callable(self.kernel) else self.kernel
        kernel = Kernel(kind)
        if "gamma" in kernel.definition.parameters:
            gamma = self.gamma
            if isinstance(gamma, str):
                gamma = kernel.definition.named_gamma(gamma, width, variance)
            kernel = Kernel.of(kind, gamma, self.coef0, self.degree, width)
        nu, epsilon = (float(getattr(self, name, 0)) for name in ("nu", "epsilon"))
        return Settings(self._formulation, kernel, nu, epsilon, float(self.tol), int(self.max_iter))

    @property
    def _cost(self) -> float:
        return float(getattr(self, "C", 1))

    @property
    def _is_table(self) -> bool:
        return callable(self.kernel) or self.kernel == "precomputed"

    def _train(self, data: TrainingSet, path: Path, trainer: Trainer) -> Fit:
        return trainer(data, [path], self.n_jobs, self.cache_size)[0][0]

    def _queries(self, X: ArrayLike) -> Rows:
        if not callable(self.kernel):
            return super()._queries(X)
        values = check_array(dense(self.kernel(X, self._training_rows)))
        if values.shape[1] != self.shape_fit_[0]:
            raise ValueError("The kernel must return one column for each training row.")
        return values

    def _decide(self, X: ArrayLike, summary: Summary = np.asarray) -> Floats:
        """The decision values as [row][pair], with LIBSVM's signs, or a summary of each row's."""
        return self._fitted_machine().decide(self._queries(X), self.n_jobs, summary)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's values are positive for the second."""
        return -1 if len(self._machine.n_support) == 2 else 1

    def _adopt(self, fit: Fit, machine: Machine, shape: tuple[int, int]) -> None:
        self.__dict__.pop("support_vectors_", None)
        self._machine, self._steps = machine, fit.steps
        self.kkt_gap_, self.fit_status_, self.shape_fit_ = fit.gaps, int(not fit.converged), shape

    def _fitted_machine(self) -> Machine:
        self._check_fitted()
        return self._machine

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            **{field.name: getattr(self._machine, field.name) for field in fields(Machine)},
            "kernel": self._machine.kernel.state(),
            "kkt_gap": self.kkt_gap_,
            "steps": self._steps,
            "fit_status": self.fit_status_,
            "n_samples": self.shape_fit_[0],
        }

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.shape_fit_ = height, width = int(state["n_samples"]), self.n_features_in_
        n_classes = len(getattr(self, "classes_", [None]))
        kernel, pairs = Kernel.restored(state["kernel"], width), (comb(n_classes, 2) or 1,)
        support = checked(state, "support", (None,), "i")
        n_support = checked(state, "n_support", (n_classes,), "i")
        is_table, count = kernel.is_given, len(support)
        is_sound = ((n_support >= 0) & (n_support <= count)).all() and n_support.sum() == count
        if not (is_sound and ((support >= 0) & (support < (width if is_table else height))).all()):
            raise ValueError("its support vectors do not add up")
        self._machine = Machine(
            kernel,
            support.astype(np.int32),
            checked_rows(state, "support_vectors", (0, 0) if is_table else (count, width)),
            n_support.astype(np.int32),
            checked(state, "dual_coef", (max(n_classes - 1, 1), count)).astype(np.float64),
            checked(state, "intercept", pairs).astype(np.float64),
        )
        self.kkt_gap_, self.fit_status_ = checked(state, "kkt_gap", pairs), int(state["fit_status"])
        self._steps = checked(state, "steps", pairs, "i")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = self.kernel != "precomputed"
        definition = KERNELS.get(self.kernel) if isinstance(self.kernel, str) else None
        tags.input_tags.positive_only = bool(definition and definition.needs_non_negative)
        return tags


def checked_weights(sample_weight: ArrayLike | None, X: Rows) -> Floats:
    if sample_weight is None:
        return np.ones(X.shape[0])
    given = _check_sample_weight(sample_weight, X, dtype=np.float64, allow_all_zero_weights=True)
    weights: Floats = given.clip(min=0)
    if not weights.any():
        raise ValueError("Invalid input - all samples have zero or negative weights.")
    return weights
