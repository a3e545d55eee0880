"""What the two SVM classifiers share: one-against-one voting, and probabilities."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import check_random_state, compute_class_weight
from sklearn.utils._param_validation import Hidden, StrOptions
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.engine.machine import class_pairs, count_votes
from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats, Rows
from widemargin.engine.training import Fit, Path, Trainer, TrainingSet
from widemargin.estimator import (
    ClassWeight,
    Flag,
    Seed,
)
from widemargin.state import State, checked, checked_classes, class_codes
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.platt import calibrate, train_with_folds


def _has_probabilities(estimator: "VotingMachine") -> bool:
    if not estimator._wants_probabilities:
        raise AttributeError("predict_proba is not available when probability=False")
    return True


@dataclass(kw_only=True, repr=False, eq=False)
class VotingMachine(ClassifierMixin, SupportVectorMachine):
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
            winners: NDArray[np.integer] = self.decision_function(X).argmax(axis=1)
        else:
            winners = machine.vote(self._queries(X), self.n_jobs)
        return np.asarray(self.classes_[winners])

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
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    @property
    def probA_(self) -> Floats:
        """The slope in each pair's sigmoid. Empty without probabilities."""
        check_is_fitted(self)
        return np.empty(0) if self._sigmoids is None else self._sigmoids.a

    @property
    def probB_(self) -> Floats:
        """The constant in each pair's sigmoid. Empty without probabilities."""
        check_is_fitted(self)
        return np.empty(0) if self._sigmoids is None else self._sigmoids.b

    @property
    def _wants_probabilities(self) -> bool:
        return bool(self.probability) and self.probability != "deprecated"

    def _training_set(self, X: Rows, y: Any) -> TrainingSet:
        self.classes_, codes = class_codes(y)
        return TrainingSet(X, codes, len(self.classes_))

    def _row_weights(self, data: TrainingSet, sample_weight: Floats) -> Floats:
        self.class_weight_ = np.ones(data.n_classes)
        if self.class_weight is not None:
            labels = self.classes_[data.classes]
            self.class_weight_ = compute_class_weight(
                self.class_weight, classes=self.classes_, y=labels
            )
        if not np.isfinite(self.class_weight_).all():
            raise ValueError(f"class_weight must be finite, and is {self.class_weight}.")
        weights: Floats = sample_weight * self.class_weight_.clip(min=0)[data.classes]
        if np.count_nonzero(np.bincount(data.classes, weights)) < 2:
            raise ValueError(
                "Invalid input - all samples with positive weights belong to the same class."
            )
        return weights

    def _train(self, data: TrainingSet, path: Path, trainer: Trainer) -> Fit:
        if not self._wants_probabilities:
            self._sigmoids = None
            return super()._train(data, path, trainer)
        seed = check_random_state(self.random_state).randint(2**31)
        fit, folds = train_with_folds(data, path, seed, self.n_jobs, self.cache_size, trainer)
        self._sigmoids = calibrate(data, fit, folds)
        return fit

    def _fitted_state(self) -> dict[str, object]:
        return super()._fitted_state() | {
            "classes": self.classes_,
            "class_weight": self.class_weight_,
            "sigmoids": np.stack([self.probA_, self.probB_]) if self._sigmoids else None,
        }

    def _restore(self, state: State, n_classes: int = 1) -> None:
        self.classes_ = checked_classes(state)
        if len(self.classes_) < 2:
            raise ValueError("it has fewer than two classes")
        super()._restore(state, len(self.classes_))
        self.class_weight_ = checked(state, "class_weight", self.classes_.shape)
        if state["sigmoids"] is not None:
            self._sigmoids = Sigmoids(*checked(state, "sigmoids", (2, len(self.kkt_gap_))))
