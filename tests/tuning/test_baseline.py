"""A model is set against the best that can be done without the features."""

import numpy as np
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.metrics import f1_score
from sklearn.model_selection import cross_val_score

from widemargin import tune

X = np.random.default_rng(0).normal(size=(300, 3))
NOISE = {
    "a rare class": (lambda rng: rng.random(300) < 0.1, None),
    "f1": (lambda rng: rng.integers(2, size=300), "f1"),
    "f1_macro": (lambda rng: rng.integers(5, size=300), "f1_macro"),
    "mae": (lambda rng: np.exp(1.5 * rng.normal(size=300)), "mae"),
}


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("options", [{}, {"neighbors": 5}])
@pytest.mark.parametrize("name", NOISE)
def test_labels_of_noise_get_a_warning_under_any_metric(name, options):
    draw, metric = NOISE[name]
    result = tune(X, draw(np.random.default_rng(1)), metric=metric, **options)
    assert any("say little about the label" in warning for warning in result.warnings)


def test_the_baseline_of_f1_flags_every_row():
    y = X[:, 0] > 0.5
    assert tune(X, y, metric="f1", neighbors=5).baseline == pytest.approx(f1_score(y, y | ~y))


def test_rows_in_time_are_guessed_from_the_earlier_ones():
    times = np.arange(300)
    y = times / 20 + 3 * X[:, 0]
    result = tune(np.c_[times, X[:, 1]], y, order=1, family="linear", C=1)
    splits = [(times[:start], times[start : start + 30]) for start in range(150, 300, 30)]
    expected = cross_val_score(DummyRegressor(), X, y, cv=splits).mean()
    assert result.baseline == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:The classes are strongly")
def test_features_are_not_blamed_for_what_accuracy_hides():
    y = np.random.default_rng(1).random(300) < 0.4 * (X[:, 0] > 0)
    with pytest.warns(UserWarning, match="not clearly better.*do tell the classes apart"):
        tune(X, y, metric="accuracy", family="table", view="linear")


def test_test_rows_of_one_class_are_said_to_have_no_score():
    y = X[:, 0] > 0
    with pytest.warns(UserWarning, match="too few or too alike to be scored by ROC AUC"):
        tune(
            X[:200],
            y[:200],
            test=(X[200:][y[200:]], [True] * sum(y[200:])),
            metric="roc_auc",
            C=1,
            gamma=1,
        )


def test_constant_features_score_as_the_baseline_does():
    with pytest.warns(UserWarning, match="say little about the label"):
        result = tune(np.zeros((200, 4)), np.arange(200) % 10 < 3)
    assert result.cv_score == pytest.approx(0.7)
