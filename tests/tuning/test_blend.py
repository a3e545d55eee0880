"""The mechanism behind a table's plan, on a small plan of its own."""

import numpy as np
import pytest
from problems import blobs
from sklearn.base import clone
from sklearn.datasets import make_friedman1
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.pipeline import Pipeline

from widemargin import TableEncoder, load_model, save_model, tune
from widemargin.search.evaluator import Evaluator
from widemargin.tuning import run
from widemargin.tuning.families import MODELS
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.tables import TablePlan


@pytest.fixture(autouse=True)
def small_plan(monkeypatch):
    def table_plan(problem):
        if problem.options.choices:
            return None
        smooth = {"C": 3.0, "gamma": 2.0 if problem.task.is_regression else 4.0, "scale": "range"}
        settings = [
            PipelineSetting.of(MODELS["linear"], C=1.0, scale="range"),
            PipelineSetting.of(MODELS["rbf"], **smooth),
            PipelineSetting.of(MODELS["knn"], neighbors=3, scale="range"),
        ]
        if problem.task.is_regression:
            settings.append(
                PipelineSetting.of(MODELS["knn"], neighbors=9, scale="range", target="log")
            )
        return TablePlan(tuple(settings), folds=3)

    monkeypatch.setattr(run, "table_plan", table_plan)


def values(n_rows=240, seed=0):
    X, y = make_friedman1(n_rows, 5, noise=0.5, random_state=seed)
    X[0, 0] = np.nan
    return X, np.exp(y / 10)


def classes(n_rows=300, seed=0):
    X, y = values(n_rows, seed)
    return X, np.array(["low", "mid", "top"])[np.digitize(y, [3.2, 5.5])]


@pytest.mark.parametrize(("make", "metric"), [(values, "rmse"), (classes, "log_loss")])
def test_a_blend_is_better_and_serves_as_any_model_does(make, metric, tmp_path):
    (X, y), (X_test, y_test) = make(), make(500, seed=1)
    result, single = (
        tune(X, y, test=(X_test, y_test), metric=metric, blend=blend) for blend in (True, False)
    )
    weights = [member.weight for member in result.blend]
    assert (len(weights) > 1, sum(weights), single.blend) == (True, pytest.approx(1), ())
    assert weights == sorted(weights, reverse=True)
    assert result.best_params == result.blend[0].candidate.params
    assert result.cv_score < single.best.score == result.candidates[0].score
    assert result.test_score < 0.6 * result.baseline
    assert isinstance(result.model, Pipeline)
    assert type(result.model[0]) is TableEncoder

    method, peer = (
        ("predict", root_mean_squared_error) if make is values else ("predict_proba", log_loss)
    )
    expected = getattr(result.model, method)(X_test)
    assert result.test_score == pytest.approx(peer(y_test, expected))
    save_model(result.model, tmp_path / "model.wm")
    exec(result.python, scope := {"X": X, "y": y})
    for twin in (load_model(tmp_path / "model.wm"), scope["model"], clone(result.model).fit(X, y)):
        np.testing.assert_allclose(getattr(twin, method)(X_test), expected, atol=1e-6)


def test_a_blend_resumes_without_a_fit(tmp_path, monkeypatch):
    first = tune(*classes(), metric="log_loss", checkpoint=tmp_path / "run.db")
    monkeypatch.setattr(Evaluator, "run", lambda *_, **__: pytest.fail("a fit was repeated"))
    second = tune(*classes(), metric="log_loss", checkpoint=tmp_path / "run.db")
    assert len(first.blend) > 1
    assert second.fold_scores == first.fold_scores


def test_a_rare_class_is_found_where_the_metric_counts_it():
    X, y = blobs(600, n_classes=2, spread=2)
    kept = (y == 0) | (np.arange(600) < 60)
    with pytest.warns(UserWarning, match="imbalanced"):
        model = tune(X[kept], y[kept], metric="balanced_accuracy").model
    assert model.predict(X[~kept]).mean() > 0.6


def test_named_options_search_without_a_blend():
    result = tune(*classes(), neighbors=[1, 3])
    assert (result.blend, result.folds, {c.family for c in result.candidates}) == ((), 5, {"knn"})
