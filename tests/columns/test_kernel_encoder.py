import numpy as np
import pandas as pd
import pytest
from conformance import assert_conforms
from scipy.stats import rankdata

from widemargin import KernelEncoder, TableEncoder, load_model, save_model


def towns(n_rows=1000, n_towns=200, effect=1.0):
    random = np.random.default_rng(0)
    codes, effects = random.integers(n_towns, size=n_rows), random.normal(0, effect, n_towns)
    frame = pd.DataFrame({"town": pd.Categorical([f"town {code}" for code in codes])})
    return frame, effects[codes] + random.normal(size=n_rows), effects[codes]


def test_a_gap_is_marked_beside_the_plain_encoding():
    X = pd.DataFrame({"age": [30, np.nan, 50], "kg": [1.5, 2, 3], "colour": ["red", "red", "blue"]})
    encoder = KernelEncoder().fit(X, [0, 1, 0])
    expected = np.column_stack([TableEncoder().fit_transform(X), [0, 1, 0]])
    assert encoder.transform(X).tolist() == expected.tolist()
    assert encoder.get_feature_names_out()[-1] == "age:missing"


def test_many_levels_take_few_columns_and_keep_their_effects():
    X, y, effects = towns()
    encoder = KernelEncoder(regression=True).fit(X, y)
    rows, names = encoder.transform(X), encoder.get_feature_names_out()
    assert names[32:].tolist() == ["town:frequency", "town:mean1"]
    groups = pd.Series((rankdata(y) - 500.5) / 1000).groupby(X["town"], observed=True)
    counts = groups.transform("size").to_numpy()
    assert rows[:, 32] == pytest.approx(np.log1p(counts))
    # The noise and the effects have the same variance, so the prior is worth one row.
    posterior = groups.transform("sum").to_numpy() / (counts + 1)
    assert rows[:, 33] == pytest.approx(posterior, rel=0.1)
    assert np.corrcoef(encoder.fit_transform(X, y)[:, 33], effects)[0, 1] > 0.8
    assert np.array_equal(encoder.fit(X, np.exp(y)).transform(X), rows)


def test_no_training_row_holds_its_own_label():
    X, y, _ = towns(effect=0)
    encoder = KernelEncoder(regression=True)
    assert abs(np.corrcoef(encoder.fit_transform(X, y)[:, -1], y)[0, 1]) < 0.1
    assert np.corrcoef(encoder.transform(X)[:, -1], y)[0, 1] > 0.3


@pytest.mark.parametrize(("n_classes", "n_means"), [(1, 1), (2, 1), (4, 3), (300, 8)])
def test_classes_give_a_bounded_number_of_means(n_classes, n_means):
    X, _, _ = towns()
    rows = KernelEncoder().fit_transform(X, (np.arange(1000) % n_classes).astype(str))
    assert rows.shape == (1000, 33 + n_means)
    assert np.isfinite(rows).all()


def test_a_saved_encoder_knows_levels_by_name_and_gives_a_new_one_zeros(tmp_path):
    X, y, _ = towns()
    encoder = KernelEncoder(regression=True).fit(X, y)
    save_model(encoder, tmp_path / "model")
    new = pd.DataFrame({"town": ["Atlantis", X["town"][5], None]})
    rows = load_model(tmp_path / "model").transform(new)
    assert rows[1].tolist() == encoder.transform(X)[5].tolist()
    assert not rows[[0, 2]].any()


@pytest.mark.parametrize("damage", [{"gapped": np.array([0])}, {"many": np.array([-1])}])
def test_an_unsound_state_is_refused(damage):
    X, y, _ = towns()
    state = KernelEncoder(regression=True).fit(X, y)._fitted_state()
    with pytest.raises(ValueError, match="does not have"):
        KernelEncoder()._restore(state | damage)


def test_it_conforms_to_scikit_learn():
    assert_conforms(KernelEncoder())
