"""A sketch rules out most references, and changes no neighbour."""

import numpy as np
import pytest
from brute_force import assert_nearest
from scipy.spatial.distance import cdist

from widemargin import NearestNeighbors, _core
from widemargin._core import HostGram

HEIGHT, WIDTH = 5200, 128
# The codings that a search makes: of a sample, of the sketch, and of the rows themselves.
SKETCH_ALONE, SKETCH_AND_ROWS = 2, 3

pytestmark = pytest.mark.skipif(
    _core.instruction_set() == "portable", reason="without vector integers, no sketch pays"
)


def near_a_subspace(rank=10, noise=0.05):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * HEIGHT, rank)) @ rng.normal(size=(rank, WIDTH))
    return np.split(X + noise * rng.normal(size=X.shape), 2)


def in_every_direction():
    return np.split(np.random.default_rng(0).normal(size=(2 * HEIGHT, WIDTH)), 2)


@pytest.fixture(params=[near_a_subspace, in_every_direction], ids=["projected", "rounded"])
def rows(request):
    """References and queries for each kind of sketch."""
    return request.param()


def search(references, queries, k=2):
    """Checks every neighbour of some queries, and all distances against a search too small for a
    sketch. Returns the number of codings."""
    before = HostGram.codings()
    found = NearestNeighbors().fit(references).kneighbors(queries, k)
    made = HostGram.codings() - before
    table = cdist(queries[:100].astype(float), references.astype(float))
    assert_nearest([part[:100] for part in found], table)
    index = NearestNeighbors().fit(references)
    parts = [index.kneighbors(part, k) for part in np.array_split(queries, 8)]
    np.testing.assert_array_equal(found, np.concatenate(parts, axis=1))
    return made


@pytest.mark.parametrize("k", [1, 20])
@pytest.mark.parametrize("noise", [0.05, 2.5])
def test_rows_near_a_subspace(instruction_set, noise, k):
    search(*near_a_subspace(noise=noise), k)


def test_a_weak_projection_gives_way_to_rounded_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2 * HEIGHT, WIDTH)) + rng.choice([-1.3, 1.3], (2 * HEIGHT, 1))
    assert search(*np.split(X, 2), k=1) == SKETCH_ALONE + 1


@pytest.mark.parametrize(
    "change",
    [np.float32, lambda X: X + 1e9, lambda X: X * 1e-6],
    ids=["float32", "far from the origin", "tiny"],
)
def test_the_rows_themselves_are_never_coded(rows, change):
    assert search(*map(change, rows)) == SKETCH_ALONE


def test_copies(rows):
    search(*(X[np.arange(HEIGHT) // 2] for X in rows))


def test_rows_in_a_subspace_smaller_than_the_sketch():
    assert search(*near_a_subspace(rank=2, noise=0)) == SKETCH_ALONE


@pytest.mark.parametrize("size", [30, 1e40])
def test_queries_that_it_cannot_settle_go_to_the_finer_filter(rows, size):
    references, queries = rows
    queries[::50] = size * np.random.default_rng(1).normal(size=queries[::50].shape)
    assert search(references, queries) == SKETCH_AND_ROWS


@pytest.mark.parametrize("size", [1e3, 1e12, 1e100])
@pytest.mark.parametrize("row", [0, 1], ids=["sampled", "not sampled"])
def test_one_far_reference(rows, size, row):
    references, queries = rows
    references[row] *= size
    search(references, queries)


def test_a_radius(rows):
    references, queries = rows
    table = cdist(queries[:300], references)
    radius = np.quantile(table, 0.0003)
    before = HostGram.codings()
    found = NearestNeighbors(radius=radius).fit(references).radius_neighbors(queries)[1]
    assert HostGram.codings() - before == SKETCH_ALONE
    expected = [np.flatnonzero(row <= radius) for row in table]
    assert sum(map(len, expected)) > 300
    assert list(map(list, found[:300])) == list(map(list, expected))
