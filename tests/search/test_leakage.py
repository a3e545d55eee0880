"""Nothing that is fitted may depend on a validation row."""

import numpy as np
import pytest
from problems import blobs
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from widemargin import SVC, SVR, KNeighborsClassifier, RangeScaler
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Keep

X, Y = blobs(240, spread=2)
SPLITS = list(KFold(3).split(X))
PROBE = SPLITS[0][1][0]
OTHERS = SPLITS[0][1][1:]


def first_fold(model, rows, labels):
    """What a search predicts for the first fold's validation rows, other than the probe."""
    [[outcome, *_]] = Evaluator(rows, labels, SPLITS).evaluate([model], keep=Keep.PREDICTIONS)
    return outcome.predictions[1:]


@pytest.mark.parametrize(
    "model",
    [
        SVC(gamma="scale", tol=1e-8),
        SVR(gamma="scale", tol=1e-8),
        make_pipeline(RangeScaler(), SVC(gamma="scale", tol=1e-8)),
        make_pipeline(RangeScaler(), SVC(gamma=1, tol=1e-8)),
        make_pipeline(StandardScaler(), SVR(gamma=0.3, tol=1e-8)),
        make_pipeline(RangeScaler(), PCA(2), SVC(tol=1e-8)),
        make_pipeline(RangeScaler(), KNeighborsClassifier()),
    ],
    ids=repr,
)
def test_a_wild_validation_row_changes_no_other_prediction(model):
    wild = X.copy()
    wild[PROBE, ::2] = 1e4
    train = SPLITS[0][0]
    honest = clone(model).fit(X[train], Y[train]).predict(X[OTHERS])
    np.testing.assert_allclose(first_fold(model, wild, Y), honest, atol=1e-5)

    # The probe would be seen: as a training row with the same weight, it changes the predictions.
    leaky = np.append(train, PROBE)
    assert np.abs(clone(model).fit(wild[leaky], Y[leaky]).predict(X[OTHERS]) - honest).max() > 0.5


def test_validation_labels_change_no_prediction():
    model, labels = SVC(class_weight="balanced", C=0.1, tol=1e-8), Y.copy()
    labels[SPLITS[0][1]] = 0
    np.testing.assert_array_equal(first_fold(model, X, labels), first_fold(model, X, Y))
