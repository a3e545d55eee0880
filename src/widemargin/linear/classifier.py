"""The linear SVM classifier."""

from dataclasses import KW_ONLY, replace
from typing import Annotated, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from sklearn.utils._param_validation import StrOptions
from sklearn.utils._sparse import _align_api_if_sparse

from widemargin.engine.rows import dense
from widemargin.estimator import AgainstTheRest, ClassWeight, Positive
from widemargin.linear.base import LinearMachine
from widemargin.linear.problem import Problems


class LinearSVC(AgainstTheRest, LinearMachine):
    """Linear support vector classification, with each class against the rest.

    It minimises |w|^2 / 2 + C * (the sum of the losses), where the intercept is the weight of a
    constant feature. Parameters and attributes are those of `sklearn.svm.LinearSVC`.

    Parameters
    ----------
    penalty, multi_class
        Our solver takes "l2" and "ovr", and scikit-learn's takes "l1" and "crammer_singer".
    loss : {"squared_hinge", "hinge"}, default="squared_hinge"
    dual : "auto" or bool, default="auto"
        Has no effect on our solver, which chooses its own method.
    tol : float, default=1e-4
        The duality gap at which the solver stops, as a share of the objective.
    C : float, default=1.0
    fit_intercept : bool, default=True
    intercept_scaling : float, default=1
        The constant feature. A larger one leaves the intercept freer.
    class_weight : dict or "balanced", optional
        Each class's factor on C. With more than two, it counts only in that class's own problem.
    random_state : int or RandomState, optional
        Seeds the order of the rows.
    max_iter : int, default=1000
        The most passes over the rows. If coordinate descent is slow, the last of them go to a
        second-order method, which needs no scaling of the columns.
    verbose, n_jobs
        As in `SVC`.

    Attributes
    ----------
    duality_gap_ : ndarray
        For each row of `coef_`, the most by which its objective exceeds the optimum, as a share of
        that objective. Empty after a fit by scikit-learn's solver.
    """

    penalty: Annotated[str, StrOptions({"l1", "l2"})] = "l2"
    loss: Annotated[str, StrOptions({"hinge", "squared_hinge"})] = "squared_hinge"
    _: KW_ONLY
    multi_class: Annotated[str, StrOptions({"ovr", "crammer_singer"})] = "ovr"
    intercept_scaling: Positive = 1
    class_weight: ClassWeight = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. `sample_weight` has each row's factor on C."""
        if self._uses_our_solver:
            return super().fit(X, y, sample_weight)
        from sklearn import svm

        self._start_fit("feature_names_in_")
        parameters = {name: value for name, value in self.get_params().items() if name != "n_jobs"}
        theirs = svm.LinearSVC(**parameters).fit(X, y, sample_weight)
        self.__dict__.update(theirs.__dict__, duality_gap_=np.empty(0))
        self.intercept_ = np.zeros(len(theirs.coef_)) + theirs.intercept_
        return self

    def sparsify(self) -> Self:
        """Keep `coef_` as a CSR matrix, which is smaller if most of it is 0."""
        self._check_fitted()
        self.coef_ = _align_api_if_sparse(csr_array(self.coef_))
        return self

    def densify(self) -> Self:
        """Undo `sparsify`."""
        self._check_fitted()
        self.coef_ = dense(self.coef_)
        return self

    @property
    def _uses_our_solver(self) -> bool:
        return (self.penalty, self.multi_class) == ("l2", "ovr")

    def _problems(self, given: Problems) -> Problems:
        codes, factors = self._learn_classes(given.labels, weights := given.weights)
        positives = np.arange(len(factors), dtype=np.float64)
        if len(factors) == 2:
            weights, positives, factors = weights * factors[codes], np.ones(1), np.ones(1)
        posed = replace(given, labels=codes.astype(np.float64), weights=weights)
        is_squared = self.loss == "squared_hinge"
        return replace(posed, is_squared=is_squared, positives=positives, positive_factors=factors)
