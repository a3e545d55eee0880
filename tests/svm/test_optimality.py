"""Every formulation and kernel reaches the optimum, however its rows are stored."""

import numpy as np
import pytest
from optimality import assert_exact, fit_exactly, kernel_function, kkt_errors
from problems import (
    KERNELS,
    MACHINES,
    SIGNED_KERNELS,
    blobs,
    libsvm_set,
    mnist,
    suited_to,
    targets_for,
)
from scipy import sparse
from sklearn import svm
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import MinMaxScaler

from widemargin import SVC, SVR, GridSearchCV, NuSVC, NuSVR, RangeScaler

every_machine = pytest.mark.parametrize("machine", MACHINES)
every_kernel = pytest.mark.parametrize("kernel", KERNELS)


def build(machine, kernel, **settings):
    if machine is NuSVC and kernel == "sigmoid":
        # Its margin can be negative with a kernel that is far from definite, in LIBSVM too.
        settings |= {"coef0": -1.0}
    return machine(kernel=kernel, **settings)


def solve(model, X, classes, weights=None):
    X = suited_to(model.kernel, X)
    return fit_exactly(model, X, targets_for(model, X, classes), weights)


class TestTheOracle:
    @every_machine
    def test_accepts_libsvm(self, machine):
        X, classes = blobs()
        peer = getattr(svm, machine.__name__)()
        y = targets_for(peer, X, classes)
        assert kkt_errors(peer.fit(X, y), X, y).max() <= 2 * peer.tol

    @every_machine
    def test_sees_a_loose_fit(self, machine):
        X, classes = blobs()
        peer = getattr(svm, machine.__name__)(tol=0.1)
        y = targets_for(peer, X, classes)
        assert kkt_errors(peer.fit(X, y), X, y)[:, 0].max() > 0.01

    @every_machine
    def test_sees_a_wrong_intercept(self, machine):
        X, classes = blobs()
        peer = getattr(svm, machine.__name__)()
        y = targets_for(peer, X, classes)
        peer.fit(X, y).intercept_ += 0.05
        assert kkt_errors(peer, X, y)[:, 1].min() > 0.01

    def test_sees_a_coefficient_beyond_its_bound(self):
        X, y = blobs()
        with pytest.raises(AssertionError, match="too large"):
            kkt_errors(svm.SVC().fit(X, y).set_params(C=0.99), X, y)


STORAGE = {
    "float64": lambda X: X,
    "float32": lambda X: X.astype(np.float32),
    "sparse": lambda X: sparse.csr_array(X * (np.abs(X) > 0.7)),
    "sparse float32": lambda X: sparse.csr_matrix(X * (np.abs(X) > 0.7), dtype=np.float32),
    "wide sparse": lambda X: sparse.hstack(
        [X, sparse.random_array((len(X), 3000), density=0.003, rng=0)], format="csr"
    ),
    "bits": lambda X: (np.hstack([X + cut for cut in np.linspace(-1, 1, 9)]) > 0).astype(np.uint8),
    "levels": lambda X: np.round(np.hstack([X, -X, X[::-1]]) * 8) / 10,
}


@every_machine
@every_kernel
@pytest.mark.parametrize("storage", STORAGE)
def test_random_problems_with_weights(machine, kernel, storage):
    seed = [MACHINES.index(machine), KERNELS.index(kernel), list(STORAGE).index(storage)]
    rng = np.random.default_rng(seed)
    X, classes = blobs(rng.integers(90, 260), rng.integers(4, 14), rng.integers(2, 5), seed, 1.5)
    weights = rng.uniform(0.2, 3, len(X)) * (rng.random(len(X)) > 0.1)
    model = build(machine, kernel, coef0=rng.choice([0, 0.5]), degree=rng.integers(2, 5))
    if hasattr(model, "C"):
        model.C = 10 ** rng.uniform(-1, 1.5)
    solve(model, STORAGE[storage](X), classes, weights)
    assert len(model.support_) > 2


@every_machine
@every_kernel
def test_bytes(machine, kernel):
    X, classes = blobs(width=20, spread=2)
    X = (X * 35 + 128).clip(0, 255).astype(np.uint8)
    model = build(machine, kernel, gamma=1e-6)
    if kernel == "linear" and hasattr(model, "C"):
        model.C = 1e-3
    solve(model, X, classes)


