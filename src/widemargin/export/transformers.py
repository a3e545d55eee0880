"""The transformers in an ONNX graph: one converter for each."""

from functools import singledispatch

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
from widemargin.export.graph import Floats, Graph, Value
from widemargin.export.inputs import Features
from widemargin.export.parts import scaler_ranges
from widemargin.preprocessing import RangeScaler


@singledispatch
def transformed(step: BaseEstimator, graph: Graph, x: Features) -> Value:
    """What the step's `transform` gives."""
    raise UnexportableError(
        f"its step {step!r} has no ONNX form. Train without that step, or apply it yourself and "
        "export a model that is fitted to its output."
    )


transformed.register(TableEncoder, encoded)


@transformed.register(TextEncoder)
def _text(encoder: TextEncoder, graph: Graph, x: Features) -> Value:
    schema = encoder.schema_
    names = [schema.feature_titles[at] for at in schema.columns_of(Kind.TEXT)]
    raise UnexportableError(
        f"it reads free text in {listed(names)}, which has no ONNX form. "
        "Tune again with --ignore to leave it out, or predict with widemargin."
    )


@transformed.register(FeatureSelector)
def _selected(selector: FeatureSelector, graph: Graph, x: Features) -> Value:
    return graph.apply("Gather", x.matrix, selector.get_support(indices=True), axis=1)


@transformed.register(RangeScaler)
@transformed.register(StandardScaler)
@transformed.register(MaxAbsScaler)
def _scaled(scaler: BaseEstimator, graph: Graph, x: Features) -> Value:
    apply, ranges = graph.apply, scaler_ranges(scaler)
    origin, factor, low, high = np.zeros((4, scaler.n_features_in_))
    origin[ranges.columns] = ranges.minima
    factor[ranges.columns] = (ranges.upper - ranges.lower) / (ranges.maxima - ranges.minima)
    low[ranges.columns], high[ranges.columns] = ranges.lower, ranges.upper
    values = apply("Add", apply("Mul", apply("Sub", x.matrix, origin), factor), low)
    return clipped(graph, values, low, high) if ranges.clips else values


@transformed.register(PCA)
def _projected(pca: PCA, graph: Graph, x: Features) -> Value:
    deviations = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(1)
    axes = pca.components_.T / deviations.clip(min=np.finfo(deviations.dtype).eps)
    centred = graph.apply("Sub", x.matrix, pca.mean_.astype(np.float64))
    return graph.apply("MatMul", centred, axes.astype(np.float64))


@transformed.register(MetricLearner)
def _in_the_learnt_metric(learner: MetricLearner, graph: Graph, x: Features) -> Value:
    columns = graph.apply("Gather", x.matrix, learner.columns_, axis=1)
    points = _warped(graph, _compressed(graph, columns, learner._bins), learner)
    if learner._mixing is None:
        return points
    return graph.apply("MatMul", points, graph.dense(learner._mixing))


def _compressed(graph: Graph, x: Value, bins: warps.Bins) -> Value:
    """The inverse hyperbolic sine is written out, since onnxruntime has it only in float32."""
    apply, reach = graph.apply, warps.FARTHEST / warps.LINEAR_RANGE
    z = apply("Div", apply("Sub", x, bins.centres), bins.spreads * warps.LINEAR_RANGE)
    size = apply("Min", apply("Abs", z), reach)
    root = apply("Sqrt", apply("Add", apply("Mul", size, size), 1.0))
    asinh = apply("Mul", apply("Sign", z), apply("Log", apply("Add", size, root)))
    return apply("Mul", asinh, warps.LINEAR_RANGE)


def _warped(graph: Graph, x: Value, learner: MetricLearner) -> Value:
    """The sum over a column's bins of each one's rise, times the share of it that x has passed."""
    apply, widths = graph.apply, learner._bins.widths.T
    starts, rises = learner._bins.edges.T[:-1], graph.dense(learner._rises.T)
    number, last = np.arange(len(widths))[:, None], np.sum(widths[1:] > 0, axis=0)
    least = np.where(number == 0, -warps.REACH, np.zeros(widths.shape))
    most = (number <= last) + warps.REACH * (number == last)

    def warp(block: Value) -> Value:
        offsets = apply("Sub", apply("Unsqueeze", block, [1]), starts)
        shares = clipped(graph, apply("Div", offsets, np.where(widths, widths, 1)), least, most)
        return apply("ReduceSum", apply("Mul", shares, rises), [1], keepdims=0)

    return graph.in_blocks(warp, x, widths.size)


def clipped(graph: Graph, x: Value, low: Floats, high: Floats) -> Value:
    """ONNX's Clip takes only one pair of limits."""
    return graph.apply("Min", graph.apply("Max", x, low), high)
