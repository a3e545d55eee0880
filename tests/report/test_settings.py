import numpy as np
from report.made_up import SAMPLE_ROWS, candidate, ranked, tune_result

from widemargin.report import sensitivity
from widemargin.report.summary import Summary


def heatmaps(result):
    return list(sensitivity.heatmaps(result.candidates, Summary(result).metric, result.n_samples))


def test_sample_scores_have_maps_of_their_own():
    result = tune_result()
    fine, coarse = (m for m in heatmaps(result) if m.title == "RBF SVM")
    assert fine.subtitle.startswith("all 20,000 rows")
    assert coarse.subtitle.startswith("a sample of 3,000 rows")
    for each, n_rows in [(fine, result.n_samples), (coarse, SAMPLE_ROWS)]:
        shown = {cell.score for cell in each.cells.values()} - {None}
        wanted = {c.score for c in result.candidates if (c.family, c.n_rows) == ("rbf", n_rows)}
        assert shown == wanted
    assert (2**-7, 8) in coarse.finalists - coarse.cells.keys()


def test_a_ragged_grid_keeps_each_score_in_its_place():
    fine = heatmaps(tune_result())[0]
    assert (*fine.axes, fine.axis(1)) == ("gamma", "C", [8, 16, 32])
    assert (2**-5, 8) not in fine.cells
    assert [place for place, cell in fine.cells.items() if cell == tune_result().best] == [
        (2**-6, 16)
    ]
    shades = list(map(fine.shade, sorted(cell.score for cell in fine.cells.values())))
    assert shades == sorted(shades)
    assert 0 <= shades[0] < shades[-1] == 1


def test_a_named_gamma_sorts_after_the_numbers():
    candidates = [candidate("rbf", 0.9, C=1.0, gamma=gamma) for gamma in ("scale", 10.0, 2.0)]
    (only,) = heatmaps(tune_result(candidates=ranked(*candidates)))
    assert only.axis(0) == [2, 10, "scale"]


def test_settings_off_the_axes_split_the_maps():
    candidates = [candidate("linear", 0.9, C=C, pca=pca) for C in (1.0, 2.0) for pca in (5, 9)]
    maps = heatmaps(tune_result(candidates=ranked(*candidates)))
    assert [("pca = 5" in m.subtitle, len(m.cells)) for m in maps] == [(True, 2), (False, 2)]


def test_pca_curves_show_the_best_of_each_size_and_keep_samples_apart():
    candidates = ranked(
        candidate("linear", 0.95, C=1.0),
        candidate("linear", 0.9, C=1.0, pca=20),
        candidate("linear", 0.8, C=2.0, pca=20),
        candidate("linear", 0.7, SAMPLE_ROWS, C=1.0, pca=0.5),
    )
    scores, _ = sensitivity.component_curves(Summary(tune_result(candidates=candidates)))
    assert list(scores.x.ticks.values()) == ["50%", "20", "no PCA"]
    drawn = [mark for mark in scores.marks if mark.kind in ("line", "dashed")]
    assert [(line.kind, np.c_[line.x, line.y].round().tolist()) for line in drawn] == [
        ("line", [[1, 90], [2, 95]]),
        ("dashed", [[0, 70]]),
    ]
