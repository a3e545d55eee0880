import numpy as np
import pandas as pd
import pytest
from conformance import assert_conforms
from problems import blobs
from scipy import sparse
from sklearn.preprocessing import MinMaxScaler

from widemargin import RangeScaler


def test_check_estimator():
    assert_conforms(RangeScaler())


@pytest.mark.parametrize("bounds", [(-1, 1), (0, 1), [2.5, 40]])
def test_varying_columns_scale_as_in_scikit_learn(bounds):
    X = blobs(9000)[0] * [1, 1e-9, 1e9, 1, 1, 1] + [0, 0, 0, 50, -50, 0]
    scaler = RangeScaler(bounds).fit(X[:50])
    scaled = scaler.transform(X)
    expected = MinMaxScaler(tuple(bounds)).fit(X[:50]).transform(X)
    np.testing.assert_allclose(scaled, expected, atol=1e-11)
    np.testing.assert_allclose(scaler.inverse_transform(scaled), X)


def test_a_column_that_was_constant_stays_zero():
    scaler = RangeScaler().fit([[0, 7, 0], [0, 7, 255]])
    assert scaler.transform([[255, 0, 510]]).tolist() == [[0, 0, 3]]
    assert scaler.inverse_transform([[1, 1, 1]]).tolist() == [[0, 7, 255]]


@pytest.mark.parametrize("dtype", [np.uint8, np.int8, np.int64, np.float32, np.float64])
def test_narrow_types_do_not_wrap(dtype):
    scaled = RangeScaler().fit(np.array([[100], [120]], dtype)).transform(np.array([[0]], dtype))
    assert scaled.item() == -11
    assert scaled.dtype == (np.float32 if dtype is np.float32 else np.float64)


@pytest.mark.parametrize("store", [sparse.csr_array, sparse.csc_matrix])
@pytest.mark.parametrize(("bounds", "stays_sparse"), [((0, 1), True), ((-1, 1), False)])
def test_sparse_rows_stay_sparse_where_zeros_stay_zero(store, bounds, stays_sparse):
    X = blobs()[0].clip(min=0)
    given = store(X)
    scaled = RangeScaler(bounds).fit_transform(given)
    assert sparse.issparse(scaled) == stays_sparse
    expected = RangeScaler(bounds).fit_transform(X)
    np.testing.assert_allclose(sparse.csr_array(scaled).toarray(), expected, atol=1e-15)
    np.testing.assert_array_equal(given.toarray(), X)


def test_column_names_are_kept():
    frame = pd.DataFrame({"a": [1, 3], "b": [5, 4]})
    scaled = RangeScaler().set_output(transform="pandas").fit_transform(frame)
    assert scaled.to_dict("list") == {"a": [-1, 1], "b": [1, -1]}


@pytest.mark.parametrize("bounds", [(1, 1), (1, 0), (0,), (0, np.inf), (0, np.nan)])
def test_an_unsound_range_is_refused(bounds):
    with pytest.raises(ValueError, match="feature_range"):
        RangeScaler(bounds).fit([[0], [1]])


@pytest.mark.parametrize("span", [1e-320, 49, 8e307])
def test_the_ends_of_any_span_are_met_exactly(span):
    scaled = RangeScaler().fit_transform([[-span], [0], [span]])
    assert scaled[:, 0].tolist() == [-1, 0, 1]


def test_a_span_beyond_float64_is_refused():
    with pytest.raises(ValueError, match="index 1 overflows"):
        RangeScaler().fit([[0, -1e308], [1, 1e308]])
