"""Python lines that fit a model."""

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
from widemargin.families.sharing import weight_names
from widemargin.tuning.problem import Problem


def reading_lines(path: str, options: Mapping[str, object], data: Dataset, problem: Problem) -> str:
    """A script that reads a file into `X` and `y`, in the form that `problem` has them."""
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    densified = is_sparse(data.rows) and not is_sparse(problem.X)
    as_text = problem.labels.y.dtype.kind == "U"
    converted = data.y is not None and (data.y.dtype.kind == "U") != as_text
    conversion = f".astype({'str' if as_text else 'float'})"
    return (
        "from widemargin import read_dataset\n\n"
        f"data = read_dataset({path!r}{arguments})\n"
        f"X, y = data.X{'.toarray()' * densified}, data.y{conversion * converted}"
    )


def python_lines(model: Pipeline, *, weighted: bool = False, moves_labels: bool = False) -> str:
    """A script that fits the same pipeline to `X` and `y`, and leaves it in `model`."""
    imports: dict[str, set[str]] = defaultdict(set)
    call = _expression(model, imports)
    names = ("positive", "threshold", "costs") * moves_labels + ("floor",)
    if rule := [f"{name}={v!r}" for name in names if (v := getattr(model, name, None)) is not None]:
        imports["widemargin.model.pipeline"].add("TunedPipeline")
        call = _spread("TunedPipeline(", [f"{call}.steps", *rule], ")")
    lines = (f"from {home} import {', '.join(sorted(imports[home]))}\n" for home in sorted(imports))
    weights = "".join(f", {name}=sample_weight" for name in weight_names(model)) * weighted
    return f"{''.join(lines)}\nmodel = {call}.fit(X, y{weights})"


def _expression(value: object, imports: dict[str, set[str]]) -> str:
    if isinstance(value, Pipeline):
        imports["sklearn.pipeline"].add("make_pipeline")
        return _spread("make_pipeline(", [_expression(step, imports) for step in value], ")")
    if isinstance(value, list) and isinstance(value[0], BaseEstimator):
        return _spread("[", [_expression(item, imports) for item in value], "]")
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
