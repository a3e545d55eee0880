"""What a program can see of an estimator, a function or a command, as data that JSON can hold."""

import inspect
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.jsonl"))
METHODS = [
    *("predict", "predict_proba", "decision_function", "score_samples", "transform"),
    *("kneighbors", "radius_neighbors", "get_feature_names_out"),
]


def frame(table):
    """A column of text and three of numbers, under names."""
    return pd.DataFrame(table, columns=list("abcd")).astype(dict.fromkeys("bcd", float))


def responses(model, X):
    """What each of a model's methods gives for some rows."""
    found = {}
    for name in METHODS:
        if hasattr(model, name) and (
            name != "get_feature_names_out" or hasattr(model, "transform")
        ):
            answer = getattr(model, name)(*([] if name == "get_feature_names_out" else [X]))
            parts = answer if isinstance(answer, tuple | list) else [answer]
            found |= {f"{name}[{place}]": _flat(part) for place, part in enumerate(parts)}
    return found


def fitted_attributes(model):
    """The values of those that are numbers, text or arrays, and None for the others."""
    names = [name for name in dir(model) if name.endswith("_") and not name.startswith("_")]
    values = {name: getattr(model, name) for name in names if hasattr(model, name)}
    plain = (int, float, str, np.ndarray, np.generic)
    return {
        name: _flat(value) if isinstance(value, plain) and "time" not in name else None
        for name, value in values.items()
    }


def _flat(values):
    values = values.toarray() if sparse.issparse(values) else np.asarray(values)
    if values.dtype == object and values.size and isinstance(values.flat[0], np.ndarray):
        values = np.concatenate(values)
    return values.ravel().tolist()


def parameters(function):
    """Each parameter's name, kind and default. The default is None if it must be given."""
    return [
        [each.name, each.kind.name, None if each.default is each.empty else repr(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def methods(cls):
    """The public methods that widemargin defines, rather than inherits from scikit-learn."""
    ours = (base for base in cls.__mro__ if base.__module__.startswith("widemargin"))
    names = {name for base in ours for name in vars(base) if not name.startswith("_")}
    found = {name: getattr(cls, name, None) for name in sorted(names)}
    return {
        name: method
        for name, method in found.items()
        if inspect.isfunction(method) and not name.endswith("_request")
    }


@cache
def commands():
    """For each command, what each flag takes. Arguments go by their positions."""
    from widemargin.cli import app

    found = {}
    for name, command in app.commands.items():
        flags = found[name] = {}
        for place, each in enumerate(command.params):
            is_option = each.param_type_name == "option"
            for flag in [*each.opts, *each.secondary_opts] if is_option else [f"argument {place}"]:
                flags[flag] = {
                    "takes_value": not getattr(each, "is_flag", False),
                    "repeats": each.multiple or each.nargs < 0,
                    "required": each.required,
                }
    return found
