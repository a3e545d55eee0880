import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_moons

from widemargin import tune
from widemargin.errors import InputError
from widemargin.tuning import pipelines, ranges


@pytest.fixture
def tight_budget(monkeypatch):
    monkeypatch.setattr(pipelines, "_SPARE_STEPS", 150)
    monkeypatch.setattr(pipelines, "_STEPS_PER_ROW", 0)


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(ranges, "SAMPLE_ROWS", 60)


def test_a_range_widens_until_its_best_is_inside():
    # Narrow stripes need a gamma far above what the spread of the data suggests.
    X = np.random.default_rng(0).uniform(0, 1, (300, 1))
    result = tune(X, (X[:, 0] * 24).astype(int) % 2, kernel="rbf", C=8)
    gammas = [candidate.params["gamma"] for candidate in result.candidates]
    assert 64 < result.best_params["gamma"] < max(gammas)
    assert result.cv_score > 0.85


def test_a_tie_goes_to_the_simpler_model():
    X, y = make_blobs(60, centers=[[0, 0], [20, 20]], random_state=0)
    result = tune(X, y, kernel=["rbf", "linear"], C=[100, 1, 10], gamma=1, neighbors=3)
    assert {candidate.score for candidate in result.candidates} == {1}
    assert result.best_params == {"kernel": "linear", "C": 1, "scale": "range"}
    assert tune(X, y, neighbors=[1, 9, 3]).best_params["neighbors"] == 9


def test_ranges_follow_the_size_of_unscaled_values():
    X, y = make_moons(100, noise=0.2, random_state=0)
    small, large = (tune(X * size, y, kernel="rbf", C=8, scale="none") for size in (1, 1024))
    assert large.best_params["gamma"] == small.best_params["gamma"] / 1024**2


@pytest.mark.usefixtures("tight_budget")
def test_a_slow_default_is_dropped_but_a_named_one_is_not():
    X, y = make_moons(120, noise=0.4, random_state=0)
    result = tune(X, y, kernel="linear")
    dropped = [c for c in result.candidates if c.status == "dropped"]
    assert dropped == list(result.candidates[-len(dropped) :])
    assert all("150 solver steps" in c.reason and not c.fold_scores for c in dropped)
    assert result.model[-1].max_iter == -1

    named = tune(X, y, kernel="linear", C=dropped[-1].params["C"])
    assert [c.status for c in named.candidates] == ["scored"]


def test_a_failing_candidate_is_marked_and_the_others_finish():
    X, y = make_blobs(40, centers=[[0, 255], [255, 0]], random_state=0)
    options = {"kernel": "poly", "C": 1, "gamma": 1, "scale": "none"}
    good, bad = tune(X, y, degree=[200, 1], **options).candidates
    assert (good.status, good.score) == ("scored", 1)
    assert (bad.status, bad.params["degree"]) == ("failed", 200)
    assert "overflow" in bad.reason
    with pytest.raises(InputError, match=r"No candidate.*overflow"):
        tune(X, y, degree=200, **options)


@pytest.mark.usefixtures("small_sample")
def test_large_data_is_ranked_on_a_sample_and_decided_on_all_rows():
    result = tune(*make_moons(200, noise=0.2, random_state=0), family=["svm", "knn"])
    sizes = [c.n_rows for c in result.candidates if c.fold_scores]
    assert sizes == sorted(sizes, reverse=True)
    assert set(sizes) == {200, 60}
    finalists = {c.family for c in result.candidates if c.n_rows == 200 and c.fold_scores}
    assert finalists == {"linear", "poly", "rbf", "knn"}
    assert result.evaluation.confusion.sum() == 200
    assert len({str(c.params) for c in result.candidates}) == len(result.candidates)


@pytest.mark.usefixtures("small_sample")
def test_fully_named_candidates_all_see_every_row():
    X, y = make_moons(200, noise=0.2, random_state=0)
    result = tune(X, y, kernel="rbf", C=[0.01, 1], gamma=[0.01, "scale"])
    assert [c.n_rows for c in result.candidates] == [200] * 4


def test_on_many_rows_only_the_leaders_of_a_quarter_are_scored_on_all(monkeypatch):
    X, y = make_moons(1000, noise=0.3, random_state=0)
    monkeypatch.setattr(ranges, "SAMPLE_ROWS", 100)
    thorough = tune(X, y, kernel="rbf", folds=3)
    monkeypatch.setattr(ranges, "_QUARTERED_ROWS", 1000)
    result = tune(X, y, kernel="rbf", folds=3)
    assert {candidate.n_rows for candidate in result.candidates} == {100, 250, 1000}
    on_all = [sum(c.n_rows == 1000 for c in each.candidates) for each in (result, thorough)]
    assert on_all[0] < on_all[1]
    assert result.best.n_rows == 1000
    assert result.cv_score > thorough.cv_score - 0.01
