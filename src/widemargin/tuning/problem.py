"""Training data that is fit to learn from, with the preprocessing that may be tried on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind, Schema
from widemargin.data.phrases import counted, listed
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError
from widemargin.families.base import Family
from widemargin.model.target import TargetScale
from widemargin.tuning.choices import Choices
from widemargin.tuning.features import TrainingRows, is_wide_and_empty, keeps_zeros, stored
from widemargin.tuning.image_shape import guess_image_shape
from widemargin.tuning.labels import (
    Labels,
    Targets,
    check_groups,
    check_labels,
    interpret_labels,
    labels_of_part,
    task_notes,
)
from widemargin.tuning.order import check_order
from widemargin.tuning.setting import SWITCHES, ClassWeights, Setting
from widemargin.tuning.traits import Traits
from widemargin.validation.folds import Indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    X: Table | Rows
    """A Table if it needs encoding: some cell is missing, or is no number."""
    schema: Schema | None
    """None for a bare matrix."""
    labels: Labels
    groups: Indices | None
    order: Indices | None
    """Each row's rank in time, if it is to be validated on later rows only."""
    weights: NDArray[np.float64] | None
    rows: Indices
    """Where each row is in the user's data."""
    choices: Choices
    default_scale: str
    """The one that suits the values."""
    image: tuple[int, ...] | None
    """The shape of a row, if the user gave it."""
    source: str
    """What a message calls the data."""
    reading_notes: tuple[str, ...]
    n_unlabelled: int
    """The user's rows that were left out for want of a label."""
    came_sparse: bool
    """Whether the rows came as a sparse matrix or as LIBSVM text, and so are no table."""
    whole: "Problem | None" = None
    """What a sample was drawn from."""

    @property
    def target_unit(self) -> float | None:
        """None unless this is regression."""
        return self.labels.unit if isinstance(self.labels, Targets) else None

    @property
    def floor(self) -> float | None:
        """A quantity that was never negative is never predicted negative."""
        return 0.0 if self.target_unit and (self.whole or self).labels.y.min() >= 0 else None

    @property
    def text(self) -> tuple[int, ...] | None:
        """The columns of categories. None if X needs no encoding."""
        return self.X.schema.columns_of(Kind.CATEGORY) if isinstance(self.X, Table) else None

    def title(self, feature: int) -> str:
        return self.schema.feature_titles[feature] if self.schema else f"column {feature + 1}"

    @cached_property
    def encoder(self) -> TableEncoder | TextEncoder | None:
        """Fitted to all rows, for checks and messages. Each fold fits its own."""
        return None if self.text is None else self.traits().encoder().fit(self.X)

    @cached_property
    def means(self) -> tuple[float, ...] | None:
        """What fills the missing cells of new rows, if the model will have no encoder."""
        if isinstance(self.X, Table) or is_sparse(self.X):
            return None
        return tuple(self.X.mean(axis=0, dtype=np.float64).tolist())

    @property
    def width(self) -> int:
        """The number of features, once they are encoded."""
        return len(self.encoder.get_feature_names_out()) if self.encoder else int(self.X.shape[1])

    def apparent_image(self) -> tuple[int, ...] | None:
        return self.image or (guess_image_shape(self.X) if self.text is None else None)

    def part(self, rows: Indices, source: str) -> "Problem":
        return replace(
            self,
            X=self.X[rows],
            labels=labels_of_part(self.labels, rows, source),
            groups=None if self.groups is None else self.groups[rows],
            order=None if self.order is None else self.order[rows],
            weights=None if self.weights is None else self.weights[rows],
            rows=self.rows[rows],
            source=source,
        )

    def scales(self, recipe: str | None, view: str | None = None) -> tuple[str | None, ...]:
        """The user's, or else the default. A recipe's columns keep their scale, as a view's do."""
        usual = None if view else "none" if recipe else self.default_scale
        return self.choices.values.get("scale", (usual,))

    def models(self, recipe: str | None, view: str | None = None) -> list[Family]:
        """Those to search behind an image recipe or a table's view, or behind neither."""
        models = self.choices.behind(view).models_behind(recipe)
        return [model for model in models if model.takes_sample_weight or self.weights is None]

    def target_scale(self, target: str) -> TargetScale:
        """A sample has that of the whole, so that a setting means the same on both."""
        return TargetScale.suiting(target, (self.whole or self).labels.y)

    def searched(self, target: str | None) -> NDArray[Any]:
        """The labels that the candidates are fitted to."""
        return self.target_scale(target).forward(self.labels.y) if target else self.labels.searched

    def traits(self, target: str | None = None) -> Traits:
        unit = Targets(self.searched(target)).unit if target else self.target_unit
        classes, free_text = getattr(self.labels, "names", ()), _free_text(self.X)
        return Traits(self.image, unit, self.text, classes, free_text, _is_all_text(self.X))

    def setting(self, model: Family, **options: Any) -> Setting:
        """`options` are those of `widemargin train`."""
        switches = {name: options.pop(name) for name in SWITCHES if name in options}
        base = Setting(model=model, traits=self.traits(switches.get("target")), **switches)
        return base.with_values(**options)

    def notes(self) -> Iterator[str]:
        """What was decided from the values."""
        yield from self.reading_notes
        yield from task_notes(self.labels)
        reads_text = (
            view == "text" if view else self.traits().reads_text(scale)
            for view in self.choices.optional("view")
            for scale in self.scales(None, view)
        )
        if _free_text(self.X) and not any(reads_text):
            yield "Under this --scale or --view, the free text is left out."
        if is_sparse(self.X):
            yield "The data is wide and nearly all zeros, so it stays sparse."

    def warnings(self) -> list[str]:
        unlabelled = f"Left out for want of a label: {counted(self.n_unlabelled, 'row')}."
        return [*self.choices.warnings(), *[unlabelled] * bool(self.n_unlabelled)]

    def require_rows(self, n_rows: int) -> None:
        """Refuse named values that a fit on this many rows cannot honour."""
        is_narrowed = any(self.choices.optional("pca")) or any(self.choices.optional("select"))
        # Counting free text takes long, and only those two options need its width.
        width = self.width if is_narrowed or not _free_text(self.X) else self.X.shape[1]
        limits = {"neighbors": n_rows, "pca": min(n_rows, width), "select": width}
        for name, limit in limits.items():
            largest = max(value or 0 for value in self.choices.optional(name))
            if largest > limit:
                raise InputError(
                    f"{name} cannot be {largest:,}: a fit on {self.source} has {n_rows:,} rows "
                    f"of {counted(width, 'feature')}. Give at most {limit:,}."
                )


