"""`widemargin inspect`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sklearn.base import is_classifier, is_regressor

from widemargin.cli.tables import print_facts
from widemargin.cli.terminal import print_json
from widemargin.data.classes import label_text
from widemargin.data.fields import Schema
from widemargin.data.grouping import grouped
from widemargin.data.phrases import counted, listed
from widemargin.data.summary import describe
from widemargin.engine.kernels import KERNELS
from widemargin.model.file import StoredModel, read_model
from widemargin.model.structure import Model
from widemargin.validation.metrics import metric_named

_TELLING_ARGUMENTS = (
    *("rescale", "directions", "cells", "second_order", "whiten"),
    *("shifts", "rotation", "scaling", "thicken", "one_vs_rest"),
    *("text_columns", "k", "feature_range", "n_components", "function"),
    *("n_neighbors", "weights", "kernel", "loss", "nu", "C", "alpha"),
    *("degree", "gamma", "coef0", "epsilon", "class_weight"),
)
_TELLING_SWITCHES = ("mix", "derive", "linear", "has_ids", "compact")
"""They are shown only when they are on."""


def inspect(_: object, model: Path, as_json: bool) -> None:
    stored = read_model(model)
    targets = {n: _contents(own) | {"label_column": n} for n, own in stored.targets.items()}
    if as_json:
        print_json({"targets": targets} if targets else _contents(stored))
        return
    for number, contents in enumerate(targets.values() or [_contents(stored)]):
        print(end="\n" * bool(number))
        print_facts(_facts(contents, stored.layout.schema))


def _contents(stored: StoredModel) -> dict[str, Any]:
    model, framing = Model.of(stored.model), stored.layout.framing
    final = model.estimator
    # A one-vs-rest model has a machine for each class, all with the same settings.
    machines = [Model.of(m) for m in getattr(final, "machines", [final]) if m is not None]
    task = "classification" if is_classifier(final) else None
    contents: dict[str, Any] = {
        "steps": [_call(step) for step in (*model.parts[:-1], *machines[0].parts)],
        "task": "regression" if is_regressor(final) else task,
        "n_features": stored.layout.n_features,
        "feature_names": stored.layout.feature_names,
        "label_column": stored.layout.label_name,
        "schema": stored.layout.schema and _columns(stored.layout.schema),
        "written_by": stored.written_by,
        "training": stored.info,
    }
    if isinstance(framing, dict):
        contents |= {"image": stored.layout.image_shape, "picture_fit": str(framing.get("fit"))}
    if hasattr(final, "classes_") and not getattr(final, "outputs_2d_", False):
        contents["classes"] = label_text(final.classes_).tolist()
        contents["probabilities"] = hasattr(final, "predict_proba")
    if not getattr(stored.model, "is_plain", True):
        rule, costs, classes = model.rule, stored.model.costs, contents.get("classes", [])
        contents |= {
            "positive": None if rule is None or rule.positive is None else classes[rule.positive],
            "threshold": stored.model.threshold,
            "costs": costs and dict(zip(classes, costs, strict=True)),
            "floor": stored.model.floor,
            "intervals": stored.model.conformal_ is not None,
        }
    if members := machines[0].members:
        contents["blend"] = [{"weight": m.weight, "steps": [*map(_call, m.parts)]} for m in members]
    finals = [leaf.estimator for machine in machines for leaf in machine.leaves()]
    if ridges := [each.ridge_ for each in finals if getattr(each, "ridge_", None)]:
        contents["n_held_rows"] = max(len(ridge.rows) for ridge in ridges)
        contents["n_cells"] = max(len(ridge.intercepts) for ridge in ridges)
    svms = [each for each in finals if hasattr(each, "support_")]
    if svms:
        contents["n_support"] = sum(len(svm.support_) for svm in svms)
        contents["kkt_gap"] = max(float(svm.kkt_gap_.max()) for svm in svms)
    return contents


def _columns(schema: Schema) -> list[dict[str, object]]:
    return [
        {key: value for key, value in vars(field).items() if value and (key, value) != ("size", 1)}
        | {"name": schema.title(at)}
        | ({"label": True} if at in schema.labels else {})
        for at, field in enumerate(schema.fields)
    ]


def _call(step: Any) -> str:
    """A step with the parameters that shape its answers, defaults included."""
    params = step.get_params(deep=False)
    idle = {"weights"} if "estimators" in params else set()
    if kernel := KERNELS.get(params.get("kernel")):
        idle |= {"degree", "gamma", "coef0"} - {*kernel.parameters}
    names = [name for name in _TELLING_ARGUMENTS if name not in idle]
    names += filter(params.get, _TELLING_SWITCHES)
    shown = (f"{name}={params[name]!r}" for name in names if params.get(name) is not None)
    return f"{type(step).__name__}({', '.join(shown)})"


def _facts(contents: dict[str, Any], schema: Schema | None) -> dict[str, str]:
    *preprocessing, final = contents["steps"]
    facts = {"Model": final.removesuffix("()")}
    members = contents.get("blend", ())
    total = sum(abs(member["weight"]) for member in members) or 1
    alike = grouped(members, lambda member: ", then ".join(member["steps"]))
    for number, (steps, same) in enumerate(alike.items(), 1):
        share = sum(member["weight"] for member in same) / total
        facts[f"  Member {number}"] = f"{share:.0%} from {counted(len(same), 'fit')} of {steps}"
    facts["Preprocessing"] = ", then ".join(preprocessing) or "none"
    facts["Features"] = _listed(contents["n_features"], contents["feature_names"] or ())
    if schema and (schema.has_names or not schema.is_numeric):
        facts |= {f"  {heading}": columns for heading, columns in describe(schema, 40).values()}
    if contents["label_column"] is not None:
        facts["Label column"] = contents["label_column"]
    if "classes" in contents:
        facts["Classes"] = _listed(len(contents["classes"]), contents["classes"])
        facts["Probabilities"] = "yes" if contents["probabilities"] else "no"
    if contents.get("threshold") is not None:
        facts["Decision"] = f"{contents['positive']} from a probability of {contents['threshold']}"
    elif costs := contents.get("costs"):
        by_class = _listed(len(costs), [f"{name}={cost:g}" for name, cost in costs.items()])
        facts["Decision"] = f"the largest probability times cost, of {by_class}"
    if contents.get("floor") is not None:
        facts["Least prediction"] = f"{contents['floor']:g}"
    if contents.get("intervals"):
        facts["Sets" if "classes" in contents else "Intervals"] = "yes, with predict --interval"
    if "picture_fit" in contents:
        shape = "x".join(map(str, contents["image"] or ()))
        facts["Pictures"] = f"read at {shape}, fitted by {contents['picture_fit']}"
    if n_held := contents.get("n_held_rows"):
        cells = counted(contents["n_cells"], "cell")
        facts["Holds"] = f"{counted(n_held, 'training row')} in {cells}"
    if "n_support" in contents:
        facts["Support vectors"] = f"{contents['n_support']:,}"
        facts["Largest KKT gap"] = f"{contents['kkt_gap']:.2g}"
    # The record is free-form, so each line appears only if its values have the expected types.
    training = contents["training"]
    if isinstance(n_samples := training.get("n_samples"), int):
        facts["Trained on"] = counted(n_samples, "row")
    metric = metric_named(str(training.get("metric")))
    scores = {"Cross-validated": "cv_score", "Nested": "nested_score", "Test": "test_score"}
    for name, key in scores.items():
        if isinstance(score := training.get(key), float):
            facts[name] = f"{metric.text(score)} {metric.title}"
    if isinstance(command := training.get("command"), str):
        facts["Command"] = command
    return facts | {"Written by": f"widemargin {contents['written_by']}"}


def _listed(count: int, names: Sequence[str]) -> str:
    return f"{count:,}" + f" ({listed(names, 10, str)})" * bool(names)
