"""The SVM classifiers."""

from functools import partial
from typing import Annotated, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.metaestimators import available_if

from widemargin.engine.machine import class_pairs, count_votes
from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats, Rows
from widemargin.engine.training import Fit, Path, Trainer, TrainingSet, check_nu
from widemargin.estimator import Classifier, ClassWeight, Flag, Seed
from widemargin.state import State, checked, class_codes
from widemargin.svm.base import Cost, Share, SupportVectorMachine
from widemargin.validation.platt import calibrate, train_with_folds


class _VotingMachine(Classifier, SupportVectorMachine):
    """What the two classifiers share: one-against-one voting, and probabilities."""

    # "deprecated" is scikit-learn's default, and means False there too.
    probability: Annotated[bool | str, "boolean", Hidden(StrOptions({"deprecated"}))] = False
    class_weight: ClassWeight = None
    decision_function_shape: Annotated[str, StrOptions({"ovr", "ovo"})] = "ovr"
    break_ties: Flag = False
    random_state: Seed = None

    _sigmoids = cast(Sigmoids | None, None)

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The class that wins most of its pairs. A tie goes to the first, unless `break_ties`."""
        machine = self._fitted_machine()
        if self.break_ties and self.decision_function_shape == "ovo":
            raise ValueError("break_ties must be False when decision_function_shape is 'ovo'")
        if self.break_ties and len(self.classes_) > 2:
            return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])
        return np.asarray(self.classes_[machine.vote(self._queries(X), self.n_jobs)])

    def decision_function(self, X: ArrayLike) -> Floats:
        """With two classes, one value for each row, positive for the second class.

        With more, "ovo" gives each pair's value, positive for its first class. "ovr" gives each
        class's votes, plus a term between -1/3 and 1/3 that rises with its summed values.
        """
        n_classes = len(self._fitted_machine().n_support)
        if n_classes == 2:
            return -self._decide(X)[:, 0]
        if self.decision_function_shape == "ovo":
            return self._decide(X)
        first, second = class_pairs(n_classes)
        identity = sparse.eye_array(n_classes, format="csr")
        signs = identity[first] - identity[second]

        def against_the_rest(values: Floats) -> Floats:
            sums = np.asarray(values @ signs)
            return np.asarray(count_votes(values, n_classes) + sums / (3 * (np.abs(sums) + 1)))

        return self._decide(X, against_the_rest)

    def _has_probabilities(self) -> bool:
        if not self.probability or self.probability == "deprecated":
            raise AttributeError("predict_proba is not available when probability=False")
        return True

    @available_if(_has_probabilities)
    def predict_proba(self, X: ArrayLike) -> Floats:
        """One column for each class. The largest need not be the class that `predict` gives."""
        n_classes = len(self._fitted_machine().n_support)
        if self._sigmoids is None:
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        return self._decide(X, partial(self._sigmoids.probabilities, n_classes=n_classes))

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: ArrayLike) -> Floats:
        """The logarithm of `predict_proba`."""
        return np.asarray(np.log(self.predict_proba(X)))

    @property
    def probA_(self) -> Floats:
        """The slope in each pair's sigmoid. Empty without probabilities."""
        self._check_fitted()
        return np.empty(0) if self._sigmoids is None else self._sigmoids.a

    @property
    def probB_(self) -> Floats:
        """The constant in each pair's sigmoid. Empty without probabilities."""
        self._check_fitted()
        return np.empty(0) if self._sigmoids is None else self._sigmoids.b

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        self.classes_, codes = class_codes(y)
        return TrainingSet(X, codes, len(self.classes_))

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        self.class_weight_ = np.ones(data.n_classes)
        if self.class_weight is not None:
            classes, y = self.classes_, self.classes_[data.classes]
            self.class_weight_ = compute_class_weight(self.class_weight, classes=classes, y=y)
        if not np.isfinite(self.class_weight_).all():
            raise ValueError(f"class_weight must be finite, and is {self.class_weight}.")
        weights: Floats = sample_weight * self.class_weight_.clip(min=0)[data.classes]
        if np.count_nonzero(np.bincount(data.classes, weights)) < 2:
            raise ValueError(
                "Invalid input - all samples with positive weights belong to the same class."
            )
        return weights

    def _train(self, data: TrainingSet, path: Path, trainer: Trainer) -> Fit:
        if not hasattr(self, "predict_proba"):
            self._sigmoids = None
            return super()._train(data, path, trainer)
        seed = check_random_state(self.random_state).randint(2**31)
        origins = self.__dict__.pop("_origins", None)  # From `VirtualSVC`, for this fit alone.
        options = self.n_jobs, self.cache_size, trainer, origins
        fit, folds = train_with_folds(data, path, seed, *options)
        self._sigmoids = calibrate(data, fit, folds)
        return fit

    def _fitted_state(self) -> State:
        sigmoids = np.stack([self.probA_, self.probB_]) if self._sigmoids else None
        return super()._fitted_state() | {"class_weight": self.class_weight_, "sigmoids": sigmoids}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self.class_weight_ = checked(state, "class_weight", self.classes_.shape)
        if state["sigmoids"] is not None:
            self._sigmoids = Sigmoids(*checked(state, "sigmoids", (2, len(self.kkt_gap_))))


