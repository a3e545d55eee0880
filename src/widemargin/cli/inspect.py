"""`widemargin inspect`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from widemargin.cli import options
from widemargin.cli.terminal import print_json

if TYPE_CHECKING:
    from widemargin.persistence import StoredModel

_LONGEST_LIST = 56
_KERNEL_PARAMETERS = {
    "linear": (),
    "poly": ("gamma", "degree", "coef0"),
    "sigmoid": ("gamma", "coef0"),
}


def inspect(model: options.ModelFile, as_json: options.Json = False) -> None:
    """Describe a model file."""
    from widemargin.cli.tables import print_facts
    from widemargin.persistence import read_model

    contents = _contents(read_model(model))
    if as_json:
        print_json(contents)
    else:
        print_facts(_facts(contents))


def _contents(stored: StoredModel) -> dict[str, Any]:
    from widemargin.tuning.labels import label_text

    steps = [step for _, step in getattr(stored.model, "steps", [("", stored.model)])]
    final = steps[-1]
    contents = {
        "steps": [_call(step) for step in steps],
        "n_features": stored.layout.n_features,
        "feature_names": stored.layout.feature_names,
        "label_column": stored.layout.label_name,
        "written_by": stored.written_by,
        "training": stored.info,
    }
    if hasattr(final, "classes_"):
        contents["classes"] = label_text(final.classes_).tolist()
    if hasattr(final, "support_"):
        contents["n_support"] = len(final.support_)
        contents["kkt_gap"] = float(final.kkt_gap_.max())
    return contents


def _call(step: Any) -> str:
    """A step with the parameters that shape its answers, defaults included."""
    params = step.get_params() if hasattr(step, "get_params") else {}
    names = ["feature_range", "n_components", "n_neighbors", "weights", "kernel", "C"]
    names += [*_KERNEL_PARAMETERS.get(params.get("kernel", ""), ["gamma"]), "class_weight"]
    shown = (f"{name}={params[name]!r}" for name in names if params.get(name) is not None)
    return f"{type(step).__name__}({', '.join(shown)})"


def _facts(contents: dict[str, Any]) -> dict[str, str]:
    from widemargin.report.notation import Metric, counted

    *preprocessing, final = contents["steps"]
    facts = {
        "Model": final,
        "Preprocessing": ", then ".join(preprocessing) or "none",
        "Features": _listed(contents["n_features"], contents["feature_names"] or ()),
    }
    if contents["label_column"] is not None:
        facts["Label column"] = contents["label_column"]
    if "classes" in contents:
        facts["Classes"] = _listed(len(contents["classes"]), contents["classes"])
    if "n_support" in contents:
        facts["Support vectors"] = counted(contents["n_support"])
        facts["Largest KKT gap"] = f"{contents['kkt_gap']:.2g}"
    # The record is free-form, so each line appears only if its values have the expected types.
    training = contents["training"]
    if isinstance(n_samples := training.get("n_samples"), int):
        facts["Trained on"] = counted(n_samples, "row")
    metric = Metric(str(training.get("metric")))
    for name, key in (("Cross-validated", "cv_score"), ("Test", "test_score")):
        if isinstance(score := training.get(key), float):
            facts[name] = f"{metric.text(score)} {metric.name}"
    if isinstance(command := training.get("command"), str):
        facts["Command"] = command
    return facts | {"Written by": f"widemargin {contents['written_by']}"}


def _listed(count: int, names: Sequence[str]) -> str:
    if not names:
        return f"{count:,}"
    if count > 3 and len(", ".join(names)) > _LONGEST_LIST:
        names = [*names[:2], "...", names[-1]]
    return f"{count:,} ({', '.join(names)})"
