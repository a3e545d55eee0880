"""scikit-learn's scorers, applied to responses that are already known."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from widemargin.errors import InputError
from widemargin.validation.formulas import Values
from widemargin.validation.metrics import Metric, Response, TaskName

_METHODS = {"decisions": "decision_function", "probabilities": "predict_proba"}


def replayed(method: str, answer: Values, classes: Values | None, tags: object) -> Any:
    """Stands in for a fitted estimator, one of whose methods has a known answer."""

    def respond(X: object) -> Values:
        return answer

    respond.__name__ = method
    return SimpleNamespace(classes_=classes, __sklearn_tags__=lambda: tags, **{method: respond})


def scorer_metric(scorer: Callable[..., Any], classes: Values | None, truth: Values) -> Metric:
    """The scorer as a metric of the first response that is enough for it.

    `classes` has the label of each code in `truth`, and is None in regression.
    """
    from sklearn.dummy import DummyClassifier, DummyRegressor
    from sklearn.utils import get_tags

    tags = get_tags(DummyRegressor() if classes is None else DummyClassifier())
    floor = 0 if truth.min() >= 0 else -np.inf

    def score(reads: Response, y: Values, response: Values, weights: Values | None = None) -> float:
        if classes is None:  # Held above the model's floor, as a logarithmic error needs.
            response = response.clip(min=floor)
        elif y.max() >= len(classes):  # A label that the training rows lack.
            return np.nan
        else:
            y, response = classes[y], classes[response] if reads == "predictions" else response
        options = {} if weights is None else {"sample_weight": weights}
        model = replayed(_METHODS.get(reads, "predict"), response, classes, tags)
        return float(scorer(model, None, y, **options))

    name = getattr(getattr(scorer, "_score_func", scorer), "__name__", "score")
    trials: dict[Response, Values] = {"predictions": truth}
    if classes is not None:
        trials |= {"decisions": truth - 0.5} if len(classes) == 2 else {}
        trials["probabilities"] = np.eye(len(classes))[truth]
    errors = []
    for reads, response in trials.items():
        try:
            score(reads, truth, response)
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            errors.append(error)
        else:
            task: TaskName = "regression" if classes is None else "classification"
            return Metric(f"{name}_scorer".removeprefix("_"), partial(score, reads), task, reads)
    cause = next((each for each in errors if not isinstance(each, AttributeError)), errors[0])
    raise InputError(
        f"The scorer cannot be used: {str(cause).rstrip('.')}. Give one that reads only the labels "
        "and one of predict, decision_function and predict_proba, as those of make_scorer do."
    ) from cause
