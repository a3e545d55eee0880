"""Kinds of input on which other neighbour searches go wrong."""

import brute_force
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse

from widemargin import KNeighborsClassifier, NearestNeighbors


@pytest.mark.parametrize(("dtype", "offset"), [(np.float32, 1e6), (np.float64, 1e10)])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_an_offset_changes_neither_distances_nor_order(dtype, offset, metric, copies, store):
    points = np.tile([[100, 97], [3, 4], [0, 0]], (copies, copies))
    moved = store((points + offset).astype(dtype))
    found = NearestNeighbors(n_neighbors=len(points), metric=metric).fit(moved).kneighbors(moved)
    table = brute_force.distances(points, points, metric)
    assert_array_equal(found, brute_force.nearest(table, len(points)))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("width", [3, 100])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_training_row_is_at_distance_zero(dtype, metric, width, store):
    X = np.random.default_rng(0).normal(50, 7, (300, width)).astype(dtype)
    distances, rows = NearestNeighbors(metric=metric).fit(store(X)).kneighbors(X[5:], 1)
    assert not distances.any()
    assert_array_equal(rows[:, 0], np.arange(5, 300))


@pytest.mark.parametrize(("options", "label"), [({}, 0), ({"tie_break": "nearest"}, 1)])
def test_a_tied_vote(options, label):
    assert KNeighborsClassifier(2, **options).fit([[0], [3]], [1, 0]).predict([[0.1]]) == [label]


@pytest.mark.parametrize(
    ("height", "width", "n_queries"), [(30, 3, 100_000), (30, 20, 100_000), (100_000, 3, 40)]
)
def test_lopsided_problems(height, width, n_queries):
    rng = np.random.default_rng(0)
    X, queries = rng.random((height, width)), rng.random((n_queries, width))
    distances, rows = NearestNeighbors().fit(X).kneighbors(queries)
    some = slice(None, None, n_queries // 40)
    table = brute_force.distances(queries[some], X, "euclidean")
    brute_force.assert_nearest((distances[some], rows[some]), table)


@pytest.mark.parametrize("levels", [1, 2, 12])
def test_thousands_of_repeated_rows(levels):
    rng = np.random.default_rng(0)
    X, queries = rng.integers(0, levels, (20_000, 2)), rng.integers(0, 2 * levels, (30, 2)) / 2
    table = brute_force.distances(queries, X, "euclidean")
    assert_array_equal(NearestNeighbors().fit(X).kneighbors(queries), brute_force.nearest(table, 5))
