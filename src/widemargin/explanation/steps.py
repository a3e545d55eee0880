"""A pipeline's transformers: those that keep the columns apart, and those that follow."""

import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pyarrow as pa
from numpy.linalg import pinv
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.text import TextEncoder
from widemargin.engine.rows import Floats, Rows, is_sparse
from widemargin.explanation.players import Sources
from widemargin.model.steps import takes_documents
from widemargin.preprocessing import RangeScaler

_COLUMNWISE = (
    RangeScaler,
    SelectorMixin,
    SimpleImputer,
    TfidfTransformer,
    preprocessing.Binarizer,
    preprocessing.KBinsDiscretizer,
    preprocessing.MaxAbsScaler,
    preprocessing.MinMaxScaler,
    preprocessing.OneHotEncoder,
    preprocessing.OrdinalEncoder,
    preprocessing.PowerTransformer,
    preprocessing.QuantileTransformer,
    preprocessing.RobustScaler,
    preprocessing.SplineTransformer,
    preprocessing.StandardScaler,
    preprocessing.TargetEncoder,
)


class Traced(NamedTuple):
    """A step that says from which of its inputs each output is made."""

    transform: Callable[[Floats], Floats]
    inputs: list[list[int]]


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
                rest[:1] = copy(step), _mixing(np.asarray(step._mixing, np.float64))
                rest[0]._mix_by(None)
            names = _names_out(names, rest[0])
            leading.append(rest.pop(0))
    found = re.compile(rf"{mark}(\d+);").findall
    sources = [tuple(sorted(set(map(int, found(name))))) for name in names]
    return leading, rest, sources


def framed(step: Any, X: Rows) -> Any:
    """Numbers as the step was fitted to them: under their names, if they had any."""
    if (names := getattr(step, "feature_names_in_", None)) is None or is_sparse(X):
        return X
    if pandas := sys.modules.get("pandas"):
        return pandas.DataFrame(X, columns=names)
    return pa.table(list(X.T), list(names))


def encodes_levels(steps: Sequence[Any]) -> bool:
    """Whether their output is sparse only to save room, where a text's is so by its nature."""
    inner = [
        part for step in steps for part in (step, *getattr(step, "get_params", dict)().values())
    ]
    encoders = preprocessing.OneHotEncoder | preprocessing.KBinsDiscretizer
    return any(isinstance(part, encoders) for part in inner) and not any(
        map(takes_documents, inner)
    )


def _mixing(matrix: Floats) -> Any:
    """The second half of a `MetricLearner` that mixes its columns."""
    return preprocessing.FunctionTransformer(lambda X: X @ matrix, lambda X: X @ pinv(matrix))


def _names_out(names: list[str], step: Any) -> list[str]:
    match step:
        case Traced():
            return ["".join(names[at] for at in own) for own in step.inputs]
        case Pipeline():
            return reduce(_names_out, (part for _, part in step.steps), names)
        case ColumnTransformer():
            return list(_names_of_parts(step, names))
        case preprocessing.FunctionTransformer(func=None | np.ufunc()):
            return names
        case TableEncoder() | TextEncoder():
            return _encoder_names(step, names)
    if takes_documents(step):
        return names * (getattr(step, "n_features", 0) or len(step.get_feature_names_out()))
    if isinstance(step, _COLUMNWISE) or (isinstance(step, MetricLearner) and step._mixing is None):
        unnamed: Any = copy(step)
        vars(unnamed).pop("feature_names_in_", None)
        return list(unnamed.get_feature_names_out(np.array(names, object)))
    raise NotImplementedError("The step mixes its columns, or nothing shows that it does not.")


def _names_of_parts(step: ColumnTransformer, names: list[str]) -> Iterator[str]:
    """Whatever a part makes of a single column is that column's."""
    for name, part, _ in step.transformers_:
        own = [names[at] for at in step._transformer_to_input_indices[name]]
        if count := step.output_indices_[name].stop - step.output_indices_[name].start:
            yield from own * count if len(own) == 1 else _names_out(own, part)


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
