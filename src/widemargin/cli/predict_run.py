"""The work of `widemargin predict`: batches of rows in, batches of predictions out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_classifier, is_regressor

from widemargin.cli.progress import ShowProgress
from widemargin.cli.terminal import print_message
from widemargin.columns.pipeline import model_rows
from widemargin.data.phrases import counted, quoted
from widemargin.data.predictions import Predictions
from widemargin.data.records import Dataset
from widemargin.data.summary import Novelties
from widemargin.engine.rows import Rows, row_size
from widemargin.errors import InputError
from widemargin.model.file import StoredModel, read_model
from widemargin.model.pipeline import WHERE_ERRORS_ARE_KEPT, TunedPipeline
from widemargin.model.steps import fitted_steps
from widemargin.model.vectorizers import takes_documents
from widemargin.tuning.features import stored_for
from widemargin.tuning.labels import as_numbers, class_position, label_text, respelled
from widemargin.tuning.running_score import RunningScore

_FEWEST_ROWS = 512
_MOST_VALUES = 2**23


@dataclass(frozen=True, kw_only=True)
class Request:
    """The options that shape the answers."""

    proba: bool = False
    threshold: float | None = None
    positive: str | None = None
    interval: float | None = None
    explain: bool = False


def read_predictor(path: Path, threads: int | None, request: Request) -> StoredModel:
    """Load a model that can give what is asked of it."""
    stored = read_model(path)
    steps = list(fitted_steps(stored.model))
    final = steps[-1]
    if not (is_classifier(final) or is_regressor(final)) or getattr(final, "outputs_2d_", False):
        raise InputError(
            f"{path} holds a {type(final).__name__} that does not predict one class or value for "
            "each row. Give a model from tune or train."
        )
    if takes_documents(steps[0]):
        raise InputError(f"{path} takes a list of texts, not a table. Call its predict in Python.")
    if request.proba or request.threshold is not None:
        if is_regressor(final):
            flag = "--proba" if request.proba else "--threshold"
            raise InputError(f"{path} is a regression model, and has no classes. Leave out {flag}.")
        if not hasattr(final, "predict_proba"):
            raise InputError(
                f"{path} was fitted without probabilities. Train it again with --probability."
            )
    if request.interval is not None:
        _check_interval(stored.model, request.interval, path)
    for step in steps:
        if hasattr(step, "n_jobs"):
            step.n_jobs = threads
    # The reader matches the columns by name, and hands on a bare array.
    if not hasattr(steps[0], "schema_"):
        vars(steps[0]).pop("feature_names_in_", None)
    if request.threshold is None:
        return stored
    return replace(stored, model=_with_threshold(stored.model, request, path))


def _check_interval(model: BaseEstimator, level: float, path: Path) -> None:
    if (conformal := getattr(model, "conformal_", None)) is None:
        raise InputError(
            f"{path} holds no errors from cross-validation, which --interval needs. Make the model "
            f"with today's widemargin tune, which keeps them {WHERE_ERRORS_ARE_KEPT}."
        )
    conformal.largest_error(level)


def _with_threshold(stored: BaseEstimator, request: Request, path: Path) -> TunedPipeline:
    model, classes = TunedPipeline.around(stored), stored.classes_
    if len(classes) != 2:
        raise InputError(
            f"--threshold needs two classes, but {path} has {len(classes):,}. To favour some of "
            "them, tune with --costs."
        )
    if request.positive is not None:
        names = label_text(classes).tolist()
        model.positive = classes.item(
            class_position(request.positive, names, "--positive", str(path))
        )
    elif model.positive is None:
        second = quoted(label_text(classes).item(1))
        print_message("Note", f"--threshold is for {second}. For the other class, give --positive.")
    model.threshold, model.costs = request.threshold, None
    return model


class Predictor:
    """Predicts rows as they come, and scores those that have a label, if every file has labels."""

    def __init__(self, stored: StoredModel, source: str, request: Request) -> None:
        self._model, self._source, self._request = stored.model, source, request
        classes = np.asarray(getattr(stored.model, "classes_", []))
        self._classes: list[str] = label_text(classes).tolist()
        self._means = stored.layout.means
        self._novelties = Novelties(stored.layout.schema)
        self._score: RunningScore | None = RunningScore(
            stored.model, str(stored.info.get("metric"))
        )
        self.n_rows = self._n_unlabelled = self._n_covered = 0
        self._explainer, self._explainer_note = None, ""
        if request.explain:
            from widemargin.explanation.explainer import Explainer

            schema, image = stored.layout.schema, stored.layout.image_shape
            self._explainer = Explainer(stored.model, schema=schema, image=image)

    def predictions(self, parts: Iterable[Dataset], show: ShowProgress) -> Iterator[Predictions]:
        show("Reading", None)
        for part in _read_ahead(parts):
            step = _FEWEST_ROWS + int(_MOST_VALUES / (row_size(part.rows) + 1))
            step = _FEWEST_ROWS if self._explainer else step
            for first in range(0, part.rows.shape[0], step):
                yield self._predict(part.take(slice(first, first + step)))
                show(f"Predicted {self.n_rows:,} rows", None)

    def notes(self) -> Iterator[str]:
        yield from self._novelties.notes()
        if self._explainer_note:
            yield self._explainer_note
        if self._score and self._n_unlabelled:
            rows = counted(self._n_unlabelled, "row")
            yield f"Predicted, but not scored for want of a label: {rows}."

    def warnings(self) -> list[str]:
        return [*self._novelties.warnings(), *(self._score.warnings() if self._score else ())]

    @property
    def n_scored(self) -> int:
        return self.n_rows - self._n_unlabelled

    def summary(self) -> dict[str, Any]:
        summary = {"n_samples": self.n_rows} | (self._score.summary() if self._score else {})
        if (rule := getattr(self._model, "rule", None)) and rule.positive is not None:
            summary |= {"positive": self._classes[rule.positive], "threshold": rule.threshold}
        if self._score and self._request.interval and self.n_scored:
            summary["coverage"] = self._n_covered / self.n_scored
        return summary

    def _predict(self, batch: Dataset) -> Predictions:
        self._novelties.add(batch.rows)
        X = stored_for(self._model, model_rows(batch.rows, self._means), self._source)
        try:
            labels = self._model.predict(X)
            probabilities = self._model.predict_proba(X) if self._request.proba else None
            further = self._uncertainty(X, batch.y)
        except ValueError as error:
            cause = str(error).splitlines()[0]
            if "NaN" in cause:
                cause = "it has missing cells, and the model has no values for them. Fill them in."
            raise InputError(f"{self._source} cannot be predicted: {cause}") from error
        if self._explainer:
            explanation = self._explainer.explain(X)
            further, self._explainer_note = further | explanation.as_columns(), explanation.note
        self.n_rows += len(labels)
        if batch.y is None:
            self._score = None
        elif self._score:
            known = np.flatnonzero(~np.ma.getmaskarray(batch.y))
            self._n_unlabelled += len(labels) - len(known)
            if len(known):
                self._score.add(X[known], np.asarray(batch.y)[known], labels[known])
        classes = getattr(self._model, "classes_", None)
        return Predictions(labels, batch.ids, probabilities, classes, further)

    def _uncertainty(self, X: Rows, y: NDArray[Any] | None) -> dict[str, NDArray[Any]]:
        """The columns of --interval. It counts the labelled rows that they cover."""
        if (level := self._request.interval) is None:
            return {}
        known = np.zeros(X.shape[0], bool) if y is None else ~np.ma.getmaskarray(y)
        truth = np.empty(0) if y is None else np.asarray(y)[known]
        if not self._classes:
            low, high = self._model.predict_interval(X, level).T
            values = as_numbers(truth, self._source)
            self._n_covered += int(np.sum((low[known] <= values) & (values <= high[known])))
            return {"low": low, "high": high}
        sets = self._model.predict_set(X, level)
        is_true = respelled(truth, self._classes)[:, None] == np.array(self._classes)
        self._n_covered += int(np.sum(sets[known] & is_true))
        return {"set": np.array(["|".join(compress(self._classes, row)) for row in sets], object)}


def _read_ahead(parts: Iterable[Dataset]) -> Iterator[Dataset]:
    """So that a fault among a few small files is found before any row is written."""
    waiting, n_rows = [], 0
    for part in parts:
        waiting.append(part)
        if (n_rows := n_rows + part.rows.shape[0]) >= _FEWEST_ROWS:
            yield from waiting
            waiting.clear()
    yield from waiting
