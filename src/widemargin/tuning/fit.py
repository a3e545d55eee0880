"""Fit one setting to all of a problem's rows."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn.pipeline import Pipeline

from widemargin.engine.watch import reporting
from widemargin.errors import InputError
from widemargin.tuning.choices import Choices
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Family
from widemargin.tuning.setting import Resources, Setting, Step, assemble

_DEFAULTS: dict[str, Any] = {"C": 1.0, "gamma": "scale", "degree": 3, "coef0": 0.0}
"""scikit-learn's."""


def named_family(choices: Choices) -> Family:
    """The one family that `train` is asked for: RBF, unless the options rule it out."""
    families = choices.families
    if "neighbors" in choices.values:
        if len(families) > 1:
            raise InputError(
                "neighbors asks for k-NN, and kernel, C and the like for an SVM. "
                "Give one or the other."
            )
        return "knn"
    return "rbf" if "rbf" in families else families[0]


def named_setting(problem: Problem, family: Family) -> Setting:
    """The setting that the choices name, each by a single value, with defaults for the rest."""
    choices = problem.choices
    values = dict(_DEFAULTS)
    if unit := problem.target_unit:
        values |= {"C": unit, "epsilon": unit / 8}
    values |= {name: named[0] for name, named in choices.values.items()}
    switches = ("recipe", "pca", *(() if family == "knn" else ("class_weight", "virtual")))
    switched = {name: choices.optional(name)[0] for name in switches}
    return problem.setting(
        family,
        scale=problem.scales(switched["recipe"])[0],
        **switched,
        **{name: values[name] for name in problem.options(family)},
    )


def fit_steps(
    problem: Problem, steps: Sequence[Step], resources: Resources, progress: Callable[[float], None]
) -> Pipeline:
    try:
        with reporting(progress):
            return assemble(steps, resources).fit(problem.X, problem.labels.y)
    except ValueError as error:
        raise InputError(f"The model cannot be fitted to {problem.source}: {error}") from error
