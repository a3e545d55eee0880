"""A pipeline's transformers: those that keep the columns apart, and those that follow."""

import re
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import dataclass, replace
from typing import Any
from uuid import uuid4

import numpy as np
from sklearn import preprocessing
from sklearn.base import BaseEstimator
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.explanation.players import Floats, Sources
from widemargin.model.vectorizers import takes_documents
from widemargin.preprocessing import RangeScaler

_COLUMNWISE = (
    MetricLearner,
    RangeScaler,
    SelectorMixin,
    SimpleImputer,
    TableEncoder,
    TextEncoder,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


@dataclass(frozen=True, eq=False)
class Mixing:
    """The second half of a `MetricLearner` that mixes its columns."""

    matrix: Floats

    def transform(self, X: Floats) -> Floats:
        return X @ self.matrix

    def inverse_transform(self, X: Floats) -> Floats:
        return X @ np.linalg.pinv(self.matrix)


def split_steps(steps: Sequence[BaseEstimator]) -> tuple[list[Any], list[Any]]:
    """The leading steps whose every output can be traced to its columns, and the rest."""
    parts = [part for step in steps for part in _halves(step)]
    count = next((at for at, part in enumerate(parts) if not _is_columnwise(part)), len(parts))
    return parts[:count], [unnamed(part) for part in parts[count:]]


def trace_sources(steps: Sequence[BaseEstimator], columns: Sequence[int]) -> list[Sources]:
    """For each output of columnwise steps, given the column of each input."""
    # The columns get names that no category or word can contain, and the steps name their outputs.
    mark = uuid4().hex
    names = [f"{mark}{column};" for column in columns]
    for step in steps:
        names = _names_out(step, names)
    found = re.compile(rf"{mark}(\d+);").findall
    return [tuple(sorted(set(map(int, found(name))))) for name in names]


def unnamed(step: Any) -> Any:
    """A copy that takes and gives bare arrays."""
    bare = copy(step)
    for name in ("feature_names_in_", "_sklearn_output_config"):
        vars(bare).pop(name, None)
    return bare


def _halves(step: BaseEstimator) -> Iterator[Any]:
    if isinstance(step, MetricLearner) and step._mixing is not None:
        warps = copy(step)
        warps._mixing = None
        yield from (warps, Mixing(np.asarray(step._mixing, np.float64)))
    else:
        yield step


def _is_columnwise(step: Any) -> bool:
    if isinstance(step, Pipeline):
        return all(_is_columnwise(part) for _, part in step.steps)
    if isinstance(step, ColumnTransformer):
        return all(_is_columnwise(part) for part, _ in _branches(step))
    if isinstance(step, preprocessing.FunctionTransformer):
        return step.func is None
    if isinstance(step, MetricLearner):
        return step._mixing is None
    is_known = isinstance(step, (*_COLUMNWISE, TfidfTransformer)) or takes_documents(step)
    return is_known or getattr(step, "is_columnwise", False)


def _names_out(step: Any, names: list[str]) -> list[str]:
    if isinstance(step, Pipeline):
        for _, part in step.steps:
            names = _names_out(part, names)
        return names
    if isinstance(step, ColumnTransformer):
        outputs = (_names_out(part, [names[at] for at in own]) for part, own in _branches(step))
        return [name for branch in outputs for name in branch]
    if isinstance(step, preprocessing.FunctionTransformer):
        return names
    if takes_documents(step):
        return names * len(step.get_feature_names_out())
    if hasattr(step, "schema_"):
        return _encoder_names(step, names)
    return list(unnamed(step).get_feature_names_out(np.array(names, object)))


def _encoder_names(encoder: Any, names: list[str]) -> list[str]:
    """An encoder takes the names from its schema, where a vector is one field."""
    schema, renamed = encoder.schema_, copy(encoder)
    fields = list(schema.fields)
    starts = np.cumsum([0, *(field.size for field in schema.features)])
    # A table brings only its features. An array also has the columns that were left out.
    places = starts if starts[-1] == len(names) else schema.feature_positions
    for position, place in zip(schema.feature_positions, places, strict=False):
        fields[position] = replace(fields[position], name=names[place])
    renamed.schema_ = replace(schema, fields=tuple(fields))
    return list(renamed.get_feature_names_out())


def _branches(step: ColumnTransformer) -> Iterator[tuple[BaseEstimator, list[int]]]:
    for name, part, _ in step.transformers_:
        if part != "drop" and (inputs := step._transformer_to_input_indices[name]):
            yield part, inputs
