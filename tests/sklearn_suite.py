"""Run the installed scikit-learn's own SVM and neighbour tests against widemargin's classes.

    python tests/sklearn_suite.py [pytest's options]

It exits with 0 if the only tests that fail are those below. docs/migrating.md has each difference.
"""

import os
import sys

import pytest
from sklearn import neighbors, svm

import widemargin
from widemargin.neighbors.base import NeighborSearch

MODULES = [
    "sklearn.svm.tests.test_svm",
    "sklearn.svm.tests.test_sparse",
    "sklearn.neighbors.tests.test_neighbors",
]

DIFFERENCES = {
    "coefficients agree within tol, and not to the last digit": [
        "test_libsvm_parameters",
        "test_precomputed",
        "test_svc_clone_with_callable_kernel",
    ],
    "the same exception or warning has other words": [
        "test_KNeighborsClassifier_raise_on_all_zero_weights",
        "test_libsvm_convergence_warnings",
        "test_nearest_neighbors_validate_params",
        "test_negative_weights_svc_leave_just_one_label",
        "test_precomputed_sparse_invalid",
        "test_sparse_precomputed",
        "test_svc_nonfinite_params",
        "test_timeout",
    ],
    "private attributes differ": [
        "test_auto_algorithm",
        "test_gamma_scale",
        "test_svc_raises_error_internal_representation",
        "test_tweak_params",
    ],
    "probability=True is not deprecated": [
        "test_probability_raises_futurewarning",
        "test_svc_nusvc_probA_probB_deprecated",
    ],
    "algorithm has no effect, so no choice of it is refused or warned of": [
        "test_neighbors_metrics",
        "test_neighbors_minkowski_semimetric_algo_error",
        "test_neighbors_minkowski_semimetric_algo_warn",
        "test_predict_sparse_ball_kd_tree",
    ],
    "input that scikit-learn refuses works": [
        "test_bad_input",
        "test_neighbors_validate_parameters",
        "test_radius_neighbors_sort_results",
    ],
    "a kernel matrix of the wrong shape is refused by fit": ["test_svr_errors"],
    "predict and decision_function agree on a value of exactly 0": ["test_svc_ovr_tie_breaking"],
    "ties go to the lower row": ["test_k_and_radius_neighbors_duplicates"],
    "fit takes rows, and no tree or fitted estimator": ["test_unsupervised_inputs"],
}


class Substitution:
    """A pytest plugin that puts our classes in the place of scikit-learn's."""

    def pytest_configure(self):
        for module in (svm, neighbors):
            for name in set(module.__all__) & set(widemargin.__all__):
                setattr(module, name, getattr(widemargin, name))

    def pytest_collection_modifyitems(self, items):
        reasons = {name: reason for reason, names in DIFFERENCES.items() for name in names}
        for item in items:
            if item.module.__name__.endswith("test_neighbors"):
                # The tests tell k-NN estimators from radius ones by this base class.
                item.module.KNeighborsMixin = (neighbors._base.KNeighborsMixin, NeighborSearch)
            if reason := reasons.get(item.originalname):
                item.add_marker(pytest.mark.xfail(reason=reason))


if __name__ == "__main__":
    options = ["-c", os.devnull, "-p", "no:cacheprovider", "-q", "--pyargs", *MODULES]
    sys.exit(pytest.main([*options, *sys.argv[1:]], plugins=[Substitution()]))
