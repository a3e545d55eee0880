"""Columns of every awkward kind, side by side, against float64 arithmetic by the definitions."""

import warnings

import numpy as np
import pytest
from optimality import expansions, functions, kernel_function, kkt_errors
from problems import KERNELS, suited_to
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning

from widemargin import SVC, SVR, NearestNeighbors

HEIGHT, QUERIES = 150, 40

COLUMNS = {
    "flag": lambda rng, n: 1.0 * (rng.random(n) < 0.3),
    "count": lambda rng, n: 1.0 * rng.poisson(3, n),
    "normal": lambda rng, n: rng.normal(size=n),
    "timestamp": lambda rng, n: 1.7e9 + rng.integers(5, size=n),
    "timestamp or zero": lambda rng, n: (1.7e9 + rng.integers(5, size=n)) * (rng.random(n) < 0.3),
    "offset": lambda rng, n: 1e6 + rng.normal(size=n),
    "nearly one": lambda rng, n: 1 + 1e-9 * rng.integers(-1, 2, n),
    "rare": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.05),
    "zero": lambda rng, n: np.zeros(n),
    "constant": lambda rng, n: np.full(n, 7.5),
}


def table(seed):
    """Training rows, queries and a score to learn. One tame kind of column makes up the bulk."""
    rng = np.random.default_rng(seed)
    bulk = [rng.choice(["flag", "count", "normal"])] * rng.choice([3, 40, 130])
    kinds = [*bulk, *rng.choice(list(COLUMNS), rng.integers(1, 4))]
    X = np.column_stack([COLUMNS[kind](rng, HEIGHT + QUERIES) for kind in kinds])
    score = X[:, :3].sum(axis=1) + rng.normal(0, 0.5, len(X))
    if rng.random() < 0.3:
        X[rng.integers(HEIGHT)] *= rng.choice([30, 1e4])
    for row in range(HEIGHT, HEIGHT + 10):
        X[row, rng.integers(-3, 3)] = rng.choice([0.37, -1, 300, 999_999_999])
    store = [np.asarray, np.asarray, sparse.csr_array, widened][rng.integers(4)]
    return store(X[:HEIGHT]), store(X[HEIGHT:]), score[:HEIGHT]


def widened(X):
    return sparse.hstack([X, sparse.csr_array((len(X), 20 * X.shape[1] + 512))], format="csr")


def written_out(X, width):
    """Without the columns that `widened` adds."""
    return X.toarray()[:, :width] if sparse.issparse(X) else X


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("seed", range(24))
def test_machines(seed, kernel):
    X, queries, score = table([seed, KERNELS.index(kernel)])
    X, queries = suited_to(kernel, X), suited_to(kernel, queries)
    y = score if seed % 4 == 0 else score > np.median(score)
    gamma = np.full(X.shape[1], 0.02) if seed % 3 == 0 and kernel in ("rbf", "chi2") else 0.02
    model = (SVC if y.dtype == bool else SVR)(kernel=kernel, gamma=gamma, C=3, max_iter=20_000)
    with warnings.catch_warnings(record=True, action="always") as caught:
        model.fit(X, y)
    has_warned = any(warning.category is ConvergenceWarning for warning in caught)
    assert has_warned == bool(model.fit_status_)

    def rounding(rows):
        """Of float64 itself, in each row's value. A dot product rounds by the size of its terms."""
        A, B = (abs(sparse.csr_array(each)).toarray() for each in (rows, model.support_vectors_))
        function = kernel_function(model, X) if kernel in ("linear", "poly") else None
        sizes = np.ones((len(A), len(B))) if function is None else function(A, B)
        coef, intercept = functions(model, y)
        return 1e-12 * (1 + sizes @ np.abs(coef[:, 0]) + np.abs(intercept))

    if kernel not in ("linear", "poly", "sigmoid"):
        assert not has_warned
    if not has_warned:
        gap = kkt_errors(model, X, y)[0, 0]
        assert gap - 2 * rounding(X).max() <= model.kkt_gap_[0] <= model.tol

    decide = model.predict if y.dtype != bool else lambda rows: -model.decision_function(rows)
    found = decide(queries)
    expected = expansions(model, X, y, queries)[:, 0] + functions(model, y)[1]
    assert (np.abs(found - expected) <= 1e-7 + rounding(queries)).all()
    alone = np.concatenate([decide(queries[[i]]) for i in range(0, QUERIES, 3)])
    np.testing.assert_array_equal(alone, found[::3])
    if y.dtype == bool:
        np.testing.assert_array_equal(model.predict(queries), found <= 0)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
@pytest.mark.parametrize("seed", range(24))
def test_neighbours(seed, metric):
    X, queries, _ = table(seed)
    dense = [written_out(rows, 140) for rows in (X, queries)]
    if metric == "chebyshev":
        X, queries = dense
    distances, rows = NearestNeighbors(n_neighbors=4, metric=metric).fit(X).kneighbors(queries)
    truth = cdist(dense[1], dense[0], metric.replace("manhattan", "cityblock"))
    np.testing.assert_allclose(distances, np.sort(truth)[:, :4], rtol=1e-13)
    np.testing.assert_allclose(distances, np.take_along_axis(truth, rows, 1), rtol=1e-13)
