"""Export as ONNX, from the raw columns to the label.

The graph uses standard operators in float64. ONNX's own SVM operators hold float32 coefficients,
which changes answers when C is large.
"""

import json
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
import onnx
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from widemargin.columns.metric import MetricLearner
from widemargin.data.fields import Schema
from widemargin.data.phrases import listed, prefix
from widemargin.data.records import Layout
from widemargin.export.graph import Graph
from widemargin.export.inputs import Features, column_inputs, filled, matrix_input
from widemargin.export.parts import SCALERS, scaler_ranges
from widemargin.export.predictors import Response, response
from widemargin.export.transformers import transformed
from widemargin.model.steps import each_transformed
from widemargin.model.structure import Model
from widemargin.svm.base import SupportVectorMachine

_MOST_SPREADS_FROM_ZERO = 2**14
"""Further out, float32 rounds a value by over a thousandth of its column's spread."""


def onnx_model(
    fitted: BaseEstimator, layout: Layout, *, by_column: bool | None = None
) -> onnx.ModelProto:
    """The graph has an input for each column, or else one matrix. Raises UnexportableError."""
    model = Model.of(fitted)
    schema, leaves = layout.schema or model.schema, list(model.leaves())
    if by_column is None:
        is_table = schema is not None and (schema.has_names or not schema.is_numeric)
        is_svm = isinstance(model.estimator, SupportVectorMachine) and not model.links
        is_plain = is_svm and all(isinstance(step, SCALERS | PCA) for step in model.steps)
        by_column = is_table and not is_plain
    if by_column:
        schema = schema or Schema.of_numbers(layout.n_features)
        graph = Graph(reserved=[*map(schema.title, schema.feature_positions)])
        x = column_inputs(graph, schema)
    else:
        graph = Graph()
        dtype = np.float64 if any(map(_is_too_fine_for_float32, leaves)) else np.float32
        x = matrix_input(graph, layout.n_features, schema, dtype)
    if layout.means:
        x = Features(filled(x.matrix, layout.means))
    chains = [leaf.steps for leaf in leaves]
    rows = each_transformed(x, chains, lambda step, own: Features(transformed(step, own)))
    features = dict(zip(leaves, rows, strict=True))
    facts: dict[str, object] = {"feature_names": titles} if (titles := layout.feature_names) else {}
    names = getattr(fitted, "targets", [""])
    for name, own in zip(names, model.members if any(names) else [model], strict=True):
        classes, start = np.asarray(getattr(own.fitted, "classes_", ())), prefix(name)
        _add_outputs(graph, response(own, features), classes, start)
        facts |= {f"{start}classes": classes.tolist()} if len(classes) else {}
        if (rule := own.rule) and rule.positive is not None:
            facts[f"{start}positive"] = classes.item(rule.positive)
            facts[f"{start}threshold"] = rule.threshold
    return graph.model({key: json.dumps(value) for key, value in facts.items()})


def signature(model: onnx.ModelProto) -> Iterator[str]:
    """For people: the inputs of each type, and the outputs."""
    names = defaultdict(list)
    for each in model.graph.input:
        dtype = onnx.helper.tensor_dtype_to_np_dtype(each.type.tensor_type.elem_type)
        kind = "string" if dtype.hasobject else dtype.name
        names[f"{kind} {each.doc_string}".strip()].append(each.name)
    yield from (f"Inputs, as {kind}: {listed(own)}" for kind, own in names.items())
    yield f"Outputs: {listed([each.name for each in model.graph.output])}"


def _is_too_fine_for_float32(leaf: Model) -> bool:
    """Whether it magnifies a column that varies little for its size, as Unix times do."""
    for step in (*leaf.steps, getattr(leaf.estimator, "metric_", None)):
        if isinstance(step, MetricLearner):
            centres, spreads = step._bins.centres, step._bins.spreads
        elif isinstance(step, SCALERS):
            ranges = scaler_ranges(step)
            centres, spreads = ranges.minima, (ranges.maxima - ranges.minima) / 2
        else:
            continue
        if (np.abs(centres) > _MOST_SPREADS_FROM_ZERO * spreads).any():
            return True
    return False


def _add_outputs(graph: Graph, found: Response, classes: NDArray[np.generic], start: str) -> None:
    if not found.winners:
        shape = [found.width] if found.width > 1 else []
        graph.output(
            f"{start}value", found.values if shape else found.values.take(0, 1), float, *shape
        )
        return
    labels = classes if len(classes) else np.array([-1, 1])  # Of a one-class SVM.
    if labels.dtype.kind in "OU":
        labels = labels.astype(str).astype(object)
    graph.output(f"{start}label", found.winners.look_up(labels), labels.dtype)
    graph.output(f"{start}scores", found.values, float, found.width)
    if found.probabilities:
        graph.output(f"{start}probabilities", found.probabilities, float, len(labels))
