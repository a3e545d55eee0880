import numpy as np
import pytest
from scipy import ndimage
from shell import python
from sklearn import svm
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

from widemargin import SVC, load_model, save_model
from widemargin.cli.predict import _prepare
from widemargin.images import Deskew, GradientFeatures, VirtualSVC

CROSS = [(-1, 0), (0, -1), (0, 1), (1, 0)]
CORNERS = [(-1, -1), (-1, 1), (1, -1), (1, 1)]


def shifted(X, move, background=0):
    images = ndimage.shift(X.reshape(-1, 8, 8), (0, *move), order=0, cval=background)
    return images.reshape(len(X), -1)


def as_set(X):
    return {row.tobytes() for row in X}


@pytest.fixture
def fits(monkeypatch):
    """The rows, labels and weights of every fit of an SVC."""
    seen, fit = [], SVC.fit

    def recording(self, X, y, sample_weight=None):
        seen.append((X, y, sample_weight))
        return fit(self, X, y, sample_weight)

    monkeypatch.setattr(SVC, "fit", recording)
    return seen


@pytest.mark.parametrize(
    ("shifts", "moves"),
    [(1, CROSS), (1.5, CROSS + CORNERS), (2, [*CROSS, *CORNERS, *2 * np.array(CROSS)])],
)
def test_agrees_with_the_method_written_out(digits, shifts, moves):
    X, y, queries = 16 - digits[0][:150], digits[1][:150], 16 - digits[0][150:300]
    settings = {"gamma": 0.001, "tol": 1e-6, "decision_function_shape": "ovo"}
    support = svm.SVC(**settings).fit(X, y).support_
    rows = np.vstack([X, *(shifted(X[support], move, 16) for move in moves)])
    expected = svm.SVC(**settings).fit(rows, np.r_[y, np.tile(y[support], len(moves))])

    model = VirtualSVC(SVC(**settings), (8, 8), shifts=shifts).fit(X, y)
    assert model.n_virtual_ == len(support) * len(moves) < len(X) * len(moves)
    np.testing.assert_allclose(
        model.decision_function(queries), expected.decision_function(queries), atol=1e-4
    )


@pytest.mark.parametrize("class_weight", [None, {"d": 0.05}])
def test_one_vs_rest_agrees_with_the_method_written_out(digits, class_weight):
    names = np.array(list("jihgfedcba"))
    X, y, queries = digits[0][:150], names[digits[1][:150]], digits[0][150:300]
    weights = np.linspace(0.5, 2, 150)
    costs = weights * [(class_weight or {}).get(label, 1) for label in y]
    settings, expected, n_copies = {"gamma": 0.001, "tol": 1e-7}, [], 0
    for label in sorted(names):
        support = svm.SVC(**settings).fit(X, y == label, costs).support_
        rows = np.vstack([X, *(shifted(X[support], move) for move in CROSS)])
        origin = np.r_[:150, np.tile(support, 4)]
        second = svm.SVC(**settings).fit(rows, y[origin] == label, costs[origin])
        expected.append(second.decision_function(queries))
        n_copies += 4 * len(support)

    inner = make_pipeline(SVC(**settings, class_weight=class_weight))
    model = VirtualSVC(inner, (8, 8), one_vs_rest=True).fit(X, y, weights)
    assert model.n_virtual_ == n_copies
    np.testing.assert_allclose(model.decision_function(queries).T, expected, atol=1e-4)
    assert np.array_equal(model.predict(queries), np.sort(names)[np.argmax(expected, axis=0)])


def test_one_vs_rest_changes_nothing_for_two_classes(digits):
    X, y = digits[0][:100], digits[1][:100] % 2
    models = (VirtualSVC(SVC(), (8, 8), one_vs_rest=flag).fit(X, y) for flag in (False, True))
    assert np.array_equal(*(model.decision_function(X) for model in models))


