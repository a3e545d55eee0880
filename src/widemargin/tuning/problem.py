"""Training data that is fit to learn from, with the preprocessing that may be tried on it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.columns.encoder import TableEncoder
from widemargin.engine.rows import Rows, is_sparse
from widemargin.errors import InputError
from widemargin.search.stages import Indices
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
from widemargin.tuning.result import Family
from widemargin.tuning.setting import FAMILY_OPTIONS, Setting


@dataclass(frozen=True, eq=False, kw_only=True)
class Problem:
    X: Rows
    labels: Labels
    groups: Indices | None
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

    def apparent_image(self) -> tuple[int, ...] | None:
        return self.image or (guess_image_shape(self.X) if self.text is None else None)

    def part(self, rows: Indices, source: str) -> "Problem":
        return replace(
            self,
            X=self.X[rows],
            labels=labels_of_part(self.labels, rows, source),
            groups=None if self.groups is None else self.groups[rows],
            rows=self.rows[rows],
            source=source,
        )

    def scales(self, recipe: str | None) -> tuple[str, ...]:
        """The user's, or else the default. A recipe's columns share a scale, and keep it."""
        return self.choices.values.get("scale", ("none" if recipe else self.default_scale,))

    def options(self, family: Family) -> list[str]:
        return [name for name in FAMILY_OPTIONS[family] if name != "epsilon" or self.target_unit]

    def setting(self, family: Family, **options: Any) -> Setting:
        return Setting(
            family=family, image=self.image, target_unit=self.target_unit, text=self.text, **options
        )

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
        width = len(self.encoder.get_feature_names_out()) if self.encoder else self.X.shape[1]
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
    title: Title = numbered,
) -> Problem:
    X = check_features(X, source)
    labels = interpret_labels(check_labels(y, X.shape[0], source), task, source)
    choices.require(regression=isinstance(labels, Targets), images=image is not None)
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
        rows=np.arange(X.shape[0]),
        text=text,
        choices=choices,
        default_scale=scale,
        image=image,
        source=source,
        title=title,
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
