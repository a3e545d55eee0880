"""A search of linear SVMs, whose folds run side by side."""

import numpy as np
import pytest
from problems import blobs
from sklearn import model_selection

from widemargin import GridSearchCV, LinearSVC


@pytest.mark.parametrize("settings", [{"tol": 1e-7}, {"penalty": "l1", "random_state": 0}])
def test_the_scores_are_those_of_separate_fits(settings):
    X, y = blobs(150, 200, 3, spread=8)
    arguments = LinearSVC(**settings), {"C": [3, 0.1]}
    ours = GridSearchCV(*arguments, cv=3, n_jobs=2).fit(X / 100, y).cv_results_
    plain = model_selection.GridSearchCV(*arguments, cv=3).fit(X / 100, y).cv_results_
    for split in range(3):
        key = f"split{split}_test_score"
        np.testing.assert_array_equal(ours[key], plain[key])


def test_a_checkpoint_gives_the_scores_back(tmp_path):
    X, y = blobs(150, 200, 3, spread=8)
    search = GridSearchCV(LinearSVC(), {"C": [3, 0.1]}, cv=3, checkpoint=tmp_path / "search.db")
    first, second = (search.fit(X / 100, y).cv_results_ for _ in range(2))
    for key in ("mean_test_score", "mean_fit_time"):
        np.testing.assert_array_equal(first[key], second[key])
