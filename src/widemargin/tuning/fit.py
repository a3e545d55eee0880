"""Fit one setting to all of a problem's rows."""

from collections.abc import Callable, Sequence
from typing import Any

from sklearn.pipeline import Pipeline

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.selector import FeatureSelector
from widemargin.engine.watch import reporting
from widemargin.errors import InputError
from widemargin.preprocessing import RangeScaler
from widemargin.search.connection import refitting_on
from widemargin.svm.classifier import SVC
from widemargin.svm.regressor import SVR
from widemargin.tuning.cells import Title
from widemargin.tuning.choices import Choices
from widemargin.tuning.problem import Problem
from widemargin.tuning.resources import Resources
from widemargin.tuning.result import Family
from widemargin.tuning.setting import Setting, Step, assemble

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
    switches = (
        "recipe",
        "select",
        "pca",
        *(() if family == "knn" else ("class_weight", "virtual")),
    )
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
    model, X, y = assemble(steps, resources.threads), problem.X, problem.labels.y
    try:
        with reporting(progress), refitting_on(resources.cluster, len(y)):
            if [step.kind for step in steps] in ([RangeScaler, SVC], [RangeScaler, SVR]):
                model[1].fit(model[0].fit(X)._for_engine(X), y)
                return model
            return model.fit(X, y)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"The model cannot be fitted to {problem.source}: {error}") from error


def selected_features(model: Pipeline, title: Title) -> tuple[str, ...]:
    """Best first. Empty unless the model selects among the user's own features."""
    first = model[0]
    selector = model[1] if isinstance(first, TableEncoder) else first
    if not isinstance(selector, FeatureSelector):
        return ()
    if selector is first:
        return tuple(map(title, selector.ranking_.tolist()))
    names = first.get_feature_names_out([title(at) for at in range(first.n_features_in_)])
    return tuple(names[selector.ranking_])
