"""Lays out the ROC and precision-recall curves of two classes."""

from widemargin.report.chart import Tick
from widemargin.report.scatter import Scatter
from widemargin.tuning.result import Curve, Evaluation

_ACROSS = [Tick(percent, f"{percent / 100:g}") for percent in range(0, 101, 20)]
_DOWN = [Tick(100 - tick.position, tick.label) for tick in _ACROSS]


def threshold_curves(evaluation: Evaluation) -> list[Scatter]:
    if evaluation.ranking is None:
        return []
    roc, precision = evaluation.ranking.roc, evaluation.ranking.precision_recall
    chance = round(100 * float(evaluation.confusion[0].sum() / evaluation.confusion.sum()), 2)
    return [
        Scatter(
            f"ROC curve: area {roc.area:.4f}",
            "False positive rate",
            "True positive rate",
            _ACROSS,
            _DOWN,
            _path(roc, "L{x} {y}"),
            ideal=(100, 0),
        ),
        Scatter(
            f"Precision and recall: average precision {precision.area:.4f}",
            "Recall",
            "Precision",
            _ACROSS,
            _DOWN,
            # In steps, since precision does not change linearly between two thresholds.
            _path(precision, "H{x}V{y}"),
            ideal=(chance, chance),
        ),
    ]


def _path(curve: Curve, segment: str) -> str:
    points = [
        {"x": round(100 * x, 1), "y": round(100 - 100 * y, 1)}
        for x, y in zip(curve.x, curve.y, strict=True)
    ]
    return "M{x} {y}".format_map(points[0]) + "".join(map(segment.format_map, points[1:]))
