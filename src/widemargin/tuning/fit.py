"""Fit one setting to all of a problem's rows."""

from collections.abc import Callable
from typing import Any

from sklearn.pipeline import Pipeline

from widemargin.engine.watch import reporting
from widemargin.errors import InputError
from widemargin.tuning.choices import Choices
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Family
from widemargin.tuning.setting import FAMILY_OPTIONS, Resources, Setting

_DEFAULTS: dict[str, Any] = {"C": 1.0, "gamma": "scale", "degree": 3, "coef0": 0.0}
"""scikit-learn's."""


def named_family(choices: Choices) -> Family:
    """The one family that `train` is asked for: RBF, unless the options rule it out."""
    families = choices.families
    if "neighbors" in choices.values:
        if len(families) > 1:
            raise InputError(
                "neighbors asks for k-NN, and kernel, C, gamma, degree or coef0 for an SVM. "
                "Give one or the other."
            )
        return "knn"
    return "rbf" if "rbf" in families else families[0]


def named_setting(problem: Problem, family: Family) -> Setting:
    """The setting that the choices name, each by a single value, with defaults for the rest."""
    choices = problem.choices
    values = _DEFAULTS | {name: values[0] for name, values in choices.values.items()}
    return Setting(
        family=family,
        scale=problem.scales[0],
        pca=choices.optional("pca")[0],
        class_weight=None if family == "knn" else choices.optional("class_weight")[0],
        **{name: values[name] for name in FAMILY_OPTIONS[family]},
    )


def fit_setting(
    problem: Problem,
    setting: Setting,
    seed: int,
    resources: Resources,
    progress: Callable[[float], None],
) -> Pipeline:
    try:
        with reporting(progress):
            return setting.pipeline(seed, resources).fit(problem.X, problem.y)
    except ValueError as error:
        raise InputError(f"The model cannot be fitted to {problem.source}: {error}") from error
