"""Linear SVMs that keep their weights, for wide or very many rows. Each C starts from the last."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from functools import partial
from time import perf_counter
from typing import Any, Self

from sklearn.base import BaseEstimator

from widemargin.engine.watch import portion
from widemargin.families.base import Family, Values
from widemargin.families.ranges import Axis, Extent, Value, powers
from widemargin.families.sharing import Limits, Result, Stage, Trained, fit_alone, responses_from
from widemargin.linear.classifier import LinearSVC
from widemargin.linear.regressor import LinearSVR

_TOLERANCE = 1e-3


class LinearFamily(Family):
    """Its losses are squared, so the labels' unit makes no difference to C."""

    name, label, title = "linear", "scalable-linear", "Scalable linear SVM"
    estimators = (LinearSVC, LinearSVR)
    parameters = ("C",)
    path = path_argument = "C"
    has_probabilities = False
    is_default = False

    @classmethod
    def with_each_kernel(cls) -> list[Self]:
        return [cls()]

    @property
    def identity(self) -> dict[str, Value]:
        return {"family": self.name}

    def defaults(self, target_unit: float | None) -> dict[str, Value]:
        return {"C": 1.0}

    def ranges(self, extent: Extent) -> dict[str, Axis]:
        power = extent.unit_power("dot")
        return {"C": powers(power - 2, power + 4)}

    def complexity(self, values: Values) -> tuple[float, ...]:
        return -1, float(values["C"])

    def estimator(
        self, values: Mapping[str, Any], target_unit: float | None, *, behind_view: bool
    ) -> BaseEstimator:
        if target_unit is None:
            return LinearSVC(tol=_TOLERANCE, **values)
        # The intercept has a penalty too, and labels may lie far from zero.
        loss = "squared_epsilon_insensitive"
        return LinearSVR(loss=loss, intercept_scaling=10, tol=_TOLERANCE, **values)

    @classmethod
    def telling_arguments(cls, estimator: BaseEstimator) -> tuple[str, ...]:
        return "loss", "C", "epsilon", "class_weight"

    @classmethod
    def sharing_key(cls, estimator: BaseEstimator) -> Hashable | None:
        return repr([type(estimator), estimator.get_params() | {"C": None}])

    @classmethod
    def fit_together(
        cls, stage: Stage, estimators: Sequence[BaseEstimator], limits: Limits
    ) -> Iterator[Result]:
        positions = sorted(range(len(estimators)), key=lambda at: estimators[at].C)
        costs = [estimators[at].C for at in positions]
        solver = copy(estimators[0]).set_params(n_jobs=limits.n_jobs)
        for done, fold in enumerate(stage.folds):
            results: list[Result] = []
            with portion(done / len(stage.folds), 1 / len(stage.folds)):
                X, scored, start = stage.rows[fold.train], stage.rows[fold.scored], perf_counter()
                try:
                    path = solver._fit_path(
                        X, stage.y[fold.train], costs, stage.weights(fold.train)
                    )
                    for at, model in zip(positions, path, strict=True):
                        values = getattr(model, "decision_function", model.predict)(scored)
                        build = partial(fit_alone, estimators[at], stage, fold)
                        seconds, start = perf_counter() - start, perf_counter()
                        responses = responses_from(values, model, stage)
                        trained = Trained(build, seconds, responses, converged=model._has_converged)
                        results.append((at, fold, trained))
                except ValueError as error:
                    results += [(at, fold, error) for at in positions[len(results) :]]
            yield from results
