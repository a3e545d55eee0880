"""scikit-learn's own checks of its estimator interface."""

import warnings

from sklearn.utils.estimator_checks import check_estimator


def failed_checks(estimator):
    with warnings.catch_warnings(action="ignore"):
        results = check_estimator(estimator, on_fail=None, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 30
    return {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}


def assert_conforms(estimator, peer=None):
    """Fail on any check that `estimator` fails, unless scikit-learn's own `peer` fails it too."""
    failures = failed_checks(estimator)
    excused = failed_checks(peer) if failures and peer is not None else {}
    assert {name: error for name, error in failures.items() if name not in excused} == {}
