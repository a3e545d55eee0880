from dataclasses import replace

import numpy as np
import pytest
from problems import blobs
from report.made_up import candidate, ranked, tune_result, two_class_result, two_stage_search

from widemargin import tune
from widemargin.explanation.importance import Importance
from widemargin.report.tune import render_tune_summary, write_tune_report
from widemargin.tuning.result import Evaluation, Member

PHONE, DESKTOP = 360, 1200
MARKUP = ("<script>alert(1)</script>", '"><img src=x>', "</table>&amp;", "{{ 6 * 7 }}")


@pytest.fixture
def show(open_report, tmp_path):
    def write_and_open(result, width=DESKTOP):
        write_tune_report(result, tmp_path / "report.html")
        return open_report(tmp_path / "report.html", width)

    return write_and_open


@pytest.mark.parametrize(
    ("n_classes", "width"), [(2, PHONE), (10, PHONE), (26, PHONE), (26, DESKTOP), (105, PHONE)]
)
def test_every_figure_is_drawn(show, n_classes, width):
    page = show(tune_result([f"industry.sector.number.{i}" for i in range(n_classes)]), width)
    assert page.locator(".heatmap").count() == 4
    assert page.locator("#neighbors .chart svg").count() == 1
    assert page.locator("#confusion").locator("table, img").count() == 1
    assert page.locator("#classes tbody tr").count() == n_classes
    assert page.locator("#mistakes img").count() == 24


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_the_answer_comes_first_and_the_search_last_and_folded(show, width):
    page = show(two_class_result(), width)
    assert page.inner_text("h1") == "Predicting churn: 97.50% accuracy"
    for fact in ("98.00%", "± 0.16 over 3 folds", "12.50%", "A doubt."):
        assert fact in page.inner_text("header")
    sections = page.locator("main > section").evaluate_all("all => all.map(each => each.id)")
    order = "importance thresholds calibration coverage errors mistakes notes search"
    assert sections == order.split()
    assert "gamma = 0.0156" in page.inner_text("#search")
    page.reload()
    assert "gamma" not in page.inner_text("body")
    table = page.locator("#thresholds .scroll")
    assert table.evaluate("box => box.scrollWidth <= box.clientWidth"), "all its columns show"


def test_columns_thresholds_and_mistakes_are_named_and_counted(show):
    page = show(two_class_result())

    def rows(selector):
        return [row.split() for row in page.locator(f"{selector} tbody tr").all_inner_texts()]

    assert rows("#ranking") == [
        ["plan", "60%", "±", "2.0%"],
        ["note", "38%", "±", "2.0%"],
        ["age", "2.0%", "±", "2.0%"],
    ]
    assert page.locator("#ranking .faint th").all_inner_texts() == ["age"]
    assert rows("#effects")[:2] == [["monthly", "40%"], ["yearly", "10%"]]
    assert "lowers the odds of 'left' 7.4-fold" in page.inner_text("#effects")
    assert " ".join(page.inner_text("#thresholds .chosen").split()) == "0.3 50 40 10 10 80.0% 80.0%"
    assert rows("#calibration") == [
        ["0", "to", "30%", "150", "20.0%", "10.0%"],
        ["30", "to", "100%", "50", "70.0%", "70.0%"],
    ]
    assert "7.5 percentage points" in page.inner_text("#calibration")
    assert " ".join(rows("#mistakes")[0]) == "1 left stays"


def test_a_blend_stands_beside_the_linear_model_and_under_its_warnings(show):
    svm, _, knn = candidates = (*two_stage_search()[:2], candidate("knn", 0.9, neighbors=3))
    result = tune_result(
        candidates=candidates,
        blend=(Member(knn, 0.7), Member(svm, 0.3)),
        fold_scores=(0.98, 0.99, 1.0),
        test_score=None,
        reference=candidate("reference", 0.8, n_rows=500),
        notes=("A plain fact.", MARKUP[0]),
        warnings=MARKUP[:1],
    )
    page = show(result, PHONE)
    assert page.inner_text("h1") == "Predicting the label: 99.00% accuracy"
    assert "A blend of 2 models" in page.inner_text("#search > p")
    for fact in ("± 0.82 over 3 folds", "80.00%", "cross-validated on 500 rows"):
        assert fact in page.inner_text("header")
    assert page.locator("#blend .meter").all_inner_texts() == ["70%", "30%"]
    assert page.locator("#blend .model").all_inner_texts() == ["Nearest neighbours", "RBF SVM"]
    assert page.locator(".warnings li").all_inner_texts() == [MARKUP[0]]
    assert page.locator(".notes:not(.warnings) li").all_inner_texts() == ["A plain fact."]
    summary = render_tune_summary(result)
    assert all(fact in summary for fact in ("70% Nearest neighbours", "Linear model: <b>80.00%"))


def test_a_score_from_one_fold_of_a_sample_claims_no_spread(show):
    only = replace(candidate("linear", 0.9, n_rows=500, C=1.0), fold_scores=(0.9,))
    page = show(tune_result(candidates=(only,)))
    assert "on 1 of 3 folds" in page.inner_text(".tiles")
    assert "a sample of 500 rows" in page.inner_text("#candidates")
    assert "±" not in page.inner_text("#candidates") + page.inner_text(".tiles")


def test_no_candidate_is_hidden(show):
    result = tune_result()
    page = show(result)
    scored = [c for c in result.candidates if c.fold_scores]
    families = {c.family for c in scored}
    assert page.locator("#candidates tbody .rank").count() == len(scored) + len(families)
    unfinished = page.inner_text("#unfinished")
    assert "1 dropped, 1 failed, 1 unconverged" in unfinished
    assert all(c.reason in unfinished for c in result.candidates)
    maps = page.inner_text("#heatmaps")
    assert all(mark in maps for mark in ("dropped", "failed", "90.00†"))


