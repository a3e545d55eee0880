"""A model's answers in an ONNX graph, from the rows as its last estimators take them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import comb

import numpy as np
from sklearn.base import is_classifier

from widemargin.errors import UnexportableError
from widemargin.export import pairwise
from widemargin.export.graph import Value
from widemargin.export.inputs import Features
from widemargin.export.kernels import expansion_values
from widemargin.export.parts import check_votes
from widemargin.export.table import table_values
from widemargin.model.structure import Model
from widemargin.ridge.table import TableMachine
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.formulas import SOFTPLUS_TAIL
from widemargin.validation.task import Rule


@dataclass(frozen=True)
class Response:
    values: Value
    """A regressor's predictions or a classifier's decision values, as [row][width]."""
    width: int
    winners: Value = None
    """The position of each row's class."""
    class_scores: Value = None
    """As `model.steps.class_scores`."""
    probabilities: Value = None


def response(model: Model, inputs: Mapping[Model, Features]) -> Response:
    """`inputs` has those of the model's leaves."""
    found = _blend(model, inputs) if model.members else _leaf(model, inputs[model])
    for link in model.links:
        found = replace(found, values=link.inverse(found.values))
    if (floor := getattr(model.fitted, "floor", None)) is not None:
        return replace(found, values=np.maximum(found.values, float(floor)))
    if model.rule:
        return replace(found, winners=_decided(found.probabilities, model.rule))
    if found.probabilities and getattr(model.fitted, "follows_vote", False):
        k = len(model.estimator.classes_)
        return replace(found, probabilities=pairwise.led_by(found.probabilities, found.winners, k))
    return found


def _leaf(model: Model, x: Features) -> Response:
    check_votes(estimator := model.estimator)
    is_svm = isinstance(estimator, SupportVectorMachine)
    if isinstance(estimator, TableMachine):
        values, width = table_values(estimator, x.matrix), estimator.offsets_.shape[1]
    elif expansion := model.expansion:
        if expansion.kernel.is_given and estimator.kernel != "precomputed":
            raise UnexportableError(
                f"its {estimator.kernel} kernel is computed by scikit-learn, and has no ONNX form."
            )
        is_table = is_svm and expansion.kernel.is_given
        rows = x.matrix.take(estimator.support_, 1) if is_table else x.matrix
        values, width = expansion_values(rows, expansion), len(expansion.intercept)
    else:
        raise UnexportableError(
            f"it holds a {type(estimator).__name__}, and only SVMs, ridge and linear models, and "
            "blends of them, can be exported. Tune with --family svm,ridge."
        )
    if is_svm and is_classifier(estimator):
        return _by_votes(model, values)
    has_labels = is_classifier(estimator) or (is_svm and estimator._formulation == "one_class")
    return _by_largest_score(values, width) if has_labels else Response(values, width)


def _blend(model: Model, inputs: Mapping[Model, Features]) -> Response:
    members = {member: response(member, inputs) for member in model.members}
    terms = [(own.class_scores or own.values) * member.weight for member, own in members.items()]
    total = terms[0].apply("Sum", *terms[1:], model.intercepts)
    if not is_classifier(blend := model.estimator):
        return Response(total, members[model.members[0]].width)
    if blend.power is not None:  # onnxruntime has Softplus only in float32.
        z = np.maximum(total, SOFTPLUS_TAIL)
        softplus = np.maximum(z, 0.0) + np.log(np.exp(-abs(z)) + 1.0)
        total = (np.log(softplus) + (total - z)) * float(blend.power) + [*map(float, blend.biases)]
    values = total + np.array(0 if blend.offsets is None else blend.offsets, float)
    if (width := len(blend.classes_)) == 2:
        values, width = values @ [[-1.0], [1.0]], 1
    return replace(_by_largest_score(values, width), probabilities=total.apply("Softmax", axis=1))


def _by_votes(model: Model, values: Value) -> Response:
    """From the decision values of an SVM's pairs."""
    k, sigmoids = len(model.estimator.classes_), getattr(model.estimator, "_sigmoids", None)
    wins = (values > 0.0).astype(float)
    votes = pairwise.by_class(wins, 1.0 - wins, 0.0, k).sum(2)
    scores = pairwise.by_class(values, -values, np.inf, k).apply("ReduceMin", [2], keepdims=0)
    if model.holds_copies and k > 2:  # A blend reads a VirtualSVC by its decision function.
        sums = pairwise.by_class(values, -values, 0.0, k).sum(2)
        scores = votes + sums / ((abs(sums) + 1.0) * 3.0)
    shares = pairwise.probabilities(values, sigmoids, k) if sigmoids else None
    return Response(-values if k == 2 else values, comb(k, 2), _largest(votes), scores, shares)


def _by_largest_score(values: Value, width: int) -> Response:
    """From one decision value for each class, or one that is positive for the second of two."""
    scores = values * [-1.0, 1.0] if width == 1 else values
    return Response(values, width, _largest(scores), scores)


def _decided(probabilities: Value, rule: Rule) -> Value:
    if rule.positive is None or rule.threshold is None:
        return _largest(probabilities * np.array(rule.costs or 1, float))
    is_positive = probabilities.take(rule.positive, 1) >= rule.threshold
    return is_positive.choose(rule.positive, 1 - rule.positive)


def _largest(scores: Value) -> Value:
    return scores.apply("ArgMax", axis=1, keepdims=0)