class SVC(_VotingMachine):
    """C-support vector classification, with one-against-one voting.

    For each pair of classes, it minimises |w|^2 / 2 + C * (the sum of the hinge losses), to
    LIBSVM's stopping rule. Parameters and attributes are those of `sklearn.svm.SVC`.

    Parameters
    ----------
    C : float, default=1.0
        The cost of a margin violation. It may be infinite if the classes are separable.
    kernel : str or callable, default="rbf"
        - "linear": x.z
        - "poly": (gamma x.z + coef0)^degree
        - "rbf": exp(-sum of gamma (x - z)^2)
        - "sigmoid": tanh(gamma x.z + coef0)
        - "laplacian": exp(-sum of gamma |x - z|)
        - "matern": (1 + r) exp(-r), where r^2 = 3 * sum of gamma (x - z)^2
        - "tanimoto": x.z / (x.x + z.z - x.z)
        - "chi2": exp(-sum of gamma (x - z)^2 / (x + z)), for values that are not negative
        - "precomputed", or a callable that takes two sets of rows and returns their kernel matrix
    degree : int, default=3
    gamma : {"scale", "auto"}, float or array of shape (n_features,), default="scale"
        "auto" is 1 / n_features. "scale" is 1 / (n_features * X.var()), or with X.std() for the
        Laplacian and chi-squared kernels. Inside a sum, gamma may be one weight for each column.
    coef0 : float, default=0.0
    shrinking : bool, default=True
        Has no effect: the solver always works on a small set of variables.
    probability : bool, default=False
        Whether to fit `predict_proba`, by an inner five-fold cross-validation.
    tol : float, default=1e-3
        The KKT gap at which the solver stops.
    cache_size : float or "auto", default="auto"
        The most megabytes of distances to keep. "auto" is half of the free memory.
    class_weight : dict or "balanced", optional
        Each class's factor on C.
    verbose : bool, default=False
        Whether to show a progress bar.
    max_iter : int, default=-1
        The most solver steps for a class pair. -1 allows 100 for each row, and at least 10 million.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
    break_ties : bool, default=False
        Whether decision values break a tied vote.
    random_state : int or RandomState, optional
        Seeds the folds of `probability=True`.
    n_jobs : int, optional
        The number of threads. None uses the cores that the process may use.
    warm_start : bool, default=False
        Whether to start from the last fit's solution.

    Attributes
    ----------
    kkt_gap_ : ndarray of shape (n_pairs,)
        For each class pair, a bound on the KKT gap that float64 arithmetic gives.
    fit_status_ : int
        1 if a pair stopped short of `tol`, and otherwise 0.
    """

    _formulation = "c_svc"
    C: Cost = 1.0


class NuSVC(_VotingMachine):
    """Nu-support vector classification, with one-against-one voting.

    It is `SVC` with `nu` in place of C: at least this share of a pair's rows are support vectors,
    and at most this share violate the margin. As in LIBSVM, `class_weight` has no effect. Nor has
    `warm_start`.
    """

    _formulation = "nu_svc"
    nu: Share = 0.5

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        super()._row_weights(data, sample_weight)  # For its checks, and for `class_weight_`.
        check_nu(self.nu, data, sample_weight)
        return sample_weight