def test_one_vs_rest_never_predicts_a_class_without_weight(digits, tmp_path):
    X, y = digits[0][:100], digits[1][:100]
    model = VirtualSVC(SVC(C=10), (8, 8), one_vs_rest=True)
    save_model(model.fit(X, y, y != 3), tmp_path / "model.wm")
    assert np.array_equal(load_model(tmp_path / "model.wm").predict(X) == y, y != 3)
    with pytest.raises(ValueError, match="positive weight"):
        model.fit(X, y, -np.ones(100))


def test_predict_passes_its_threads_to_every_step_of_one_vs_rest(digits, tmp_path):
    inner = make_pipeline(GradientFeatures((8, 8), cells=2), SVC())
    model = VirtualSVC(inner, (8, 8), one_vs_rest=True).fit(digits[0][:30], digits[1][:30] % 3)
    _prepare([model, model.estimator_], tmp_path, threads=3)
    assert [step.n_jobs for machine in model.estimator_.machines for step in machine] == [3] * 6


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_no_copy_of_a_validation_row_reaches_training(digits, fits, one_vs_rest):
    X, y = digits[0][:300], digits[1][:300]
    splits = list(KFold(3).split(X))
    cross_val_score(VirtualSVC(SVC(), (8, 8), one_vs_rest=one_vs_rest), X, y, cv=splits)

    def with_copies(rows):
        return as_set(np.vstack([rows, *(shifted(rows, move) for move in CROSS)]))

    each_machine = [split for split in splits for _ in range(10 if one_vs_rest else 1)]
    for (train, validation), (rows, _, _) in zip(each_machine, fits[1::2], strict=True):
        assert as_set(X[train]) < as_set(rows) <= with_copies(X[train])
        assert not as_set(rows) & with_copies(X[validation])


def test_images_are_distorted_before_features_are_extracted(digits, fits):
    X, y = digits[0][:100], digits[1][:100]
    features = GradientFeatures((8, 8), cells=4)
    VirtualSVC(make_pipeline(features, SVC()), (8, 8)).fit(X, y)
    expected = features.fit(X).transform(np.vstack([shifted(X, move) for move in CROSS]))
    copies = fits[1][0][len(X) :]
    distances = np.linalg.norm(copies[:, None] - expected, axis=2).min(axis=1)
    assert len(copies)
    assert distances.max() < 0.02


def test_copies_keep_their_originals_labels_and_weights(digits, fits):
    X, y = digits[0][:100], np.array(list("abcdefghij"))[digits[1][:100]]
    weights = np.arange(100) / 50
    VirtualSVC(make_pipeline(SVC()), (8, 8)).fit(X, y, weights)
    rows, labels, given = fits[1]
    for row, label, weight in zip(rows[100:], labels[100:], given[100:], strict=True):
        original = round(weight * 50)
        assert original > 0
        assert label == y[original]
        assert row.tobytes() in as_set(shifted(X[[original]], move) for move in CROSS)


@pytest.mark.parametrize("dark", [False, True])
def test_turning_scaling_and_thickening(fits, dark):
    bars = np.zeros((2, 31, 31))
    bars[0, 7:24, 14:17] = bars[1, 14:17, 7:24] = 1
    X = (1 - bars if dark else bars).reshape(2, -1)
    VirtualSVC(SVC(), (31, 31), shifts=0, rotation=20, scaling=0.25, thicken=True).fit(X, [0, 1])
    rows = fits[1][0][2::2].reshape(5, 31, 31)
    left, right, smaller, larger, thicker = 1 - rows if dark else rows
    for turned, angle in [(left, 20), (right, -20)]:
        expected = ndimage.rotate(bars[0], angle, reshape=False, order=1)
        assert min(np.abs(turned - expected).max(), np.abs(turned - expected[::-1]).max()) < 0.003
    assert np.abs(left - right).max() == 1
    assert smaller.sum() == pytest.approx(51 / 1.25**2, rel=0.08)
    assert larger.sum() == pytest.approx(51 * 1.25**2, rel=0.08)
    assert thicker.sum() == pytest.approx(51 + 17 + 3, rel=0.01)