def pose_problem(
    features: TrainingRows,
    y: ArrayLike | None,
    choices: Choices,
    source: str,
    *,
    task: str | None = None,
    task_hint: str | None = None,
    image: tuple[int, ...] | None = None,
    groups: ArrayLike | None = None,
    order: str | int | ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> Problem:
    n_given = features.X.shape[0]
    values, rows = check_labels(y, n_given, source)
    X = features.X if len(rows) == n_given else features.X[rows]
    labels = interpret_labels(values, task, source, task_hint)
    choices.require(regression=isinstance(labels, Targets), images=image is not None)
    _check_weighted_classes(choices, getattr(labels, "names", ()), source)
    if image:
        _check_images(X, image, source, are_complete=not isinstance(X, Table))
    wide_and_empty = not image and is_wide_and_empty(X)
    scale = "maxabs" if wide_and_empty else "none" if _free_text(X) else "range"
    as_sparse = wide_and_empty and keeps_zeros(
        choices.values.get("scale", [scale]), choices.optional("pca")
    )
    return Problem(
        X=stored(X, as_sparse=as_sparse, source=source),
        labels=labels,
        groups=None if groups is None else check_groups(groups, n_given, source)[rows],
        order=None
        if order is None
        else check_order(order, features.X, features.schema, source)[rows],
        weights=None if sample_weight is None else _check_weights(sample_weight, n_given)[rows],
        rows=rows,
        schema=features.schema,
        choices=choices,
        default_scale=scale,
        image=image,
        source=source,
        reading_notes=features.notes,
        n_unlabelled=n_given - len(rows),
        came_sparse=is_sparse(X),
    )


def _free_text(X: Table | Rows) -> tuple[int, ...]:
    return X.schema.columns_of(Kind.TEXT) if isinstance(X, Table) else ()


def _is_all_text(X: Table | Rows) -> bool:
    return bool(len(_free_text(X)) == X.shape[1])


def _check_weights(given: ArrayLike, n_rows: int) -> NDArray[np.float64]:
    weights = np.asarray(given)
    is_sound = weights.shape == (n_rows,) and weights.dtype.kind in "biuf"
    if not (is_sound and np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
        raise InputError(
            f"sample_weight must have a finite number from 0 for each of the {n_rows:,} rows, and "
            "they cannot all be zero."
        )
    return weights.astype(np.float64)


def _check_weighted_classes(choices: Choices, classes: tuple[str, ...], source: str) -> None:
    for weights in choices.optional("class_weight"):
        for name, _ in weights.items if isinstance(weights, ClassWeights) else ():
            if name not in classes:
                raise InputError(
                    f"class_weight names the class {name!r}, which {source} does not have. "
                    f"Give one of {listed(classes, 10)}."
                )


def _check_images(X: Rows, shape: tuple[int, ...], source: str, *, are_complete: bool) -> None:
    if prod(shape) != X.shape[1]:
        raise InputError(
            f"{source} has {X.shape[1]:,} features, but an image of {'x'.join(map(str, shape))} "
            f"has {prod(shape):,} values. Give the shape that the rows were flattened from."
        )
    if not are_complete:
        raise InputError(
            f"{source} has text or missing cells, and an image has a number for every pixel. "
            "Fill them in, or leave out the images' shape."
        )
