"""Export as ONNX, with the preprocessing inside.

The graph uses standard operators in float64. ONNX's own SVM operators hold float32 coefficients,
which changes answers when C is large.
"""

import json
from pathlib import Path

import numpy as np

from widemargin.engine.machine import Machine, class_pairs
from widemargin.engine.parts import Parts, Projection, Ranges, UnexportableError
from widemargin.engine.probability import LEAST_PROBABILITY, Sigmoids
from widemargin.engine.rows import dense
from widemargin.export.graph import Graph, Value
from widemargin.export.kernels import kernel_values
from widemargin.io.atomic import atomic_write
from widemargin.io.records import Layout

# Protocol Buffers stop at 2 GiB. The rest is left for all but the large matrices.
_MOST_BYTES = 2**31 - 2**26
_SQUARINGS = 14


def write_onnx(parts: Parts, layout: Layout, path: Path) -> None:
    _check_size(parts, layout.n_features)
    graph = Graph()
    x = graph.as_float64(graph.input("X", np.float32, layout.n_features))
    width = layout.n_features
    for step in parts.steps:
        if isinstance(step, Projection):
            x = graph.apply("MatMul", graph.apply("Sub", x, step.mean), step.axes)
            width = step.axes.shape[1]
        else:
            x = _scaled(graph, x, step, width)
    values = _decisions(graph, x, parts.machine, width)
    if len(parts.classes):
        _classify(graph, values, parts)
    elif parts.formulation == "one_class":
        is_inside = graph.apply("Greater", graph.apply("Squeeze", values, [1]), 0.0)
        graph.output("label", graph.apply("Where", is_inside, 1, -1), np.int64)
        graph.output("scores", values, np.float64, 1)
    else:
        graph.output("value", graph.apply("Squeeze", values, [1]), np.float64)

    facts = {"feature_names": layout.feature_names, "classes": parts.classes.tolist()}
    contents = graph.serialised({key: json.dumps(value) for key, value in facts.items() if value})
    with atomic_write(path) as file:
        file.write(contents)


def _check_size(parts: Parts, width: int) -> None:
    """The graph's matrices are dense, whatever the model's are."""
    machine, cells = parts.machine, 0
    for step in parts.steps:
        if isinstance(step, Projection):
            cells, width = cells + step.axes.size, step.axes.shape[1]
    n_support, n_pairs = len(machine.support), len(machine.intercept)
    if machine.kernel.kind == "linear":
        cells += width * n_pairs
    else:
        cells += n_support * (n_pairs + width * (machine.kernel.kind != "precomputed"))
    if (size := 8 * (cells + n_pairs * len(parts.classes))) > _MOST_BYTES:
        raise UnexportableError(
            f"it would take {size / 2**30:,.1f} GiB, and an ONNX file holds under 2 GiB. "
            "Use --format libsvm, which is sparse."
        )


def _scaled(graph: Graph, x: Value, ranges: Ranges, width: int) -> Value:
    origin, factor, base = np.zeros((3, width))
    origin[ranges.columns] = ranges.minima
    factor[ranges.columns] = (ranges.upper - ranges.lower) / (ranges.maxima - ranges.minima)
    base[ranges.columns] = ranges.lower
    x = graph.apply("Add", graph.apply("Mul", graph.apply("Sub", x, origin), factor), base)
    if not ranges.clips:
        return x
    low, high = np.zeros((2, width))
    low[ranges.columns], high[ranges.columns] = ranges.lower, ranges.upper
    return graph.apply("Min", graph.apply("Max", x, low), high)


def _decisions(graph: Graph, x: Value, machine: Machine, width: int) -> Value:
    """The decision values, as [row][pair]."""
    if len(machine.support) == 0:
        terms, weights = x, np.zeros((width, len(machine.intercept)))
    elif machine.kernel.kind == "linear":
        terms, weights = x, dense(machine.linear_weights()).T
    else:
        terms, weights = kernel_values(graph, x, machine), dense(machine.pair_coef)
    return graph.apply("Add", graph.apply("MatMul", terms, weights), machine.intercept)


def _classify(graph: Graph, values: Value, parts: Parts) -> None:
    apply, n_classes = graph.apply, len(parts.classes)
    first, second = (np.eye(n_classes)[side] for side in class_pairs(n_classes))
    # Every pair votes for its second class, unless a positive value moves that vote to its first.
    moved = apply("MatMul", graph.as_float64(apply("Greater", values, 0.0)), first - second)
    winners = apply("ArgMax", apply("Add", moved, second.sum(axis=0)), axis=1, keepdims=0)
    labels = parts.classes
    if labels.dtype.kind in "OU":
        labels = labels.astype(str).astype(object)
    graph.output("label", apply("Gather", labels, winners), labels.dtype)
    scores = apply("Neg", values) if n_classes == 2 else values
    graph.output("scores", scores, np.float64, len(first))
    if parts.sigmoids:
        chances = _probabilities(graph, values, parts.sigmoids, n_classes)
        graph.output("probabilities", chances, np.float64, n_classes)


def _probabilities(graph: Graph, values: Value, sigmoids: Sigmoids, k: int) -> Value:
    """Pairwise coupling, with no loop and no inverse, which ONNX lacks.

    The p that minimises p'Qp and sums to 1 is proportional to A^-1 1, where A = Q + 11'/k. No
    eigenvalue of A passes 2k, so with M = I - A/2k, it is proportional to (I + M)(I + M^2)(I + M^4)
    ... 1. Each factor doubles the terms of that geometric series.
    """
    apply = graph.apply
    wins = apply("Sigmoid", apply("Sub", apply("Mul", values, -sigmoids.a), sigmoids.b))
    wins = apply("Clip", wins, LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    # r[i, j] is the chance that i beats j. Its diagonal picks the zeros at the end.
    first, second = class_pairs(k)
    places = np.full((k, k), 2 * len(first))
    places[first, second], places[second, first] = np.arange(2 * len(first)).reshape(2, -1)
    chances = apply("Concat", wins, apply("Sub", 1.0, wins), apply("Mul", wins, 0.0), axis=1)
    r, transposed = (apply("Gather", chances, each, axis=1) for each in (places, places.T))
    diagonal = apply("Mul", apply("ReduceSumSquare", r, [1]), np.eye(k))
    q = apply("Sub", diagonal, apply("Mul", r, transposed))

    power = apply("Sub", np.eye(k) - 1 / (2 * k**2), apply("Div", q, 2.0 * k))
    p = apply("Add", apply("ReduceSum", power, [2]), 1.0)
    for _ in range(_SQUARINGS):
        power = apply("MatMul", power, power)
        p = apply("Add", p, apply("MatMul", power, p))
    p = apply("Squeeze", p, [2])
    return apply("Div", p, apply("ReduceSum", p, [1]))
