"""Scores for one fit: from the responses that shared work has found, if a scorer needs no more."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.utils import _safe_indexing, get_tags

from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import split_pipeline, with_fitted
from widemargin.search.sharing import sharing_of
from widemargin.search.sharing.base import Fitted
from widemargin.validation.folds import Indices
from widemargin.validation.metrics import METRICS, Metric
from widemargin.validation.scorers import Replay

Scorer = Metric | Callable[..., Any]
"""A metric needs classes to be codes from 0, unless it is accuracy."""

# Rows times classes, past which keeping each candidate's pairwise values takes too much room.
_MOST_PAIRWISE_VALUES = 2**20


@dataclass(frozen=True, eq=False)
class Part:
    """The rows on one side of a split."""

    rows: Indices
    places: Indices
    """Where each is among its fold's scored rows."""


class Scorers:
    def __init__(
        self, X: Any, y: Any, scorers: Mapping[str, Scorer], weights: Mapping[str, NDArray[Any]]
    ) -> None:
        """`weights` has the sample weights of those scorers that take them."""
        self._X, self._y, self._scorers, self._weights = X, y, scorers, weights
        self.classes = np.unique(y)

    def outcome(
        self, candidate: BaseEstimator, fit: Fitted, test: Part, train: Part | None, keep: Keep
    ) -> Outcome:
        """Score the validation rows, and perhaps the training rows."""
        start = perf_counter()
        errors: list[Exception] = []

        def scores(part: Part) -> dict[str, float]:
            found: dict[str, float] = {}
            for name in self._scorers:
                try:
                    found |= _by_name(name, self._score(name, candidate, fit, part))
                except Exception as error:
                    errors.append(error)
            return found

        test_scores, score_time = scores(test), perf_counter() - start
        outcome = Outcome(
            test_scores=test_scores,
            train_scores=scores(train) if train else {},
            fit_time=fit.seconds,
            score_time=score_time,
            converged=fit.converged,
            score_error=next(iter(errors), None),
        )
        if keep >= Keep.PREDICTIONS:
            margins = None if fit.margins is None else fit.margins[test.places]
            outcome = replace(outcome, predictions=fit.predictions[test.places], margins=margins)
            if fit.pairwise and len(self._y) * len(self.classes) <= _MOST_PAIRWISE_VALUES:
                outcome = replace(outcome, pairwise=fit.pairwise()[test.places].astype("f4"))
        if keep >= Keep.CLASS_SCORES:
            outcome = replace(outcome, class_scores=fit.class_scores(self.classes)[test.places])
        return outcome

    def _score(self, name: str, candidate: BaseEstimator, fit: Fitted, part: Part) -> Any:
        scorer, truth = self._scorers[name], _safe_indexing(self._y, part.rows)
        weights = self._weights[name][part.rows] if name in self._weights else None
        responses, final = fit.responses, split_pipeline(candidate)[1]
        if "predict" in responses and isinstance(scorer, _PassthroughScorer):
            scorer = METRICS["accuracy" if is_classifier(final) else "r2"]
        if isinstance(scorer, Metric):
            ranks = scorer.reads == "decisions"
            response = fit.class_scores(self.classes)[:, 1] if ranks else fit.predictions
            return scorer.score(np.asarray(truth), response[part.places], weights)
        options = {} if weights is None else {"sample_weight": weights}
        method = _method_read(scorer, final)
        if method not in responses:
            model = fit.estimator
            model = (
                model
                if sharing_of(final) is None
                else with_fitted(candidate, fit.fold.steps, model)
            )
            return scorer(model, _safe_indexing(self._X, part.rows), truth, **options)
        answer = {method: responses[method][part.places]}
        return scorer(Replay(answer, self.classes, get_tags(final)), None, truth, **options)


def _by_name(name: str, result: Any) -> dict[str, float]:
    """A scorer returns one number, or several by name."""
    scores = {}
    for key, value in (result if isinstance(result, Mapping) else {name: result}).items():
        number = value.item() if getattr(value, "size", None) == 1 else value
        if not isinstance(number, Real):
            raise ValueError(f"A scorer must return a number, and {key!r} gave {value!r}.")
        scores[key] = float(number)
    return scores


def _method_read(scorer: Scorer, estimator: BaseEstimator) -> str:
    """The one method of the estimator that the scorer calls. Empty if it might do anything."""
    if not isinstance(scorer, _Scorer):
        return ""
    wanted = scorer._response_method
    methods = [wanted] if isinstance(wanted, str) else wanted
    return next((method for method in methods if hasattr(estimator, method)), "")
