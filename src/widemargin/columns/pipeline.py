"""A fitted pipeline that remembers its training table."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, Self

import numpy as np
import pyarrow as pa  # type: ignore[import-untyped]
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, clone
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from widemargin.data.fields import Schema
from widemargin.data.frames import TableLike, apply_schema, is_frame
from widemargin.data.summary import Novelties
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse


def _under_the_schema(name: str) -> Any:
    """Pipeline's method of this name, given rows that have been read as in training."""

    def method(self: "TablePipeline", X: TableLike, *args: object, **params: object) -> Any:
        inherited: Callable[..., Any] = getattr(super(TablePipeline, self), name)
        return inherited(self._rows(X), *args, **params)

    method.__name__, method.__doc__ = name, getattr(Pipeline, name).__doc__
    return available_if(lambda self: hasattr(super(TablePipeline, self), name))(method)


class TablePipeline(Pipeline):
    """A Pipeline that matches a frame's columns by name, and reads them as it did in training.

    Its steps are the plain pipeline's. A clone, or a new fit, forgets the table.
    """

    schema_: Schema | None = None
    feature_means_: tuple[float, ...] | None = None
    """What fills a gap, if no step does."""

    predict = _under_the_schema("predict")
    predict_proba = _under_the_schema("predict_proba")
    predict_log_proba = _under_the_schema("predict_log_proba")
    decision_function = _under_the_schema("decision_function")
    score = _under_the_schema("score")
    score_samples = _under_the_schema("score_samples")
    transform = _under_the_schema("transform")

    @classmethod
    def of(cls, model: Pipeline, schema: Schema | None, means: tuple[float, ...] | None) -> Self:
        wrapped = copy(model) if isinstance(model, cls) else cls(**model.get_params(deep=False))
        wrapped.schema_, wrapped.feature_means_ = schema, means
        return wrapped

    def fit(self, X: TableLike, y: ArrayLike | None = None, **params: object) -> Self:
        self.schema_ = self.feature_means_ = None
        super().fit(X, y, **params)
        return self

    @property
    def feature_names_in_(self) -> Any:
        if self.schema_ and self.schema_.has_names:
            return np.array(self.schema_.feature_titles, object)
        return super().feature_names_in_

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Any:
        if input_features is None and not hasattr(self[0], "schema_"):
            input_features = getattr(self, "feature_names_in_", None)
        return super().get_feature_names_out(input_features)

    def __getitem__(self, index: int | str | slice) -> Any:
        part = super().__getitem__(index)
        if isinstance(index, slice) and part.steps[:1] == self.steps[:1]:
            return self.of(part, self.schema_, self.feature_means_)
        return part

    def __sklearn_clone__(self) -> Pipeline:
        return clone(self._plain())

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return str(self._plain().__repr__(N_CHAR_MAX))

    def _plain(self) -> Pipeline:
        return Pipeline(**self.get_params(deep=False))

    def _rows(self, X: TableLike) -> Any:
        schema, first = self.schema_, self.steps[0][1]
        if schema is None or is_sparse(X):
            return X
        if schema.takes_as_it_is(X):
            return model_rows(X, self.feature_means_)
        table = apply_schema(X, schema)
        if table is not X:
            (novelties := Novelties(schema)).add(table)
            for warning in novelties.warnings():
                warnings.warn(warning, stacklevel=3)
        rows = model_rows(table, self.feature_means_)
        if is_frame(X) and hasattr(first, "feature_names_in_") and not hasattr(first, "schema_"):
            return pa.table(list(np.asarray(rows).T), list(first.feature_names_in_))
        return rows


def remembering(
    model: BaseEstimator, schema: Schema | None, means: tuple[float, ...] | None
) -> BaseEstimator:
    """A pipeline as a TablePipeline, where that adds anything. Any other model as it is."""
    if schema is None or not isinstance(model, Pipeline):
        return model
    is_needless = hasattr(model[0], "schema_") and not schema.has_names
    return model if is_needless else TablePipeline.of(model, schema, means)


def model_rows(rows: Table | Rows, means: Sequence[float] | None) -> Table | Rows:
    """Rows as a model's first step takes them. It has `means` if it has no encoder."""
    if isinstance(rows, Table) and rows.schema.is_numeric:
        rows = np.asarray(rows)
    has_gaps = isinstance(rows, np.ndarray) and rows.size and np.isnan(rows.min())
    return (
        np.where(np.isnan(rows), np.array(means, rows.dtype), rows) if means and has_gaps else rows
    )
