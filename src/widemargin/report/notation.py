"""How the reports write settings, scores and times."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from widemargin.tuning.result import ERROR_METRICS

Value = str | int | float

FAMILY_NAMES = {
    "linear": "Linear SVM",
    "poly": "Polynomial SVM",
    "rbf": "RBF SVM",
    "sigmoid": "Sigmoid SVM",
    "knn": "Nearest neighbours",
}
_ACRONYMS = {"auc": "AUC", "f1": "F1", "mae": "MAE", "r2": "R²", "rmse": "RMSE", "roc": "ROC"}


@dataclass(frozen=True)
class Metric:
    """A scikit-learn scorer's name, and the unit in which its scores are read."""

    key: str

    @property
    def name(self) -> str:
        return " ".join(_ACRONYMS.get(word, word) for word in self.key.split("_"))

    @property
    def unit(self) -> str:
        return "%" if self.key.endswith("accuracy") else ""

    @property
    def heading(self) -> str:
        return self.name[0].upper() + self.name[1:] + (" (%)" if self.unit else "")

    def in_units(self, score: float) -> float:
        return 100 * score if self.unit else score

    def figure(self, score: float) -> str:
        """The score without its unit, for a table whose heading has it."""
        if self.key in ERROR_METRICS:
            return quantity(score)
        return f"{self.in_units(score):z.{2 if self.unit else 4}f}"

    def text(self, score: float) -> str:
        return self.figure(score) + self.unit

    def interval(self, ends: tuple[float, float] | None) -> str:
        """A clause to follow a score, or nothing."""
        return f"; 95% interval of {self.name} {self.span(ends)}" if ends else ""

    def span(self, ends: tuple[float, float]) -> str:
        return f"{self.figure(ends[0])} to {self.text(ends[1])}"


def quantity(value: float) -> str:
    """Four significant digits, with an exponent only for the very large or small."""
    if not 1e-4 <= abs(value) < 1e9:
        return f"{value:.4g}"
    return f"{value:,.{max(0, 3 - math.floor(math.log10(abs(value))))}f}"


def scores_text(scores: Mapping[str, float | None]) -> str:
    """Such as `R² 0.8712, RMSE 3.301`."""
    known = ((Metric(key), score) for key, score in scores.items() if score is not None)
    return ", ".join(f"{metric.name} {metric.text(score)}" for metric, score in known)


def setting(value: Value) -> str:
    """A setting's value, rounded for reading. The lines that repeat a run have every digit."""
    if not isinstance(value, float):
        return str(value)
    if 1000 <= value < 1e6:
        return f"{value:.0f}"
    return f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e")


def settings(params: Mapping[str, Value]) -> list[str]:
    """Each setting as `name = value`, but for the kernel and the images' shape."""
    shown = (name for name in params if name not in ("kernel", "image"))
    return [f"{name} = {setting(params[name])}" for name in shown]


def folds_text(folds: int, repeats: int) -> str:
    return f"{folds:,} folds" if repeats == 1 else f"{repeats:,} repeats of {folds:,} folds"


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.3g} h"
    if seconds >= 120:
        return f"{seconds / 60:.3g} min"
    if seconds >= 0.01:
        return f"{seconds:.{1 if seconds >= 10 else 2}f} s"
    return "<0.01 s"


def counted(n: int, singular: str = "", plural: str = "") -> str:
    """A count with its noun, if it has one: `1 row`, `42,000 rows`."""
    noun = singular if n == 1 or not singular else plural or f"{singular}s"
    return f"{n:,} {noun}".rstrip()
