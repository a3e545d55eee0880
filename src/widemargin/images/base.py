"""What the image transformers share."""

from dataclasses import KW_ONLY, asdict, dataclass
from typing import Annotated, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.data.pictures.ink import Ink
from widemargin.estimator import (
    Estimator,
    Threads,
)
from widemargin.images.rows import as_images, checked_shape, map_batches
from widemargin.state import State, input_state, restore_input


@dataclass(repr=False, eq=False)
class ImageTransformer(TransformerMixin, Estimator):
    """A subclass says what becomes of a batch of images, once their ink is known."""

    image_shape: Annotated[tuple[int, ...], "array-like"]
    _: KW_ONLY
    n_jobs: Threads = None

    _preserved_dtypes: ClassVar[tuple[str, ...]] = ()
    _fitted_attribute = "_ink"

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn the images' range, polarity and background."""
        self._learn_ink(X)
        return self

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

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = list(self._preserved_dtypes)
        return tags
