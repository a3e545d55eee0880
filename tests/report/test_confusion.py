from base64 import b64decode
from io import BytesIO

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from widemargin.report.confusion import Confusion


@given(st.lists(st.tuples(st.sampled_from("abcde"), st.sampled_from("abcde")), min_size=1))
def test_class_scores_are_scikit_learns(pairs):
    truth, predicted = zip(*pairs, strict=True)
    counts = confusion_matrix(truth, predicted, labels=list("abcde"))
    scores = Confusion("abcde", counts).class_scores()
    ours = np.array([(s.precision, s.recall, s.f1, s.n_rows) for s in scores], dtype=float)
    theirs = precision_recall_fscore_support(truth, predicted, zero_division=np.nan)
    np.testing.assert_allclose(ours.T, theirs)


def test_mix_ups_are_the_largest_counts_off_the_diagonal():
    confusion = Confusion("abc", np.array([[90, 1, 0], [7, 80, 0], [0, 3, 70]]))
    assert confusion.mix_ups() == [("b", "a", 7), ("c", "b", 3), ("a", "b", 1)]
    assert (confusion.n_errors, confusion.n_rows) == (11, 251)


def test_the_picture_has_true_classes_as_rows():
    uri = Confusion("ab", np.array([[5, 5], [0, 5]])).picture()
    pixels = np.asarray(Image.open(BytesIO(b64decode(uri.partition(",")[2]))))
    assert pixels.argmax(axis=2)[0].tolist() == [2, 0], "blue when right, red when wrong"
    assert pixels[1, 0].tolist() == [255, 255, 255]
