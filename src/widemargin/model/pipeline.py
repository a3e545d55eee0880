"""The model that `tune` returns: a pipeline, with the rule that turns its scores into answers."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from widemargin.columns.pipeline import TablePipeline
from widemargin.data.frames import TableLike
from widemargin.errors import InputError
from widemargin.model.blend import BlendClassifier
from widemargin.model.steps import class_scores, fitted_steps
from widemargin.state import State, checked
from widemargin.validation.conformal import Conformal
from widemargin.validation.rule import Rule, logarithms

Floats = NDArray[np.float64]

WHERE_ERRORS_ARE_KEPT = (
    "unless time runs out, one of two classes has a single row, or rows times classes pass 2^20"
)


def _has_probabilities(model: Pipeline) -> bool:
    return hasattr(model[-1], "predict_proba")


class TunedPipeline(TablePipeline):
    """A Pipeline whose labels follow from its probabilities, and which knows how far it errs.

    Parameters
    ----------
    steps : list of (name, estimator)
    positive : label, optional
        Of two classes, the one that `threshold` is for. The default is the second.
    threshold : float, optional
        A row is positive where its probability of that is at least this.
    costs : list of float, optional
        Of missing a row of each class. The label has the largest probability times cost.
    floor : float, optional
        No value is predicted below it.

    Attributes
    ----------
    conformal_ : Conformal or None
        The errors in the folds of `tune`, for intervals and sets. A new fit forgets them.
    training_rows_ : ndarray or None
        Where the rows that it was fitted to are in the data of `tune`, if they are only some.
    """

    conformal_: Conformal | None = None
    training_rows_: NDArray[np.intp] | None = None

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        positive: object = None,
        threshold: float | None = None,
        costs: Sequence[float] | None = None,
        floor: float | None = None,
        transform_input: list[str] | None = None,
        memory: object = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.positive, self.threshold, self.costs, self.floor = positive, threshold, costs, floor

    @classmethod
    def around(cls, model: BaseEstimator) -> "TunedPipeline":
        """Any fitted model, so that it can be given a rule. Its steps are not copied."""
        if isinstance(model, cls):
            return model
        pipeline = model if isinstance(model, Pipeline) else Pipeline([("model", model)])
        return cls.of(
            pipeline, *(getattr(pipeline, name, None) for name in ("schema_", "feature_means_"))
        )

    def fit(self, X: TableLike, y: ArrayLike | None = None, **params: object) -> Self:
        """Fit the steps. The rule stays as it was given."""
        self.conformal_ = self.training_rows_ = None
        return super().fit(X, y, **params)

    @property
    def rule(self) -> Rule | None:
        """None where the last step's own label stands."""
        if self.threshold is None and self.costs is None:
            return None
        classes = self.classes_.tolist()
        if not _has_probabilities(self):
            raise InputError("A threshold or costs need a model that has probabilities.")
        if self.threshold is None:
            costs = np.array(self.costs, float)
            if costs.shape != (len(classes),) or not np.all(np.isfinite(costs) & (costs > 0)):
                raise InputError(f"costs must be {len(classes)} finite numbers above 0.")
            return Rule(costs=tuple(costs.tolist()))
        if len(classes) != 2 or self.costs is not None:
            raise InputError("A threshold needs a model of two classes, and no costs.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold cannot be {self.threshold!r}. Give a number from 0 to 1.")
        if self.positive not in (None, *classes):
            raise InputError(f"positive cannot be {self.positive!r}. Give one of {classes}.")
        positive = 1 if self.positive is None else classes.index(self.positive)
        return Rule(positive, float(self.threshold))

    @property
    def votes(self) -> bool:
        """Whether the label is an SVM's vote, which its probabilities play no part in."""
        return self.rule is None and self._ends_in_svm

    @property
    def follows_vote(self) -> bool:
        """Whether the voted class gets the largest probability. Class weights may overrule that."""
        *_, svm = fitted_steps(self)
        return self.votes and not getattr(svm, "class_weight", None)

    @property
    def _ends_in_svm(self) -> bool:
        return hasattr(self[-1], "decision_function") and not isinstance(self[-1], BlendClassifier)

    def predict(self, X: TableLike) -> NDArray[Any]:
        """Each row's label by the rule, or its value."""
        features = self._features(X)
        if is_classifier(self):
            return np.asarray(self.classes_[self._codes(features)])
        values: Floats = self[-1].predict(features)
        return values if self.floor is None else np.maximum(values, self.floor)

    @available_if(_has_probabilities)
    def predict_proba(self, X: TableLike) -> Floats:
        """One column for each class."""
        probabilities: Floats = self[-1].predict_proba(features := self._features(X))
        if self.follows_vote:
            # Coupled probabilities can put the two leaders of a close vote in the other order.
            rows = np.arange(len(probabilities))[:, None]
            leaders = np.column_stack([self._codes(features), probabilities.argmax(axis=1)])
            probabilities[rows, leaders] = probabilities[rows, leaders[:, ::-1]]
        return probabilities

    @available_if(_has_probabilities)
    def predict_log_proba(self, X: TableLike) -> Floats:
        """The logarithm of `predict_proba`."""
        return logarithms(self.predict_proba(X))

    @available_if(lambda self: not is_classifier(self))
    def predict_interval(self, X: TableLike, level: float = 0.9) -> Floats:
        """A low and a high end for each row. They hold the value of this share of new rows."""
        return self._conformal().intervals(self.predict(X), level, self.floor)

    @available_if(is_classifier)
    def predict_set(self, X: TableLike, level: float = 0.9) -> NDArray[np.bool]:
        """Whether each class is in each row's set, which holds the class of this share of rows."""
        conformal, features, last = self._conformal(), self._features(X), self[-1]
        # The folds of a vote among more classes leave decision values, but no probabilities.
        by_pairs = self._ends_in_svm and len(self.classes_) > 2
        scores = class_scores(last, features) if by_pairs else last.predict_proba(features)
        rule = None if by_pairs else self.rule
        return conformal.sets(scores, rule.decide(scores) if rule else self._codes(features), level)

    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy or the R² of `predict`."""
        mixin = ClassifierMixin if is_classifier(self) else RegressorMixin
        return float(mixin.score(self, X, y, sample_weight))

    def _features(self, X: TableLike) -> Any:
        check_is_fitted(self)
        features = self._rows(X)
        return Pipeline(self.steps[:-1]).transform(features) if len(self) > 1 else features

    def _codes(self, features: Any) -> NDArray[np.intp]:
        if (rule := self.rule) is None:
            return np.asarray(self.classes_.searchsorted(self[-1].predict(features)))
        return rule.decide(self[-1].predict_proba(features))

    def _conformal(self) -> Conformal:
        if self.conformal_ is None:
            raise InputError(
                "This model has no errors from folds, which intervals and sets are made of. A new "
                f"fit forgets them, and tune keeps them {WHERE_ERRORS_ARE_KEPT}."
            )
        return self.conformal_

    def _fitted_state(self) -> State:
        conformal = self.conformal_ and vars(self.conformal_)
        return {"conformal": conformal, "training_rows": self.training_rows_}

    def _restore(self, state: State) -> None:
        if self.memory is not None:
            raise ValueError("its pipeline would open files")
        if (self.rule and not is_classifier(self)) or not np.isfinite(self.floor or 0):
            raise ValueError("its rule does not fit its task")
        if state["training_rows"] is not None:
            self.training_rows_ = checked(state, "training_rows", (None,), "i")
        if (parts := state["conformal"]) is not None:
            errors, centres = (checked(parts, key, (None,)) for key in ("errors", "centres"))
            if not len(errors) or is_classifier(self) == bool(len(centres)):
                raise ValueError("its conformal errors do not fit its task")
            self.conformal_ = Conformal(errors, centres, checked(parts, "scales", centres.shape))

    def __sklearn_clone__(self) -> Pipeline:
        return type(self)(**clone(self.get_params(deep=False), safe=False))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return str(BaseEstimator.__repr__(self, N_CHAR_MAX))
