"""Searches on a scheduler with two worker processes, on loopback."""

import os
import pickle
import signal
import socket
from collections import Counter
from functools import partial

import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream
from problems import blobs
from sklearn.base import clone
from sklearn.datasets import dump_svmlight_file
from sklearn.pipeline import make_pipeline

import widemargin
from widemargin import SVC, GridSearchCV, RangeScaler, load_model, tune
from widemargin.errors import InputError
from widemargin.search import cluster

pytestmark = pytest.mark.slow

X, Y = blobs(400, 10, n_classes=4, spread=2.5)
GRID = {"svc__C": [0.1, 1, 10], "svc__gamma": np.logspace(-2, 1, 8)}


@pytest.fixture(scope="module")
def client(forked_workers):
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as local, Client(local) as connection:
        yield connection


def scores(**options):
    search = GridSearchCV(make_pipeline(RangeScaler(), SVC()), GRID, **options)
    table = clone(search).fit(X, Y).cv_results_
    return [table[f"split{split}_test_score"].tolist() for split in range(5)]


def test_both_workers_work_and_the_result_is_the_local_one(client):
    with get_task_stream(client) as stream:
        assert scores(client=client) == scores()
    tasks = Counter(task["worker"] for task in stream.data)
    assert (len(tasks), tasks.total()) == (2, 5 * 8)


def test_data_goes_in_pieces_and_is_taken_back(client, monkeypatch):
    """Dask cannot send a plugin of 4 GiB."""
    sizes, register = [], client.register_plugin
    before = client.run(lambda dask_worker: set(dask_worker.plugins))

    def measured(plugin, name):
        sizes.append(len(pickle.dumps(plugin)))
        return register(plugin, name)

    monkeypatch.setattr(client, "register_plugin", measured)
    monkeypatch.setattr(cluster, "_PIECE_BYTES", 10_000)
    with cluster.Cluster(client).holding(X) as spread:
        found = list(spread(lambda rows, row, _: rows[row].tolist(), [(0,), (399,)]))
    assert found == X[[0, 399]].tolist()
    assert max(sizes) < 11_000 < X.nbytes
    assert client.run(lambda dask_worker: set(dask_worker.plugins)) == before


def test_a_worker_that_is_killed_halfway(client, tmp_path, monkeypatch):
    monkeypatch.setattr(cluster, "_PIECE_BYTES", 20_000)

    def deadly(folder, estimator, X, y):
        if len(list(folder.iterdir())) >= 60 and not (folder / "killed").exists():
            (folder / "killed").touch()
            os.kill(os.getpid(), 9)
        (folder / os.urandom(8).hex()).touch()
        return estimator.score(X, y)

    assert scores(client=client, scoring=partial(deadly, tmp_path)) == scores()
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2)


def test_tasks_with_arguments_of_their_own_outlast_a_worker(client, tmp_path):
    def total(number, rows):
        if number == 5 and not (tmp_path / "killed").exists():
            (tmp_path / "killed").touch()
            os.kill(os.getpid(), 9)
        return (rows.sum(),)

    taken = []
    arguments = ((taken.append(n) or n, np.full(9 if n else 2**21, n)) for n in range(12))
    for number, (found,) in enumerate(cluster.Cluster(client).map(total, arguments)):
        assert found == 9 * number
        assert len(taken) <= number + 4
    assert len(taken) == 12
    assert (tmp_path / "killed").exists()
    client.wait_for_workers(2)


def test_tune_gives_the_local_ranking(client):
    there, here = (tune(X, Y, kernel="rbf", neighbors=[1, 9], client=c) for c in (client, None))
    assert [(c.params, c.fold_scores) for c in there.candidates] == [
        (c.params, c.fold_scores) for c in here.candidates
    ]


@pytest.mark.parametrize("n_rows", [300, 4500])
def test_a_table_gets_the_local_model_although_a_worker_dies(client, monkeypatch, tmp_path, n_rows):
    client.wait_for_workers(2)
    doomed, original = [next(iter(client.run(os.getpid).values()))], cluster.Cluster.map

    def killing(self, function, arguments):
        for result in original(self, function, arguments):
            if function.__name__ == "_fit_cells" and doomed:
                os.kill(doomed.pop(), signal.SIGKILL)
            yield result

    monkeypatch.setattr(cluster.Cluster, "map", killing)
    rows = np.random.default_rng(0).normal(size=(n_rows, 3))
    values = rows[:, 0] + np.sin(3 * rows[:, 1])
    there = tune(rows, values, client=client, checkpoint=tmp_path / "run.db")
    assert not doomed
    assert np.array_equal(there.model.predict(rows), tune(rows, values).model.predict(rows))


def test_a_fit_that_is_split_by_class_pairs(client, ours):
    dump_svmlight_file(X, Y, "train")
    ours("train train --probability --out here.wm")
    with get_task_stream(client) as stream:
        ours(f"train train --probability --out there.wm --scheduler {client.scheduler.address}")
    here, there = load_model("here.wm"), load_model("there.wm")
    assert len(stream.data) >= 6
    np.testing.assert_allclose(there.decision_function(X), here.decision_function(X), atol=5e-3)
    np.testing.assert_allclose(there.predict_proba(X), here.predict_proba(X), atol=5e-3)


def test_a_worker_with_another_version_is_named(client):
    worker = next(iter(client.nthreads()))
    claim = partial(client.run, exec, workers=[worker])
    claim("import widemargin; widemargin.__version__ = '0.0.1'")
    try:
        with pytest.raises(InputError, match=rf"{worker}, widemargin is 0\.0\.1"):
            scores(client=client)
    finally:
        claim(f"import widemargin; widemargin.__version__ = {widemargin.__version__!r}")


def test_a_scheduler_that_cannot_be_reached(ours, monkeypatch):
    monkeypatch.setattr(cluster, "_PATIENCE_SECONDS", 0.5)
    dump_svmlight_file(X, Y, "train")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        done = ours(f"tune train --out run --scheduler 127.0.0.1:{closed.getsockname()[1]}", 2)
    assert "cannot be reached" in done.err