@pytest.mark.parametrize("image_shape", [(8, 8), None])
def test_users_text_stays_text(show, image_shape):
    failed = candidate("linear", None, status="failed", reason=MARKUP[1], C=1.0)
    candidates = (candidate("linear", 0.9, C=2.0), failed)
    text = {"notes": MARKUP, "command": MARKUP[0], "python": MARKUP[1]}
    page = show(tune_result(MARKUP, image_shape=image_shape, candidates=candidates, **text))
    assert page.locator("#classes tbody th").all_inner_texts() == list(MARKUP)
    assert page.locator(".notes li").all_inner_texts() == list(MARKUP)
    assert page.locator("pre").all_inner_texts() == list(MARKUP[:2])
    assert page.get_attribute(".heatmap .failed", "title") == MARKUP[1]
    assert MARKUP[0] in page.inner_text("#mistakes")


def test_the_names_of_columns_values_and_words_stay_text(show):
    result = two_class_result(MARKUP)
    page = show(result, PHONE)
    assert MARKUP[0] in page.inner_text("h1")
    assert page.locator("#ranking th").all_inner_texts() == list(MARKUP[:3])
    for section in ("effects", "thresholds", "calibration", "mistakes"):
        assert MARKUP[0] in page.inner_text(f"#{section}")
    assert not any(tag in render_tune_summary(result) for tag in ("<script", "<img"))


def test_one_perfect_candidate(show):
    evaluation = Evaluation("cross-validation", ("a", "b"), np.diag([5, 5]), ())
    result = tune_result(
        candidates=(replace(candidate("knn", 1.0, neighbors=1), fold_scores=(1.0, 1.0)),),
        evaluation=evaluation,
        metric="roc_auc",
        test_score=None,
        command=None,
        timings={"search": 0.0},
    )
    page = show(result, PHONE)
    assert page.inner_text("h1") == "Predicting the label: 1.0000 ROC AUC"
    assert page.locator("#heatmaps, #neighbors, #components, #mistakes").count() == 0


def test_mistakes_without_features_are_listed_from_row_one(show):
    result = tune_result(image_shape=None)
    mistakes = tuple(replace(mistake, features=None) for mistake in result.evaluation.mistakes)
    page = show(replace(result, evaluation=replace(result.evaluation, mistakes=mistakes)))
    first = page.locator("#mistakes tbody tr").first
    assert first.locator("td").all_inner_texts() == ["1", "0", "1"]


def test_several_sizes_of_pca_are_plotted(show):
    candidates = [candidate("linear", 0.9 + size / 1000, C=1.0, pca=size) for size in (5, 20, 50)]
    page = show(tune_result(candidates=ranked(*candidates)), PHONE)
    assert page.locator("#components .chart").count() == 2


def test_folded_tables_are_printed(show):
    page = show(tune_result())
    page.reload()
    row = page.locator("#candidates details tbody tr").first
    assert not row.is_visible()
    page.emulate_media(media="print")
    assert row.evaluate("row => row.checkVisibility()")


def test_an_undecodable_file_name_is_spelled_out(tmp_path):
    write_tune_report(tune_result(command="widemargin tune caf\udce9.csv"), tmp_path / "r.html")
    assert r"caf\udce9.csv" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_the_summary_is_a_fragment_that_marks_sampled_scores():
    summary = render_tune_summary(tune_result(notes=MARKUP))
    assert "Predicting the label: 97.50% accuracy" in summary
    assert "a sample of 3,000" in summary
    assert not any(tag in summary for tag in ("<html", "<style", "<script", "<img"))


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_a_regression_shows_its_residuals_and_shades_small_errors_darkest(show, width):
    X = np.random.default_rng(0).uniform(size=(60, 2))
    result = tune(X, 1e6 * X.sum(axis=1), kernel="linear", C=[1e3, 1e6], epsilon=1e3, metric="rmse")
    page = show(result, width)
    assert "always guessing the mean" in page.inner_text("header")
    assert page.locator("#errors .chart svg").count() == 2
    assert page.get_attribute(".heatmap .chosen", "style") == "--shade:1.0"
    assert page.locator("#mistakes tbody tr").count() == 24


def test_colour_mistakes_and_the_important_patches_are_drawn(show):
    result = tune_result(image_shape=(4, 4, 3), importance=Importance((), 99, heat_map=np.eye(4)))
    mistakes = tuple(replace(m, features=m.features[:48]) for m in result.evaluation.mistakes)
    page = show(replace(result, evaluation=replace(result.evaluation, mistakes=mistakes)))
    for section in ("mistakes", "importance"):
        assert page.locator(f"#{section} img").first.evaluate("image => image.naturalWidth") == 4


@pytest.mark.parametrize("width", [PHONE, DESKTOP])
def test_two_classes_get_their_curves_and_the_test_score_its_interval(show, width):
    X, y = blobs(200, n_classes=2, spread=3)
    result = tune(X, y, kernel="linear", C=[1, 4], select=3, holdout=0.4, nested=True)
    page = show(result, width)
    assert page.locator("#curves .chart svg").count() == 2
    assert f"{result.evaluation.ranking.roc_auc:.4f}" in page.inner_text("#curves")
    header = page.inner_text("header")
    assert all(f"{100 * s:.2f}" in header for s in (*result.test_interval, result.nested_score))
