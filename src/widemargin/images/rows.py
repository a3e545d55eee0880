"""Rows as images, and work on them in batches."""

from collections.abc import Callable, Sequence
from math import prod
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from widemargin.data.pictures.ink import Shape, full_shape
from widemargin.engine.resources import blas_threads
from widemargin.engine.tasks import in_threads

_Output = TypeVar("_Output", bound=np.number)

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


def as_images(X: NDArray[np.number], image_shape: Sequence[int]) -> NDArray[np.number]:
    """Validated rows as (n, height, width, channels)."""
    return X.reshape(len(X), *checked_shape(image_shape, X.shape[1]))


def map_batches(
    work: Callable[[NDArray[np.number]], NDArray[_Output]],
    images: NDArray[np.number],
    n_jobs: int | None,
) -> NDArray[_Output]:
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