PIXELS = {
    "bytes": lambda X: X,
    "divided": lambda X: X / 255,
    "divided float32": lambda X: X.astype(np.float32) / 255,
    "range scaled": lambda X: RangeScaler().fit_transform(X),
    "sparse": lambda X: sparse.csr_array(X / 255),
}


@every_kernel
@pytest.mark.parametrize("form", PIXELS)
def test_mnist(data_dir, kernel, form):
    X, y = (part[:200] for part in mnist(data_dir))
    fit_exactly(SVC(kernel=kernel, C=3), suited_to(kernel, PIXELS[form](X)), y)


@every_machine
def test_mnist_as_one_large_problem(data_dir, machine):
    X, y = (part[:1100] for part in mnist(data_dir))
    solve(machine(), X / 255, y % 2)


def test_mnist_with_a_high_degree(data_dir):
    X, y = (part[:1500] for part in mnist(data_dir))
    fit_exactly(SVC(kernel="poly", degree=9, gamma="auto"), RangeScaler().fit_transform(X), y)


@pytest.mark.parametrize("kernel", SIGNED_KERNELS[:5])
@pytest.mark.parametrize("cost", [1, 32])
@pytest.mark.parametrize("name", ["letter.scale", "dna.scale", "svmguide1", "heart_scale"])
def test_public_sets(data_dir, name, kernel, cost):
    X, y = (part[: 800 if name == "letter.scale" else None] for part in libsvm_set(data_dir, name))
    if name == "svmguide1":
        X = MinMaxScaler((-1, 1)).fit_transform(X)
    fit_exactly(SVC(kernel=kernel, C=cost), X, y)


@every_kernel
@pytest.mark.parametrize("machine", [SVR, NuSVR])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_housing(data_dir, machine, kernel, store):
    X, y = libsvm_set(data_dir, "housing_scale")
    fit_exactly(machine(kernel=kernel, C=10), store(suited_to(kernel, X)), y)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "sigmoid"])
def test_svmguide1_unscaled(data_dir, kernel):
    fit_exactly(SVC(kernel=kernel), *libsvm_set(data_dir, "svmguide1"))


def test_svmguide1_scores_as_in_the_guide(data_dir):
    X, y = libsvm_set(data_dir, "svmguide1")
    X_test, y_test = libsvm_set(data_dir, "svmguide1.t")
    scaler = RangeScaler().fit(X)
    model = fit_exactly(SVC(C=2, gamma=2), scaler.transform(X), y)
    assert model.score(scaler.transform(X_test), y_test) == 0.96875


AWKWARD = {
    "badly scaled": lambda X: X * np.logspace(-4, 1.5, X.shape[1]),
    "tiny": lambda X: X * 1e-12,
    "offset": lambda X: X + 300,
    "repeated rows": lambda X: X[np.arange(len(X)) // 3],
    "one outlier": lambda X: X * np.where(np.arange(len(X)) == 7, 300, 1)[:, None],
    "constant columns": lambda X: np.hstack([X, np.full((len(X), 3), 5.0)]),
    "one column": lambda X: X[:, :1],
}


@pytest.mark.parametrize("machine", [machine for machine in MACHINES if machine is not NuSVC])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", AWKWARD)
def test_awkward_rows(machine, kernel, form):
    X, classes = blobs(200)
    solve(machine(kernel=kernel), AWKWARD[form](X), classes)


def rows_of_few_levels(width):
    """Two large classes, most of whose rows have copies: in their class, and in the other."""
    rng = np.random.default_rng(width)
    X = rng.integers(2, size=(5000, width)).astype(float)
    return X, (X.sum(axis=1) + rng.normal(size=len(X)) > width / 2).astype(int)


@pytest.mark.parametrize("machine", [machine for machine in MACHINES if machine is not NuSVC])
@pytest.mark.parametrize("width", [3, 10])
def test_equal_rows_keep_their_own_weights_and_targets(machine, width):
    X, classes = rows_of_few_levels(width)
    weights = np.arange(len(X)) % 16 / 8
    model = solve(machine(warm_start=True), X, classes, weights)
    solve(model, X[::-1], classes[::-1], weights)


@pytest.mark.parametrize("width", [3, 10])
def test_a_search_scores_rows_that_equal_training_rows(width):
    X, y = rows_of_few_levels(width)
    scores = cross_val_score(svm.SVC(), X, y, cv=3)
    search = GridSearchCV(SVC(), {"C": [1]}, cv=3).fit(X, y)
    assert search.best_score_ == pytest.approx(scores.mean(), abs=2e-3)


@every_kernel
@pytest.mark.parametrize("cost", [0.01, 1, 1e4])
def test_many_tiny_classes_beside_a_larger_one(kernel, cost):
    rng = np.random.default_rng(0)
    y = np.arange(20).repeat([40, *rng.integers(1, 20, 19)])
    X = rng.normal(size=(20, 5))[y] + rng.normal(size=(len(y), 5))
    fit_exactly(SVC(kernel=kernel, C=cost), suited_to(kernel, X), y, rng.uniform(0.5, 2, len(y)))


@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "matern"])
@pytest.mark.parametrize("gamma", [0.1, 1, 30])
@pytest.mark.parametrize("tol", [1e-3, 1e-4])
def test_kernel_values_that_are_mostly_near_zero(kernel, gamma, tol):
    fit_exactly(SVC(kernel=kernel, gamma=gamma, tol=tol), *blobs(700, n_classes=2, spread=2))


