"""Start-up pays only for what is used."""

import subprocess
import sys

import pytest

DENSE_PREDICTION = """
import numpy as np
from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel

values = Expansion(Kernel("rbf"), np.eye(2), np.diag([1.0, 3.0]), np.ones(2))(np.zeros((1, 2)))
assert np.allclose(values, [[1 + 1 / np.e, 1 + 3 / np.e]])
"""


@pytest.mark.parametrize(
    ("program", "absent"),
    [
        (DENSE_PREDICTION, {"scipy.sparse", "scipy.linalg", "scipy.spatial", "psutil", "joblib"}),
        (
            "from widemargin import SVC, KNeighborsClassifier, LinearSVC",
            {"sklearn.linear_model", "sklearn.metrics", "sklearn.neighbors", "sklearn.svm"},
        ),
    ],
    ids=["engine", "estimators"],
)
def test_nothing_unused_is_loaded(program, absent):
    command = [sys.executable, "-c", f"{program}\nimport sys\nprint(*sys.modules)"]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert not absent & set(loaded)
