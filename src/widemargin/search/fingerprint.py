"""Digests of data and settings, which tell whether a recorded result still applies.

They are the same in every process, and a parameter that a later release adds changes none.
"""

import inspect
import json
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cache, partial
from hashlib import sha256
from typing import Any

import cloudpickle
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.metrics._scorer import _PassthroughScorer, _Scorer

from widemargin.data.table import Table
from widemargin.engine.rows import is_sparse
from widemargin.search.preprocessor import is_determined_by_parameters
from widemargin.validation.metrics import METRICS, Metric

_NO_EFFECT = frozenset({"n_jobs", "cache_size", "verbose"})


def fingerprint(value: Any, without: Collection[str] = ()) -> str:
    """`without` names parameters of estimators to leave out."""
    return sha256(json.dumps(_plain(value, _NO_EFFECT.union(without))).encode()).hexdigest()


def _plain(value: Any, without: frozenset[str]) -> Any:
    plain = partial(_plain, without=without)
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
        case BaseEstimator() if _is_described_by_parameters(value):
            kind: type = type(value)
            defaults = _defaults(kind)
            given = {
                name: described
                for name, item in value.get_params(deep=False).items()
                if name not in without and (described := plain(item)) != defaults.get(name, ...)
            }
            return [kind.__name__, sorted(given.items())]
        case Metric() if value is METRICS.get(value.name):
            return _described_as_in_version_1(value)
        case _PassthroughScorer():
            return "score"
        case _Scorer():
            return plain([value._score_func, value._sign, value._kwargs, value._response_method])
    # A library's function counts by its name, and one of the user's script by its code.
    return sha256(cloudpickle.dumps(value, protocol=5)).hexdigest()


def _is_described_by_parameters(estimator: BaseEstimator) -> bool:
    is_known = type(estimator).__module__.startswith(("widemargin.", "sklearn."))
    return is_known and is_determined_by_parameters(estimator)


def _described_as_in_version_1(metric: Metric) -> list[object]:
    """As a scikit-learn scorer, whose function was pickled by the name that it had then."""
    name = metric.name.encode()
    frame = b"\x8c\x18widemargin.tuning.scores\x94\x8c%c%b\x94\x93\x94." % (len(name), name)
    pickled = b"\x80\x05\x95" + len(frame).to_bytes(8, "little") + frame
    methods = ["decision_function", "predict_proba"] if metric.reads == "decisions" else "predict"
    return [sha256(pickled).hexdigest(), 1, [], methods]


@cache
def _defaults(kind: type) -> dict[str, Any]:
    parameters = inspect.signature(kind).parameters.values()
    return {p.name: _plain(p.default, _NO_EFFECT) for p in parameters if p.default is not p.empty}
