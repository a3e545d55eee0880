"""How the reports write settings, scores and times."""

from collections.abc import Mapping
from dataclasses import dataclass

Value = str | int | float

FAMILY_NAMES = {
    "linear": "Linear SVM",
    "poly": "Polynomial SVM",
    "rbf": "RBF SVM",
    "sigmoid": "Sigmoid SVM",
    "knn": "Nearest neighbours",
}
_ACRONYMS = {"auc": "AUC", "f1": "F1", "roc": "ROC"}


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
        return f"{self.in_units(score):.{2 if self.unit else 4}f}"

    def text(self, score: float) -> str:
        return self.figure(score) + self.unit


def setting(value: Value) -> str:
    """A setting's value, rounded for reading. The lines that repeat a run have every digit."""
    if not isinstance(value, float):
        return str(value)
    if 1000 <= value < 1e6:
        return f"{value:.0f}"
    return f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e")


def settings(params: Mapping[str, Value]) -> list[str]:
    """Each setting as `name = value`, without the kernel, which the model's name gives."""
    return [f"{name} = {setting(value)}" for name, value in params.items() if name != "kernel"]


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
