"""Neither the threads nor the memory change a result."""

import multiprocessing
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from problems import ENCODINGS, MACHINES, blobs, outputs, targets_for

from widemargin import SVC, GridSearchCV
from widemargin.engine import resources

RESOURCES = [{"n_jobs": 2}, {"n_jobs": 5}, {"cache_size": 0.3}, {"n_jobs": 2, "cache_size": 1}]


def assert_repeats(model, X, y):
    def results(**resources):
        model.set_params(**{"n_jobs": 1, "cache_size": "auto"} | resources).fit(X, y)
        return model.support_, model.intercept_, model.n_iter_, outputs(model, X[:400])

    expected = results()
    for options in RESOURCES:
        for found, wanted in zip(results(**options), expected, strict=True):
            np.testing.assert_array_equal(found, wanted, err_msg=options)


@pytest.mark.parametrize("machine", MACHINES)
def test_one_large_problem(machine):
    X, classes = blobs(2500, 20, n_classes=2, spread=2)
    assert_repeats(machine(), X, targets_for(machine(), X, classes))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_many_class_pairs(encoding):
    X = ENCODINGS[encoding](np.random.default_rng(0), (900, 40))
    assert_repeats(SVC(), X, np.arange(900) % 5)


def test_probabilities():
    X, y = blobs(900, 40, spread=4)
    one, two = (SVC(probability=True, random_state=0, n_jobs=n).fit(X, y) for n in (1, 2))
    np.testing.assert_array_equal(one.predict_proba(X), two.predict_proba(X))


def test_a_search():
    X, y = blobs(600, 80, spread=6)
    grid = {"C": [0.1, 1, 10], "kernel": ["linear", "poly", "rbf"]}

    def scores(n_jobs, cache_size):
        search = GridSearchCV(SVC(cache_size=cache_size), grid, n_jobs=n_jobs, cv=3)
        return search.fit(X, y).cv_results_["mean_test_score"].tolist()

    assert scores(1, "auto") == scores(2, "auto") == scores(2, 0.3)


def threaded_fit(_=None):
    return SVC(n_jobs=2).fit(*blobs(800, 50, spread=4)).intercept_.tolist()


def test_fits_in_several_python_threads():
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(threaded_fit, range(3))) == [threaded_fit()] * 3


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_fit_after_a_fork():
    expected, context = threaded_fit(), multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(threaded_fit()), daemon=True)
    child.start()
    assert queue.get(timeout=120) == expected
    child.join()


@pytest.mark.parametrize(
    ("n_jobs", "variable", "threads"),
    [(None, "", 8), (None, "3", 3), (None, "3,1", 3), (None, "99", 8), (5, "1", 5), (-2, "1", 7)],
)
def test_the_number_of_threads(monkeypatch, n_jobs, variable, threads):
    monkeypatch.setattr("joblib.cpu_count", lambda: 8)
    monkeypatch.setenv("OMP_NUM_THREADS", variable)
    assert resources.thread_count(n_jobs) == threads
