import warnings

import numpy as np
import pytest
from sklearn import model_selection

import widemargin


def run(search, X, y, params):
    with warnings.catch_warnings(record=True, action="always") as caught:
        search.fit(X, y, **params)
    return search, {warning.category for warning in caught}


def public_names(search):
    return {name for name in vars(search) if not name.startswith("_")} - {"checkpoint", "client"}


def assert_same_results(ours, theirs, tolerance):
    assert list(ours) == list(theirs)
    assert list(map(repr, ours["params"])) == list(map(repr, theirs["params"]))
    for key, expected in theirs.items():
        if key.endswith("_time"):
            assert ours[key].shape == expected.shape
        elif key.startswith("param_"):
            assert repr(ours[key]) == repr(expected)
        elif key.startswith(("split", "mean_", "std_")):
            np.testing.assert_allclose(ours[key], expected, 0, tolerance, err_msg=key)


@pytest.fixture(scope="session")
def compare():
    """Run our search and scikit-learn's, which fits each candidate to each fold separately."""

    def both(estimator, grid, X, y, *, kind="GridSearchCV", tolerance=1e-5, params=None, **options):
        (ours, our_warnings), (theirs, their_warnings) = (
            run(getattr(home, kind)(estimator, grid, **{"cv": 3} | options), X, y, params or {})
            for home in (widemargin, model_selection)
        )
        assert_same_results(ours.cv_results_, theirs.cv_results_, tolerance)
        assert our_warnings <= their_warnings
        assert public_names(ours) == public_names(theirs)
        assert (ours.n_splits_, ours.multimetric_) == (theirs.n_splits_, theirs.multimetric_)
        if hasattr(theirs, "best_params_") and ours.best_index_ != theirs.best_index_:
            # Only the solver's tolerance may decide between two winners. Equal scores may not.
            means = [search.cv_results_["mean_test_score"] for search in (ours, theirs)]
            leads = [each[ours.best_index_] - each[theirs.best_index_] for each in means]
            assert 0 < np.abs(leads).max() < tolerance / 10
        elif hasattr(theirs, "best_estimator_"):
            np.testing.assert_array_equal(ours.predict(X), theirs.predict(X))
        return ours

    return both
