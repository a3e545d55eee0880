"""What the image transformers share."""

from collections.abc import Sequence
from dataclasses import asdict
from numbers import Integral
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.data.pictures.ink import Ink
from widemargin.images.rows import as_images, checked_shape, map_batches
from widemargin.state import State, input_state, restore_input


class ImageTransformer(TransformerMixin, BaseEstimator):
    """A subclass says what becomes of a batch of images, once their ink is known."""

    _parameter_constraints: ClassVar[dict[str, Sequence[object]]] = {
        "image_shape": ["array-like"],
        "n_jobs": [Integral, None],
    }

    image_shape: tuple[int, ...]
    n_jobs: int | None

    def transform(self, X: ArrayLike) -> NDArray[np.number]:
        """Transform each row on its own."""
        check_is_fitted(self)
        images = as_images(validate_data(self, X, reset=False), self.image_shape)
        return map_batches(self._transform_batch, images, self.n_jobs)

    def _transform_batch(self, images: NDArray[np.number]) -> NDArray[np.number]:
        raise NotImplementedError

    def _learn_ink(self, X: ArrayLike) -> NDArray[np.number]:
        """Start a fit. Returns the training images."""
        self._validate_params()
        images = as_images(validate_data(self, X), self.image_shape)
        self._ink = Ink.of(images)
        return images

    def _fitted_state(self) -> dict[str, object]:
        return input_state(self) | asdict(self._ink)

    def _restore(self, state: State) -> None:
        _, _, channels = checked_shape(self.image_shape, restore_input(self, state))
        self._ink = Ink(state["blank"], state["full"], tuple(state["background"]))
        if len(self._ink.background) != channels:
            raise ValueError("its background has the wrong number of channels")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ink")
