"""What Deskew and GradientFeatures both promise."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from widemargin import load_model, save_model
from widemargin.images import Deskew, GradientFeatures

each_transformer = pytest.mark.parametrize(
    "make",
    [
        Deskew,
        lambda shape: Deskew(shape, rescale=True),
        GradientFeatures,
        lambda shape: GradientFeatures(
            shape, directions=4, cells=3, second_order=True, whiten=True
        ),
    ],
    ids=["deskew", "rescale", "gradients", "whitened"],
)


def assert_same_but_for_rounding(actual, expected):
    level = np.diff(np.unique(expected)).min()
    difference = np.abs(actual.astype(float) - expected)
    assert difference.max() <= level
    assert np.mean(difference > 0) < 0.01


@each_transformer
@pytest.mark.parametrize(("factor", "offset"), [(1 / 16, 0), (-1, 16), (0.125, -1), (-3e3, 1e12)])
def test_range_and_polarity_do_not_matter(make, digits, factor, offset):
    X = digits[0][:300]
    moved = make((8, 8)).fit_transform(X * float(factor) + offset)
    assert_same_but_for_rounding(moved, make((8, 8)).fit_transform(X))


@each_transformer
def test_a_row_does_not_depend_on_its_company_or_the_threads(make, digits):
    X = np.tile(digits[0], (3, 1))
    model = make((8, 8)).set_params(n_jobs=1).fit(X)
    whole = model.transform(X)
    assert np.array_equal(model.set_params(n_jobs=3).fit_transform(X), whole)
    singly = np.vstack([model.transform(row[None]) for row in X[-20:]])
    assert_same_but_for_rounding(singly, whole[-20:])


@each_transformer
@given(st.integers(1, 11), st.integers(1, 11), st.integers(1, 3))
def test_any_shape_gives_named_columns_on_a_lattice(make, height, width, channels):
    X = np.random.default_rng(0).normal(size=(6, height * width * channels))
    X[0] = 0
    model = make((height, width, channels))
    result = model.fit_transform(X).astype(float)
    assert result.shape == (6, len(model.get_feature_names_out()))
    levels = result * 2**12
    step = np.gcd.reduce(levels.astype(int), axis=None) or 1
    assert np.array_equal(levels, levels.astype(int))
    assert np.ptp(levels) / step <= 255


@each_transformer
@pytest.mark.filterwarnings("error")
def test_blank_images_give_zeros(make):
    assert not make((5, 5)).fit_transform(np.full((3, 25), 7.0)).any()


@pytest.mark.parametrize("model", [Deskew((32, 32)), GradientFeatures((32, 32), cells=2)])
def test_bytes_are_never_widened_as_a_whole(model):
    X = np.random.default_rng(0).integers(0, 256, (8000, 1024), np.uint8)
    tracemalloc.start()
    model.set_params(n_jobs=1).fit_transform(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 2.5 * X.nbytes


@each_transformer
def test_survives_a_model_file(make, digits, tmp_path):
    X = pd.DataFrame(16 - digits[0][:100]).add_prefix("pixel")
    model = make((8, 8)).fit(X)
    save_model(model, tmp_path / "model.wm")
    loaded = load_model(tmp_path / "model.wm")
    assert np.array_equal(loaded.transform(X), model.transform(X))
    assert list(loaded.feature_names_in_) == list(X.columns)


@pytest.mark.parametrize(
    "damage",
    [
        {"n_features": 63},
        {"full": 0.0},
        {"blank": float("nan")},
        {"background": (0.0, 0.0)},
        {"background": ("0",)},
        {"mean": np.zeros(3)},
        {"whitening": np.full((16, 16), np.inf)},
    ],
    ids=str,
)
def test_an_unsound_state_is_refused(digits, damage):
    model = GradientFeatures((8, 8), directions=4, cells=2, whiten=True).fit(digits[0][:50])
    state = model._fitted_state()
    model._restore(state)
    with pytest.raises(ValueError, match=r"features|range|channels|wrong shape"):
        model._restore(state | damage)


@each_transformer
def test_bad_input_is_explained(make, digits):
    X = digits[0][:10]
    with pytest.raises(ValueError, match=r"64 features.*\(7, 7\) has 49"):
        make((7, 7)).fit(X)
    for shape in [(64,), (-8, -8), (8.0, 8.0), (8, 8, 1, 1)]:
        with pytest.raises(ValueError, match="image_shape must be"):
            make(shape).fit(X)
    with pytest.raises(ValueError, match="NaN"):
        make((8, 8)).fit(X).transform(X * np.nan)
    with pytest.raises(NotFittedError):
        make((8, 8)).transform(X)
