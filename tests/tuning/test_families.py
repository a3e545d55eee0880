"""What follows from a family's or a kernel's own declaration."""

import numpy as np
import pytest
from problems import blobs
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.datasets import load_digits, make_friedman1
from sklearn.model_selection import GridSearchCV as Separate
from sklearn.model_selection import KFold, cross_val_score

from widemargin import GridSearchCV, KernelRidge, KernelRidgeClassifier, LinearSVC, LinearSVR, tune
from widemargin._core import HostGram
from widemargin.search import sharing
from widemargin.tuning.families import MODELS
from widemargin.tuning.views import View

X, Y = make_friedman1(120, 5, random_state=0)
FOLDS = KFold(3, shuffle=True, random_state=0)


@pytest.mark.parametrize("label", MODELS)
def test_every_model_finds_its_own_ranges(label):
    model = MODELS[label]
    rows, labels = blobs(60, n_classes=2, spread=1)
    result = tune(
        rows, labels, folds=2, family=model.name, kernel=model.kernel or None, metric="roc_auc"
    )
    assert {candidate.family for candidate in result.candidates} == {label}
    assert result.best.score > 0.9
    assert result.model.predict_proba(rows - 99).sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("kind", [KernelRidge, KernelRidgeClassifier])
@pytest.mark.parametrize("most_rows", [6000, 0], ids=["one matrix", "apart"])
def test_a_ridge_search_scores_as_separate_fits_do(kind, most_rows, monkeypatch):

    monkeypatch.setattr(sharing, "MOST_FACTORISED_ROWS", most_rows)
    y = Y if kind is KernelRidge else np.digitize(Y, [12, 17])
    grid = {"alpha": [0.01, 1], "kernel": ["laplacian", "poly"], "gamma": [0.1, 1]}
    ours, theirs = (
        search(kind(), grid, cv=FOLDS).fit(X, y, sample_weight=1 + X[:, 0]).cv_results_
        for search in (GridSearchCV, Separate)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=1e-5)


@pytest.mark.parametrize("kind", [LinearSVC, LinearSVR])
def test_a_linear_search_scores_as_separate_fits_do(kind):
    y = Y if kind is LinearSVR else np.digitize(Y, [12, 17])
    grid = {"C": [1, 0.01, 0.1, 1], "intercept_scaling": [1, 2]}
    ours, theirs = (
        search(kind(tol=1e-7, max_iter=10**5), grid, cv=FOLDS).fit(X, y).cv_results_
        for search in (GridSearchCV, Separate)
    )
    np.testing.assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=1e-3)


class Penalised(TransformerMixin, BaseEstimator):
    def fit(self, X, y):
        self.alpha_ = len(X) / 1000
        return self

    def transform(self, X):
        return X


def test_behind_a_view_alpha_multiplies_the_learnt_one(monkeypatch):
    monkeypatch.setattr(View, "steps", lambda *_: [Penalised()])
    result = tune(X, Y, cv=FOLDS, view="smooth", alpha=3)
    peer = KernelRidge(3 * 0.08, kernel="matern", gamma=1, fit_intercept=True)
    assert result.fold_scores == pytest.approx(cross_val_score(peer, X, Y, cv=FOLDS), 1e-3)
    assert result.model[-1].alpha == pytest.approx(3 * 0.12)


def test_a_tune_codes_each_distinct_matrix_once():
    pixels, digits = (each[:300] for each in load_digits(return_X_y=True))
    pixels[::7], pixels[1::7] = pixels.max(axis=0), 0  # Every fold has the same ranges.
    before = HostGram.codings()
    result = tune(sparse.csr_array(pixels), digits, folds=3)
    assert len(result.candidates) > 50
    # All the SVMs and the refit share one, and k-NN has each fold's training rows. The columns are
    # weighed by a fit to one fold, which codes its rows and then its support vectors.
    assert HostGram.codings() - before == 1 + 3 + 2
