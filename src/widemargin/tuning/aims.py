"""The options that say what decisions are to achieve, checked against the classes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from widemargin.data.phrases import quoted
from widemargin.errors import InputError
from widemargin.tuning.choices import parse_by_class
from widemargin.tuning.labels import Classes, class_position
from widemargin.tuning.options import OPTIONS, checked
from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import ClassWeights, Setting
from widemargin.validation import scores
from widemargin.validation.aim import Aim
from widemargin.validation.metrics import METRICS, choose_metric
from widemargin.validation.scorers import scorer_metric


@dataclass(frozen=True, kw_only=True)
class AimOptions:
    positive: object = None
    target_recall: float | None = None
    target_precision: float | None = None
    costs: ClassWeights | None = None

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> "AimOptions":
        values = checked("decision", given)
        if len(aims := [OPTIONS[name].flag for name in values if name != "positive"]) > 1:
            raise InputError(f"{' and '.join(aims)} each choose the threshold. Give one of them.")
        if "costs" in values:
            values["costs"] = parse_by_class("costs", values["costs"])
        return cls(**values)

    def aim(self, metric: str | Callable[..., float] | None, problem: Problem) -> Aim:
        labels, source = problem.labels, problem.source
        positive, costs = self._positive(problem), self._costs(problem)
        if metric is None and (self.target_recall or self.target_precision):
            metric = "roc_auc"  # Any threshold does best with the model that ranks best.
        if callable(metric):
            chosen = scorer_metric(metric, getattr(labels, "values", None), labels.searched)
        elif costs and metric in (None, "cost"):
            chosen = replace(METRICS["cost"], score=partial(scores.cost, costs=costs))
        elif metric == "cost":
            raise InputError("The metric cost needs each class's. Give them, as --costs yes=5.")
        else:
            if metric == "f1" and positive is not None and self.positive is None:
                positive = METRICS["f1"].positive
            chosen = choose_metric(metric, labels.task, labels.codes, source, positive)
        follows_weights = "class_weight" in problem.choices.values
        targets = self.target_recall, self.target_precision
        return Aim(chosen, positive, *targets, costs, follows_weights)

    def _positive(self, problem: Problem) -> int | None:
        labels = problem.labels
        if isinstance(labels, Classes) and len(labels.values) == 2:
            if self.positive is None:
                return scores.rarer_class(labels.codes)
            return class_position(self.positive, labels.names, "positive", problem.source)
        for name in ("positive", "target_recall", "target_precision"):
            if getattr(self, name) is None:
                continue
            flag = OPTIONS[name].flag
            if not isinstance(labels, Classes):
                raise InputError(f"{flag} is for classes, but this is regression. Leave it out.")
            raise InputError(
                f"{flag} needs two classes, but {problem.source} has {len(labels.values):,}. "
                f"To favour some of them, give --costs, as {labels.names[-1]}=5."
            )
        return None

    def _costs(self, problem: Problem) -> tuple[float, ...] | None:
        if self.costs is None:
            return None
        if problem.target_unit:
            raise InputError("--costs is for classes, but this is regression. Leave it out.")
        names = problem.traits().classes
        given = {class_position(c, names, "costs", problem.source): v for c, v in self.costs.items}
        return tuple(given.get(position, 1.0) for position in range(len(names)))


def aim_of(setting: Setting, problem: Problem, aim: Aim) -> Aim:
    """Calibration undoes class weights, so those that the user named return as costs."""
    weights, labels = setting.class_weight, problem.labels
    if not (weights and aim.follows_class_weights) or aim.moves_decisions:
        return aim
    assert isinstance(labels, Classes)
    if isinstance(weights, ClassWeights):
        return replace(aim, costs=tuple(dict(weights.items).get(c, 1.0) for c in labels.names))
    return replace(aim, costs=tuple(np.round(labels.sizes.max() / labels.sizes, 3).tolist()))


def positive_warnings(aim: Aim, options: AimOptions, classes: Classes) -> list[str]:
    if aim.positive is None or options.positive is not None:
        return []
    if classes.sizes[aim.positive] <= 1.5 * classes.sizes.min():
        return []
    return [
        f"F1 is that of {quoted(classes.names[aim.positive])}, which sorts last but is the larger "
        "class. To find the other, name it with --positive."
    ]
