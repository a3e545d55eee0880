"""Python lines that fit a run's model again, through public names only."""

import sys
from importlib import import_module
from itertools import accumulate
from textwrap import indent

from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from widemargin.data.grouping import grouped
from widemargin.engine.rows import is_sparse
from widemargin.model.steps import fitted_steps, weight_names
from widemargin.tuning.options import OPTIONS
from widemargin.tuning.problem import Problem

_PUBLIC = {"widemargin", "widemargin.images", "sklearn.preprocessing", "sklearn.decomposition"}
_NO_EFFECT = {"test", "nested", "threads", "memory", "checkpoint", "client", "scheduler"}
"""On the model."""
_LONGEST_LIST = 30


def python_lines(model: Pipeline, problem: Problem, *, has_rule: bool) -> str:
    """A script that leaves the model in `model`: a plain pipeline if that can stand for it.

    `has_rule` says whether the model's answers may differ from those of its last step.
    """
    is_plain = not (has_rule or problem.floor is not None or problem.is_altered)
    lines = (is_plain and _pipeline_call(model, problem)) or _tune_call(problem)
    return f"{problem.options.loading}\n\n{lines}".lstrip()


@config_context(print_changed_only=True)
def _pipeline_call(model: Pipeline, problem: Problem) -> str:
    """Empty if a step is private, or has too long a parameter for scikit-learn to write it out."""
    homes = grouped({type(step) for step in fitted_steps(model)}, _home)
    if not homes.keys() <= _PUBLIC:
        return ""
    threads = {name: None for name in model.get_params() if name.endswith("__n_jobs")}
    steps = "".join(f"{s.__repr__(sys.maxsize)},\n" for s in clone(model).set_params(**threads))
    if "..." in steps:
        return ""
    imports = {home: sorted(kind.__name__ for kind in kinds) for home, kinds in homes.items()}
    imports["sklearn.pipeline"] = ["Pipeline"] * ("Pipeline(" in steps) + ["make_pipeline"]
    lines = "".join(f"from {home} import {', '.join(imports[home])}\n" for home in sorted(imports))
    X = "X.toarray()" if problem.came_sparse and not is_sparse(problem.X) else "X"
    names = () if problem.weights is None else weight_names(model)
    weights = "".join(f", {name}=sample_weight" for name in names)
    return f"{lines}\nmodel = make_pipeline(\n{indent(steps, '    ')}).fit({X}, y{weights})"


def _tune_call(problem: Problem) -> str:
    """An argument that has no literal, such as an array, stands as a variable of its own name."""
    arguments = [problem.options.inputs]
    for name, value in problem.options.keywords.items():
        usual = getattr(OPTIONS.get(name), "default", None)
        is_empty = isinstance(value, tuple) and not value
        if name not in _NO_EFFECT and value is not usual and not is_empty:
            arguments.append(f"{name}={value!r}" if _is_literal(value) else f"{name}={name}")
    return f"from widemargin import tune\n\nmodel = tune({', '.join(arguments)}).model"


def _is_literal(value: object) -> bool:
    if isinstance(value, list | tuple | dict):
        items = [*value, *(value.values() if isinstance(value, dict) else ())]
        return len(items) <= _LONGEST_LIST and all(map(_is_literal, items))
    return value is None or type(value) in (str, int, float, bool)


def _home(kind: type) -> str:
    """The outermost package that has the class."""
    homes = accumulate(kind.__module__.split("."), "{}.{}".format)
    return next(home for home in homes if getattr(import_module(home), kind.__name__, None) is kind)
