"""A model's predictions, set against labels that it was not fitted on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows, is_sparse
from widemargin.search.stages import Indices
from widemargin.tuning.labels import label_text
from widemargin.tuning.metric import REGRESSION_METRICS, Metric
from widemargin.tuning.result import Evaluation, Mistake, Residuals, Source

_MISTAKES_KEPT = 24


@dataclass(frozen=True, eq=False)
class Comparison:
    """True and predicted labels as positions in `classes`."""

    classes: tuple[str, ...]
    """The model's classes, then any that only the true labels have."""
    truth: Indices
    predicted: Indices

    @classmethod
    def of(cls, model: Any, truth: NDArray[Any], predicted: NDArray[Any]) -> "Comparison":
        known, truth = label_text(model.classes_).tolist(), label_text(truth)
        classes = tuple(dict.fromkeys([*known, *np.unique(truth).tolist()]))
        position = {name: code for code, name in enumerate(classes)}
        encode = np.vectorize(position.__getitem__, otypes=[np.intp])
        return cls(classes, encode(truth), encode(label_text(predicted)))

    @property
    def wrong(self) -> Indices:
        return np.flatnonzero(self.truth != self.predicted)

    def confusion(self) -> NDArray[np.int64]:
        size = len(self.classes)
        cells = np.bincount(self.truth * size + self.predicted, minlength=size * size)
        return cells.reshape(size, size).astype(np.int64)


def unseen_class_cautions(known: Sequence[str], labels: NDArray[Any], source: str) -> list[str]:
    unseen = np.setdiff1d(label_text(labels), known).tolist()
    if not unseen:
        return []
    others = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
    return [
        f"{source} has the label {unseen[0]!r}{others}, which the training data lacks. "
        "Those rows count as errors."
    ]


def score_model(model: Any, X: Rows, comparison: Comparison, metric: Metric) -> float | None:
    """None when the rows cannot be ranked, for lack of exactly the model's two classes."""
    if not metric.ranks:
        return float(metric.score(comparison.truth, comparison.predicted))
    if np.unique(comparison.truth).tolist() != [0, 1]:
        return None
    return float(metric.score(comparison.truth, _leanings(model, X)[:, 1]))


def margins_of_mistakes(model: Any, X: Rows, comparison: Comparison) -> NDArray[np.float64]:
    """For each wrong row, how far the predicted class leads the runner-up. 0 for the others."""
    margins = np.zeros(X.shape[0])
    if len(wrong := comparison.wrong):
        ordered = np.sort(_leanings(model, X[wrong]), axis=1)
        margins[wrong] = ordered[:, -1] - ordered[:, -2]
    return margins


def _leanings(model: Any, X: Rows) -> NDArray[np.float64]:
    """One column for each class, larger where the model leans towards it."""
    respond = getattr(model, "decision_function", None) or model.predict_proba
    values: NDArray[np.float64] = respond(X)
    return np.column_stack([-values, values]) if values.ndim == 1 else values


def evaluate(
    source: Source,
    comparison: Comparison,
    margins: NDArray[Any],
    X: Rows,
    rows: Indices,
) -> Evaluation:
    """`rows` says where in X each compared label and margin belongs."""
    wrong = comparison.wrong
    worst = wrong[np.lexsort((rows[wrong], -margins[wrong]))][:_MISTAKES_KEPT]
    names = comparison.classes
    mistakes = tuple(
        _mistake(X, rows[at], names[comparison.truth[at]], names[comparison.predicted[at]])
        for at in worst
    )
    return Evaluation(source, names, comparison.confusion(), mistakes)


def regression_scores(truth: NDArray[Any], predicted: NDArray[Any]) -> dict[str, float | None]:
    return {
        name: None if name == "r2" and len(truth) < 2 else float(metric.score(truth, predicted))
        for name, metric in REGRESSION_METRICS.items()
    }


def residuals(
    source: Source, truth: NDArray[Any], predicted: NDArray[Any], X: Rows, rows: Indices
) -> Residuals:
    """`rows` says where in X each value belongs."""
    worst = np.lexsort((rows, -np.abs(truth - predicted)))[:_MISTAKES_KEPT]
    # Enough digits to show the errors, however far from zero the labels lie.
    digits = 5 + int(np.log10(np.abs(truth).max() / (np.ptp(truth) or np.inf) + 1))
    mistakes = tuple(
        _mistake(X, rows[at], _figure(truth[at], digits), _figure(predicted[at], digits))
        for at in worst
        if truth[at] != predicted[at]
    )
    return Residuals(source, truth, predicted, regression_scores(truth, predicted), mistakes)


def _figure(value: float, digits: int) -> str:
    return repr(float(f"{value:.{digits}g}")).removesuffix(".0")


def _mistake(X: Rows, row: int, label: str, predicted: str) -> Mistake:
    return Mistake(int(row), label, predicted, None if is_sparse(X) else X[row].copy())
