import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pytest
from problems import blobs
from saved_models import CLASSES, ROWS
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from widemargin import SVC, GridSearchCV, KNeighborsClassifier, RangeScaler, tune
from widemargin.errors import InputError
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.evaluator import Evaluator

X, Y = blobs(90, spread=2)
GRID = {"C": [0.1, 1, 10], "gamma": [0.01, 1]}


@pytest.fixture
def fits(monkeypatch):
    """Collects an entry for each candidate and split that is really fitted."""
    done, run = [], Evaluator.run

    def counted(*arguments, **options):
        for result in run(*arguments, **options):
            done.append(result)
            yield result

    monkeypatch.setattr(Evaluator, "run", counted)
    return done


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.db"


def scores(checkpoint, estimator=None, grid=GRID, rows=(X, Y), **options):
    search = GridSearchCV(estimator or SVC(), grid, checkpoint=checkpoint, **{"cv": 3} | options)
    table = search.fit(*rows).cv_results_
    return [table[f"split{split}_test_score"].tolist() for split in range(search.n_splits_)]


@pytest.mark.parametrize(
    ("estimator", "grid"),
    [
        (SVC(), GRID),
        (make_pipeline(RangeScaler(), SVC()), {"svc__C": [1, 9]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 5]}),
        (DecisionTreeClassifier(random_state=0), {"max_depth": [1, 3]}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_finished_search_is_read_back(path, fits, estimator, grid):
    assert scores(path, estimator, grid) == (expected := scores(None, estimator, grid))
    fits.clear()
    assert (scores(path, estimator, grid, n_jobs=1), fits) == (expected, [])


def test_a_wider_grid_fits_only_what_is_new(path, fits):
    scores(path)
    wider = GRID | {"gamma": [0.01, 0.1, 1]}
    fits.clear()
    found = scores(path, grid=wider)
    assert len(fits) == 3 * 3
    assert found == scores(None, grid=wider)


@pytest.mark.parametrize(
    "change",
    [
        {"rows": (np.where(X[7, 2] == X, 0, X), Y)},
        {"rows": (X, np.roll(Y, 1))},
        {"estimator": SVC(class_weight={0: 5})},
        {"scoring": "f1_macro"},
        {"cv": 4},
    ],
    ids=["a value", "labels", "setting", "scorer", "folds"],
)
def test_changed_data_or_settings_are_noticed_and_never_mixed(path, change):
    scores(path)
    with pytest.warns(UserWarning, match="for other data or settings"):
        assert scores(path, **change) == scores(None, **change)


def test_an_interrupted_tune_goes_on(path, fits, monkeypatch):
    expected, n_fits, record = tune(X, Y), len(fits), Checkpoint.record

    def interrupted(*arguments):
        record(*arguments)
        if len(fits) > n_fits / 2:
            raise KeyboardInterrupt

    fits.clear()
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "record", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tune(X, Y, checkpoint=path)
    [n_kept] = sqlite3.connect(path).execute("SELECT count(*) FROM outcomes").fetchone()
    fits.clear()
    found = tune(X, Y, checkpoint=path)
    assert 0 < len(fits) == n_fits - n_kept < n_fits
    assert [(c.params, c.fold_scores) for c in found.candidates] == [
        (c.params, c.fold_scores) for c in expected.candidates
    ]


def test_a_file_that_is_no_checkpoint_is_left_alone(path):
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="is not a checkpoint"):
        scores(path)
    assert path.read_text() == "a,b\n1,2\n"


def test_a_frozen_file_of_version_1_is_read_whole(path, fits):
    """Never write that file again."""
    shutil.copy(Path(__file__).with_name("checkpoint-1.db"), path)
    found = scores(path, grid={"C": [1, 10]}, rows=(ROWS, CLASSES))
    assert fits == []
    assert found == scores(None, grid={"C": [1, 10]}, rows=(ROWS, CLASSES))
