"""A model's predictions, set against labels that it was not fitted on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from widemargin.engine.memory import room
from widemargin.engine.rows import Rows, chunks, is_sparse, row_size
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import class_scores
from widemargin.tuning.labels import label_text
from widemargin.tuning.result import (
    Coverage,
    Curve,
    Evaluation,
    Mistake,
    Ranking,
    Residuals,
    Source,
)
from widemargin.validation.folds import Indices
from widemargin.validation.intervals import confidence_interval
from widemargin.validation.metrics import Interval, Metric, metrics_of
from widemargin.validation.rule import Rule, logarithms

_MISTAKES_KEPT = 24
_CURVE_POINTS = 500
_PREDICTED_VALUES = 2**24
_LEVEL = 0.9


@dataclass(frozen=True, eq=False)
class Answers:
    """True and predicted labels: values in regression, and otherwise positions in `classes`."""

    truth: NDArray[Any]
    predicted: NDArray[Any]
    classes: tuple[str, ...] = ()
    """The model's classes, then any that only the true labels have."""
    decisions: NDArray[np.float64] | None = None
    """With two classes, how far the model favours the second."""
    probabilities: NDArray[np.float64] | None = None
    weights: NDArray[np.float64] | None = None

    @classmethod
    def of(
        cls, model: TunedPipeline, X: Rows, truth: NDArray[Any], predicted: NDArray[Any]
    ) -> "Answers":
        if not hasattr(model, "classes_"):
            return cls(truth, predicted)
        probabilities = None if model.votes else in_parts(model.predict_proba, X)
        decisions = None
        if len(model.classes_) == 2:
            scores = class_scores(model, X) if probabilities is None else logarithms(probabilities)
            decisions = np.diff(scores)[:, 0]
        truth = label_text(truth)
        classes = tuple(
            dict.fromkeys([*label_text(model.classes_).tolist(), *np.unique(truth).tolist()])
        )
        position = {name: code for code, name in enumerate(classes)}
        encode = np.vectorize(position.__getitem__, otypes=[np.intp])
        return cls(encode(truth), encode(label_text(predicted)), classes, decisions, probabilities)

    @property
    def wrong(self) -> Indices:
        return np.flatnonzero(self.truth != self.predicted)

    def score(self, metric: Metric) -> float | None:
        """None where the metric is undefined on these rows."""
        response = self._response(metric)
        score = np.nan if response is None else metric.score(self.truth, response, self.weights)
        return None if np.isnan(score) else score

    def interval(self, metric: Metric, groups: Indices | None = None) -> Interval | None:
        if (
            (response := self._response(metric)) is None
            or self.weights is not None
            or self.score(metric) is None
        ):
            return None
        return confidence_interval(metric, self.truth, response, groups)

    def regression_scores(self) -> dict[str, float | None]:
        return {name: self.score(metric) for name, metric in metrics_of("regression").items()}

    def ranked(self) -> NDArray[np.float64] | None:
        """The decisions, if the rows have the model's two classes and no other."""
        return self.decisions if np.unique(self.truth).tolist() == [0, 1] else None

    def _response(self, metric: Metric) -> NDArray[Any] | None:
        if metric.reads == "probabilities":
            return self.probabilities
        return self.ranked() if metric.reads == "decisions" else self.predicted


def in_parts(respond: Callable[[Rows], NDArray[Any]], X: Rows) -> NDArray[Any]:
    """Scaling makes a wider copy of what it is given."""
    parts = chunks(X, min(_PREDICTED_VALUES, room() / 64) / (row_size(X) + 1) + 1000)
    return np.concatenate([respond(part) for part in parts])


def coverage_of(model: TunedPipeline, answers: Answers) -> Coverage | None:
    conformal, truth = model.conformal_, answers.truth
    if conformal is None or not conformal.reaches(_LEVEL):
        return None
    if not answers.classes:
        low, high = conformal.intervals(answers.predicted, _LEVEL, model.floor).T
        is_held, sizes = (low <= truth) & (truth <= high), high - low
    elif answers.probabilities is not None:
        sets = conformal.sets(answers.probabilities, answers.predicted, _LEVEL)
        is_held = (sets & (truth[:, None] == np.arange(sets.shape[1]))).any(axis=1)
        sizes = sets.sum(axis=1)
    else:
        return None
    return Coverage(_LEVEL, float(is_held.mean()), float(sizes.mean()), len(truth))