def test_learns_the_invariance(digits):
    X, y = digits
    moved = np.vstack([shifted(X[500:800], move) for move in CROSS]), np.tile(y[500:800], 4)
    plain = SVC(C=10).fit(X[:500], y[:500]).score(*moved)
    assert VirtualSVC(SVC(C=10), (8, 8)).fit(X[:500], y[:500]).score(*moved) > plain + 0.2


@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_offers_probabilities_only_if_the_svm_does(digits, one_vs_rest):
    assert not hasattr(VirtualSVC(SVC(), (8, 8)), "predict_proba")
    X, y = digits[0][:100], digits[1][:100]
    model = VirtualSVC(SVC(), (8, 8), one_vs_rest=one_vs_rest)
    assert not hasattr(model.fit(X, y), "predict_proba")
    model.set_params(estimator=SVC(probability=True, random_state=0)).fit(X, y)
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert np.mean(model.classes_[model.predict_proba(X).argmax(axis=1)] == y) > 0.9


def test_close_copies_do_not_make_it_too_sure(digits):
    random = np.random.default_rng(0)
    order = random.permutation(len(digits[1]))
    X, y = random.normal(digits[0][order], 7), digits[1][order] % 2
    svm = SVC(C=10, probability=True, random_state=0)
    model = VirtualSVC(svm, (8, 8), shifts=0, rotation=2, scaling=0.02).fit(X[:300], y[:300])
    chances = model.predict_proba(X[300:])
    assert chances.max(axis=1).mean() < np.mean(chances.argmax(axis=1) == y[300:]) + 0.04


@pytest.mark.slow
@pytest.mark.parametrize("one_vs_rest", [False, True])
def test_a_whole_recipe_predicts_the_same_in_a_new_process(
    digits, tmp_path, monkeypatch, one_vs_rest
):
    X, y = digits
    features = GradientFeatures((8, 8), directions=4, cells=4, second_order=True, whiten=True)
    virtual = VirtualSVC(
        make_pipeline(features, SVC()), (8, 8), rotation=8, one_vs_rest=one_vs_rest
    )
    model = make_pipeline(Deskew((8, 8), rescale=True), virtual).fit(X[:150], y[:150])
    save_model(model, tmp_path / "model.wm")
    np.save(tmp_path / "X.npy", X[150:400])
    script = (
        "import numpy, widemargin; model = widemargin.load_model('model.wm');"
        "numpy.save('values.npy', model.decision_function(numpy.load('X.npy')))"
    )
    monkeypatch.chdir(tmp_path)
    assert python(script).err == ""
    assert np.array_equal(np.load(tmp_path / "values.npy"), model.decision_function(X[150:400]))


def test_a_state_without_a_fitted_classifier_is_refused(digits):
    X, y = digits[0][:50], digits[1][:50]
    model = VirtualSVC(SVC(), (8, 8)).fit(X, y)
    for estimator in [None, SVC(), SVC().fit(X[:, :9], y)]:
        with pytest.raises(ValueError, match="no classifier"):
            model._restore(model._fitted_state() | {"estimator": estimator})


def test_a_state_without_a_binary_machine_for_each_class_is_refused(digits):
    X, y = digits[0][:50], digits[1][:50] % 3
    model = VirtualSVC(SVC(), (8, 8), one_vs_rest=True).fit(X, y)
    two = model.estimator_.machines[:2]
    for machines in [two, [None] * 3, [*two, SVC()], [*two, SVC().fit(X, y)]]:
        with pytest.raises(ValueError, match="no classifier"):
            model._restore(model._fitted_state() | {"machines": machines})


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (VirtualSVC(LogisticRegression(), (8, 8)), "must be an SVC"),
        (VirtualSVC(SVC(kernel="precomputed"), (8, 8)), "precomputed"),
        (VirtualSVC(SVC(), (8, 8), shifts=8), "out of its frame"),
        (VirtualSVC(SVC(), (8, 9)), "has 72 values"),
    ],
)
def test_bad_choices_are_explained(digits, model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*digits)
