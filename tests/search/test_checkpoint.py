import shutil
import sqlite3
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path
from uuid import uuid4

import numpy as np
import pytest
from problems import blobs
from saved_models import CLASSES, ROWS
from sklearn import config_context
from sklearn.ensemble import BaggingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from widemargin import SVC, GridSearchCV, KNeighborsClassifier, RangeScaler, tune
from widemargin.engine.tasks import in_threads
from widemargin.errors import InputError
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome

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


def test_metadata_routing_changes_nothing(path, fits):
    expected = scores(path)
    fits.clear()
    with config_context(enable_metadata_routing=True):
        assert (scores(path), fits) == (expected, [])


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


def test_a_count_of_one_is_not_taken_for_a_share_of_one(path):
    share, count = (
        make_pipeline(BaggingClassifier(max_features=it, random_state=0)) for it in (1.0, 1)
    )
    grid = {"baggingclassifier__n_estimators": [2]}
    recorded = scores(path, share, grid)
    with pytest.warns(UserWarning, match="for other data or settings"):
        assert scores(path, count, grid) == scores(None, count, grid) != recorded


def test_an_interrupted_tune_goes_on(path, fits, monkeypatch):
    expected, n_fits, record = tune(X, Y, family="svm"), len(fits), Checkpoint.record

    def interrupted(*arguments):
        record(*arguments)
        if len(fits) > n_fits / 2:
            raise KeyboardInterrupt

    fits.clear()
    with monkeypatch.context() as patch:
        patch.setattr(Checkpoint, "record", interrupted)
        with pytest.raises(KeyboardInterrupt):
            tune(X, Y, family="svm", checkpoint=path)
    [n_kept] = sqlite3.connect(path).execute("SELECT count(*) FROM outcomes").fetchone()
    fits.clear()
    found = tune(X, Y, family="svm", checkpoint=path)
    assert 0 < len(fits) == n_fits - n_kept < n_fits
    assert [(c.params, c.fold_scores) for c in found.candidates] == [
        (c.params, c.fold_scores) for c in expected.candidates
    ]


def test_a_file_that_is_no_checkpoint_is_left_alone(path):
    path.write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match="is not a checkpoint"):
        scores(path)
    assert path.read_text() == "a,b\n1,2\n"


@pytest.mark.parametrize(
    "damage",
    [
        "facts = replace(facts, '0.', '1.')",
        "facts = CAST(x'ff' AS TEXT)",
        "facts = NULL",
        "place = 7",
        "predictions = 1.5",
        "checksum = NULL",
    ],
)
def test_a_damaged_record_is_computed_again(path, fits, damage):
    expected = scores(path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(f"UPDATE outcomes SET {damage} WHERE rowid = 2")
    fits.clear()
    assert scores(path) == expected
    assert len(fits) == len(GRID["C"])
    assert (scores(path), len(fits)) == (expected, len(GRID["C"]))


def test_a_changed_byte_never_changes_a_result(path):
    written = [Outcome({"score": 0.125 * n}, predictions=np.arange(n + 1)) for n in range(3)]
    with Checkpoint(path) as checkpoint:
        checkpoint.record("task", written)
    sound, rng, fates = np.fromfile(path, np.uint8), np.random.default_rng(0), set()
    for place in rng.choice(np.flatnonzero(sound), 150, replace=False):
        damaged = sound.copy()
        damaged[place] ^= 1 << rng.integers(8)
        damaged.tofile(path)
        try:
            with Checkpoint(path) as checkpoint:
                found = checkpoint.find("task", 3)
        except InputError:
            fates.add("refused")
            continue
        fates.add("missed" if found is None else "found")
        assert found is None or repr(found) == repr(written)
    assert fates == {"refused", "missed", "found"}


def test_it_connects_as_python_3_15_requires(path, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda name, **_: connect(name))
    assert scores(path) == scores(None)


def test_a_programming_error_is_not_blamed_on_the_file(path, monkeypatch):
    monkeypatch.setattr(sqlite3, "connect", lambda: None)
    with pytest.raises(TypeError):
        scores(path)


def frozen_scores(path):
    return scores(path, grid={"C": [1, 10]}, rows=(ROWS, CLASSES))


def test_a_frozen_file_is_read_whole(path, fits):
    """Never write the frozen files again."""
    shutil.copy(Path(__file__).with_name("checkpoint-2.db"), path)
    found = frozen_scores(path)
    assert fits == []
    assert found == frozen_scores(None)


def test_a_file_without_checksums_opens_and_is_not_believed(path, fits):
    shutil.copy(Path(__file__).with_name("checkpoint-1.db"), path)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("UPDATE outcomes SET facts = json_set(facts, '$.test_scores.score', 7)")
    with pytest.warns(UserWarning, match="were not used"):
        assert frozen_scores(path) == (expected := frozen_scores(None))
    fits.clear()
    assert (frozen_scores(path), fits) == (expected, [])


@pytest.mark.parametrize(
    "source",
    [
        "def score(model, X, y): return SIGN * model.score(X, y)",
        "sign = SIGN\ndef score(model, X, y): return sign * model.score(X, y)",
        "import helper\ndef score(model, X, y): return helper.sign() * model.score(X, y)",
        "def score(model, X, y):\n from helper import sign\n return sign() * model.score(X, y)",
        "class Score:\n def __call__(_, m, X, y): return SIGN * m.score(X, y)\nscore = Score()",
    ],
    ids=["body", "constant", "helper", "local import", "class"],
)
def test_a_scorer_counts_by_its_code(path, fits, monkeypatch, source):
    def imported(sign):
        (folder := path.parent / uuid4().hex).mkdir()
        helper = "import functools\n@functools.cache\ndef sign(): return SIGN"
        for name, text in {"mine": source, "helper": helper}.items():
            (folder / f"{name}.py").write_text(text.replace("SIGN", sign))
            monkeypatch.delitem(sys.modules, name, raising=False)
        monkeypatch.syspath_prepend(folder)
        return import_module("mine").score

    wrong = scores(path, scoring=imported("-1"))
    fits.clear()
    assert (scores(path, scoring=imported("-1")), fits) == (wrong, [])
    with pytest.warns(UserWarning, match="from other code"):
        assert scores(path, scoring=imported("1")) == scores(None)


def test_tasks_of_arrays_are_run_once(path):
    def parts(number):
        return np.arange(number), np.eye(2) * number

    def run(function, arguments):
        return in_threads(function, (ran.append(each[0]) or each for each in arguments), 2)

    for numbers, expected in [([1, 2, 5], [1, 2, 5]), (range(7), [0, 3, 4, 6]), ([5, 1], [])]:
        ran = []
        with Checkpoint(path) as checkpoint:
            found = list(checkpoint.remembering(run)(parts, zip(numbers)))
        np.testing.assert_equal(found, list(map(parts, numbers)))
        assert ran == expected
