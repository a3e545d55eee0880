"""Digests of data, settings and code, which tell whether a recorded result still applies.

They are the same in every process, and a parameter that a later release adds changes none.
"""

import dis
import inspect
import io
import json
import pickle
import sys
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, partial
from hashlib import sha256
from importlib import import_module
from itertools import chain
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator

from widemargin.data.table import Table
from widemargin.engine.rows import is_sparse

_NO_EFFECT = frozenset({"n_jobs", "cache_size", "verbose"})
_KNOWN = ("widemargin.", "sklearn.")


def fingerprint(value: Any, without: Collection[str] = ()) -> str:
    """`without` names parameters of estimators to leave out."""
    return sha256(json.dumps(_plain(value, _NO_EFFECT.union(without))).encode()).hexdigest()


def identity(value: Any) -> object:
    """A key, equal for unfitted steps that are sure to act alike. It holds in this process only."""
    match value:
        case BaseEstimator() if _is_its_parameters(value):
            # A clone takes its output's container along too.
            output = getattr(value, "_sklearn_output_config", None)
            return type(value), identity([output, value.get_params(deep=False)])
        case Mapping():
            return frozenset((key, identity(item)) for key, item in value.items())
        case list() | tuple():
            return type(value), *map(identity, value)
        case np.ndarray():
            return fingerprint(value)
        case str() | int() | float() | np.generic():
            return type(value), value
    # A bound method compares its object by `is`, and keeps it alive, as `id` would not.
    return MethodType(id, value) if value is not None else None


def _plain(value: Any, without: frozenset[str]) -> Any:
    plain, kind = partial(_plain, without=without), type(value)
    match value:
        case np.generic():
            return plain(value.item())
        case None | bool() | int() | float() | str():
            return value
        case list() | tuple():
            return list(map(plain, value))
        case Mapping():
            return sorted((repr(plain(key)), plain(item)) for key, item in value.items())
        case np.ndarray() if value.dtype.hasobject:
            return [value.shape, sha256(repr(value.tolist()).encode()).hexdigest()]
        case np.ndarray():
            cells = np.ascontiguousarray(value).reshape(-1).view(np.uint8)
            return [value.shape, value.dtype.str, sha256(cells.data).hexdigest()]
        case Table():
            # An instant is the same in whichever zone it was written.
            fields = tuple(replace(field, utc_offset=None) for field in value.schema.fields)
            return plain(np.asarray(Table(replace(value.schema, fields=fields), value.columns)))
        case _ if is_sparse(value):
            rows = value.tocsr()
            return plain([rows.shape, rows.data, rows.indices, rows.indptr])
        case _ if hasattr(value, "iloc"):
            return plain([list(getattr(value, "columns", ())), value.to_numpy()])
        case BaseEstimator() if _is_its_parameters(value) and kind.__module__.startswith(_KNOWN):
            given = {name: plain(item) for name, item in value.get_params(deep=False).items()}
            names = (n for n in given if n not in without and not _is_default(kind, n, given[n]))
            return [kind.__name__, [(name, given[name]) for name in sorted(names)]]
        case object(_score_func=function, _sign=sign, _kwargs=options, _response_method=method):
            return plain([function, sign, options, method])  # A scorer of scikit-learn's.
    try:
        _CodePickler(file := io.BytesIO()).dump(value)
    except (AttributeError, RecursionError, TypeError, ValueError, pickle.PicklingError):
        return uuid4().hex  # Nothing can show that it is unchanged, so it matches no record.
    return sha256(file.getbuffer()).hexdigest()


class _CodePickler(cloudpickle.Pickler):
    """Writes what functions and classes do, where a pickle would hold only their names.

    The user's code is followed into all that it refers to. A library's counts by its version.
    """

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self._seen: dict[object, int] = {}

    def persistent_id(self, value: Any) -> Any:
        if isinstance(value, FunctionType | type):
            if value in self._seen:
                return self._seen[value]
            self._seen[value] = len(self._seen)
        match value:
            case FunctionType():
                cells = [cell.cell_contents for cell in value.__closure__ or ()]
                used = _release(value.__globals__.get("__name__")) or _globals_used(value)
                return value.__code__, value.__defaults__, value.__kwdefaults__, cells, used
            case CodeType():
                return value.co_code, value.co_consts, value.co_names
            case type():
                members = [
                    (name, member)
                    for name, member in vars(value).items()
                    if callable(member) or not name.startswith(("__", "_abc_"))
                ]
                return value.__qualname__, _release(value.__module__) or (value.__bases__, members)
            case ModuleType():
                return value.__name__, _release(value.__name__)
            case set() | frozenset():
                return sorted(value, key=repr)
            case cached_property():
                return [value.func]
        return [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else None


def _release(module: str | None) -> str | None:
    """The name and version of an installed module, or None for the user's own."""
    package = sys.modules.get(name := (module or "__main__").partition(".")[0])
    folders = Path(getattr(package, "__file__", None) or "").parts
    is_installed = name != "__main__" and {"site-packages", "dist-packages"} & set(folders)
    if is_installed or name == "widemargin" or name in sys.stdlib_module_names:
        return f"{module} {getattr(package, '__version__', '')}"
    return None


def _globals_used(function: FunctionType) -> list[object]:
    """What the names in its code stand for: in its module, and in the user's that it reaches."""
    codes, space = [function.__code__], function.__globals__
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, CodeType)]
    names = sorted({name for code in codes for name in code.co_names if name[:2] != "__"})
    used = [space[name] for name in names if name in space]
    for step in chain.from_iterable(map(dis.get_instructions, codes)):
        for dots in ("", ".") if step.opname == "IMPORT_NAME" else ():
            with suppress(ImportError, TypeError, ValueError):
                used.append(import_module(dots + step.argval, space.get("__package__")))
    modules = set()
    for value in used:
        if isinstance(value, ModuleType) and not (value in modules or _release(value.__name__)):
            modules.add(value)
            used += [vars(value)[name] for name in names if name in vars(value)]
    return used


def _is_its_parameters(estimator: BaseEstimator) -> bool:
    """Whether a clone has nothing but those. That of a FrozenEstimator keeps its fit."""
    return type(estimator).__sklearn_clone__ is BaseEstimator.__sklearn_clone__


def _is_default(kind: type, name: str, described: Any) -> bool:
    """To scikit-learn's estimators, 1 may be a count where 1.0 is a share."""
    default, is_ours = _defaults(kind).get(name, ...), kind.__module__.startswith("widemargin.")
    return bool(described == default) and (is_ours or type(described) is type(default))


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: _plain(p.default, _NO_EFFECT) for p in parameters if p.default is not p.empty}
