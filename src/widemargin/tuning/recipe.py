"""Python lines that fit a setting."""

from collections import defaultdict
from collections.abc import Mapping

from widemargin.io.records import Dataset
from widemargin.tuning.features import is_sparse
from widemargin.tuning.problem import Problem
from widemargin.tuning.setting import Setting


def reading_lines(path: str, options: Mapping[str, object], data: Dataset, problem: Problem) -> str:
    """A script that reads a file into `X` and `y`, in the form that `problem` has them."""
    arguments = "".join(f", {name}={value!r}" for name, value in options.items())
    densified = is_sparse(data.X) and not is_sparse(problem.X)
    as_text = data.y is not None and data.y.dtype.kind != problem.y.dtype.kind
    return (
        "from widemargin import read_dataset\n\n"
        f"data = read_dataset({path!r}{arguments})\n"
        f"X, y = data.X{'.toarray()' * densified}, data.y{'.astype(str)' * as_text}"
    )


def python_lines(setting: Setting, seed: int) -> str:
    """A script that fits the setting to `X` and `y`, and leaves it in `model`."""
    imports = defaultdict(list, {"sklearn.pipeline": ["make_pipeline"]})
    calls = []
    for step in setting.steps(seed):
        package, *modules = step.kind.__module__.split(".")
        home = package if package == "widemargin" else f"{package}.{modules[0]}"
        imports[home].append(step.kind.__name__)
        arguments = ", ".join(f"{name}={value!r}" for name, value in step.arguments.items())
        calls.append(f"    {step.kind.__name__}({arguments}),")
    return "\n".join(
        [
            *(f"from {home} import {', '.join(sorted(imports[home]))}" for home in sorted(imports)),
            "",
            "model = make_pipeline(",
            *calls,
            ").fit(X, y)",
        ]
    )
