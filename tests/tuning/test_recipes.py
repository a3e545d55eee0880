import subprocess
import sys

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline

from widemargin import SVC, save_model, tune
from widemargin.errors import InputError
from widemargin.images import Deskew, GradientFeatures, VirtualSVC
from widemargin.tuning import ranges
from widemargin.tuning.options import RECIPES, VIRTUAL

DIGITS, LABELS = load_digits(return_X_y=True)
X, Y = DIGITS[:120], LABELS[:120]
ONE_SETTING = {"image": (8, 8), "kernel": "rbf", "C": 8, "gamma": "scale", "folds": 2}


def test_every_recipe_is_a_candidate():
    result = tune(X, Y, **ONE_SETTING)
    assert {c.params.get("recipe") for c in result.candidates} == {None, *RECIPES}
    assert {c.status for c in result.candidates} == {"scored"}


@pytest.mark.parametrize(("recipe", "kind"), [("deskew", "shift"), ("gradients", "turn")])
def test_copies_are_tried_on_the_leader(recipe, kind):
    result = tune(X, Y, recipe=recipe, **ONE_SETTING | {"C": [0.01, 8]})
    copied = [c.params for c in result.candidates if "virtual" in c.params]
    assert [(params["C"], params["virtual"]) for params in copied] == [(8, kind)]


def test_deskewing_loses_where_the_slant_is_the_class():
    generator = np.random.default_rng(0)
    y = np.arange(60) % 2
    rows, columns = np.mgrid[-4:5, -4:5]
    slants = (0.25 + 0.2 * generator.random(60)) * (2 * y - 1)
    strokes = np.exp(-((columns - slants[:, None, None] * rows) ** 2) - rows**2 / 8)
    images = (strokes * generator.uniform(0.5, 1, (60, 1, 1))).reshape(60, -1)
    result = tune(images, y, **ONE_SETTING | {"image": "9x9"}, recipe=["deskew", None])
    assert result.cv_score == 1
    assert "recipe" not in result.best_params


def test_only_the_best_few_recipes_see_every_row(monkeypatch):
    monkeypatch.setattr(ranges, "SAMPLE_ROWS", 40)
    monkeypatch.setattr(ranges, "_IMAGE_FINALISTS", 1)
    recipes = [None, "deskew", "gradients"]
    result = tune(
        DIGITS[:400], LABELS[:400], image=(8, 8), gamma="scale", recipe=recipes, virtual="none"
    )
    assert {c.params.get("recipe") for c in result.candidates} == set(recipes)
    assert (
        len({(c.family, c.params.get("recipe")) for c in result.candidates if c.n_rows == 400}) == 1
    )


def test_scores_are_those_of_separate_fits():
    result = tune(X, Y, recipe="deskew+gradients", virtual=["none", "turn"], **ONE_SETTING)
    for candidate in result.candidates:
        model = make_pipeline(GradientFeatures((8, 8)), SVC(C=8.0))
        if "virtual" in candidate.params:
            model = VirtualSVC(model, (8, 8), shifts=0, rotation=10)
        model = make_pipeline(Deskew((8, 8), rescale=True), model)
        folds = StratifiedKFold(2, shuffle=True, random_state=0)
        expected = cross_val_score(model, X, Y, cv=folds)
        np.testing.assert_allclose(candidate.fold_scores, expected)


def test_no_copy_of_a_validation_row_is_trained_on(monkeypatch):
    # Each image is a dot of a brightness of its own, which a shifted copy keeps.
    images = np.zeros((40, 8, 8), np.uint8)
    images[np.arange(40), 3, 2 + np.arange(40) % 3] = 255 - np.arange(40)
    y, fitted, fit = np.arange(40) % 2, [], SVC.fit

    def spy(self, rows, *more, **options):
        fitted.append((len(rows), set((255 - rows.max(axis=1)).tolist())))
        return fit(self, rows, *more, **options)

    monkeypatch.setattr(SVC, "fit", spy)
    options = {"recipe": "none", "virtual": "shift", "scale": "none"}
    tune(images.reshape(40, -1), y, **options, **ONE_SETTING)
    splits = StratifiedKFold(2, shuffle=True, random_state=0).split(y, y)
    with_copies = [origins for n_rows, origins in fitted if n_rows > len(origins)]
    first, last = (set(train.tolist()) for train, _ in splits)
    # After the refit, the last fold is fitted again to weigh the columns.
    assert with_copies == [first, last, set(range(40)), last]


@pytest.mark.slow
def test_every_recipe_predicts_the_same_from_its_script_and_in_a_new_process(tmp_path):
    variants = [{"recipe": recipe} for recipe in RECIPES]
    variants += [{"recipe": "deskew+gradients", "virtual": kind, "pca": 20} for kind in VIRTUAL]
    expected = []
    for number, variant in enumerate(variants):
        result = tune(X, Y, **{"virtual": "none"} | variant, **ONE_SETTING)
        model = result.model
        save_model(model, tmp_path / f"{number}.wm")
        expected.append(model.decision_function(DIGITS[-50:]))
        scope = {"X": X, "y": Y}
        exec(result.python, scope)
        np.testing.assert_array_equal(scope["model"].decision_function(DIGITS[-50:]), expected[-1])
    np.save(tmp_path / "X.npy", DIGITS[-50:])
    script = (
        "import numpy as np, widemargin as wm; X = np.load('X.npy'); np.save('found.npy', "
        f"[wm.load_model(f'{{n}}.wm').decision_function(X) for n in range({len(variants)})])"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    # PCA's components come back in another memory order, which changes the rounding of float32.
    np.testing.assert_allclose(np.load(tmp_path / "found.npy"), expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"image": "28x28"}, "784 values"),
        ({"image": "64"}, "such as 28x28"),
        ({"image": (8, -8)}, "such as 28x28"),
        ({"recipe": "deskew"}, "--image"),
        ({"image": "8x8", "recipe": "sharpen"}, "gradients"),
        ({"image": "8x8", "virtual": "shift", "task": "regression"}, "is for classes"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        tune(X, Y, **options)
