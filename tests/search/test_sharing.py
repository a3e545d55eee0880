"""A fitted step is shared wherever the fits are provably equal, and nowhere else."""

import numpy as np
import pytest
from problems import blobs
from sklearn.decomposition import PCA
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import hinge_loss, make_scorer
from sklearn.model_selection import KFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer

from widemargin import SVC, FeatureSelector, GridSearchCV, RangeScaler
from widemargin.search.evaluator import Evaluator

X = np.random.default_rng(0).normal(size=(150, 10))
Y = X[:, 0] + X[:, 1] > 0


def test_frozen_steps_with_equal_parameters_and_other_fits(compare, tmp_path):
    wide = np.where(np.arange(10) < 3, 9, 1)
    steps = [FrozenEstimator(PCA(3).fit(X * scale)) for scale in (wide[::-1], wide)]
    model = Pipeline([("step", steps[0]), ("svc", SVC())])
    scores = compare(model, {"step": steps}, X, Y).cv_results_["mean_test_score"]
    assert scores[1] > scores[0] + 0.2
    recorded = GridSearchCV(model, {"step": steps}, cv=3, checkpoint=tmp_path / "search.db")
    for _ in range(2):
        assert recorded.fit(X, Y).cv_results_["mean_test_score"] == pytest.approx(scores)


class Leaning(RangeScaler):
    """Learns more than the ranges, which are the same in every fold of a table of flags."""

    def fit(self, X, y=None):
        self.lean_ = np.abs((y - y.mean()) @ X) / 5
        return super().fit(X)

    def transform(self, X):
        return super().transform(X) * self.lean_


def test_a_subclass_that_learns_more_than_its_parent(compare):
    flags = (X > 0).astype(np.uint8).repeat(2, axis=1)
    compare(
        make_pipeline(Leaning(), SVC(gamma=0.1, tol=1e-8)),
        {"svc__C": [1]},
        flags,
        Y,
        # Repeated rows lie exactly on the margin, where a ranking would turn on the last digits.
        scoring=make_scorer(hinge_loss, response_method="decision_function"),
    )


def test_a_step_is_fitted_once_to_each_fold_whatever_follows(monkeypatch):
    sizes, fit = [], FeatureSelector.fit
    monkeypatch.setattr(FeatureSelector, "fit", lambda *a: sizes.append(len(a[1])) or fit(*a))
    rows, labels = blobs(90)
    evaluator = Evaluator(rows, labels, list(KFold(3).split(rows)))
    for tail in ([SVC()], [RangeScaler(), SVC()], [PCA(2), SVC(C=9)]):
        evaluator.evaluate([model := make_pipeline(FeatureSelector(3), *tail)])
        assert evaluator.preprocessor.refit(model).score(rows, labels) > 0.5
    assert sizes == [60, 60, 60, 90]


def test_steps_that_differ_only_in_a_function_are_fitted_apart(compare):
    def keeping(column):
        return lambda rows: rows[:, [column]]

    grid = {"functiontransformer__func": [keeping(5), keeping(0)], "svc__C": [1, 2]}
    assert compare(make_pipeline(FunctionTransformer(), SVC(tol=1e-8)), grid, X, Y).best_index_ > 1
