import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import TimeSeriesSplit, cross_val_score
from sklearn.neighbors import KNeighborsRegressor

from widemargin import KernelEncoder, tune
from widemargin.errors import InputError
from widemargin.validation.folds import ordered_splits

RANDOM = np.random.default_rng(0)
DAYS = RANDOM.permutation(240)
FRAME = pd.DataFrame({"x": RANDOM.normal(size=240), "sold on": np.datetime64("2020-01-01") + DAYS})
WALK = RANDOM.normal(size=240).cumsum()[DAYS]


@given(st.lists(st.integers(0, 9), min_size=1), st.integers(1, 5))
def test_no_fold_sees_its_present_or_future(order, count):
    order = np.array(order)
    splits = ordered_splits(order, count)
    assert (len(splits) > 0) == (np.ptp(order) > 0)
    for train, validate in splits:
        assert train.tolist() == np.flatnonzero(order < order[validate].min()).tolist()
        assert len(train) > 0


SOLD = FRAME["sold on"].dt


@pytest.mark.parametrize(
    "order",
    [
        2,
        DAYS,
        SOLD.tz_localize("UTC"),
        list(SOLD.date),
        SOLD.strftime("%d %b %Y"),
        SOLD.to_period("D"),
    ],
    ids=type,
)
def test_the_folds_are_those_of_a_time_series(order):
    X, first = np.c_[FRAME["x"], DAYS], np.argsort(DAYS)
    cv = TimeSeriesSplit(3, test_size=40)
    expected = cross_val_score(KNeighborsRegressor(3), X[first], WALK[first], cv=cv)
    result = tune(X, WALK, order=order, folds=3, neighbors=3, scale="none")
    assert result.fold_scores == pytest.approx(expected)


def test_a_holdout_is_the_latest_rows():
    result = tune(FRAME, WALK, order="sold on", holdout=0.25, nested=True, folds=2, neighbors=3)
    assert sorted(result.evaluation.truth) == sorted(WALK[DAYS >= 180])


def is_ordered(X, y, **options):
    return any(
        "validated in that order" in note for note in tune(X, y, neighbors=3, **options).notes
    )


def test_a_blend_is_not_blamed_for_beating_its_members():
    random = np.random.default_rng(0)
    words = random.choice(["late", "cancel", "great", "slow", "thanks", "login"], (600, 5))
    X = pd.DataFrame({"at": np.datetime64("2020-01-01") + np.arange(600), "x": random.random(600)})
    X["note"] = [" ".join(row) for row in words]
    y = X.note.str.contains("cancel") + 3 * abs(X.x - 0.5) > 1.3
    result = tune(X, y, metric="roc_auc", text=["note"])
    assert result.cv_score > max(member.candidate.score for member in result.blend) + 0.08
    assert not any("--order" in text for text in result.notes)


def days_later(count):
    return FRAME.assign(**{"sold on": FRAME["sold on"] + pd.Timedelta(days=count)})


@pytest.mark.parametrize("options", [{}, {"time": "1h"}, {"repeats": 2}], ids=str)
def test_labels_that_drift_are_validated_in_order(options):
    found, named = (
        tune(FRAME, WALK, neighbors=3, **options),
        tune(FRAME, WALK, neighbors=3, order=2),
    )
    assert found.fold_scores == named.fold_scores
    assert found.cv_score < tune(FRAME, WALK, neighbors=3, order="none").cv_score - 0.3


def test_the_test_rows_say_whether_the_model_is_for_later_rows():
    steady = FRAME["x"] * 9
    assert not is_ordered(FRAME, steady)
    assert is_ordered(FRAME, steady, test=(days_later(240), steady))
    assert not is_ordered(FRAME, WALK, test=(days_later(1), WALK))


def test_named_groups_and_later_test_rows_need_the_users_word():
    options = {"groups": DAYS % 6, "test": (days_later(240), WALK)}
    with pytest.raises(InputError, match=r"'sold on'.*Leave out --groups.*--order none"):
        is_ordered(FRAME, WALK, **options)
    assert not is_ordered(FRAME, WALK, order="none", **options)
    assert not is_ordered(FRAME, WALK, groups=DAYS % 6, test=(days_later(1), WALK))


def test_rows_that_cannot_be_validated_in_order_are_not_shuffled_unless_the_user_says_so():
    y = (DAYS > 200) & (FRAME["x"] > 0)
    with pytest.raises(InputError, match=r"cannot be validated in order.*'sold on'.*--order none"):
        is_ordered(FRAME, y, test=(days_later(240), y))
    assert not is_ordered(FRAME, y, test=(days_later(240), y), order="none")


