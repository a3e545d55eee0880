"""Training data that is fit to learn from, with the preprocessing that may be tried on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.engine.rows import Rows, is_sparse
from widemargin.ensemble.target import TargetScale
from widemargin.errors import InputError
from widemargin.families.base import Family
from widemargin.io.phrases import listed
from widemargin.tuning.cells import Title, is_complete, text_columns, training_notes
from widemargin.tuning.choices import Choices
from widemargin.tuning.features import check_features, is_wide_and_empty, keeps_zeros, stored
from widemargin.tuning.image_shape import guess_image_shape
from widemargin.tuning.labels import (
    Labels,
    Targets,
    check_groups,
    check_labels,
    interpret_labels,
    labels_of_part,
)
from widemargin.tuning.setting import SWITCHES, ClassWeights, Setting
from widemargin.tuning.traits import Traits
from widemargin.validation.folds import Indices


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    X: Rows
    labels: Labels
    groups: Indices | None
    weights: NDArray[np.float64] | None
    rows: Indices
    """Where each row is in the user's data."""
    text: tuple[int, ...] | None
    """The columns of text. None if X needs no encoding, for it has no missing cells either."""
    choices: Choices
    default_scale: str
    """The one that suits the values."""
    image: tuple[int, ...] | None
    """The shape of a row, if the user gave it."""
    source: str
    """What a message calls the data."""
    title: Title
    came_sparse: bool
    """Whether the rows came as a sparse matrix or as LIBSVM text, and so are no table."""
    whole: "Problem | None" = None
    """What a sample was drawn from."""

    @property
    def target_unit(self) -> float | None:
        """None unless this is regression."""
        return self.labels.unit if isinstance(self.labels, Targets) else None

    @cached_property
    def encoder(self) -> TableEncoder | None:
        """Fitted to all rows, for checks and messages. Each fold fits its own."""
        return None if self.text is None else TableEncoder(self.text).fit(self.X)

    @cached_property
    def means(self) -> tuple[float, ...] | None:
        """What fills the missing cells of new rows, if the model will have no encoder."""
        if self.text is not None or is_sparse(self.X):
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
            weights=None if self.weights is None else self.weights[rows],
            rows=self.rows[rows],
            source=source,
        )

    def scales(self, recipe: str | None, view: str | None = None) -> tuple[str | None, ...]:
        """The user's, or else the default. A recipe's columns keep their scale, as a view's do."""
        usual = None if view else "none" if recipe else self.default_scale
        return self.choices.values.get("scale", (usual,))

    def models(self, recipe: str | None) -> list[Family]:
        """Those to search behind an image recipe, or behind none."""
        models = self.choices.models_behind(recipe)
        return [model for model in models if model.takes_sample_weight or self.weights is None]

    def target_scale(self, target: str) -> TargetScale:
        """A sample has that of the whole, so that a setting means the same on both."""
        return TargetScale.suiting(target, (self.whole or self).labels.y)

    def searched(self, target: str | None) -> NDArray[Any]:
        """The labels that the candidates are fitted to."""
        return self.target_scale(target).forward(self.labels.y) if target else self.labels.searched

    def traits(self, target: str | None = None) -> Traits:
        unit = Targets(self.searched(target)).unit if target else self.target_unit
        return Traits(self.image, unit, self.text, getattr(self.labels, "names", ()))

    def setting(self, model: Family, **options: Any) -> Setting:
        """`options` are those of `widemargin train`."""
        switches = {name: options.pop(name) for name in SWITCHES if name in options}
        base = Setting(model=model, traits=self.traits(switches.get("target")), **switches)
        return base.with_values(**options)

    def notes(self) -> Iterator[str]:
        """What was decided from the values."""
        if isinstance(self.labels, Targets) and self.labels.inferred:
            yield "The labels are continuous, so this is regression."
        if is_sparse(self.X):
            yield "The data is wide and nearly all zeros, so it stays sparse."
        if self.encoder:
            yield from training_notes(self.encoder, self.X, self.title)

    def require_rows(self, n_rows: int) -> None:
        """Refuse named values that a fit on this many rows cannot honour."""
        width = self.width
        limits = {"neighbors": n_rows, "pca": min(n_rows, width), "select": width}
        for name, limit in limits.items():
            largest = max(value or 0 for value in self.choices.optional(name))
            if largest > limit:
                raise InputError(
                    f"{name} cannot be {largest:,}: a fit on {self.source} has {n_rows:,} rows "
                    f"of {width:,} features. Give at most {limit:,}."
                )


def numbered(feature: int) -> str:
    return f"column {feature + 1}"


def pose_problem(
    X: Any,
    y: ArrayLike | None,
    choices: Choices,
    source: str,
    *,
    task: str | None = None,
    image: tuple[int, ...] | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    title: Title = numbered,
) -> Problem:
    X = check_features(X, source)
    labels = interpret_labels(check_labels(y, X.shape[0], source), task, source)
    choices.require(regression=isinstance(labels, Targets), images=image is not None)
    _check_weighted_classes(choices, getattr(labels, "names", ()), source)
    text = None if is_complete(X) else text_columns(X)
    if image:
        _check_images(X, image, source, are_complete=text is None)
    wide_and_empty = not image and text is None and is_wide_and_empty(X)
    scale = "maxabs" if wide_and_empty else "range"
    as_sparse = wide_and_empty and keeps_zeros(
        choices.values.get("scale", [scale]), choices.optional("pca")
    )
    return Problem(
        X=stored(X, as_sparse=as_sparse, source=source),
        labels=labels,
        groups=None if groups is None else check_groups(groups, X.shape[0], source),
        weights=None if sample_weight is None else _check_weights(sample_weight, X.shape[0]),
        rows=np.arange(X.shape[0]),
        text=text,
        choices=choices,
        default_scale=scale,
        image=image,
        source=source,
        title=title,
        came_sparse=is_sparse(X),
    )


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
