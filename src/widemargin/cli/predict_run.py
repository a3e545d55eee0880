"""The work of `widemargin predict`: batches of rows in, batches of predictions out."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from widemargin.cli.progress import ShowProgress
from widemargin.columns.encoder import TableEncoder
from widemargin.engine.rows import row_size
from widemargin.ensemble.steps import fitted_steps
from widemargin.errors import InputError
from widemargin.io.predictions import Predictions
from widemargin.io.records import Dataset, RowIds
from widemargin.persistence import StoredModel, read_model
from widemargin.tuning.cells import NewRows
from widemargin.tuning.features import rows_for
from widemargin.tuning.running_score import RunningScore

# Each call to a model codes its support vectors anew, so small files are predicted together.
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
    vars(steps[0]).pop("feature_names_in_", None)
    return stored


class Forecast:
    """Predicts rows as they come, and scores them if all have labels."""

    def __init__(self, stored: StoredModel, source: str, *, proba: bool) -> None:
        self._model, self._source, self._proba = stored.model, source, proba
        self._classes = getattr(stored.model, "classes_", None)
        first, layout = next(fitted_steps(stored.model)), stored.layout
        encoder = first if isinstance(first, TableEncoder) else None
        self.new_rows = NewRows(encoder, layout.means, layout.feature_title)
        metric = str(stored.info.get("metric"))
        self.tally: RunningScore | None = RunningScore(stored.model, metric)
        self._n_rows = 0

    def predictions(self, parts: Iterable[Dataset], show: ShowProgress) -> Iterator[Predictions]:
        show("Reading", None)
        for batch in _gathered(parts):
            X = rows_for(self._model, [part.X for part in batch], self._source)
            ids = RowIds.joined([part.ids for part in batch])
            truths = [part.y for part in batch if part.y is not None]
            self.tally = self.tally if len(truths) == len(batch) else None
            truth = np.concatenate(truths) if self.tally else None
            step = _FEWEST_ROWS + int(_MOST_VALUES / (row_size(X) + 1))
            for first in range(0, X.shape[0], step):
                rows = slice(first, first + step)
                named = ids and RowIds(ids.name, ids.values[rows])
                yield self._predict(X[rows], None if truth is None else truth[rows], named)
                show(f"Predicted {self._n_rows:,} rows", None)

    def summary(self) -> dict[str, Any]:
        return {"n_samples": self._n_rows} | (self.tally.summary() if self.tally else {})

    def _predict(self, X: Any, truth: Any, ids: RowIds | None) -> Predictions:
        X = self.new_rows.prepare(X, self._source)
        try:
            labels = self._model.predict(X)
            probabilities = self._model.predict_proba(X) if self._proba else None
        except ValueError as error:
            raise InputError(f"{self._source} cannot be predicted: {error}") from error
        if self.tally:
            self.tally.add(X, truth, labels)
        self._n_rows += len(labels)
        return Predictions(labels, ids, probabilities, self._classes)


def _gathered(parts: Iterable[Dataset]) -> Iterator[list[Dataset]]:
    batch, n_rows = [], 0
    for part in parts:
        batch.append(part)
        n_rows += part.X.shape[0]
        if n_rows >= _FEWEST_ROWS:
            yield batch
            batch, n_rows = [], 0
    if batch:
        yield batch
