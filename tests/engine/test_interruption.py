"""Ctrl-C stops work inside the engine, and the estimator can be used again."""

import signal
from contextlib import contextmanager
from threading import Timer

import numpy as np
import pytest
from optimality import fit_exactly
from problems import blobs
from sklearn.exceptions import NotFittedError

from widemargin import SVC, SVR, GridSearchCV, KNeighborsClassifier, _core

pytestmark = pytest.mark.parametrize("n_jobs", [1, 2])


@pytest.fixture
def interrupted(monkeypatch):
    """Send Ctrl-C during a call into the core, which must give up instead of returning."""

    @contextmanager
    def during(owner, name):
        native, results = getattr(owner, name), []

        def call(*arguments):
            timer = Timer(0.05, signal.raise_signal, [signal.SIGINT])
            timer.start()
            try:
                # With no Python code between the call and the append, only the core can raise.
                results.extend(map(native, *zip(arguments)))
            finally:
                timer.join()

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(owner, name, call)
            yield
        assert not results

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield during
    signal.signal(signal.SIGINT, usual)


@pytest.fixture(scope="module")
def noise():
    """Each call below would take many seconds on these rows."""
    return blobs(60_000, 100, n_classes=2, spread=50)


@pytest.mark.parametrize("model", [SVC(C=100), SVC(kernel="linear", C=1e6), SVR()], ids=repr)
def test_fit(interrupted, noise, model, n_jobs):
    X, y = noise
    model.set_params(n_jobs=n_jobs).fit(X[:20], y[:20])
    with interrupted(_core, "train"):
        model.fit(X, y)
    with pytest.raises(NotFittedError):
        model.predict(X[:20])
    fit_exactly(model, X[:20], y[:20])


@pytest.mark.parametrize(
    ("method", "native"),
    [("predict", (_core, "vote")), ("decision_function", (_core.Expansion, "evaluate"))],
)
def test_prediction(interrupted, noise, method, native, n_jobs):
    X, y = noise
    model = SVC(n_jobs=n_jobs).fit(X[:3000], y[:3000])
    apply = getattr(model, method)
    before = apply(X[:50])
    with interrupted(*native):
        apply(np.tile(X.astype(np.float32), (4, 1)))
    np.testing.assert_array_equal(apply(X[:50]), before)


def test_neighbours(interrupted, noise, n_jobs):
    X, y = noise
    model = KNeighborsClassifier(1, n_jobs=n_jobs).fit(X, y)
    with interrupted(_core, "nearest"):
        model.predict(X)
    np.testing.assert_array_equal(model.predict(X[:50]), y[:50])


def test_search(interrupted, noise, n_jobs):
    X, y = noise
    search = GridSearchCV(SVC(), {"C": [1, 100]}, n_jobs=n_jobs)
    with interrupted(_core, "train"):
        search.fit(X, y)
    assert search.fit(*blobs()).best_score_ > 0.7
