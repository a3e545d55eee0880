"""A pipeline's transformers: those that keep the columns apart, and those that follow."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.engine.rows import Floats
from widemargin.explanation.players import Sources
from widemargin.model.vectorizers import takes_documents
from widemargin.preprocessing import RangeScaler

_COLUMNWISE = (
    RangeScaler,
    SelectorMixin,
    SimpleImputer,
    TfidfTransformer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.StandardScaler,
)


class Traced(NamedTuple):
    """A step that says from which of its inputs each output is made."""

    transform: Callable[[Floats], Floats]
    inputs: list[list[int]]


class Mixing(NamedTuple):
    """The second half of a `MetricLearner` that mixes its columns."""

    matrix: Floats

    def transform(self, X: Floats) -> Floats:
        return X @ self.matrix

    def inverse_transform(self, X: Floats) -> Floats:
        return X @ np.linalg.pinv(self.matrix)


def split_steps(
    steps: Sequence[Any], columns: Sequence[int]
) -> tuple[list[Any], list[Any], list[Sources]]:
    """The leading steps whose every output can be traced to its columns, the rest, and the sources
    of each feature between the two. `columns` has the column of each input."""
    # The columns get names that no category or word can contain, and the steps name their outputs.
    mark, leading = uuid4().hex, []
    names, rest = [f"{mark}{column};" for column in columns], list(steps)
    with suppress(NotImplementedError):
        while rest:
            if isinstance(step := rest[0], MetricLearner) and step._mixing is not None:
                rest[:1] = copy(step), Mixing(np.asarray(step._mixing, np.float64))
                rest[0]._mixing = None
            names = _names_out(names, rest[0])
            leading.append(rest.pop(0))
    found = re.compile(rf"{mark}(\d+);").findall
    sources = [tuple(sorted(set(map(int, found(name))))) for name in names]
    return leading, list(map(unnamed, rest)), sources


def unnamed(step: Any) -> Any:
    """A copy that takes and gives bare arrays."""
    bare = copy(step)
    for name in ("feature_names_in_", "_sklearn_output_config"):
        getattr(bare, "__dict__", {}).pop(name, None)
    return bare


def _names_out(names: list[str], step: Any) -> list[str]:
    match step:
        case Traced():
            return ["".join(names[at] for at in own) for own in step.inputs]
        case Pipeline():
            return reduce(_names_out, (part for _, part in step.steps), names)
        case ColumnTransformer():
            return [
                output
                for name, part, _ in step.transformers_
                if part != "drop" and (own := step._transformer_to_input_indices[name])
                for output in _names_out([names[at] for at in own], part)
            ]
        case preprocessing.FunctionTransformer(func=None):
            return names
        case TableEncoder() | TextEncoder():
            return _encoder_names(step, names)
    if takes_documents(step):
        return names * len(step.get_feature_names_out())
    if isinstance(step, _COLUMNWISE) or (isinstance(step, MetricLearner) and step._mixing is None):
        return list(unnamed(step).get_feature_names_out(np.array(names, object)))
    raise NotImplementedError("The step mixes its columns, or nothing shows that it does not.")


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
