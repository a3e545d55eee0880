import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from widemargin import TextEncoder, load_model, tune

WORDS = {
    "card": ["card", "lost", "stolen", "PIN", "卡丢了", "blocked"],
    "loan": ["loan", "rate", "interest", "borrow", "贷款利率", "<b>mortgage</b>"],
}


def messages(seed, height):
    rng = np.random.default_rng(seed)
    topics = rng.choice(list(WORDS), height)
    filler = ["please", "my", "the", "help", "today", "🙂", "about", "is"]
    words = (rng.permutation([*rng.choice(WORDS[t], 2), *rng.choice(filler, 5)]) for t in topics)
    return pd.DataFrame({"message": [" ".join(each) for each in words], "topic": topics})


def test_it_agrees_with_scikit_learn():
    train, new = messages(0, 30)[["message"]], ["", "unheard of words", "my CARD card is lost"]
    peers = (
        TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True),
    )
    expected = sparse.hstack([peer.fit(train.message).transform(new) for peer in peers]) / 2**0.5
    ours = TextEncoder().fit(train)
    found = ours.transform(pd.DataFrame({"message": new}))
    np.testing.assert_allclose(found.toarray(), expected.toarray(), atol=1e-12)
    assert ours.get_feature_names_out()[0] == f"message:word={peers[0].get_feature_names_out()[0]}"


@pytest.mark.parametrize(
    "line", ["tune --out .", "tune --out . --neighbors 3", "train --out model.wm"]
)
def test_a_file_of_messages_is_learnt_and_saved(ours, line):
    messages(0, 40).to_csv("train.csv", index=False)
    ours(f"{line} train.csv")
    new = messages(1, 50)
    assert np.mean(load_model("model.wm").predict(new) == new.topic) > 0.8


def test_text_and_other_columns_both_count():
    frame = messages(0, 160).assign(size=np.random.default_rng(0).normal(size=160))
    y, X = frame["size"] + 2 * (frame.topic == "loan"), frame[["size", "message"]]
    assert tune(X[:120], y[:120], test=(X[120:], y[120:])).test_score > 0.8
