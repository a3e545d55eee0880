"""Labelled rows that are fit to learn from, with their task, their options and their folds."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.columns.text import TextEncoder
from widemargin.data.classes import as_numbers, label_text, respelled
from widemargin.data.fields import Kind, Schema
from widemargin.data.records import Layout
from widemargin.data.storage import is_wide_and_empty
from widemargin.data.table import Table
from widemargin.engine.rows import Indices, Rows, is_sparse
from widemargin.errors import InputError
from widemargin.model.target import TargetScale
from widemargin.preprocessing import usual_range
from widemargin.tuning.labels import coded
from widemargin.tuning.options import Options
from widemargin.validation.folds import Folds, Split, stratified_sample
from widemargin.validation.metrics import Metric
from widemargin.validation.scores import Scores
from widemargin.validation.task import Task

# All empirical.
_SAMPLE_ROWS_PER_CLASS = 20
_WIDTH_ROWS = 100_000
_SHORTEST_SIDE, _MOST_OBLONG, _ALIKE = 6, 2, 0.2
_CELLS_EXAMINED = 500_000


class Caution(str):
    """A note that casts doubt on the scores, and so is shown as a warning."""


@dataclass(frozen=True, eq=False)
class Joint:
    """Several targets of one kind, which a member of the table model fits at once."""

    y: NDArray[Any]
    """[row of the user's data][target]: the codes of two classes, or values in their `units`."""
    units: NDArray[np.float64]
    fits: dict[Hashable, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    X: Table | Rows
    """A Table if it needs encoding: some cell is missing, or is no number."""
    y: NDArray[Any]
    """Class codes, or values."""
    classes: NDArray[Any]
    """The label of each code, in the form that the model predicts. Empty in regression."""
    rows: Indices
    """Where each row is in the user's data."""
    groups: Indices | None = None
    id_column: int | None = None
    """The position among the features of the id that the groups were inferred from."""
    order: Indices | None = None
    """Each row's rank in time, if it is to be validated on later rows only."""
    weights: NDArray[np.float64] | None = None
    task: Task
    options: Options
    folds: Folds
    layout: Layout
    """How the rows were read, with the means that fill the gaps of a model that has no encoder."""
    source: str
    """What a message calls the data."""
    came_sparse: bool
    """Whether the rows came as a sparse matrix or as LIBSVM text, and so are no table."""
    is_altered: bool = False
    """Whether some of the user's rows or columns were left out, or the labels changed type."""
    notes: tuple[str, ...] = ()
    """Decisions that the user should hear of."""
    whole: "Problem | None" = None
    """What a sample was drawn from."""
    asked: Table | Rows | None = None
    """The rows that the user wants predicted."""
    test: "Problem | None" = None
    """The rows of the test score."""
    strata: Indices | None = None
    """With several targets, what the folds keep in proportion, in place of this one's classes."""
    joint: Joint | None = None
    column: int = 0
    """This target's, among the `joint` labels."""

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def schema(self) -> Schema | None:
        """None for a bare matrix."""
        return self.layout.schema

    @property
    def labels(self) -> NDArray[Any]:
        """As the model predicts them."""
        return self.y if self.task.is_regression else np.asarray(self.classes[self.y])

    @property
    def codes(self) -> Indices:
        """To folds and samples, the rows of a regression are all of one class."""
        return np.zeros(self.n_rows, np.intp) if self.task.is_regression else self.y

    @property
    def fold_codes(self) -> Indices:
        return self.codes if self.strata is None else self.strata

    @property
    def floor(self) -> float | None:
        """A quantity that was never negative is never predicted negative."""
        return 0.0 if self.task.is_regression and (self.whole or self).y.min() >= 0 else None

    @property
    def usual_weight(self) -> float:
        """The power of four nearest to the mean. It acts as a factor on C, and against alpha."""
        return 1.0 if self.weights is None else 4.0 ** round(np.log2(self.weights.mean()) / 2)

    def target_scale(self, target: str) -> TargetScale:
        """A sample has that of the whole, so that a setting means the same on both."""
        return TargetScale.suiting(target, (self.whole or self).y)

    def transformed(self, target: str | None) -> NDArray[Any]:
        """What a model is fitted to."""
        return self.target_scale(target).forward(self.y) if target else self.y

    def unit(self, target: str | None = None) -> float:
        """The spread of the labels, rounded, or 1 for classes. A sample has that of the whole."""
        if not self.task.is_regression:
            return 1.0
        return float(f"{(self.whole or self).transformed(target).std():.2g}")

    def columns_of(self, kind: Kind) -> tuple[int, ...]:
        return self.X.schema.columns_of(kind) if isinstance(self.X, Table) else ()

    @property
    def has_text(self) -> bool:
        return bool(self.columns_of(Kind.TEXT))

    @property
    def is_all_text(self) -> bool:
        return bool(len(self.columns_of(Kind.TEXT)) == self.X.shape[1])

    def encoder(self) -> TableEncoder | TextEncoder:
        """What turns a Table into numbers."""
        if self.has_text:
            return TextEncoder(self.columns_of(Kind.TEXT), other_columns=not self.is_all_text)
        return TableEncoder(self.columns_of(Kind.CATEGORY))

    def kernel_encoder(self, trends: bool | str, id_column: int | None = None) -> KernelEncoder:
        """For all columns but free text."""
        return KernelEncoder(
            self.columns_of(Kind.CATEGORY),
            regression=self.task.is_regression,
            trends=trends,
            id_column=id_column,
            random_state=self.options.seed,
        )

    @cached_property
    def width(self) -> int:
        """The number of features, once they are encoded."""
        if not isinstance(self.X, Table):
            return int(self.X.shape[1])
        encoder = self.encoder().fit(self.X[:: 1 + self.n_rows // _WIDTH_ROWS])
        return len(encoder.get_feature_names_out())

    @cached_property
    def default_scale(self) -> str:
        """The one that suits the values."""
        if self.whole:
            return self.whole.default_scale
        if not self.options.image and is_wide_and_empty(self.X):
            return "maxabs"
        if self.has_text:
            return "none"
        return "robust" if not self.options.image and _has_outliers(self.X) else "range"

    def scales(self, recipe: str | None = None, view: str | None = None) -> tuple[str | None, ...]:
        """The user's, or else the default. A recipe's columns keep their scale, as a view's do."""
        usual = None if view else "none" if recipe else self.default_scale
        return self.options.choices.get("scale", (usual,))

    @cached_property
    def image_shape(self) -> tuple[int, ...] | None:
        """The user's, or else the one that the values show."""
        if self.options.image or isinstance(self.X, Table):
            return self.options.image
        return guess_image_shape(self.X)

    def noting(self, *notes: str) -> "Problem":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def settling(self, **options: Any) -> "Problem":
        """With options that the data settled, so that a run without the test rows can repeat it."""
        keywords = {**self.options.keywords, **options}
        return replace(self, options=replace(self.options, keywords=keywords, **options))

    def unfit(self, cause: Exception) -> InputError:
        return InputError(f"The model cannot be fitted to {self.source}: {cause}")

    @cached_property
    def splits(self) -> list[Split]:
        if not self.folds.given:
            return self.folds.split(self.fold_codes, self.groups, self.order)
        sides = ((np.isin(self.rows, a), np.isin(self.rows, b)) for a, b in self.folds.given)
        return [(np.flatnonzero(train), np.flatnonzero(validate)) for train, validate in sides]

    @property
    def fewest_training_rows(self) -> int:
        return min(len(train) for train, _ in self.splits)

    def baseline(self, metric: Metric) -> float:
        """The score of a model that ignores the features.

        It needs the folds only where they are unlike the whole. Of classes, a fold's guess would be
        worse than chance, since the class that it holds out most is the rarest in its training.
        """
        has_groups = self.task.is_regression and (self.groups is not None or self.folds.given)
        whole = [(rows := np.arange(self.n_rows), rows)]
        splits = self.splits if has_groups or self.order is not None else whole
        return metric.baseline(self.y, self.weights, splits)

    def scores(self, rows: Indices, **responses: Any) -> Scores:
        """A model's responses to some of the rows, such as its `outputs` and their `variance`."""
        if self.task.classes and "labels" not in responses:
            responses["labels"] = responses["outputs"].argmax(axis=1)
        weights = None if self.weights is None else self.weights[rows]
        return Scores(rows=rows, truth=self.y[rows], weights=weights, **responses)

    def take(self, rows: Indices, source: str | None = None) -> "Problem":
        """Some rows, under the codes of all."""
        names = "y", "rows", "groups", "order", "weights", "strata"
        arrays = {name: getattr(self, name) for name in names}
        taken = {name: array[rows] for name, array in arrays.items() if array is not None}
        return replace(self, X=self.X[rows], source=source or self.source, **taken)

    def recoded(self) -> "Problem":
        """Rows that were taken, made fit to learn from. Classes that they lack are dropped."""
        task = self.task
        y, classes = coded(self.labels, self.source, is_regression=task.is_regression)
        if len(classes) < len(self.classes):
            kept = np.unique(self.y).tolist()
            costs = task.costs and tuple(task.costs[code] for code in kept)
            task = replace(task, classes=tuple(task.classes[code] for code in kept), costs=costs)
        return replace(self, y=y, classes=classes, task=task)

    def sample(self, size: int, *, saving: float = 1.5) -> "Problem":
        """About `size` rows, if it has `saving` times as many. Otherwise itself."""
        at_least = max(_SAMPLE_ROWS_PER_CLASS, self.folds.count)
        rows = stratified_sample(self.fold_codes, size, at_least, self.folds.seed)
        if self.n_rows <= saving * len(rows):
            return self
        part, folds = self.take(rows), self.folds
        if folds.given:
            is_sound = folds.can_score(part.splits, part.codes)
        else:
            is_plain = part.groups is None and part.order is None
            is_sound = is_plain or folds.suit(part.codes, part.groups, part.order)
        return replace(part.recoded(), whole=self.whole or self) if is_sound else self

    def with_labels(self, labels: NDArray[Any], **others: Any) -> "Problem":
        """Other rows, to test a model of these on. Classes that only they have get later codes."""
        other = replace(self, order=None, strata=None, **others)
        if self.task.is_regression:
            return replace(other, y=as_numbers(labels, other.source))
        texts, places = np.unique(respelled(labels, self.task.classes), return_inverse=True)
        names = dict.fromkeys([*label_text(self.classes).tolist(), *texts.tolist()])
        codes = {name: code for code, name in enumerate(names)}
        y = np.array([codes[text] for text in texts.tolist()])[places]
        return replace(other, y=y, task=replace(self.task, classes=tuple(names)))

    def divided(self, split: Split, source: str, held_source: str) -> "Problem":
        """The rows to learn from, with the others as their test."""
        rest, held = self.take(split[0], source).recoded(), self.take(split[1], held_source)
        own = {name: getattr(held, name) for name in ("X", "rows", "groups", "weights", "source")}
        return replace(rest, test=rest.with_labels(held.labels, **own))


def _has_outliers(X: Table | Rows) -> bool:
    """Whether a few far values would flatten the rest of some column. Bytes cannot lie that far."""
    if is_sparse(X) or X.dtype == np.uint8:
        return False
    columns = (
        X.T if isinstance(X, np.ndarray) else (c for f, c in X.items() if f.kind is Kind.NUMBER)
    )
    ranges = ((column, *usual_range(column)) for column in columns)
    return any(np.any((column < low) | (column > high)) for column, low, high in ranges)


def guess_image_shape(X: Rows) -> tuple[int, int] | None:
    """Find the width at which each value resembles the one beside it and the one below it.

    In a spectrum or a time series, likeness only fades with distance. In an image it falls over
    half a line and returns after a whole one.
    """
    n_rows, n_features = X.shape
    widths = [
        width
        for width in range(_SHORTEST_SIDE, n_features // _SHORTEST_SIDE + 1)
        if n_features % width == 0 and 1 / _MOST_OBLONG <= n_features / width**2 <= _MOST_OBLONG
    ]
    if is_sparse(X) or not widths:
        return None
    values = X[:: max(1, min(X.size // _CELLS_EXAMINED, n_rows // 10))].astype(np.float64)
    values /= np.abs(values).max() or 1
    values -= values.mean(axis=0)
    width = max(widths, key=lambda width: _likeness(values, width))
    below = _likeness(values, width)
    if min(below, _likeness(values, 1)) > _ALIKE and below > _likeness(values, width // 2) + 0.1:
        return n_features // width, width
    return None


def _likeness(centred: NDArray[np.float64], distance: int) -> float:
    """The correlation between columns that lie this far apart."""
    return float(np.sum(centred[:, distance:] * centred[:, :-distance]) / (np.sum(centred**2) or 1))
