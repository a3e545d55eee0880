"""The work of `widemargin predict`: batches of rows in, batches of predictions out."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from widemargin.cli.progress import ShowProgress
from widemargin.cli.terminal import print_message
from widemargin.data.phrases import counted, prefix, quoted
from widemargin.data.predictions import Predictions
from widemargin.data.records import Dataset, Layout
from widemargin.data.summary import Novelties
from widemargin.engine.rows import Rows, row_size
from widemargin.errors import InputError
from widemargin.model.file import StoredModel, read_model
from widemargin.model.pipeline import WHERE_ERRORS_ARE_KEPT, TunedPipeline, model_rows
from widemargin.model.steps import class_scores, fitted_steps
from widemargin.model.vectorizers import takes_documents
from widemargin.report.notation import scores_text
from widemargin.tuning.features import stored_for
from widemargin.tuning.labels import (
    as_numbers,
    class_position,
    label_text,
    respelled,
    unseen_classes,
)
from widemargin.tuning.several import by_target
from widemargin.validation.metrics import METRICS
from widemargin.validation.running import RunningClassScore, RunningValueScore

if TYPE_CHECKING:
    from widemargin.explanation.explainer import Explainer

_FEWEST_ROWS = 512
_MOST_VALUES = 2**23

Columns = dict[str, NDArray[Any]]


def read_predictor(path: Path, threads: int | None) -> StoredModel:
    """Load a model that predicts a table's rows."""
    stored = read_model(path)
    for own in (stored.targets or {"": stored}).values():
        _prepare(list(fitted_steps(own.model)), path, threads)
    return stored


def _prepare(steps: Sequence[Any], path: Path, threads: int | None) -> None:
    final = steps[-1]
    if not (is_classifier(final) or is_regressor(final)) or getattr(final, "outputs_2d_", False):
        raise InputError(
            f"{path} holds a {type(final).__name__} that does not predict one class or value for "
            "each row. Give a model from tune or train."
        )
    if takes_documents(steps[0]):
        raise InputError(f"{path} takes a list of texts, not a table. Call its predict in Python.")
    for step in steps:
        if hasattr(step, "n_jobs"):
            step.n_jobs = threads
    # The reader matches the columns by name, and hands on a bare array.
    if not hasattr(steps[0], "schema_"):
        vars(steps[0]).pop("feature_names_in_", None)