def margins_of_mistakes(model: TunedPipeline, X: Rows, answers: Answers) -> NDArray[np.float64]:
    """For each wrong row, how far the predicted class leads the runner-up."""
    if answers.probabilities is not None:
        return (model.rule or Rule()).margins(answers.probabilities)
    margins = np.zeros(X.shape[0])
    if answers.classes and len(wrong := answers.wrong):
        ordered = np.sort(class_scores(model, X[wrong]), axis=1)
        margins[wrong] = ordered[:, -1] - ordered[:, -2]
    return margins


@dataclass(frozen=True, eq=False)
class Evidence:
    """The rows behind some answers."""

    source: Source
    X: Rows
    places: Indices
    """Where in X each answer belongs."""
    rows: Indices
    """Where in the user's data it belongs."""

    def mistake(self, at: int, label: str, predicted: str) -> Mistake:
        features = None if is_sparse(self.X) else np.array(self.X[self.places[[at]]])[0]
        return Mistake(int(self.rows[at]), label, predicted, features)


def evaluate(
    answers: Answers, margins: NDArray[Any], evidence: Evidence, positive: int | None
) -> Evaluation | Residuals:
    if not answers.classes:
        return _residuals(answers, evidence)
    wrong, names, size = answers.wrong, answers.classes, len(answers.classes)
    worst = wrong[np.lexsort((evidence.rows[wrong], -margins[wrong]))][:_MISTAKES_KEPT]
    mistakes = tuple(
        evidence.mistake(at, names[answers.truth[at]], names[answers.predicted[at]]) for at in worst
    )
    cells = np.bincount(answers.truth * size + answers.predicted, minlength=size * size)
    decisions = answers.ranked()
    ranking = None
    if decisions is not None and positive is not None:
        ranking = _ranking(answers.truth, decisions, positive)
    confusion, truth, probabilities = (
        cells.reshape(size, size),
        answers.truth,
        answers.probabilities,
    )
    return Evaluation(evidence.source, names, confusion, mistakes, ranking, truth, probabilities)


def _ranking(truth: Indices, decisions: NDArray[np.float64], positive: int) -> Ranking:
    def curve(x: NDArray[np.float64], y: NDArray[np.float64], area: float) -> Curve:
        kept = np.unique(np.linspace(0, len(x) - 1, _CURVE_POINTS).round().astype(int))
        return Curve(tuple(x[kept].tolist()), tuple(y[kept].tolist()), float(area))

    truth, decisions = truth == positive, decisions if positive else -decisions
    alarms, hits, _ = metrics.roc_curve(truth, decisions)
    precision, recall, _ = metrics.precision_recall_curve(truth, decisions)
    return Ranking(
        curve(alarms, hits, metrics.auc(alarms, hits)),
        curve(recall, precision, metrics.average_precision_score(truth, decisions)),
        positive,
    )


def _residuals(answers: Answers, evidence: Evidence) -> Residuals:
    truth, predicted = answers.truth, answers.predicted
    worst = np.lexsort((evidence.rows, -np.abs(truth - predicted)))[:_MISTAKES_KEPT]
    # Enough digits to show the errors, however far from zero the labels lie.
    digits = 5 + int(np.log10(np.abs(truth).max() / (np.ptp(truth) or np.inf) + 1))
    mistakes = tuple(
        evidence.mistake(at, _figure(truth[at], digits), _figure(predicted[at], digits))
        for at in worst
        if truth[at] != predicted[at]
    )
    return Residuals(evidence.source, truth, predicted, answers.regression_scores(), mistakes)


def _figure(value: float, digits: int) -> str:
    return repr(float(f"{value:.{digits}g}")).removesuffix(".0")
