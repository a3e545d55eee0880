"""How the reports write settings, scores and times."""

from collections.abc import Mapping

from widemargin.tuning.options import Value
from widemargin.validation.metrics import metric_named


def scores_text(scores: Mapping[str, float | None]) -> str:
    """Such as `R² 0.8712, RMSE 3.301`."""
    known = ((metric_named(key), score) for key, score in scores.items() if score is not None)
    return ", ".join(f"{metric.title} {metric.text(score)}" for metric, score in known)


def setting(value: Value) -> str:
    """A setting's value, rounded for reading. The lines that repeat a run have every digit."""
    if not isinstance(value, float):
        return str(value)
    if 1000 <= value < 1e6:
        return f"{value:.0f}"
    return f"{value:.3g}".replace("e-0", "e-").replace("e+0", "e")


def settings(params: Mapping[str, Value], sign: str = " = ") -> list[str]:
    """Each setting as `name = value`, but for the kind of model and the images' shape."""
    shown = (name for name in params if name not in ("family", "kernel", "image"))
    return [f"{name}{sign}{setting(params[name])}" for name in shown]


def duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:.3g} h"
    if seconds >= 120:
        return f"{seconds / 60:.3g} min"
    if seconds >= 0.01:
        return f"{seconds:.{1 if seconds >= 10 else 2}f} s"
    return "<0.01 s"


def percent(share: float | None) -> str:
    """With a decimal where a whole number would say too little."""
    if share is None:
        return "n/a"
    return f"{share:.{int(0 < share < 0.0995 or 0.99 < share < 1)}%}"
