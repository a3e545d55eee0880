import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, signal
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from widemargin import SVC, read_dataset
from widemargin.images import Deskew, GradientFeatures


def pooled(plane, directions, grid):
    """Each gradient's angle picks two directions, and the law of sines shares it between them."""
    down = signal.convolve2d(plane, [[1, 1], [-1, -1]])
    across = signal.convolve2d(plane, [[1, -1], [1, -1]])
    step = 2 * np.pi / directions
    maps = np.zeros((directions, *down.shape))
    for at in np.ndindex(down.shape):
        lower, past = divmod(np.arctan2(down[at], across[at]), step)
        for direction, angle in [(lower, step - past), (lower + 1, past)]:
            maps[int(direction) % directions][at] += np.hypot(down[at], across[at]) * np.sin(angle)
    windows = []
    for cells, size in zip(grid, down.shape, strict=True):
        distances = np.subtract.outer(
            np.arange(cells) + 0.5, (np.arange(size) + 0.5) / size * cells
        )
        window = np.exp(-((distances / 0.48) ** 2) / 2)
        windows.append(window * (window > 1e-4))
    return np.einsum("dyx,ry,cx->drc", maps, *windows)


def unit(values):
    return values.ravel() / np.linalg.norm(values)


def noisy_images(seed, n, height, width, channels=1):
    images = np.zeros((n, height, width, channels))
    images[:, 1:, 1:-1] = np.random.default_rng(seed).random(images[:, 1:, 1:-1].shape)
    return images


def assert_rounds_to(features, expected):
    np.testing.assert_allclose(features, expected, atol=0.035 / np.sqrt(expected.shape[-1]))


@given(st.integers(0, 1000), st.integers(4, 16), st.sampled_from([1, 3]))
def test_agrees_with_the_definition(seed, directions, channels):
    images = noisy_images(seed, 2, 8, 12, channels)
    model = GradientFeatures((8, 12, channels), directions=directions, cells=3)
    for image, features in zip(images, model.fit_transform(images.reshape(2, -1)), strict=True):
        sums = np.stack([pooled(image[..., c], directions, (2, 3)) for c in range(channels)], -1)
        assert_rounds_to(features, unit(np.cbrt(sums)))


def test_the_second_order_describes_each_directions_map():
    images = noisy_images(0, 2, 12, 12)
    model = GradientFeatures((12, 12), directions=6, cells=4, second_order=True)
    for image, features in zip(images, model.fit_transform(images.reshape(2, -1)), strict=True):
        first = pooled(image[..., 0], 6, (4, 4))
        maps = np.sqrt(pooled(image[..., 0], 6, (8, 8)))
        second = np.stack([pooled(plane, 4, (2, 2)) for plane in maps], axis=-1)
        assert_rounds_to(features, unit(np.r_[unit(np.cbrt(first)), unit(np.cbrt(second))]))


def test_whitening_divides_by_the_root_of_the_floored_covariance():
    images = noisy_images(0, 80, 6, 6)
    images[0, 1, 1] = 1  # The training rows must span the whole range.
    plain = np.array([unit(np.cbrt(pooled(image[..., 0], 4, (3, 3)))) for image in images])
    covariance = np.cov(plain[:60].T)
    root = linalg.sqrtm(covariance + 3 * np.trace(covariance) / 36 * np.eye(36))
    expected = linalg.solve(root, (plain[60:] - plain[:60].mean(axis=0)).T).T

    X = images.reshape(80, -1)
    model = GradientFeatures((6, 6), directions=4, cells=3, whiten=True).fit(X[:60])
    assert_rounds_to(model.transform(X[60:]), np.array([unit(row) for row in expected]))


def test_a_grid_is_never_finer_than_the_pixels(digits):
    X = digits[0][:5]
    fine, finest = (GradientFeatures((8, 8), cells=n).fit_transform(X) for n in (8, 1000))
    assert np.array_equal(fine, finest)


@pytest.mark.parametrize("choice", [{"directions": 3}, {"cells": 0}, {"whiten": "yes"}])
def test_bad_parameters_are_named(digits, choice):
    with pytest.raises(ValueError, match=next(iter(choice))):
        GradientFeatures((8, 8), **choice).fit(digits[0])


def test_makes_a_third_of_the_errors_that_pixels_do(data_dir):
    data = read_dataset(data_dir / "mnist" / "train-images-idx3-ubyte.gz")
    recipe = make_pipeline(Deskew((28, 28), rescale=True), GradientFeatures((28, 28)), SVC(C=10))
    ours, pixels = (
        1 - cross_val_score(model, data.X[:3000], data.y[:3000], cv=3).mean()
        for model in (recipe, SVC(C=10))
    )
    assert ours < pixels / 3
