"""Scores for one fit: from the responses that shared work has found, if a scorer needs no more."""

from collections.abc import Callable, Mapping
from numbers import Real
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer
from sklearn.utils import _safe_indexing, get_tags

from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import with_fitted
from widemargin.search.sharing import sharing_of
from widemargin.search.sharing.fits import Fitted
from widemargin.validation.folds import Indices
from widemargin.validation.metrics import METRICS, Metric
from widemargin.validation.scorers import Replay

Scorer = Metric | Callable[..., Any]
"""A metric needs classes to be codes from 0, unless it is accuracy."""
Part = tuple[Indices, Indices]
"""The rows on one side of a split, and where each is among its fold's scored rows."""

# Rows times classes, past which keeping each candidate's pairwise values takes too much room.
_MOST_PAIRWISE_VALUES = 2**20


class Scorers:
    def __init__(
        self, X: Any, y: Any, scorers: Mapping[str, Scorer], weights: Mapping[str, NDArray[Any]]
    ) -> None:
        """`weights` has the sample weights of those scorers that take them."""
        self._X, self._y, self._scorers, self._weights = X, y, scorers, weights
        self.classes = np.unique(y)

    def outcome(
        self, candidate: BaseEstimator, fit: Fitted | Exception, parts: list[Part], keep: Keep
    ) -> Outcome:
        """Score the validation rows, and the training rows if they are a second part."""
        if isinstance(fit, Exception):
            return Outcome(error=fit)
        start, errors = perf_counter(), list[Exception]()

        def scores(part: Part) -> dict[str, float]:
            found: dict[str, float] = {}
            for name in self._scorers:
                try:
                    found |= _by_name(name, self._score(name, candidate, fit, *part))
                except Exception as error:
                    errors.append(error)
            return found

        test_scores, score_time = scores(parts[0]), perf_counter() - start
        kept: dict[str, Any] = {}
        if keep >= Keep.PREDICTIONS:
            kept |= {"predictions": fit.predictions, "margins": fit.margins}
            if fit.pairwise and len(self._y) * len(self.classes) <= _MOST_PAIRWISE_VALUES:
                kept["pairwise"] = fit.pairwise().astype(np.float32)
        if keep >= Keep.CLASS_SCORES:
            kept["class_scores"] = fit.class_scores(self.classes)
        return Outcome(
            test_scores,
            scores(parts[1]) if len(parts) > 1 else {},
            **{name: own[parts[0][1]] for name, own in kept.items() if own is not None},
            fit_time=fit.seconds,
            score_time=score_time,
            converged=fit.converged,
            score_error=next(iter(errors), None),
        )

    def _score(
        self, name: str, candidate: BaseEstimator, fit: Fitted, rows: Indices, places: Indices
    ) -> Any:
        scorer, truth = self._scorers[name], _safe_indexing(self._y, rows)
        weights = self._weights[name][rows] if name in self._weights else None
        if "predict" in fit.responses and isinstance(scorer, _PassthroughScorer):
            scorer = METRICS["accuracy" if is_classifier(fit.unfitted) else "r2"]
        if isinstance(scorer, Metric):
            ranks = scorer.reads == "decisions"
            response = fit.class_scores(self.classes)[:, 1] if ranks else fit.predictions
            return scorer.score(np.asarray(truth), response[places], weights)
        options = {} if weights is None else {"sample_weight": weights}
        if (method := _method_read(scorer, fit.unfitted)) in fit.responses:
            answer = {method: fit.responses[method][places]}
            model = Replay(answer, self.classes, get_tags(fit.unfitted))
            return scorer(model, None, truth, **options)
        model = fit.estimator
        if sharing_of(fit.unfitted):  # Any other candidate was fitted whole.
            model = with_fitted(candidate, fit.fold.steps, model)
        return scorer(model, _safe_indexing(self._X, rows), truth, **options)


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