class Target:
    """One target's columns, a batch at a time, and its score on the rows that have a label.

    It refuses at once whatever its model cannot give.
    """

    def __init__(
        self,
        stored: StoredModel,
        path: Path,
        *,
        proba: bool = False,
        interval: float | None = None,
        std: bool = False,
        quantiles: Sequence[float] | None = None,
    ) -> None:
        self.model, self._layout, self._path = stored.model, stored.layout, path
        self._proba, self._level, self._std = proba, interval, std
        self._quantiles = list(dict.fromkeys(quantiles or ()))
        self._classes = label_text(np.asarray(getattr(self.model, "classes_", []))).tolist()
        metric = str(stored.info.get("metric"))
        self._score = (
            RunningClassScore(self._classes, metric) if self._classes else RunningValueScore(metric)
        )
        self._n_rows = self._n_scored = self._n_covered = 0
        self._is_labelled = True
        self._explainer: Explainer | None = None
        self._explainer_note = ""

        if proba:
            self._require_probabilities("--proba")
        spread = "--std" if std else "--quantile" if quantiles else ""
        if spread and self._classes:
            raise InputError(f"{path} predicts classes, and {spread} is for values. Use --proba.")
        for level in self._quantiles:
            if not 0 < level < 1:
                raise InputError(f"--quantile cannot be {level:g}. Give a fraction, such as 0.9.")
        if (spread or interval is not None) and not getattr(self.model, "conformal_", None):
            raise InputError(
                f"{path} holds no errors from cross-validation, which {spread or '--interval'} "
                f"needs. Make the model with widemargin tune, which keeps them "
                f"{WHERE_ERRORS_ARE_KEPT}."
            )
        if interval is not None:
            self.model.conformal_.largest_error(interval)

    def decide_by(self, threshold: float | None, positive: str | None) -> None:
        """Put a threshold in the place of the model's own rule."""
        if threshold is None:
            if positive is not None:
                raise InputError("--positive names the class of --threshold. Give that too.")
            return
        if not 0 <= threshold <= 1:
            raise InputError(f"--threshold cannot be {threshold:g}. Give a probability, as in 0.3.")
        self._require_probabilities("--threshold")
        if len(self._classes) != 2:
            raise InputError(
                f"--threshold needs two classes, but {self._path} has {len(self._classes):,}. To "
                "favour some of them, tune with --costs."
            )
        self.model = model = TunedPipeline.around(self.model)
        if positive is not None:
            at = class_position(positive, self._classes, "--positive", str(self._path))
            model.positive = model.classes_.item(at)
        elif model.positive is None:
            name = quoted(self._classes[1])
            print_message("Note", f"--threshold is for {name}. For the other, give --positive.")
        model.threshold, model.costs = threshold, None

    def explain(self) -> None:
        """Add the columns of --explain."""
        from widemargin.explanation.explainer import Explainer

        schema, image = self._layout.schema, self._layout.image_shape
        self._explainer = Explainer(self.model, schema=schema, image=image)

    def batch_size(self, rows: Rows) -> int:
        return _FEWEST_ROWS + (0 if self._explainer else int(_MOST_VALUES / (row_size(rows) + 1)))

    def columns(self, batch: Dataset, source: str) -> Columns:
        X = stored_for(self.model, model_rows(batch.rows, self._layout.means), source)
        try:
            columns = self._of_classes(X) if self._classes else self._of_values(X)
        except ValueError as error:
            cause = str(error).splitlines()[0]
            if "NaN" in cause:
                cause = "it has missing cells, and the model has no values for them. Fill them in."
            raise InputError(f"{source} cannot be predicted: {cause}") from error
        self._n_rows += X.shape[0]
        self._is_labelled &= batch.y is not None
        if batch.y is not None and len(known := np.flatnonzero(~np.ma.getmaskarray(batch.y))):
            own = {name: cells[known] for name, cells in columns.items()}
            self._count(X[known], np.asarray(batch.y)[known], own, source)
        if "set" in columns:
            sets = ["|".join(compress(self._classes, row)) for row in columns["set"]]
            columns["set"] = np.array(sets, object)
        if self._explainer:
            explanation = self._explainer.explain(X)
            columns, self._explainer_note = columns | explanation.as_columns(), explanation.note
        return columns

    def notes(self) -> Iterator[str]:
        if self._explainer_note:
            yield self._explainer_note
        if self._is_labelled and (count := self._n_rows - self._n_scored):
            yield f"Predicted, but not scored for want of a label: {counted(count, 'row')}."

    def warnings(self) -> Iterator[str]:
        if self._is_labelled and isinstance(self._score, RunningClassScore):
            yield from unseen_classes(self._classes, self._score.sizes, "The data")

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        if self._positive is not None:
            summary = {"positive": self._classes[self._positive], "threshold": self.model.threshold}
        if self._is_labelled and self._n_scored:
            summary |= self._score.summary(self._positive)
            summary |= {"coverage": self._n_covered / self._n_scored} if self._level else {}
        return summary

    def lines(self) -> Iterator[str]:
        """The summary in words."""
        found, rows = self.summary(), counted(self._n_scored, "row")
        if "rmse" in found:
            yield f"{scores_text({name: found[name] for name in ('r2', 'rmse', 'mae')})} on {rows}"
        elif "score" in found:
            metric, errors = METRICS[found["metric"]], counted(found["errors"], "error")
            interval = "; 95% interval of accuracy " + METRICS["accuracy"].span(
                found["accuracy_interval"]
            )
            yield f"{metric.text(found['score'])} {metric.title}; {errors} in {rows}{interval}"
        if "recall" in found:
            shares = (
                f"{name} {'undefined' if found[name] is None else format(found[name], '.1%')}"
                for name in ("recall", "precision")
            )
            cut = f"{quoted(found['positive'])} from a probability of {found['threshold']:g}"
            yield f"Predicting {cut}: {', '.join(shares)}"
        if "coverage" in found:
            kind = "sets hold the class" if self._classes else "intervals hold the value"
            yield f"The {kind} of {found['coverage']:.1%} of the rows"

    @property
    def _positive(self) -> int | None:
        return rule.positive if (rule := getattr(self.model, "rule", None)) else None

    def _require_probabilities(self, flag: str) -> None:
        if not self._classes:
            raise InputError(f"{self._path} predicts values, and has no classes. Leave out {flag}.")
        if not hasattr(self.model, "predict_proba"):
            raise InputError(
                f"{self._path} was fitted without probabilities. Train it again with --probability."
            )

    def _of_classes(self, X: Rows) -> Columns:
        columns = {"prediction": self.model.predict(X)}
        if self._proba:
            names = (f"probability_{name}" for name in self._classes)
            columns.update(zip(names, self.model.predict_proba(X).T, strict=True))
        if self._level:
            columns["set"] = self.model.predict_set(X, self._level)
        return columns

    def _of_values(self, X: Rows) -> Columns:
        answers = self.model.predict(X, return_std=True) if self._std else [self.model.predict(X)]
        columns = dict(zip(("prediction", "std"), answers, strict=False))
        if self._level:
            columns["low"], columns["high"] = self.model.predict_interval(X, self._level).T
        if levels := self._quantiles:
            names = (f"quantile_{level}" for level in levels)
            columns.update(zip(names, self.model.predict_quantiles(X, levels).T, strict=True))
        return columns

    def _count(self, X: Rows, y: NDArray[Any], own: Columns, source: str) -> None:
        self._n_scored += len(y)
        if isinstance(self._score, RunningValueScore):
            self._score.add(y := as_numbers(y, source), own["prediction"])
            is_held = (own["low"] <= y) & (y <= own["high"]) if self._level else ()
        else:
            y, response = respelled(y, self._classes), None
            if self._score.metric.reads == "decisions":
                response = class_scores(self.model, X)[:, 1]
            elif self._score.metric.reads == "probabilities":
                response = self.model.predict_proba(X)
            self._score.add(y, label_text(own["prediction"]), response)
            is_held = own["set"] & (y[:, None] == np.array(self._classes)) if self._level else ()
        self._n_covered += int(np.count_nonzero(is_held))


