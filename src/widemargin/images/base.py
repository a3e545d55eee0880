"""What the image estimators share: rows as images, and work on them in batches."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, asdict
from math import prod
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from widemargin.data.pictures.ink import Ink, Shape, full_shape
from widemargin.engine.resources import blas_threads
from widemargin.engine.tasks import in_threads
from widemargin.estimator import Estimator, Threads
from widemargin.state import State

Images = NDArray[np.number]
"""As (n, height, width, channels)."""

_BATCH_VALUES = 100_000  # Empirical: more leave the cache, and fewer make Python's share grow.


def checked_shape(image_shape: Sequence[int], n_features: int) -> Shape:
    """Height, width and channels. Raises ValueError unless rows of this width hold them."""
    shape = full_shape(image_shape)
    if prod(shape) != n_features:
        raise ValueError(
            f"X has {n_features} features, but an image of shape {tuple(image_shape)} has "
            f"{prod(shape)} values. Give the image_shape that the rows were flattened from."
        )
    return shape


def as_images(X: NDArray[np.number], image_shape: Sequence[int]) -> Images:
    return X.reshape(len(X), *checked_shape(image_shape, X.shape[1]))


def map_batches(work: Callable[[Images], Any], images: Images, n_jobs: int | None) -> Any:
    """`work(images)`, a few images at a time. The batches do not depend on the threads."""
    size = max(1, _BATCH_VALUES // images[0].size)

    def fill(start: int) -> None:
        result[start : start + size] = work(images[start : start + size])

    with blas_threads(1):
        first = work(images[:size])
        result = np.empty((len(images), *first.shape[1:]), first.dtype)
        result[:size] = first
        list(in_threads(fill, zip(range(size, len(images), size)), n_jobs))
    return result


class ImageTransformer(TransformerMixin, Estimator):
    """A subclass has `_transform_batch(images)`, which may use their `_ink`."""

    image_shape: Annotated[tuple[int, ...], "array-like"]
    _: KW_ONLY
    n_jobs: Threads = None

    _preserved_dtypes: ClassVar[tuple[str, ...]] = ()
    _fitted_attribute = "_ink"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the images' range, polarity and background."""
        self._start_fit()
        images = as_images(validate_data(self, X), self.image_shape)
        self._ink = Ink.of(images)
        self._learn(images)
        return self

    def transform(self, X: ArrayLike) -> NDArray[np.number]:
        """Transform each row on its own."""
        images = as_images(self._queries(X), self.image_shape)
        return np.asarray(map_batches(self._transform_batch, images, self.n_jobs))

    def _learn(self, images: Images) -> None:
        """What a subclass learns from the training images, beside their ink."""

    def _fitted_state(self) -> State:
        return super()._fitted_state() | asdict(self._ink)

    def _restore(self, state: State) -> None:
        super()._restore(state)
        _, _, channels = checked_shape(self.image_shape, self.n_features_in_)
        self._ink = Ink(state["blank"], state["full"], tuple(state["background"]))
        if len(self._ink.background) != channels:
            raise ValueError("its background has the wrong number of channels")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = list(self._preserved_dtypes)
        return tags
