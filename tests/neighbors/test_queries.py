"""Neighbour and radius queries against float64 brute force."""

import brute_force
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context

from widemargin import NearestNeighbors

# Between them, these reach the tree, the core's filter and its plain pass.
shapes = st.tuples(st.sampled_from([1, 2, 40, 700]), st.sampled_from([1, 3, 7, 33]))
counts = st.sampled_from([1, 5, 40])
seeds = st.integers(0, 2**32)
storages = st.sampled_from([np.asarray, sparse.csr_array])
NORMS = ["euclidean", "manhattan"]
VALUES = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "float32": lambda rng, shape: rng.normal(size=shape).astype(np.float32),
    "bytes": lambda rng, shape: rng.integers(0, 256, shape, np.uint8),
    "scaled pixels": lambda rng, shape: rng.integers(0, 4, shape) / 255,
    "mostly zero": lambda rng, shape: rng.normal(size=shape) * (rng.random(shape) < 0.2),
    "far away": lambda rng, shape: 1e9 + rng.normal(size=shape),
    "uneven": lambda rng, shape: rng.normal(size=shape) * np.logspace(-8, 8, shape[1]),
    "near copies": lambda rng, shape: rng.integers(0, 2, shape) + 1e-10 * rng.normal(size=shape),
}


def drawn(values, seed, shape, n_queries):
    rng = np.random.default_rng(seed)
    return values(rng, shape), values(rng, (n_queries, shape[1]))


def small_integers(rng, shape):
    """Their distances are exact, and many tie."""
    return rng.integers(-1, 2, shape).astype(float)


@pytest.mark.parametrize("metric", [*NORMS, "cosine"])
@pytest.mark.parametrize("values", VALUES)
@given(seeds, shapes, counts, counts, storages, storages)
def test_nearest_rows_are_those_of_brute_force(metric, values, seed, shape, n, k, store, ask):
    X, queries = drawn(VALUES[values], seed, shape, n)
    found = NearestNeighbors(metric=metric).fit(store(X)).kneighbors(ask(queries), min(k, len(X)))
    table = brute_force.distances(queries, X, metric)
    brute_force.assert_nearest(found, table, atol=1e-14 * (metric == "cosine"))


@pytest.mark.parametrize("metric", [*NORMS, "chebyshev"])
@given(seeds, shapes, counts, counts, storages)
def test_ties_go_to_the_lower_row(metric, seed, shape, n, k, store):
    X, queries = drawn(small_integers, seed, shape, n)
    store, k = np.asarray if metric == "chebyshev" else store, min(k, len(X))
    found = NearestNeighbors(metric=metric).fit(store(X)).kneighbors(queries, k)
    assert_array_equal(found, brute_force.nearest(brute_force.distances(queries, X, metric), k))


@pytest.mark.parametrize("metric", NORMS)
@given(seeds, shapes.filter(lambda shape: shape[0] > 1), counts, storages)
def test_leaving_one_out_skips_only_the_row_itself(metric, seed, shape, k, store):
    X, k = small_integers(np.random.default_rng(seed), shape), min(k, shape[0] - 1)
    table = brute_force.distances(X, X, metric)
    np.fill_diagonal(table, np.inf)
    model = NearestNeighbors(metric=metric).fit(store(X))
    assert_array_equal(model.kneighbors(n_neighbors=k), brute_force.nearest(table, k))
    assert_array_equal(model.radius_neighbors_graph().toarray(), table <= 1)


@pytest.mark.parametrize("metric", NORMS)
@given(seeds, shapes, counts, storages, st.sampled_from([0, 1, np.sqrt(3), 6, np.inf]))
def test_a_radius_includes_its_boundary(metric, seed, shape, n, store, radius):
    X, queries = drawn(small_integers, seed, shape, n)
    model = NearestNeighbors(metric=metric, radius=radius).fit(store(X))
    distances, rows = model.radius_neighbors(queries)
    ranked = model.radius_neighbors(queries, sort_results=True, return_distance=False)
    for query, wanted in enumerate(brute_force.distances(queries, X, metric)):
        inside = np.flatnonzero(wanted <= radius)
        assert_array_equal(rows[query], inside)
        assert_array_equal(distances[query], wanted[inside])
        assert_array_equal(ranked[query], inside[np.argsort(wanted[inside], kind="stable")])


