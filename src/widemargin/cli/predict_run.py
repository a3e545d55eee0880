"""The work of `widemargin predict`: batches of rows in, batches of predictions out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin.cli.progress import ShowProgress
from widemargin.columns.pipeline import model_rows
from widemargin.engine.rows import row_size
from widemargin.ensemble.steps import fitted_steps
from widemargin.errors import InputError
from widemargin.io.phrases import counted
from widemargin.io.predictions import Predictions
from widemargin.io.records import Dataset
from widemargin.persistence import StoredModel, read_model
from widemargin.persistence.vectorizers import takes_documents
from widemargin.schema.summary import Novelties
from widemargin.tuning.features import stored_for
from widemargin.tuning.running_score import RunningScore

_FEWEST_ROWS = 512
_MOST_VALUES = 2**23


def read_predictor(path: Path, threads: int | None, *, proba: bool) -> StoredModel:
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
    if proba and is_regressor(final):
        raise InputError(f"{path} is a regression model, and has no classes. Leave out --proba.")
    if proba and not hasattr(final, "predict_proba"):
        raise InputError(
            f"{path} was fitted without probabilities. Train it again with --probability."
        )
    for step in steps:
        if hasattr(step, "n_jobs"):
            step.n_jobs = threads
    # The reader matches the columns by name, and hands on a bare array.
    if not hasattr(steps[0], "schema_"):
        vars(steps[0]).pop("feature_names_in_", None)
    return stored


class Predictor:
    """Predicts rows as they come, and scores those that have a label, if every file has labels."""

    def __init__(self, stored: StoredModel, source: str, *, proba: bool) -> None:
        self._model, self._source, self._proba = stored.model, source, proba
        self._means = stored.layout.means
        self._novelties = Novelties(stored.layout.schema)
        self._score: RunningScore | None = RunningScore(
            stored.model, str(stored.info.get("metric"))
        )
        self.n_rows = self._n_unlabelled = 0

    def predictions(self, parts: Iterable[Dataset], show: ShowProgress) -> Iterator[Predictions]:
        show("Reading", None)
        for part in _read_ahead(parts):
            step = _FEWEST_ROWS + int(_MOST_VALUES / (row_size(part.rows) + 1))
            for first in range(0, part.rows.shape[0], step):
                yield self._predict(part.take(slice(first, first + step)))
                show(f"Predicted {self.n_rows:,} rows", None)

    def notes(self) -> Iterator[str]:
        yield from self._novelties.notes()
        if self._score and self._n_unlabelled:
            rows = counted(self._n_unlabelled, "row")
            yield f"Predicted, but not scored for want of a label: {rows}."

    def warnings(self) -> list[str]:
        return [*self._novelties.warnings(), *(self._score.warnings() if self._score else ())]

    @property
    def n_scored(self) -> int:
        return self.n_rows - self._n_unlabelled

    def summary(self) -> dict[str, Any]:
        return {"n_samples": self.n_rows} | (self._score.summary() if self._score else {})

    def _predict(self, batch: Dataset) -> Predictions:
        self._novelties.add(batch.rows)
        X = stored_for(self._model, model_rows(batch.rows, self._means), self._source)
        try:
            labels = self._model.predict(X)
            probabilities = self._model.predict_proba(X) if self._proba else None
        except ValueError as error:
            cause = str(error).splitlines()[0]
            if "NaN" in cause:
                cause = "it has missing cells, and the model has no values for them. Fill them in."
            raise InputError(f"{self._source} cannot be predicted: {cause}") from error
        self.n_rows += len(labels)
        if batch.y is None:
            self._score = None
        elif self._score:
            known = np.flatnonzero(~np.ma.getmaskarray(batch.y))
            self._n_unlabelled += len(labels) - len(known)
            if len(known):
                self._score.add(X[known], np.asarray(batch.y)[known], labels[known])
        return Predictions(labels, batch.ids, probabilities, getattr(self._model, "classes_", None))


def _read_ahead(parts: Iterable[Dataset]) -> Iterator[Dataset]:
    """So that a fault among a few small files is found before any row is written."""
    waiting, n_rows = [], 0
    for part in parts:
        waiting.append(part)
        if (n_rows := n_rows + part.rows.shape[0]) >= _FEWEST_ROWS:
            yield from waiting
            waiting.clear()
    yield from waiting
