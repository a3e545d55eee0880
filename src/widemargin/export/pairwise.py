"""From the decision values of an SVM's class pairs to its probabilities, in ONNX."""

import numpy as np

from widemargin.engine.machine import class_pairs
from widemargin.engine.probability import COUPLING_TOLERANCE, LEAST_PROBABILITY, Sigmoids
from widemargin.export.graph import Value, hstack, tensor_type


def by_class(wins: Value, losses: Value, own: float, k: int) -> Value:
    """As [row][class][other class], from each pair's values for its first and its second class."""
    first, second = class_pairs(k)
    places = np.full((k, k), 2 * len(first))
    places[first, second], places[second, first] = np.arange(2 * len(first)).reshape(2, -1)
    return hstack(wins, losses).apply("Pad", [0, 0, 0, 1], own).take(places, 1)


def probabilities(values: Value, sigmoids: Sigmoids, k: int) -> Value:
    """As `Sigmoids.probabilities`."""
    wins = (values * -sigmoids.a - sigmoids.b).apply("Sigmoid")
    wins = wins.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
    if k == 2:
        return hstack(wins, 1.0 - wins)
    r = by_class(wins, 1.0 - wins, 0.0, k)
    diagonal = r.apply("ReduceSumSquare", [1]) * np.eye(k)
    return _coupled(diagonal - r * r.apply("Transpose", perm=[0, 2, 1]), k)


def led_by(probabilities: Value, winners: Value, k: int) -> Value:
    """The probabilities, with each row's largest and that of its winner exchanged."""
    voted, likeliest = winners.unsqueeze(1), probabilities.apply("ArgMax", axis=1)
    order = (likeliest == np.arange(k)).choose(voted, np.arange(k))
    order = (voted == np.arange(k)).choose(likeliest, order)
    return probabilities.apply("GatherElements", order, axis=1)


def _coupled(q: Value, k: int) -> Value:
    """The engine's own sweeps over p, as [row][class][1], so that each row stops where it would."""
    graph, floats = q.graph, tensor_type(float, ["rows", k, 1])
    diagonal = (q * np.eye(k)).sum(2, keepdims=True)

    def gradient(p: Value) -> Value:
        """Qp - p'Qp, which is 0 at the optimum."""
        return (qp := q @ p) - (p * qp).sum(1, keepdims=True)

    def update(p: Value, unit: Value) -> list[Value]:
        """Of the class in which `unit` is 1."""
        moved = p - gradient(p) / diagonal * unit
        return [moved / moved.sum(1, keepdims=True)]

    def sweep(number: Value, condition: Value, p: Value) -> list[Value]:
        is_open = abs(gradient(p)).apply("ReduceMax", [1]) >= COUPLING_TOLERANCE / k
        body = graph.body(update, floats, tensor_type(float, [k, 1]))
        swept = p.apply("Scan", np.eye(k)[:, :, None], body=body, num_scan_inputs=1)
        n_open = is_open.astype(float).apply("ReduceSum", keepdims=0)
        return [n_open > 0.0, is_open.choose(swept, p)]

    start = graph.apply("Expand", 1 / k, diagonal.apply("Shape"))
    body = graph.body(sweep, tensor_type(np.int64, []), tensor_type(bool, []), floats)
    return graph.apply("Loop", max(100, k), True, start, body=body).take(0, 2)