@pytest.mark.parametrize("machine", [SVC, SVR, NuSVR])
@pytest.mark.parametrize(("kernel", "cost"), [("linear", 1e3), ("linear", 1e5), ("rbf", 1e5)])
def test_large_cost(machine, kernel, cost):
    solve(machine(kernel=kernel, C=cost), *blobs(200, n_classes=2, spread=2))


def test_the_nu_formulations_do_not_crawl_along_a_flat_valley():
    X, y = blobs(200, n_classes=2, spread=2)
    model = NuSVR(kernel="linear", C=1e4, max_iter=200_000)
    fit_exactly(model, X, targets_for(model, X, y))
    assert model.fit_status_ == 0


@every_machine
@pytest.mark.parametrize("tol", [1e-1, 1e-6, 1e-9])
def test_other_tolerances(machine, tol):
    solve(machine(tol=tol), *blobs(300))


@every_machine
@pytest.mark.parametrize("cache_size", [1e-3, 0.5])
def test_tiny_cache(machine, cache_size):
    solve(machine(cache_size=cache_size), *blobs(1200, spread=2))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 0.1, 2: 7}])
def test_class_weights_multiply_sample_weights(class_weight):
    X, y = blobs(200, n_classes=5)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    fit_exactly(SVC(class_weight=class_weight), X, y.clip(max=2), weights)


@every_machine
@every_kernel
def test_warm_start_after_other_settings_and_rows(machine, kernel):
    X, classes = blobs(240, spread=1.5)
    model = solve(build(machine, kernel, warm_start=True), X[:200], classes[:200])
    for cost, gamma, rows in [(20, 0.05, np.s_[:200]), (0.1, 0.02, np.s_[::-1])]:
        model.set_params(gamma=gamma, **{"C": cost} if hasattr(model, "C") else {})
        solve(model, X[rows], classes[rows])


@pytest.mark.parametrize("machine", [SVC, SVR])
def test_warm_start_from_the_optimum_takes_few_steps(machine):
    X, classes = blobs(300)
    model = solve(machine(warm_start=True), X, classes)
    cold = np.sum(model.n_iter_)
    assert np.sum(solve(model, X, classes).n_iter_) < cold / 10


@every_machine
@every_kernel
def test_precomputed_and_callable_kernels(machine, kernel):
    X, classes = blobs(spread=1.5)
    X = suited_to(kernel, X)
    function = kernel_function(build(machine, kernel), X)
    weights = np.arange(len(X)) % 4 / 2
    solve(machine(kernel="precomputed"), function(X, X), classes, weights)
    solve(machine(kernel=function), X, classes, weights)


@every_machine
def test_the_reported_gap_is_the_true_one(machine):
    X, classes = blobs(300)
    model = machine(tol=0.05)
    y = targets_for(model, X, classes)
    assert_exact(model.fit(X, y), X, y)
    np.testing.assert_allclose(model.kkt_gap_, kkt_errors(model, X, y)[:, 0], atol=1e-3)
