"""A fitted SVM's attributes, as scikit-learn lays them out, and its state in a model file."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import Machine
from widemargin.engine.rows import Floats, Rows, is_sparse
from widemargin.engine.training import Fit
from widemargin.estimator import Estimator
from widemargin.state import State, checked, checked_rows


class FittedMachine(Estimator):
    """The engine's `Machine` is the model. Each of these attributes is read from it."""

    kernel: str | Callable[[Rows, Rows], Rows]
    _fitted_attribute = "_machine"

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
        if len(self._fitted_machine().n_support) == 1:
            return int(self._steps[0])
        return self._steps.clip(max=2**31 - 1).astype(np.int32)

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn's values are positive for the second."""
        return -1 if len(self._machine.n_support) == 2 else 1

    def _adopt(self, fit: Fit, machine: Machine, shape: tuple[int, int]) -> None:
        self.__dict__.pop("support_vectors_", None)
        self._machine, self._steps = machine, fit.steps
        self.kkt_gap_ = fit.gaps
        self.fit_status_ = int(not fit.converged)
        self.shape_fit_ = shape

    def _fitted_machine(self) -> Machine:
        self._check_fitted()
        return self._machine

    def _fitted_state(self) -> dict[str, object]:
        machine = self._machine
        return super()._fitted_state() | {
            "kernel": machine.kernel.state(),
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

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.shape_fit_ = (int(state["n_samples"]), self.n_features_in_)
        n_classes = len(getattr(self, "classes_", [None]))
        self._machine = _checked_machine(state, n_classes, self.shape_fit_)
        self.kkt_gap_ = checked(state, "kkt_gap", self._machine.intercept.shape)
        self._steps = checked(state, "steps", self._machine.intercept.shape, "i")
        self.fit_status_ = int(state["fit_status"])


def _checked_machine(state: State, n_classes: int, shape: tuple[int, int]) -> Machine:
    kernel = Kernel.restored(state["kernel"], shape[1])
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
