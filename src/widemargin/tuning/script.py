"""Python lines that fit a run's model again, through public names only."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import import_module
from inspect import signature
from itertools import accumulate
from textwrap import indent

from sklearn.base import BaseEstimator
from sklearn.pipeline import Pipeline

from widemargin.data.records import Dataset
from widemargin.engine.rows import is_sparse
from widemargin.model.steps import fitted_steps, weight_names
from widemargin.tuning.options import OPTIONS
from widemargin.tuning.problem import Problem

_PUBLIC = ("widemargin", "widemargin.images", "sklearn.preprocessing", "sklearn.decomposition")
_NO_EFFECT = {"test", "nested", "threads", "memory", "checkpoint", "client", "scheduler"}
"""On the model."""
_LONGEST_LIST = 30


def reading_lines(path: str, options: Mapping[str, object], data: Dataset, problem: Problem) -> str:
    """A script that reads a file into `X` and `y`, in the form that `problem` has them."""
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    densified = is_sparse(data.rows) and not is_sparse(problem.X)
    as_text = problem.classes.dtype.kind == "U"
    converted = data.y is not None and (data.y.dtype.kind == "U") != as_text
    weights = "" if data.weights is None else "\nsample_weight = data.weights"
    conversion = f".astype({'str' if as_text else 'float'})"
    return (
        "from widemargin import read_dataset\n\n"
        f"data = read_dataset({path!r}{arguments})\n"
        f"X, y = data.X{'.toarray()' * densified}, data.y{conversion * converted}{weights}"
    )


def python_lines(model: Pipeline, problem: Problem, *, has_rule: bool) -> str:
    """A script that leaves the model in `model`: a plain pipeline if that can stand for it.

    `has_rule` says whether the model's answers may differ from those of its last step.
    """
    is_public = all(_home(type(step)) in _PUBLIC for step in fitted_steps(model))
    if has_rule or problem.floor is not None or problem.is_trimmed or not is_public:
        return _tune_call(problem)
    imports: dict[str, set[str]] = defaultdict(set)
    call = _expression(model, imports)
    lines = (f"from {home} import {', '.join(sorted(imports[home]))}\n" for home in sorted(imports))
    names = () if problem.weights is None else weight_names(model)
    weights = "".join(f", {name}=sample_weight" for name in names)
    return f"{''.join(lines)}\nmodel = {call}.fit(X, y{weights})"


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


def _expression(value: object, imports: dict[str, set[str]]) -> str:
    if isinstance(value, Pipeline):
        imports["sklearn.pipeline"].add("make_pipeline")
        return _spread("make_pipeline(", [_expression(step, imports) for step in value], ")")
    if not isinstance(value, BaseEstimator):
        return repr(value)
    kind = type(value)
    imports[_home(kind)].add(kind.__name__)
    arguments = [
        f"{name}={_expression(given, imports)}"
        for name, parameter in signature(kind).parameters.items()
        if name != "n_jobs" and repr(given := getattr(value, name)) != repr(parameter.default)
    ]
    if any("\n" in argument for argument in arguments):
        return _spread(f"{kind.__name__}(", arguments, ")")
    return f"{kind.__name__}({', '.join(arguments)})"


def _home(kind: type) -> str:
    """The outermost package that has the class."""
    homes = accumulate(kind.__module__.split("."), "{}.{}".format)
    return next(home for home in homes if getattr(import_module(home), kind.__name__, None) is kind)


def _spread(opening: str, items: Sequence[str], closing: str) -> str:
    lines = "".join(f"{item},\n" for item in items)
    return f"{opening}\n{indent(lines, '    ')}{closing}"
