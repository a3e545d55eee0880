import numpy as np
import pandas as pd
import pytest

from widemargin import tune
from widemargin.tuning.labels import is_quantity

pytestmark = pytest.mark.filterwarnings("ignore:The best model is not clearly better")

QUANTITIES = {
    "prices": lambda rng, n: rng.lognormal(7, 0.5, n).round() * 100,
    "hourly rentals": lambda rng, n: rng.exponential(190, 10 * n).round(),
    "counts": lambda rng, n: rng.poisson(7, n),
    "ages": lambda rng, n: rng.integers(18, 65, n),
    "percent in tens": lambda rng, n: 10 * np.round(10 * rng.beta(0.2, 0.3, n)),
}
CLASSES = {
    "grades": lambda rng, n: rng.binomial(6, 0.5, n) + 3,
    "letters": lambda rng, n: rng.integers(1, 27, n),
    "300 even classes": lambda rng, n: rng.integers(0, 300, 10 * n),
    "uneven classes": lambda rng, n: rng.choice(40, 3 * n, p=rng.dirichlet(np.full(40, 2))),
    "product codes": lambda rng, n: rng.choice(rng.integers(1000, 9999, 15), n),
}


@pytest.mark.parametrize("name", QUANTITIES | CLASSES)
def test_what_whole_numbers_are(name):
    draw = (QUANTITIES | CLASSES)[name]
    found = {is_quantity(draw(np.random.default_rng(seed), 1000)) for seed in range(10)}
    assert found == {name in QUANTITIES}


@pytest.mark.parametrize(
    ("labels", "options", "task", "note"),
    [
        (np.arange(40) ** 2, {}, "regression", "--task classification"),
        ([f"${n:,}.50" for n in np.arange(40) ** 3], {}, "regression", "--task classification"),
        (
            np.array([150, 190, 240, 270, 330, 390, 190, 255]),
            {},
            "regression",
            "--task classification",
        ),
        (np.arange(40) % 4, {}, "classification", "--task regression"),
        (np.arange(40) % 4, {"metric": "rmse"}, "regression", None),
    ],
)
def test_the_choice_is_explained(labels, options, task, note):
    X = pd.DataFrame({"a": np.arange(len(labels)) / 3})
    result = tune(X, labels, neighbors=3, folds=2, **options)
    assert result.task == task
    assert [note in text for text in result.notes if "--task" in text] == [True] * bool(note)


def test_rows_without_a_label_are_left_out():
    labels = pd.Series(["a", "b", None, "a"] * 10)
    with pytest.warns(UserWarning, match="want of a label: 10 rows"):
        result = tune(np.arange(40.0)[:, None] % 2, labels, neighbors=1, groups=np.arange(40) // 4)
    assert (result.n_samples, result.cv_score < 1) == (30, True)
