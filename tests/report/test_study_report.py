from copy import copy
from dataclasses import replace

import pytest
from study.small_digits import changed, small_extension, small_study

from widemargin.report.study import write_study_report


@pytest.fixture
def show(open_report, tmp_path):
    def write_and_open(result, width=1200):
        write_study_report(result, tmp_path / "report.html", "widemargin study --out '<script>'")
        return open_report(tmp_path / "report.html", width)

    return write_and_open


def test_every_figure_and_table_is_drawn(show):
    result = small_study()
    page = show(result, 360)
    assert page.locator("#figure-1 img").count() == 30
    assert page.locator(".chart svg").count() == 4
    lengths = [page.locator(f"#table-{number} tbody tr").count() for number in range(1, 7)]
    assert lengths == [8, 13, 2, 9, 2, 14]
    assert page.locator("#sigmoid .shaded").count() == len(result.tables["sigmoid"])
    assert page.locator("#sweeps .shaded").count() == len(result.tables["sweeps"])
    assert page.locator("#unfinished").count() == 0
    assert "<script>" in page.inner_text("pre")


def test_our_figure_stands_beside_the_published_one(show):
    result = small_study()
    page = show(result)
    cells = page.locator("#table-1 tbody tr").first.locator("td").all_inner_texts()
    assert cells == ["0.001", "92.65", "92.83", f"{100 * result.tables['holdout'][0].score:.2f}"]
    departures = page.locator("#departures li").all_inner_texts()
    assert [line.partition(":")[0] for line in departures] == [
        "Polynomial SVM, C = 0.005, degree = 4",
        "Polynomial SVM, C = 0.005, degree = 6",
        "Polynomial SVM, C = 0.01, degree = 7",
        "RBF SVM, C = 0.1, gamma = 0.02",
    ]
    assert all(words in page.inner_text("#time") for words in ("30 minutes", "6 hours", "hardware"))


def test_unconverged_and_failed_fits_are_marked(show):
    def troubled(rows):
        failed = replace(rows[1], fold_scores=(), status="failed", reason="Overflow.")
        return [replace(rows[0], status="unconverged"), failed, *rows[2:]]

    result = copy(small_study())
    result.tables = result.tables | {n: troubled(result.tables[n]) for n in ("holdout", "sweeps")}
    page = show(result)
    assert page.locator("#unfinished li").count() == 4
    assert page.locator("#table-1 .flag").all_inner_texts() == ["unconverged", "failed"]
    linear = page.locator("#sweeps td").all_inner_texts()
    assert linear[0].endswith("†")
    assert linear[1] == "failed"


def test_each_wish_has_a_section_and_a_slow_pca_is_called_so(show):
    extension = small_extension()
    pixels, *reduced = extension.pca
    slow = changed(extension, pca=[pixels, *(changed(run, fit_seconds=1e3) for run in reduced)])
    result = changed(small_study(), extension=slow)
    page = show(result, 360)
    lengths = [
        page.locator(f"#{name} tbody tr").count() for name in ("pca", "more-rows", "virtual")
    ]
    assert lengths == [5, 4, 3]
    assert "PCA saves no time" in page.inner_text("#pca")
