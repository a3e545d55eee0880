"""Python lines that fit a setting."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from textwrap import indent

from widemargin.engine.rows import is_sparse
from widemargin.io.records import Dataset
from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import Step


def reading_lines(path: str, options: Mapping[str, object], data: Dataset, problem: Problem) -> str:
    """A script that reads a file into `X` and `y`, in the form that `problem` has them."""
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    densified = is_sparse(data.X) and not is_sparse(problem.X)
    as_text = problem.labels.y.dtype.kind == "U"
    converted = data.y is not None and (data.y.dtype.kind == "U") != as_text
    conversion = f".astype({'str' if as_text else 'float'})"
    return (
        "from widemargin import read_dataset\n\n"
        f"data = read_dataset({path!r}{arguments})\n"
        f"X, y = data.X{'.toarray()' * densified}, data.y{conversion * converted}"
    )


def python_lines(steps: Sequence[Step]) -> str:
    """A script that fits the steps to `X` and `y`, and leaves them in `model`."""
    imports = defaultdict(list, {"sklearn.pipeline": ["make_pipeline"]})
    for kind in _kinds(steps):
        package, module, *_ = kind.__module__.split(".")
        at_top = package == "widemargin" and module != "images"
        imports[package if at_top else f"{package}.{module}"].append(kind.__name__)
    lines = (f"from {home} import {', '.join(sorted(imports[home]))}\n" for home in sorted(imports))
    return f"{''.join(lines)}\nmodel = {_pipeline(steps)}.fit(X, y)"


def _kinds(steps: Sequence[Step]) -> Iterator[type]:
    for step in steps:
        yield step.kind
        yield from _kinds(step.inner)


def _pipeline(steps: Sequence[Step]) -> str:
    return _spread_call("make_pipeline", [_call(step) for step in steps])


def _call(step: Step) -> str:
    arguments = [f"{name}={value!r}" for name, value in step.arguments.items()]
    if step.inner:
        return _spread_call(step.kind.__name__, [_pipeline(step.inner), *arguments])
    return f"{step.kind.__name__}({', '.join(arguments)})"


def _spread_call(name: str, arguments: Sequence[str]) -> str:
    lines = "".join(f"{argument},\n" for argument in arguments)
    return f"{name}(\n{indent(lines, '    ')})"