class Predictor:
    """Predicts rows as they come. Each target's columns and figures get its prefix."""

    def __init__(self, targets: Mapping[str, Target], layout: Layout, source: str) -> None:
        self._targets, self._source = (
            [(prefix(name), each) for name, each in targets.items()],
            source,
        )
        self._novelties = Novelties(layout.schema)
        self.n_rows = 0

    def batches(self, parts: Iterable[Dataset], show: ShowProgress) -> Iterator[Predictions]:
        show("Reading", None)
        for part in _read_ahead(parts):
            step = min(target.batch_size(part.rows) for _, target in self._targets)
            for first in range(0, part.rows.shape[0], step):
                batch = part.take(slice(first, first + step))
                self._novelties.add(batch.rows)
                self.n_rows += batch.rows.shape[0]
                pairs = zip(self._targets, by_target(batch, len(self._targets)), strict=True)
                columns = {
                    start + name: cells
                    for (start, target), own in pairs
                    for name, cells in target.columns(own, self._source).items()
                }
                yield Predictions(columns, batch.ids)
                show(f"Predicted {self.n_rows:,} rows", None)

    def notes(self) -> list[str]:
        own = dict.fromkeys(note for _, target in self._targets for note in target.notes())
        return [*self._novelties.notes(), *own]

    def warnings(self) -> list[str]:
        return [*self._novelties.warnings(), *(w for _, t in self._targets for w in t.warnings())]

    def summary(self) -> dict[str, Any]:
        own = {p + key: value for p, t in self._targets for key, value in t.summary().items()}
        return {"n_samples": self.n_rows, **own}


def _read_ahead(parts: Iterable[Dataset]) -> Iterator[Dataset]:
    """So that a fault among a few small files is found before any row is written."""
    waiting, n_rows = [], 0
    for part in parts:
        waiting.append(part)
        if (n_rows := n_rows + part.rows.shape[0]) >= _FEWEST_ROWS:
            yield from waiting
            waiting.clear()
    yield from waiting