def test_rows_without_a_date_train_and_are_not_scored():
    gappy = FRAME.assign(**{"sold on": FRAME["sold on"].mask(DAYS >= 230)})
    assert is_ordered(gappy, WALK)
    truth = tune(gappy, WALK, order="sold on", neighbors=3).evaluation.truth
    assert sorted(truth) == sorted(WALK[(DAYS >= 110) & (DAYS < 230)])


@pytest.mark.parametrize(("name", "start"), [("year", 2000), ("Fiscal week", 1)])
def test_a_number_that_counts_time_is_an_order_if_the_rows_say_so(name, start):
    frame = pd.DataFrame({"x": FRAME["x"], name: start + DAYS // 12})
    later, first = frame.assign(**{name: frame[name] + 20}), np.argsort(DAYS)
    assert is_ordered(frame, WALK, test=(later, WALK))
    assert is_ordered(frame.iloc[first], WALK[first])
    assert not is_ordered(frame, WALK)
    assert not is_ordered(frame, WALK, test=(frame, WALK))


def test_years_may_start_again_but_months_that_do_are_a_cycle():
    rows = np.lexsort((DAYS, DAYS % 12))
    x, counts = FRAME["x"].to_numpy()[rows], DAYS[rows] // 12
    assert is_ordered(pd.DataFrame({"x": x, "year": 2000 + counts}), WALK[rows])
    assert not is_ordered(pd.DataFrame({"x": x, "month": counts}), WALK[rows])


def test_a_last_period_that_most_rows_share_is_not_later():
    frame = pd.DataFrame({"x": FRAME["x"], "year": 2020 + np.minimum(DAYS // 30, 3)})
    assert not is_ordered(frame, WALK, test=(frame, WALK))


def test_birthdays_are_no_history():
    born = FRAME.assign(**{"sold on": np.datetime64("1940-01-01") + 100 * DAYS})
    assert not is_ordered(born, WALK)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"order": "when"}, "no column 'when'"),
        ({"order": "x", "categorical": ["x"]}, "no feature of dates or numbers"),
        ({"order": ["a"] * 240}, "a number or a date for each"),
        ({"order": np.where(np.arange(240) == 4, np.nan, DAYS)}, "in row 5"),
        ({"order": np.zeros(240)}, "cannot be validated in order"),
        ({"order": "sold on", "repeats": 2}, "leave out groups, repeats"),
    ],
)
def test_bad_input_names_its_cause(options, cause):
    with pytest.raises(InputError, match=cause):
        tune(FRAME, WALK, neighbors=3, **options)


def test_an_encoder_can_leave_out_its_trends():
    X, sales = FRAME[:80], FRAME["x"][:80] + WALK[:80]
    names = list((encoder := KernelEncoder(regression=True).fit(X, sales)).get_feature_names_out())
    expected = encoder.transform(X) * np.not_equal(names, "sold on:trend")
    np.testing.assert_array_equal(
        encoder.set_params(trends=False).fit_transform(X, sales), expected
    )


@pytest.mark.parametrize("options", [{}, {"family": "linear"}], ids=str)
def test_a_trend_goes_on_past_the_last_date(options):
    rng, days = np.random.default_rng(0), np.arange(400)
    X = pd.DataFrame({"day": np.datetime64("2022-01-01") + days, "x": rng.normal(size=400)})
    y = 0.5 * days + 5 * X["x"] + 3 * rng.normal(size=400)
    model = tune(X[:280], y[:280], order="day", **options).model
    assert model.score(X[280:], y[280:]) > 0.85


def test_growth_that_multiplies_is_followed_on_a_log_scale():
    rng, days = np.random.default_rng(0), np.arange(400)
    X = pd.DataFrame({"day": np.datetime64("2022-01-01") + days, "x": rng.normal(size=400)})
    y = np.exp(days / 100 + 0.2 * X["x"] + 0.05 * rng.normal(size=400))
    result = tune(X[:300], y[:300], test=(X[300:], y[300:]))
    assert result.best_params["target"] == "log"
    assert result.test_score > 0.9


@pytest.mark.filterwarnings("ignore::UserWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("options", [{}, {"family": "linear", "C": 1}, {"neighbors": 3}])
def test_a_class_may_first_appear_late(options):
    y = np.where(DAYS >= 200, "new", np.where(FRAME["x"] > 0, "yes", "no"))
    result = tune(FRAME, y, order="sold on", metric="log_loss", **options)
    assert result.model.classes_.tolist() == ["new", "no", "yes"]
    assert np.mean(result.model.predict(FRAME[DAYS >= 220]) == "new") > 0.5
