"""`widemargin predict`: batches of rows in, batches of predictions out."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain, compress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import get_tags

from widemargin.cli.destination import PREDICTIONS, STANDARD_OUTPUT, check_output_file, head_of
from widemargin.cli.reading import DataFile
from widemargin.cli.terminal import (
    ShowProgress,
    print_json,
    print_message,
    printable,
    progress_bar,
    stdout_as_file,
)
from widemargin.data import classes
from widemargin.data.phrases import counted, prefix, quoted
from widemargin.data.pictures.framing import parse_fit
from widemargin.data.predictions import (
    Predictions,
    follows_sample,
    like_sample,
    with_ids,
    write_csv,
)
from widemargin.data.records import Dataset
from widemargin.data.storage import is_wide_and_empty, stored
from widemargin.data.summary import Novelties
from widemargin.engine.rows import Rows, row_size
from widemargin.errors import InputError
from widemargin.model.file import StoredModel, read_model
from widemargin.model.pipeline import WHERE_ERRORS_ARE_KEPT, TunedPipeline, model_rows
from widemargin.model.steps import class_scores, fitted_steps, takes_documents
from widemargin.report.notation import scores_text
from widemargin.tuning.options import Options
from widemargin.validation.formulas import wilson_interval
from widemargin.validation.metrics import METRICS, metrics_of
from widemargin.validation.task import Counts

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".npy", ".gz", ".zip")
_FEWEST_ROWS = 512
_MOST_VALUES = 2**23
_VALUE_METRICS = "r2", "rmse", "mae"

Columns = dict[str, NDArray[Any]]


def predict(
    _: object, model: Path, data: list[Path], test_labels: Path | None, as_json: bool, **flags: Any
) -> None:
    out, kaggle, like, encoding = flags["out"], flags["kaggle"], flags["like"], flags["encoding"]
    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    for name in filter(flags.get, ("explain", "interval", "std", "quantile")) if like else ():
        raise InputError(f"--like chooses the columns, so --{name} adds none. Leave one out.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out == STANDARD_OUTPUT and as_json:
        raise InputError("--json and --out - both take standard output. Give --out a file.")
    if out and out.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{out}: predictions are written as CSV. Give --out a .csv file.")
    out = None if out == STANDARD_OUTPUT else out
    Options.parse(flags)

    stored = read_model(model)
    layout = stored.layout
    if (fit := parse_fit(flags["picture_fit"])) and isinstance(layout.framing, dict):
        layout = replace(layout, framing=layout.framing | {"fit": fit})
    if out:
        is_submission = like and head_of(out) and follows_sample(out, like, encoding)
        inputs = model, *data, like, test_labels
        check_output_file(out, inputs, None if is_submission else PREDICTIONS)
        if head_of(out).partition(b",")[0] in map(str.encode, layout.feature_names or ()):
            raise InputError(f"{out} holds rows of data, and would be lost. Choose another --out.")
    if stored.targets and (kaggle or like):
        raise InputError(f"{model} has several targets, but --kaggle and --like write only one.")
    predictor, warnings = Predictor(stored, model, flags), list[str]()

    parts = (part for path in data for part in DataFile(path, test_labels, **flags).batches(layout))
    # A bar would garble the rows that go to the same terminal.
    with progress_bar(hidden=not (out or as_json) and sys.stdout.isatty()) as show:
        batches = predictor.batches(parts, str(data[0]) if len(data) == 1 else "The data", show)
        if out or not as_json:
            rows = like_sample(batches, like, encoding) if like else with_ids(batches, kaggle)
            warnings = write_csv(rows, out or stdout_as_file(), verbatim=flags["verbatim"])
        else:
            deque(batches, maxlen=0)
    predictor.present(warnings, out, as_json=as_json)


class Target:
    """One target's columns, a batch at a time, and its score on the rows that have a label.

    It refuses at once whatever its model cannot give.
    """

    def __init__(self, stored: StoredModel, path: Path, flags: Mapping[str, Any]) -> None:
        _prepare(list(fitted_steps(stored.model)), path, flags["threads"])
        self.model, self._layout, self._path = stored.model, stored.layout, path
        self._proba, self._level, self._std = flags["proba"], flags["interval"], flags["std"]
        self._quantiles = list(dict.fromkeys(flags["quantile"]))
        self._classes = classes.label_text(np.asarray(getattr(self.model, "classes_", []))).tolist()
        self._codes = {name: code for code, name in enumerate(self._classes)}
        """Labels that the model lacks follow its classes."""
        metrics = metrics_of("classification" if self._classes else "regression")
        self._metric = metrics.get(str(stored.info.get("metric"))) or next(iter(metrics.values()))
        self._scored: list[tuple[NDArray[Any], ...]] = []
        """For each batch: its labels, their predictions, and perhaps what else the metric reads."""
        self._n_rows = self._n_scored = self._n_covered = 0
        self._is_labelled, self._explainer, self._explainer_note = True, None, ""

        if self._proba:
            self._require_probabilities("--proba")
        spread = "--std" if self._std else "--quantile" if self._quantiles else ""
        if spread and self._classes:
            raise InputError(f"{path} predicts classes, and {spread} is for values. Use --proba.")
        for level in self._quantiles:
            if not 0 < level < 1:
                raise InputError(f"--quantile cannot be {level:g}. Give a fraction, such as 0.9.")
        if (spread or self._level is not None) and not getattr(self.model, "conformal_", None):
            raise InputError(
                f"{path} holds no errors from cross-validation, which {spread or '--interval'} "
                f"needs. Make the model with widemargin tune, which keeps them "
                f"{WHERE_ERRORS_ARE_KEPT}."
            )
        if self._level is not None:
            self.model.conformal_.largest_error(self._level)
        if flags["threshold"] is not None:
            self._decide_by(flags["threshold"], flags["positive"])
        elif flags["positive"] is not None:
            raise InputError("--positive names the class of --threshold. Give that too.")
        if flags["explain"]:
            from widemargin.explanation.explainer import Explainer

            schema, image = self._layout.schema, self._layout.image_shape
            self._explainer = Explainer(self.model, schema=schema, image=image)

    def _decide_by(self, threshold: float, positive: str | None) -> None:
        """Put a threshold in the place of the model's own rule."""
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
            at = classes.class_position(positive, self._classes, "--positive", str(self._path))
            model.positive = model.classes_.item(at)
        elif model.positive is None:
            name = quoted(self._classes[1])
            print_message("Note", f"--threshold is for {name}. For the other, give --positive.")
        model.threshold, model.costs = threshold, None

    def batch_size(self, rows: Rows) -> int:
        return _FEWEST_ROWS + (0 if self._explainer else int(_MOST_VALUES / (row_size(rows) + 1)))

    def columns(self, batch: Dataset, source: str) -> Columns:
        X = model_rows(batch.rows, self._layout.means)
        first = self.model[0] if hasattr(self.model, "steps") else self.model
        as_sparse = is_wide_and_empty(X) and get_tags(first).input_tags.sparse
        X = stored(X, as_sparse=as_sparse, source=source)
        try:
            columns = self._answers(X)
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
        if self._is_labelled and len(self._codes) > len(self._classes):
            sizes = np.bincount(np.concatenate([truth for truth, *_ in self._scored])).tolist()
            counts = dict(zip(self._codes, sizes, strict=True))
            yield from classes.unseen_classes(self._classes, counts, "The data")

    def summary(self) -> dict[str, Any]:
        summary: dict[str, Any] = {}
        if self._positive is not None:
            summary = {"positive": self._classes[self._positive], "threshold": self.model.threshold}
        if self._is_labelled and self._n_scored:
            score = self._class_score if self._classes else self._value_score
            summary |= score(*map(np.concatenate, zip(*self._scored, strict=True)))
            summary |= {"coverage": self._n_covered / self._n_scored} if self._level else {}
        return summary

    def lines(self) -> Iterator[str]:
        """The summary in words."""
        found, rows = self.summary(), counted(self._n_scored, "row")
        if "rmse" in found:
            yield f"{scores_text({name: found[name] for name in _VALUE_METRICS})} on {rows}"
        elif "score" in found:
            metric, errors = METRICS[found["metric"]], counted(found["errors"], "error")
            span = METRICS["accuracy"].span(found["accuracy_interval"])
            score = f"{metric.text(found['score'])} {metric.title}"
            yield f"{score}; {errors} in {rows}; 95% interval of accuracy {span}"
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

    def _answers(self, X: Rows) -> Columns:
        model, level = self.model, self._level
        columns = {"prediction": model.predict(X)}
        if self._proba:
            names = (f"probability_{name}" for name in self._classes)
            columns.update(zip(names, model.predict_proba(X).T, strict=True))
        if level and self._classes:
            columns["set"] = model.predict_set(X, level)
        elif level or self._std or self._quantiles:
            spread = model.predictive(X, columns["prediction"])
            columns |= {"std": spread.std} if self._std else {}
            if level:
                columns["low"], columns["high"] = spread.intervals(level).T
            columns |= {f"quantile_{at}": spread.quantiles([at])[:, 0] for at in self._quantiles}
        return columns

    def _count(self, X: Rows, y: NDArray[Any], own: Columns, source: str) -> None:
        self._n_scored += len(y)
        if self._classes:
            y, codes = classes.respelled(y, self._classes), self._codes
            pair = y.tolist(), classes.label_text(own["prediction"]).tolist()
            scored = [np.array([codes.setdefault(n, len(codes)) for n in ns], "i4") for ns in pair]
            if self._metric.reads == "decisions":
                scored.append(class_scores(self.model, X)[:, 1])
            elif self._metric.reads == "probabilities":
                scored.append(self.model.predict_proba(X))
            is_held = own["set"] & (y[:, None] == np.array(self._classes)) if self._level else ()
        else:
            scored = [y := classes.as_numbers(y, source), own["prediction"]]
            is_held = (own["low"] <= y) & (y <= own["high"]) if self._level else ()
        self._scored.append(tuple(scored))
        self._n_covered += int(np.count_nonzero(is_held))

    def _class_score(self, truth: Any, predicted: Any, response: Any = None) -> dict[str, Any]:
        """By the model's metric, or by accuracy where that one is undefined."""
        positive, score, right = self._positive, np.nan, int(np.sum(truth == predicted))
        metric = self._metric if positive is None else self._metric.finding(positive)
        if response is None or len(self._codes) == len(self._classes):
            score = float(metric.score(truth, predicted if response is None else response))
        name, score = ("accuracy", right / len(truth)) if np.isnan(score) else (metric.name, score)
        summary = {"metric": name, "score": score, "errors": len(truth) - right}
        summary["accuracy_interval"] = wilson_interval(right, len(truth))
        if positive is None:
            return summary
        counts = Counts.of(np.nan, truth == positive, predicted == positive)
        return summary | {"recall": counts.recall, "precision": counts.precision}

    def _value_score(self, truth: Any, predicted: Any) -> dict[str, Any]:
        """Labels that are all alike have no R²."""
        scores: dict[str, Any] = {n: METRICS[n].score(truth, predicted) for n in _VALUE_METRICS}
        scores["r2"] = scores["r2"] if np.ptp(truth) else None
        name = "rmse" if scores.get(self._metric.name) is None else self._metric.name
        return {"metric": name, "score": scores[name], "errors": None, **scores}


