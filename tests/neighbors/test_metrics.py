import brute_force
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import neighbors as peer
from sklearn.exceptions import NotFittedError
from sklearn.metrics import DistanceMetric
from sklearn.metrics.pairwise import haversine_distances, nan_euclidean_distances
from sklearn.model_selection import cross_val_predict

from widemargin import KNeighborsRegressor, NearestNeighbors

X, QUERIES = np.split(np.random.default_rng(0).normal(size=(330, 4)), [300])
COVARIANCE = np.diag([1.0, 2, 3, 4]) + 0.5


def scaled_gap(a, b, factor=1):
    return factor * np.abs(a - b).sum()


@pytest.mark.parametrize(
    "options",
    [
        *({"metric": name} for name in ["l1", "l2", "cityblock", "infinity", "sqeuclidean"]),
        *({"metric": name} for name in ["canberra", "correlation", "cosine"]),
        *({"p": p} for p in [1, 1.5, 2, 3, np.inf]),
        {"p": 0.5, "algorithm": "brute"},
        {"p": None, "metric_params": {"p": 3}},
        {"metric_params": {"w": np.arange(1.0, 5)}},
        {"metric": "seuclidean", "metric_params": {"V": np.arange(1.0, 5)}},
        {"metric": "mahalanobis", "metric_params": {"V": COVARIANCE}, "algorithm": "ball_tree"},
        {"metric": "mahalanobis", "metric_params": {"VI": COVARIANCE}},
        {"metric": scaled_gap, "metric_params": {"factor": 3}},
        {"metric": "pyfunc", "metric_params": {"func": scaled_gap}, "algorithm": "ball_tree"},
        {"metric": DistanceMetric.get_metric("chebyshev"), "algorithm": "ball_tree"},
    ],
)
@pytest.mark.filterwarnings("ignore:Mind that for 0 < p < 1")
def test_metrics_agree_with_scikit_learn(options):
    ours, theirs = (kind(**options).fit(X) for kind in (NearestNeighbors, peer.NearestNeighbors))
    distances, rows = theirs.kneighbors(QUERIES)
    assert_allclose(ours.kneighbors(QUERIES), (distances, rows), 1e-9, 1e-13)
    assert ours.effective_metric_ == theirs.effective_metric_
    assert ours.effective_metric_params_.keys() == theirs.effective_metric_params_.keys()
    radius = 1.001 * np.median(distances)
    graphs = (model.radius_neighbors_graph(QUERIES, radius).toarray() for model in (ours, theirs))
    assert_array_equal(*graphs)


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_many_ties_in_other_metrics_go_to_the_lower_row(metric):
    found = NearestNeighbors(n_neighbors=2, metric=metric).fit(X > -1).kneighbors(QUERIES > -1)
    assert_array_equal(found, brute_force.nearest(cdist(QUERIES > -1, X > -1, metric), 2))


@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_cosine_on_zero_square_and_parallel_rows(store):
    rows = np.array([[0, 0, 0], [0, 3, 7], [7, 0, 0], [0, -3, -7], [0, 9, 21], [0, 0, 0.0]])
    model = NearestNeighbors(n_neighbors=6, metric="cosine").fit(store(rows))
    distances, found = model.kneighbors(store(rows[:2]))
    assert_array_equal(found, [[0, 1, 2, 3, 4, 5], [1, 4, 0, 2, 5, 3]])
    assert_array_equal(distances[:, :5], [[1, 1, 1, 1, 1], [0, 0, 1, 1, 1]])
    assert_allclose(distances[:, 5], [1, 2])
    assert_array_equal(model.radius_neighbors_graph(rows[:2], 1).sum(axis=1), [[6], [5]])


@pytest.mark.parametrize("scale", [1e-300, 1e300])
def test_cosine_ignores_any_scale(scale):
    found = NearestNeighbors(metric="cosine").fit(X * scale).kneighbors(QUERIES / scale)
    brute_force.assert_nearest(found, brute_force.distances(QUERIES, X, "cosine"), atol=1e-14)


def test_cosine_orders_angles_that_a_dot_product_cannot():
    angles = np.array([3e-10, 1e-10, 2e-10])
    model = NearestNeighbors(n_neighbors=3, metric="cosine").fit(np.c_[np.ones(3), angles])
    distances, rows = model.kneighbors([[1, 0]])
    assert_array_equal(rows, [[1, 2, 0]])
    assert_allclose(distances[0], np.sort(angles) ** 2 / 2)


def test_haversine_is_the_angle_between_places():
    places, queries = (rows[:, :2].clip(-1.5, 1.5) * [1, 2] for rows in (X, QUERIES))
    table = haversine_distances(queries, places)
    model = NearestNeighbors(metric="haversine").fit(places)
    brute_force.assert_nearest(model.kneighbors(queries), table, atol=1e-14)
    for radius in (0.3, 2, 7):
        graph = model.radius_neighbors_graph(queries, radius)
        assert_array_equal(graph.toarray(), table <= radius)


def test_rows_with_nothing_in_common_come_last_under_nan_euclidean():
    rows = np.array([[np.nan, 1], [4, 2], [1, np.nan]])
    model = NearestNeighbors(n_neighbors=3, metric="nan_euclidean").fit(rows)
    table = nan_euclidean_distances(rows, rows)
    assert_allclose(model.kneighbors(rows), brute_force.nearest(table, 3))


@pytest.mark.parametrize("as_graph", [False, True])
def test_precomputed_distances_give_the_same_model(as_graph):
    distances, y = cdist(X, X), X[:, 0] ** 2
    if as_graph:
        distances = NearestNeighbors(n_neighbors=150).fit(X).kneighbors_graph(X, mode="distance")
    model = KNeighborsRegressor(3, weights="distance", metric="precomputed")
    plain = KNeighborsRegressor(3, weights="distance")
    assert_allclose(cross_val_predict(model, distances, y), cross_val_predict(plain, X, y))
    assert_allclose(model.fit(distances, y).predict(None), plain.fit(X, y).predict(None))
    graph = NearestNeighbors(metric="precomputed").fit(distances).radius_neighbors_graph(distances)
    assert_array_equal(graph.toarray(), cdist(X, X) <= 1)


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"metric": "nearby"}, X, "'nearby' not valid.*canberra"),
        ({"metric": "chebyshev"}, sparse.csr_array(X), "not valid for sparse input"),
        ({"metric": "haversine"}, X, "two features"),
        ({"metric": "precomputed"}, np.abs(X), "must be square"),
        ({"metric": "precomputed"}, X[:4], "Negative values"),
        ({"p": None}, X, "needs a power"),
    ],
)
def test_a_metric_that_does_not_fit_leaves_no_model(options, rows, message):
    model = NearestNeighbors().fit(X).set_params(**options)
    with pytest.raises(ValueError, match=message):
        model.fit(rows)
    with pytest.raises(NotFittedError):
        model.kneighbors()


def test_a_graph_with_too_few_neighbours_is_refused():
    graph = sparse.csr_array(1 - np.eye(3))
    with pytest.raises(ValueError, match="lists only 2"):
        NearestNeighbors(metric="precomputed").fit(graph).kneighbors(graph, 3)
