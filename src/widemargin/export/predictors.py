"""A model's answers in an ONNX graph, from the rows as its last estimators take them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import is_classifier

from widemargin.errors import UnexportableError
from widemargin.export import pairwise
from widemargin.export.graph import Graph, Value
from widemargin.export.inputs import Features
from widemargin.export.kernels import expansion_values
from widemargin.export.parts import check_votes
from widemargin.export.table import table_values
from widemargin.model.structure import Model
from widemargin.ridge.table import TableMachine
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.formulas import SOFTPLUS_TAIL
from widemargin.validation.rule import Rule


@dataclass(frozen=True)
class Response:
    values: Value
    """A regressor's predictions or a classifier's decision values, as [row][width]."""
    width: int
    winners: Value = ""
    """The position of each row's class."""
    class_scores: Value = ""
    """As `model.steps.class_scores`."""
    probabilities: Value = ""


def response(model: Model, graph: Graph, inputs: Mapping[Model, Features]) -> Response:
    """`inputs` has those of the model's leaves."""
    apply = graph.apply
    found = _blend(model, graph, inputs) if model.members else _leaf(model, graph, inputs[model])
    for link in model.links:
        values = apply("Clip", found.values, *link._scale.limits(link._range))
        values = apply("Exp", values) if link.function == "log" else apply("Mul", values, values)
        found = replace(found, values=apply("Add", values, float(link.origin)))
    if (floor := getattr(model.fitted, "floor", None)) is not None:
        return replace(found, values=apply("Max", found.values, float(floor)))
    if model.rule:
        return replace(found, winners=_decided(graph, found.probabilities, model.rule))
    if found.probabilities and getattr(model.fitted, "follows_vote", False):
        k = len(model.estimator.classes_)
        ordered = pairwise.led_by(graph, found.probabilities, found.winners, k)
        return replace(found, probabilities=ordered)
    return found


def _leaf(model: Model, graph: Graph, x: Features) -> Response:
    check_votes(estimator := model.estimator)
    is_svm = isinstance(estimator, SupportVectorMachine)
    if isinstance(estimator, TableMachine):
        values, width = table_values(estimator, graph, x.matrix), estimator.offsets_.shape[1]
    elif expansion := model.expansion:
        if expansion.kernel.kind == "precomputed" != estimator.kernel:
            raise UnexportableError(
                f"its {estimator.kernel} kernel is computed by scikit-learn, and has no ONNX form."
            )
        rows = x.matrix
        if is_svm and estimator.kernel == "precomputed":
            rows = graph.apply("Gather", rows, estimator.support_, axis=1)
        values, width = expansion_values(graph, rows, expansion), len(expansion.intercept)
    else:
        raise UnexportableError(
            f"it holds a {type(estimator).__name__}, and only SVMs, ridge and linear models, and "
            "blends of them, can be exported. Tune with --family svm,ridge."
        )
    if is_svm and is_classifier(estimator):
        return _by_votes(model, graph, values)
    has_labels = is_classifier(estimator) or (is_svm and estimator._formulation == "one_class")
    return _by_largest_score(graph, values, width) if has_labels else Response(values, width)


def _blend(model: Model, graph: Graph, inputs: Mapping[Model, Features]) -> Response:
    apply, members = graph.apply, {m: response(m, graph, inputs) for m in model.members}
    terms = (apply("Mul", r.class_scores or r.values, m.weight) for m, r in members.items())
    total = apply("Sum", *terms, model.intercepts)
    if not is_classifier(blend := model.estimator):
        return Response(total, members[model.members[0]].width)
    if blend.power is not None:  # onnxruntime has Softplus only in float32.
        z = apply("Max", total, SOFTPLUS_TAIL)
        rest = apply("Log", apply("Add", apply("Exp", apply("Neg", apply("Abs", z))), 1.0))
        soft = apply("Log", apply("Add", apply("Max", z, 0.0), rest))
        scaled = apply("Mul", apply("Add", soft, apply("Sub", total, z)), float(blend.power))
        total = apply("Add", scaled, np.array(blend.biases, float))
    values = apply("Add", total, np.array(0 if blend.offsets is None else blend.offsets, float))
    if (width := len(blend.classes_)) == 2:
        values, width = apply("MatMul", values, [[-1.0], [1.0]]), 1
    found = _by_largest_score(graph, values, width)
    return replace(found, probabilities=apply("Softmax", total, axis=1))


def _by_votes(model: Model, graph: Graph, values: Value) -> Response:
    """From the decision values of an SVM's pairs."""
    apply, svm = graph.apply, model.estimator
    k, negated, sigmoids = len(svm.classes_), apply("Neg", values), getattr(svm, "_sigmoids", None)
    votes = pairwise.votes(graph, values, k)
    table = pairwise.against_each_class(graph, values, negated, np.inf, k)
    scores = apply("ReduceMin", table, [2], keepdims=0)
    if model.holds_copies and k > 2:  # A blend reads a VirtualSVC by its decision function.
        table = pairwise.against_each_class(graph, values, negated, 0.0, k)
        sums = apply("ReduceSum", table, [2], keepdims=0)
        sizes = apply("Mul", apply("Add", apply("Abs", sums), 1.0), 3.0)
        scores = apply("Add", votes, apply("Div", sums, sizes))
    return Response(
        negated if k == 2 else values,
        k * (k - 1) // 2,
        apply("ArgMax", votes, axis=1, keepdims=0),
        scores,
        pairwise.probabilities(graph, values, sigmoids, k) if sigmoids else "",
    )


def _by_largest_score(graph: Graph, values: Value, width: int) -> Response:
    """From one decision value for each class, or one that is positive for the second of two."""
    scores = graph.apply("Mul", values, [-1.0, 1.0]) if width == 1 else values
    return Response(values, width, graph.apply("ArgMax", scores, axis=1, keepdims=0), scores)


def _decided(graph: Graph, probabilities: Value, rule: Rule) -> Value:
    apply = graph.apply
    if rule.positive is None or rule.threshold is None:
        losses = apply("Mul", probabilities, np.array(rule.costs or 1, float))
        return apply("ArgMax", losses, axis=1, keepdims=0)
    own = apply("Gather", probabilities, rule.positive, axis=1)
    is_positive = apply("GreaterOrEqual", own, rule.threshold)
    return apply("Where", is_positive, rule.positive, 1 - rule.positive)