class Predictor:
    """Predicts rows as they come. Each target's columns and figures get its prefix."""

    def __init__(self, stored: StoredModel, path: Path, flags: Mapping[str, Any]) -> None:
        parts = stored.targets or {"": stored}
        self._targets = {name: Target(own, path, flags) for name, own in parts.items()}
        self._novelties = Novelties(stored.layout.schema)

    def batches(
        self, parts: Iterable[Dataset], source: str, show: ShowProgress
    ) -> Iterator[Predictions]:
        pairs = self._targets.items()
        show("Reading", None)
        for part in _read_ahead(parts):
            step = min(target.batch_size(part.rows) for _, target in pairs)
            for first in range(0, part.rows.shape[0], step):
                batch, columns = part.take(slice(first, first + step)), Columns()
                self._novelties.add(batch.rows)
                each = classes.by_target(batch, len(pairs))
                for (name, target), own in zip(pairs, each, strict=True):
                    columns |= _prefixed(name, target.columns(own, source))
                yield columns, batch.ids
                show(f"Predicted {self._novelties.n_rows:,} rows", None)

    def present(self, more_warnings: Iterable[str], out: Path | None, *, as_json: bool) -> None:
        sources: list[Novelties | Target] = [self._novelties, *self._targets.values()]
        for note in dict.fromkeys(note for each in sources for note in each.notes()):
            print_message("Note", note)
        for warning in chain(*(each.warnings() for each in sources), more_warnings):
            print_message("Warning", warning)
        if as_json:
            summary = {"n_samples": self._novelties.n_rows}
            for name, target in self._targets.items():
                summary |= _prefixed(name, target.summary())
            print_json(summary)
            return
        file = sys.stdout if out else sys.stderr  # Without --out, the first holds the CSV alone.
        for name, target in self._targets.items():
            for line in target.lines():
                print(printable(f"{name}: {line}" if name else line), file=file)
        if out:
            print(printable(f"Wrote {counted(self._novelties.n_rows, 'prediction')} to {out}"))


