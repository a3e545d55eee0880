"""The neighbours are those that float64 differences give, ties going to the lower row."""

import numpy as np
import pytest
from optimality import floats
from problems import ENCODINGS, mnist
from scipy import sparse
from scipy.spatial.distance import cdist

from widemargin import NearestNeighbors, RangeScaler
from widemargin.engine import nearest


def assert_nearest(references, queries, k, n_jobs=1, is_whole=False):
    """Rows may swap only where their distances agree within rounding. Whole numbers have none."""
    index = NearestNeighbors().fit(references)._index
    distances, rows = index.nearest(queries, k, n_jobs)
    truth = cdist(floats(queries), floats(references))
    order = np.argsort(truth, axis=1, kind="stable")[:, :k]
    np.testing.assert_allclose(distances, np.take_along_axis(truth, order, 1), rtol=1e-13)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, rows, 1), rtol=1e-13)
    assert (np.diff(rows)[np.diff(distances) == 0] > 0).all()
    if is_whole:
        np.testing.assert_array_equal(rows, order)
    return index


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding(instruction_set, encoding):
    for height, width, k in [(1, 5, 1), (63, 33, 63), (65, 64, 5), (257, 129, 1), (1100, 17, 20)]:
        X = ENCODINGS[encoding](np.random.default_rng(width), (height + 49, width))
        assert_nearest(X[:height], X[height - 1 :], k, is_whole=encoding in ("bits", "bytes"))


@pytest.mark.parametrize(("width", "uses_tree"), [(1, True), (3, True), (16, False)])
@pytest.mark.parametrize("levels", [2, 12, 1000])
@pytest.mark.parametrize("k", [1, 7])
def test_ties(width, uses_tree, levels, k):
    X = np.random.default_rng(0).integers(0, levels, (3200, width)).astype(float)
    index = assert_nearest(X[:3000], X[2900:], k, n_jobs=2, is_whole=True)
    assert ("_tree" in vars(index)) == uses_tree


@pytest.mark.parametrize("width", [2, 40])
@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.float64, 1e10)])
def test_offset_rows(width, dtype, offset):
    X = np.random.default_rng(0).integers(0, 999, (1600, width)) + offset
    assert_nearest(X[:1500].astype(dtype), X[1450:].astype(dtype), 4, is_whole=True)


@pytest.mark.parametrize("gap", [1e-4, 1e-8, 1e-12])
def test_rows_too_close_for_float32(instruction_set, gap):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(8, 50)).repeat(100, axis=0) + gap * rng.normal(size=(800, 50))
    assert_nearest(X[::2], X[1::8], 3)


def test_pixels_that_are_almost_on_their_lattice(instruction_set):
    rng = np.random.default_rng(0)
    X = (rng.random((700, 60)) < 0.3) * (1 + 1e-7 * rng.normal(size=(700, 60)))
    assert_nearest(X[:600], X[600:], 5)


@pytest.mark.parametrize("size", [1e-150, 1e-30, 1e30, 1e150])
def test_rows_beyond_the_range_of_float32(size):
    X = np.random.default_rng(0).normal(size=(400, 20)) * size
    assert_nearest(X[:300], X[290:], 3)


def test_queries_unlike_the_references():
    rng = np.random.default_rng(0)
    pixels, reals = ENCODINGS["bytes"](rng, (300, 30)), rng.normal(100, 300, (60, 30))
    assert_nearest(pixels, reals, 3)
    assert_nearest(pixels, sparse.csr_array(reals), 3)
    assert_nearest(sparse.csr_matrix(pixels), reals.astype(np.float32), 3)


@pytest.mark.parametrize("scale", [np.asarray, RangeScaler().fit_transform], ids=["raw", "scaled"])
def test_mnist(data_dir, scale):
    X = scale(mnist(data_dir)[0][:2100])
    assert_nearest(X[:2000], X[1990:], 14, n_jobs=2, is_whole=X.dtype == np.uint8)


def test_queries_in_chunks(monkeypatch):
    monkeypatch.setattr(nearest, "_CHUNK_VALUES", 1)
    X = np.random.default_rng(0).normal(size=(500, 20))
    assert_nearest(X[:30], X, 2)
