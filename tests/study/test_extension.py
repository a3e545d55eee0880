import numpy as np
import pytest
from sklearn.decomposition import PCA
from sklearn.svm import SVC
from study.small_digits import QUIETLY, changed, small_digits, small_extension

from widemargin.study.protocol import Study


def test_pca_agrees_with_scikit_learn():
    train, held_out = small_digits().hold_out()
    low, width = train.X.min(axis=0).astype(float), np.ptp(train.X, axis=0)
    X, queries = (
        np.where(width > 0, 2 * (part.X - low) / np.maximum(width, 1) - 1, 0)
        for part in (train, held_out)
    )
    pca = PCA(15, random_state=0).fit(X)
    predicted = (
        SVC(C=10, gamma=0.007).fit(pca.transform(X), train.y).predict(pca.transform(queries))
    )
    run = small_extension().pca[1]
    assert (run.name, run.n_train, run.n_scored) == ("15 components", 150, 50)
    assert run.errors == np.sum(predicted != held_out.y)


def test_all_rows_train_when_there_are_test_digits():
    extension = small_extension()
    assert [run.n_train for run in extension.rows] == [105, 140, 170, 200]
    assert {run.n_scored for run in extension.rows + extension.virtual} == {100}
    assert extension.virtual[2].n_support > extension.virtual[1].n_support
    assert min(run.accuracy for run in extension.virtual) > 0.7


def test_without_test_digits_the_hold_out_split_stands_in():
    (study := Study(small_digits(80), full=False, **QUIETLY)).extend(None)
    extension = study.extension
    assert not extension.on_test_digits
    assert {(run.n_train, run.n_scored) for run in extension.virtual} == {(60, 20)}


@pytest.mark.parametrize(
    ("seconds", "errors", "saves"), [(0.5, 10, True), (1.5, 10, False), (0.5, 20, False)]
)
def test_pca_must_save_time_and_keep_the_accuracy(seconds, errors, saves):
    pixels = changed(small_extension().pca[0], errors=10, fit_seconds=1, predict_seconds=0)
    reduced = changed(pixels, errors=errors, fit_seconds=seconds)
    assert (changed(small_extension(), pca=[pixels, reduced]).quickest_pca is reduced) == saves