def _prefixed(target: str, values: Mapping[str, Any]) -> dict[str, Any]:
    return {prefix(target) + key: value for key, value in values.items()}


def _prepare(steps: Sequence[Any], path: Path, threads: int | None) -> None:
    """Refuse a model that does not predict a table's rows."""
    final = steps[-1]
    if not (is_classifier(final) or is_regressor(final)) or getattr(final, "outputs_2d_", False):
        raise InputError(
            f"{path} holds a {type(final).__name__} that does not predict one class or value for "
            "each row. Give a model from tune or train."
        )
    if takes_documents(steps[0]):
        raise InputError(f"{path} takes a list of texts, not a table. Call its predict in Python.")
    for step in chain(steps, *map(fitted_steps, getattr(final, "machines", ()))):
        if hasattr(step, "n_jobs"):
            step.n_jobs = threads
    # The reader matches the columns by name, and hands on a bare array.
    if not hasattr(steps[0], "schema_"):
        vars(steps[0]).pop("feature_names_in_", None)


def _read_ahead(parts: Iterable[Dataset]) -> Iterator[Dataset]:
    """So that a fault among a few small files is found before any row is written."""
    waiting, n_rows = [], 0
    for part in parts:
        waiting.append(part)
        if (n_rows := n_rows + part.rows.shape[0]) >= _FEWEST_ROWS:
            yield from waiting
            waiting.clear()
    yield from waiting
