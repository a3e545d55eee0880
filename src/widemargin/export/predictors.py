"""The classifiers and regressors in an ONNX graph: one converter for each."""

from dataclasses import dataclass, replace
from functools import singledispatch
from typing import cast

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.pipeline import Pipeline, make_pipeline

from widemargin.engine.parts import UnexportableError
from widemargin.export import pairwise
from widemargin.export.graph import Graph, Value
from widemargin.export.inputs import Features
from widemargin.export.kernels import expansion, linear_function
from widemargin.export.parts import check_votes, flattened
from widemargin.export.transformers import transformed
from widemargin.images import VirtualSVC
from widemargin.linear.base import LinearMachine
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.target import TransformedTarget
from widemargin.ridge.base import RidgeMachine
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.rule import Rule


@dataclass(frozen=True)
class Response:
    values: Value
    """A regressor's predictions or a classifier's decision values, as [row][width]."""
    width: int


@dataclass(frozen=True)
class ClassResponse(Response):
    winners: Value
    """The position of each row's class."""
    class_scores: Value
    """As `model.steps.class_scores`."""
    probabilities: Value | None


@singledispatch
def response(model: BaseEstimator, graph: Graph, x: Features) -> Response:
    raise UnexportableError(
        f"it holds a {type(model).__name__}, and only SVMs, ridge and linear models, and blends of "
        "them, can be exported. Tune with --family svm,ridge."
    )


@response.register(Pipeline)
def _pipeline(pipeline: Pipeline, graph: Graph, x: Features) -> Response:
    for step in flattened(pipeline[:-1]):
        x = Features(transformed(step, graph, x))
    return response(pipeline[-1], graph, x)


@response.register(TunedPipeline)
def _with_its_rule(model: TunedPipeline, graph: Graph, x: Features) -> Response:
    found: Response = _pipeline(model, graph, x)
    if not isinstance(found, ClassResponse):
        if model.floor is None:
            return found
        return replace(found, values=graph.apply("Max", found.values, float(model.floor)))
    if found.probabilities is None:
        return found
    if rule := model.rule:
        return replace(found, winners=_decided(graph, found.probabilities, rule))
    if not model.follows_vote:
        return found
    ordered = pairwise.led_by(graph, found.probabilities, found.winners, len(model.classes_))
    return replace(found, probabilities=ordered)


@response.register(VirtualSVC)
def _virtual(model: VirtualSVC, graph: Graph, x: Features) -> Response:
    return response(make_pipeline(*flattened(model)), graph, x)


@response.register(SupportVectorMachine)
def _svm(svm: SupportVectorMachine, graph: Graph, x: Features) -> Response:
    check_votes(svm)
    apply, machine, rows = graph.apply, svm._fitted_machine(), x.matrix
    if machine.kernel.definition.quantity == "given":
        rows = apply("Gather", rows, machine.support, axis=1)
    terms = machine.support_vectors, machine.pair_coef, machine.intercept
    values, k = expansion(graph, rows, machine.kernel, *terms), len(machine.n_support)
    if svm._formulation == "one_class":
        return _by_largest_score(graph, values, 1)
    if not is_classifier(svm):
        return Response(values, 1)
    negated, sigmoids = apply("Neg", values), getattr(svm, "_sigmoids", None)
    table = pairwise.against_each_class(graph, values, negated, np.inf, k)
    return ClassResponse(
        negated if k == 2 else values,
        len(machine.intercept),
        apply("ArgMax", pairwise.votes(graph, values, k), axis=1, keepdims=0),
        apply("ReduceMin", table, [2], keepdims=0),
        sigmoids and pairwise.probabilities(graph, values, sigmoids, k),
    )


@response.register(RidgeMachine)
def _ridge(ridge: RidgeMachine, graph: Graph, x: Features) -> Response:
    if ridge._kernel.kind == "precomputed" != ridge.kernel:
        raise UnexportableError(
            f"its {ridge.kernel} kernel is computed by scikit-learn, and has no ONNX form."
        )
    coef = ridge.dual_coef_.reshape(len(ridge.dual_coef_), -1)
    values = expansion(graph, x.matrix, ridge._kernel, ridge.X_fit_, coef, ridge.intercept_)
    if is_classifier(ridge):
        return _by_largest_score(graph, values, coef.shape[1])
    return Response(values, coef.shape[1])


@response.register(LinearMachine)
def _linear(model: LinearMachine, graph: Graph, x: Features) -> Response:
    width = len(model.intercept_)
    values = linear_function(graph, x.matrix, model.coef_.reshape(width, -1).T, model.intercept_)
    return _by_largest_score(graph, values, width) if is_classifier(model) else Response(values, 1)


@response.register(TransformedTarget)
def _transformed_target(model: TransformedTarget, graph: Graph, x: Features) -> Response:
    apply, inner = graph.apply, response(model.estimator_, graph, x)
    values = apply("Clip", inner.values, *model._scale.limits(model._range))
    values = apply("Exp", values) if model.function == "log" else apply("Mul", values, values)
    return Response(apply("Add", values, float(model.origin)), inner.width)


@response.register(BlendRegressor)
def _blend_of_values(blend: BlendRegressor, graph: Graph, x: Features) -> Response:
    members = [response(member, graph, x) for member in blend.estimators_]
    total = _weighted_sum(graph, [member.values for member in members], blend)
    return Response(graph.apply("Add", total, float(blend.intercept)), members[0].width)


@response.register(BlendClassifier)
def _blend_of_classes(blend: BlendClassifier, graph: Graph, x: Features) -> Response:
    apply, k = graph.apply, len(blend.classes_)
    members = (cast(ClassResponse, response(member, graph, x)) for member in blend.estimators_)
    scores = [member.class_scores for member in members]
    logits = apply("Add", _weighted_sum(graph, scores, blend), np.array(blend.intercepts, float))
    offsets = np.array(0 if blend.offsets is None else blend.offsets, float)
    values = apply("Add", logits, offsets)
    if k == 2:
        values = apply("MatMul", values, [[-1.0], [1.0]])
    return _by_largest_score(graph, values, 1 if k == 2 else k, apply("Softmax", logits, axis=1))


def _decided(graph: Graph, probabilities: Value, rule: Rule) -> Value:
    apply = graph.apply
    if rule.positive is None or rule.threshold is None:
        losses = apply("Mul", probabilities, np.array(rule.costs or 1, float))
        return apply("ArgMax", losses, axis=1, keepdims=0)
    own = apply("Gather", probabilities, rule.positive, axis=1)
    is_positive = apply("GreaterOrEqual", own, rule.threshold)
    return apply("Where", is_positive, rule.positive, 1 - rule.positive)


def _weighted_sum(graph: Graph, terms: list[Value], blend: BaseEstimator) -> Value:
    pairs = zip(terms, blend.weights, strict=True)
    return graph.apply("Sum", *(graph.apply("Mul", term, float(weight)) for term, weight in pairs))


def _by_largest_score(
    graph: Graph, values: Value, width: int, probabilities: Value | None = None
) -> Response:
    """From one decision value for each class, or one that is positive for the second of two."""
    scores = graph.apply("Mul", values, [-1.0, 1.0]) if width == 1 else values
    winners = graph.apply("ArgMax", scores, axis=1, keepdims=0)
    return ClassResponse(values, width, winners, scores, probabilities)
