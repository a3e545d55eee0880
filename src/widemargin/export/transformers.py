"""The transformers in an ONNX graph."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.columns import warps
from widemargin.columns.encoder import TableEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.selector import FeatureSelector
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind
from widemargin.data.phrases import listed
from widemargin.errors import UnexportableError
from widemargin.export.encoders import encoded
from widemargin.export.inputs import Features
from widemargin.export.parts import scaler_ranges
from widemargin.export.tensor import Value
from widemargin.model.steps import principal_axes
from widemargin.preprocessing import RangeScaler


def transformed(step: BaseEstimator, x: Features) -> Value:
    """What the step's `transform` gives."""
    match step:
        case TextEncoder(schema_=schema):
            names = [schema.feature_titles[at] for at in schema.columns_of(Kind.TEXT)]
            raise UnexportableError(
                f"it reads free text in {listed(names)}, which has no ONNX form. "
                "Tune again with --ignore to leave it out, or predict with widemargin."
            )
        case TableEncoder():
            return encoded(step, x)
        case FeatureSelector():
            return x.matrix.take(step.get_support(indices=True), 1)
        case RangeScaler() | StandardScaler() | MaxAbsScaler():
            return _scaled(step, x.matrix)
        case PCA():
            return (x.matrix - step.mean_.astype(float)) @ principal_axes(step)
        case MetricLearner():
            points = _warped(step, _compressed(step._bins, x.matrix.take(step.columns_, 1)))
            return points if step._mixing is None else points @ points.graph.dense(step._mixing)
    raise UnexportableError(
        f"its step {step!r} has no ONNX form. Train without that step, or apply it yourself and "
        "export a model that is fitted to its output."
    )


def _scaled(scaler: BaseEstimator, x: Value) -> Value:
    ranges = scaler_ranges(scaler)
    origin, factor, low, high = np.zeros((4, scaler.n_features_in_))
    origin[ranges.columns] = ranges.minima
    factor[ranges.columns] = (ranges.upper - ranges.lower) / (ranges.maxima - ranges.minima)
    low[ranges.columns], high[ranges.columns] = ranges.lower, ranges.upper
    values = (x - origin) * factor + low
    return values.clip(low, high) if ranges.clips else values


def _compressed(bins: warps.Bins, x: Value) -> Value:
    """The inverse hyperbolic sine is written out, since onnxruntime has it only in float32."""
    z = (x - bins.centres) / (bins.spreads * warps.LINEAR_RANGE)
    size = np.minimum(abs(z), warps.FARTHEST / warps.LINEAR_RANGE)
    return np.sign(z) * np.log(size + np.sqrt(size * size + 1.0)) * warps.LINEAR_RANGE


def _warped(learner: MetricLearner, x: Value) -> Value:
    """The sum over a column's bins of each one's rise, times the share of it that x has passed."""
    widths, starts = learner._bins.widths.T, learner._bins.edges.T[:-1]
    number, last = np.arange(len(widths))[:, None], np.sum(widths[1:] > 0, axis=0)
    least = np.where(number == 0, -warps.REACH, np.zeros(widths.shape))
    most = (number <= last) + warps.REACH * (number == last)

    def warp(block: Value) -> Value:
        shares = ((block.unsqueeze(1) - starts) / np.where(widths, widths, 1)).clip(least, most)
        return (shares * x.graph.dense(learner._rises.T)).sum(1)

    return x.graph.in_blocks(warp, x, widths.size)
