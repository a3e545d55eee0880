"""Weighted sums of models. `validation.stacking` finds the weights."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import reduce
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.utils import get_tags

from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.engine.rows import Floats
from widemargin.estimator import Estimator
from widemargin.model.steps import by_class, class_scores, each_transformed, weight_argument
from widemargin.model.target import TransformedTarget
from widemargin.ridge.table import TableMachine
from widemargin.state import State
from widemargin.validation.formulas import linked, softmax

Numbers = Annotated[Sequence[float], "array-like"]


class Blend(Estimator):
    """Fitted members may share their first steps, which then run once in a call."""

    estimators: Annotated[Sequence[BaseEstimator], list, tuple]
    weights: Numbers
    _: KW_ONLY
    _fitted_attribute = "estimators_"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit each member. The weights stay as they were given."""
        members = clone(list(self.estimators))
        return self._adopt([m.fit(X, y, **weight_argument(m, sample_weight)) for m in members])

    def _adopt(self, fitted: Sequence[BaseEstimator]) -> Self:
        if not 0 < len(fitted) == len(self.weights) or not np.isfinite(self.weights).all():
            raise ValueError("a blend needs one finite weight for each of its members")
        widths = {member.n_features_in_ for member in fitted}
        if len(widths) > 1 or any(is_classifier(each) != is_classifier(self) for each in fitted):
            raise ValueError("the members of a blend must share their features and their task")
        self.estimators_, self.n_features_in_ = list(fitted), widths.pop()
        inner = (m.estimator_ if isinstance(m, TransformedTarget) else m for m in fitted)
        self._chains = [list(m) if type(m) is Pipeline else [m] for m in inner]
        self._finals = [chain.pop() for chain in self._chains]
        kinds = {tuple(map(type, chain)) for chain in self._chains}
        self._is_tabular = kinds in ({()}, {(KernelEncoder,)}) and all(
            isinstance(final, TableMachine) for final in self._finals
        )
        return self

    def _weighted_sum(self, X: ArrayLike) -> Floats:
        terms = map(np.multiply, np.asarray(self.weights, np.float64), self.member_scores(X))
        return reduce(np.add, terms)

    def member_scores(self, X: ArrayLike) -> Iterator[Floats]:
        """Each member's predictions, or what `by_class` turns into its class scores."""
        self._check_fitted()
        inputs = each_transformed(X, self._chains)
        if self._is_tabular:  # One check of the rows serves all: it takes as long as a prediction.
            checked = X if self._chains[0] else self._finals[0]._queries(X)
            inputs = each_transformed(checked, self._chains, KernelEncoder._transformed)
        for member, final, rows in zip(self.estimators_, self._finals, inputs, strict=True):
            if self._is_tabular:
                scores = final._decide(rows)
            else:
                scores = class_scores(final, rows) if is_classifier(self) else final.predict(rows)
            is_linked = type(member) is TransformedTarget
            yield member.inverse(np.asarray(scores, np.float64)) if is_linked else scores

    def _fitted_state(self) -> State:
        return {"estimators": self.estimators_}

    def _restore(self, state: State) -> None:
        self._adopt(state["estimators"])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = all(get_tags(each).input_tags.sparse for each in self.estimators)
        return tags


class BlendClassifier(ClassifierMixin, Blend):
    """Probabilities are the softmax of the members' weighted class scores, plus intercepts.

    With one member, this calibrates it.

    Parameters
    ----------
    estimators : list of classifiers
    weights : list of float
        One for each member.
    intercepts : list of float
        One for each class.
    offsets : list of float, optional
        Added to each class's score for `predict` and `decision_function` only. Stored models
        may have them, where `tune` now gives its pipeline a rule.
    power : float, optional
    biases : list of float, optional
        With a power, each class's sum z becomes power * log(softplus(z)) + its bias. That suits
        scores from least squares, which are more like probabilities than like their logarithms.
    """

    intercepts: Numbers
    offsets: Annotated[Sequence[float] | None, "array-like", None] = None
    _: KW_ONLY
    power: Annotated[float | None, Real, None] = None
    biases: Annotated[Sequence[float] | None, "array-like", None] = None

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class with the largest decision value."""
        values = self.decision_function(X)
        return np.asarray(self.classes_[(values > 0) * 1 if values.ndim == 1 else values.argmax(1)])

    def decision_function(self, X: ArrayLike) -> Floats:
        """A column for each class. With two, one value, positive for the second."""
        values = self._logits(X) + (0 if self.offsets is None else np.asarray(self.offsets))
        return values[:, 1] - values[:, 0] if len(self.classes_) == 2 else values

    def predict_proba(self, X: ArrayLike) -> Floats:
        """One column for each class."""
        return softmax(self._logits(X))

    def _logits(self, X: ArrayLike) -> Floats:
        return linked(by_class(self._weighted_sum(X)) + self.intercepts, self.power, self.biases)

    def _adopt(self, fitted: Sequence[BaseEstimator]) -> Self:
        super()._adopt(fitted)
        self.classes_ = fitted[0].classes_
        terms: list[Any] = [self.intercepts, *([] if self.offsets is None else [self.offsets])]
        terms += [] if self.power is None else [self.biases]
        if not (
            all(np.array_equal(member.classes_, self.classes_) for member in fitted)
            and all(np.shape(each) == self.classes_.shape for each in terms)
            and np.isfinite(terms).all()
            and np.isfinite(self.power or 0)
        ):
            raise ValueError("a blend needs a finite intercept for each class of its members")
        return self


class BlendRegressor(RegressorMixin, Blend):
    """The weighted sum of the members' predictions, plus an intercept.

    Parameters
    ----------
    estimators : list of regressors
    weights : list of float
        One for each member.
    intercept : float, default=0
    """

    intercept: Annotated[float, Real] = 0.0
    _: KW_ONLY

    def predict(self, X: ArrayLike) -> Floats:
        """One value for each row."""
        return self._weighted_sum(X) + self.intercept


def blended(
    members: Sequence[Pipeline], weights: Sequence[float], intercepts: Sequence[float], **link: Any
) -> Pipeline:
    """Of fitted members. One that is an average gives its own members in its place, and the steps
    that all share come first."""
    chains: list[list[BaseEstimator]] = []
    shares: list[float] = []
    for member, weight in zip(members, weights, strict=True):
        average = member[-1] if isinstance(member[-1], Blend) else None
        for own in average.estimators_ if average else [make_pipeline(member[-1])]:
            chains.append([*list(member)[:-1], *(own if isinstance(own, Pipeline) else [own])])
        shares += [weight * share for share in (average.weights if average else [1])]
    common = []
    while all(len(chain) > 1 and chain[0] is chains[0][0] for chain in chains):
        common.append(chains[0][0])
        chains = [chain[1:] for chain in chains]
    fitted = [joined(chain) for chain in chains]
    if len(intercepts) == 1:
        blend: Blend = BlendRegressor(clone(fitted), shares, intercepts[0])
    else:
        blend = BlendClassifier(clone(fitted), shares, list(intercepts), **link)
    return make_pipeline(*common, blend._adopt(fitted))


def joined(steps: Sequence[BaseEstimator]) -> BaseEstimator:
    return make_pipeline(*steps) if len(steps) > 1 else steps[0]