@pytest.mark.parametrize("metric", [*NORMS, "cosine"])
@given(st.sampled_from(list(VALUES)), seeds, shapes, storages)
def test_the_kth_distance_as_a_radius_holds_the_k_nearest(metric, values, seed, shape, store):
    X, queries = drawn(VALUES[values], seed, shape, 12)
    model = NearestNeighbors(n_neighbors=min(5, len(X)), metric=metric).fit(store(X))
    distances, rows = model.kneighbors(queries)
    found = model.radius_neighbors(queries, distances[:, -1], sort_results=True)
    for query, (near, inside) in enumerate(zip(*found, strict=True)):
        assert_array_equal(near[: rows.shape[1]], distances[query])
        assert near[-1] == distances[query, -1]
        assert set(rows[query]) <= set(inside)


@pytest.mark.parametrize("width", [3, 20])
def test_neighbours_depend_on_neither_k_nor_threads_nor_other_queries(width):
    # Tenths tie on paper, so that only rounding orders them.
    X, queries = drawn(lambda rng, shape: rng.integers(0, 9, shape) / 10, 0, (2000, width), 1200)
    model = NearestNeighbors(n_neighbors=3, n_jobs=1).fit(X)
    found = np.array(model.kneighbors(queries))
    assert_array_equal(np.array(model.kneighbors(queries, 200))[..., :3], found)
    assert_array_equal(np.hstack([model.kneighbors(q[None]) for q in queries[:50]]), found[:, :50])
    assert_array_equal(model.set_params(n_jobs=3).kneighbors(queries), found)


def test_graphs_store_zero_distances_and_follow_the_sparse_interface():
    model = NearestNeighbors(n_neighbors=2).fit([[0.0], [3.0], [1.0]])
    graph = model.kneighbors_graph([[3.0], [0.25]], mode="distance")
    assert isinstance(graph, sparse.csr_matrix)
    assert (graph.indices.tolist(), graph.data.tolist()) == ([1, 2, 0, 2], [0, 2, 0.25, 0.75])
    assert_array_equal(model.kneighbors_graph(n_neighbors=1).toarray(), np.eye(3)[[2, 2, 0]])
    with config_context(sparse_interface="sparray"):
        graph = model.radius_neighbors_graph([[1.0], [9.0]], mode="distance", sort_results=True)
    assert isinstance(graph, sparse.csr_array)
    assert (graph.indptr.tolist(), graph.indices.tolist()) == ([0, 2, 2], [2, 0])
    assert_allclose(graph.data, [0, 1])


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.kneighbors([[0.0]], 4), "n_neighbors <= n_samples_fit"),
        (lambda model: model.kneighbors(None, 3), "n_neighbors < n_samples_fit"),
        (lambda model: model.kneighbors([[0.0]], 0), "n_neighbors > 0"),
        (lambda model: model.kneighbors([[np.nan]]), "NaN"),
        (lambda model: model.kneighbors([[1e200]]), "overflow"),
        (lambda model: model.kneighbors_graph(mode="weights"), "Unsupported mode"),
        (lambda model: model.radius_neighbors(radius=-1), "radius must be"),
        (lambda model: model.radius_neighbors(radius=np.nan), "radius must be"),
        (lambda model: model.radius_neighbors(radius=[1, 2]), "each of the 3 queries"),
    ],
)
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_bad_queries_are_refused(ask, message, store):
    with pytest.raises(ValueError, match=message):
        ask(NearestNeighbors(n_neighbors=2).fit(store([[0.0], [1.0], [2.0]])))
