import numpy as np
import pandas as pd
import pytest
from conformance import assert_conforms
from hypothesis import given
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import OneHotEncoder

from widemargin import TableEncoder


def table(rng, height, colours):
    numbers = np.where(rng.random((height, 2)) < 0.2, np.nan, rng.normal(size=(height, 2)))
    numbers[0] = 1
    colour = rng.choice(colours, height)
    return pd.DataFrame({"a": numbers[:, 0], "colour": colour, "b": numbers[:, 1]})


@given(st.integers(0, 999), st.integers(2, 40))
def test_it_agrees_with_scikit_learns_imputer_and_encoder(seed, height):
    rng = np.random.default_rng(seed)
    train, new = table(rng, height, ["red", "猫", "=1"]), table(rng, 9, ["red", "mauve", "猫"])
    peer = make_column_transformer(
        (SimpleImputer(), ["a", "b"]),
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["colour"]),
    )
    ours = TableEncoder([1]).fit(train)
    np.testing.assert_allclose(ours.transform(new), peer.fit(train).transform(new), atol=1e-12)


def test_a_later_row_may_be_a_dictionary():
    train = table(np.random.default_rng(0), 20, ["red", "blue"])
    encoder, records = TableEncoder().fit(train), train.to_dict("records")
    found = np.r_[encoder.transform(records[0]), encoder.transform(records[1:])]
    np.testing.assert_array_equal(found, encoder.transform(train))


def test_missing_text_is_a_category_of_its_own():
    encoder = TableEncoder([0]).fit([["red", 1], [None, 3], [np.nan, None]])
    assert encoder.get_feature_names_out(["colour", "n"]).tolist() == ["n", "colour=", "colour=red"]
    assert encoder.transform([[np.nan, np.nan], ["blue", 0]]).tolist() == [[2, 1, 0], [0, 0, 0]]


def test_a_column_of_many_categories_keeps_those_that_repeat():
    cells = [[f"town {number}"] for number in [*range(50), 7, 9]]
    assert TableEncoder([0]).fit(cells).categories_ == [["town 7", "town 9"]]


@pytest.mark.parametrize("columns", [[2], [0, 0], [-1]])
def test_unsound_positions_are_refused(columns):
    with pytest.raises(ValueError, match="distinct positions from 0 to 1"):
        TableEncoder(columns).fit(np.eye(2))


def test_it_conforms_to_scikit_learn():
    assert_conforms(TableEncoder())
