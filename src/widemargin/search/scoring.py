"""Scores for one fit: from the responses that shared work has found, if a scorer needs no more."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier
from sklearn.metrics import get_scorer
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.utils import _safe_indexing, get_tags

from widemargin.search.outcome import Outcome
from widemargin.search.stages import Indices
from widemargin.search.trained import Trained

Scorer = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Part:
    """The rows on one side of a split."""

    rows: Indices
    places: Indices
    """Where each is among its fold's scored rows."""


class Judge:
    def __init__(
        self,
        X: Any,
        y: Any,
        scorers: Mapping[str, Scorer],
        weights: Mapping[str, NDArray[Any]],
    ) -> None:
        """`weights` has the sample weights of those scorers that take them."""
        self._X, self._y, self._scorers, self._weights = X, y, scorers, weights
        self._classes = np.unique(y)

    def outcome(
        self,
        final: Any,
        trained: Trained,
        model: Callable[[], Any],
        parts: tuple[Part, Part | None],
        keep_predictions: bool,
    ) -> Outcome:
        """Score the validation rows and perhaps the training rows. `model` builds the model."""
        start, model = perf_counter(), cache(model)
        errors: list[Exception] = []

        def scores(part: Part) -> dict[str, float]:
            found: dict[str, float] = {}
            for name in self._scorers:
                try:
                    found |= _by_name(name, self._score(name, final, trained, model, part))
                except Exception as error:
                    errors.append(error)
            return found

        test, train = parts
        test_scores, score_time = scores(test), perf_counter() - start
        predictions = margins = None
        if keep_predictions and "predict" in trained.responses:
            predictions = trained.responses["predict"][test.places]
            margins = None if trained.margins is None else trained.margins[test.places]
        elif keep_predictions:
            predictions = model().predict(_safe_indexing(self._X, test.rows))
            margins = np.zeros(len(predictions))
        return Outcome(
            test_scores=test_scores,
            train_scores=scores(train) if train else {},
            predictions=predictions,
            margins=margins,
            fit_time=trained.seconds,
            score_time=score_time,
            converged=trained.converged,
            score_error=next(iter(errors), None),
        )

    def _score(
        self, name: str, final: Any, trained: Trained, model: Callable[[], Any], part: Part
    ) -> Any:
        scorer, truth = self._scorers[name], _safe_indexing(self._y, part.rows)
        options = {"sample_weight": self._weights[name][part.rows]} if name in self._weights else {}
        if trained.responses and isinstance(scorer, _PassthroughScorer):
            scorer = _own_score(is_classifier(final))
        method = _method_read(scorer, final)
        if method not in trained.responses:
            return scorer(model(), _safe_indexing(self._X, part.rows), truth, **options)
        replay = _Replay(final, self._classes, method, trained.responses[method][part.places])
        return scorer(replay, None, truth, **options)


class _Replay:
    """Stands in for a fitted estimator, one of whose methods has a known answer."""

    def __init__(self, estimator: Any, classes: NDArray[Any], method: str, answer: Any) -> None:
        def respond(X: None) -> Any:
            return answer

        respond.__name__ = method
        setattr(self, method, respond)
        self.classes_, self._tags = classes, get_tags(estimator)

    def __sklearn_tags__(self) -> Any:
        return self._tags


def _by_name(name: str, result: Any) -> dict[str, float]:
    """A scorer returns one number, or several by name."""
    scores = {}
    for key, value in (result if isinstance(result, Mapping) else {name: result}).items():
        number = value.item() if getattr(value, "size", None) == 1 else value
        if not isinstance(number, Real):
            raise ValueError(f"A scorer must return a number, and {key!r} gave {value!r}.")
        scores[key] = float(number)
    return scores


@cache
def _own_score(classifies: bool) -> Any:
    """What our estimators' `score` computes."""
    return get_scorer("accuracy" if classifies else "r2")


def _method_read(scorer: Scorer, estimator: Any) -> str:
    """The one method of the estimator that the scorer calls. Empty if it might do anything."""
    if not isinstance(scorer, _Scorer):
        return ""
    wanted = scorer._response_method
    methods = [wanted] if isinstance(wanted, str) else wanted
    return next((method for method in methods if hasattr(estimator, method)), "")
