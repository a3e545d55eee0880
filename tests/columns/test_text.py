import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from widemargin import TextEncoder, load_model, tune
from widemargin.columns import text
from widemargin.columns.terms import CountedTexts
from widemargin.search.preprocessor import Fold, Preprocessor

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


def test_a_search_counts_once_and_each_fold_learns_from_its_training_rows(monkeypatch):
    X, counted, count = messages(0, 30)[["message"]], [], CountedTexts.of
    X.loc[::3, "message"] += " seen in one fold alone"
    monkeypatch.setattr(CountedTexts, "of", lambda table: counted.append(table) or count(table))
    rows = np.arange(30)
    folds = [Fold(k, rows[rows % 3 != k], rows[k::3]) for k in range(3)]
    preprocessor, steps = Preprocessor(X, rows, None), (("text", TextEncoder([0])),)
    stages = [
        *preprocessor.stages(steps, folds),
        *preprocessor.stages(steps, [Fold(3, rows, rows[:0])]),
    ]
    assert len(counted) == 1
    for stage, [fold] in stages:
        alone = TextEncoder([0]).fit(X.iloc[fold.train])
        [(_, fitted)] = stage.steps
        assert fitted.get_feature_names_out().tolist() == [*alone.get_feature_names_out()]
        np.testing.assert_allclose(stage.rows.toarray(), alone.transform(X).toarray(), rtol=1e-6)


def test_a_long_table_is_encoded_in_blocks_by_the_terms_of_a_sample(monkeypatch):
    X = messages(0, 90)[["message"]]
    X["message"] += [f" ref{row}" for row in range(90)]
    monkeypatch.setattr(text, "_MOST_COUNTED_ROWS", 40)
    encoder = TextEncoder().fit(X)
    assert sum("word=ref" in name for name in encoder.get_feature_names_out()) == 40
    whole = encoder.transform(X).toarray()
    monkeypatch.setattr(text, "_BLOCK_ROWS", 16)
    np.testing.assert_array_equal(encoder.transform(X).toarray(), whole)


@pytest.mark.parametrize(
    "line", ["tune --out .", "tune --out . --neighbors 3", "train --out model.wm"]
)
def test_a_file_of_messages_is_learnt_and_saved(ours, line):
    messages(0, 40).to_csv("train.csv", index=False)
    ours(f"{line} train.csv")
    new = messages(1, 50)
    assert np.mean(load_model("model.wm").predict(new) == new.topic) > 0.8


@pytest.mark.parametrize("column", ["message", "topic"])
@pytest.mark.parametrize("form", [list, pd.Series, lambda cells: np.array(cells, str)])
def test_a_list_of_texts_is_one_column(form, column):
    train, new = messages(0, 60), messages(1, 30)
    model = tune(form(train[column]), train.topic).model
    assert np.mean(model.predict(form(new[column])) == new.topic) > 0.8


def test_other_columns_follow_the_terms():
    size = np.array([1, 2, 3, 10, np.nan] * 6)
    X = messages(0, 30).assign(size=size)
    new = X[:3].assign(size=[np.nan, 2, 50], topic=["card", "loan", "other"])
    encoder = TextEncoder((0,), other_columns=True).fit(X)
    rows = encoder.transform(new).toarray()
    assert encoder.get_feature_names_out()[-3:].tolist() == ["size", "topic=card", "topic=loan"]
    np.testing.assert_array_equal(rows[:, :-3], TextEncoder((0,)).fit(X).transform(new).toarray())
    sizes = (np.array([4, 2, 10]) - 1) / (2 * np.nan_to_num(size, nan=4).std())
    np.testing.assert_allclose(rows[:, -3:], np.c_[sizes, [1, 0, 0], [0, 1, 0]] / np.sqrt(2))


@pytest.mark.parametrize("options", [{}, {"family": "linear"}, {"kernel": "rbf", "gamma": 0.1}])
def test_text_and_other_columns_both_count(options):
    frame = messages(0, 160).assign(size=np.random.default_rng(0).normal(size=160))
    y, X = frame["size"] + 2 * (frame.topic == "loan"), frame[["size", "message"]]
    assert tune(X[:120], y[:120], test=(X[120:], y[120:]), **options).test_score > 0.8


def test_train_reads_text_beside_other_columns_or_says_that_it_does_not(ours):
    train, new = (messages(seed, 60).assign(size=np.arange(60) % 7) for seed in (0, 1))
    train.to_csv("train.csv", index=False)
    line = "train train.csv --label-column topic --out model.wm"
    assert "text is left out" not in ours(line).err
    assert np.mean(load_model("model.wm").predict(new) == new.topic) > 0.8
    ours(f"{line} --scale standard")
    assert np.mean(load_model("model.wm").predict(new) == new.topic) > 0.8
    assert "text is left out" in ours(f"{line} --view smooth").err
