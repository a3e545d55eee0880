"""What a winner's rule achieves, for the result."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from widemargin.data.phrases import quoted
from widemargin.tuning.evaluation import Answers
from widemargin.tuning.result import Decision
from widemargin.tuning.winner import Winner
from widemargin.validation.aim import Aim
from widemargin.validation.intervals import wilson_interval
from widemargin.validation.rule import Counts, Rule

_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
_FEW_POSITIVES = 30
"""With fewer, a recall of 0.8 has a standard error of over 0.07."""


def decision_of(winner: Winner) -> Decision | None:
    """None in regression."""
    names, rule, folds = winner.scored_on.traits().classes, winner.rule, winner.out_of_fold
    if not names:
        return None
    if rule is None or winner.probabilities is None:
        return Decision()
    aim = _described(winner.aim) if rule != Rule() else ""
    costs = winner.aim.costs or rule.costs
    decision = Decision(aim, costs=dict(zip(names, costs, strict=True)) if costs else None)
    if rule.positive is None or rule.threshold is None:
        return decision
    first = folds.first_entries()
    is_positive = folds.truth[first] == rule.positive
    probabilities = winner.probabilities[first, rule.positive]
    return replace(
        decision,
        positive=names[rule.positive],
        threshold=rule.threshold,
        validated=Counts.of(rule.threshold, is_positive, folds.predicted[first] == rule.positive),
        table=tuple(
            Counts.of(threshold, is_positive, probabilities >= threshold)
            for threshold in sorted({*_THRESHOLDS, rule.threshold})
        ),
    )


def with_test_counts(decision: Decision | None, answers: Answers) -> Decision | None:
    if decision is None or decision.positive is None or decision.threshold is None:
        return decision
    positive = answers.classes.index(decision.positive)
    counts = Counts.of(decision.threshold, answers.truth == positive, answers.predicted == positive)
    return replace(decision, tested=counts)


def decision_warnings(winner: Winner, decision: Decision | None) -> Iterator[str]:
    aim, rule, folds = winner.aim, winner.rule, winner.out_of_fold
    if not (aim.recall or aim.precision) or rule is None or winner.probabilities is None:
        return
    name = quoted(winner.scored_on.traits().classes[aim.positive or 0])
    is_positive = folds.truth == aim.positive
    is_flagged = rule.decide(winner.probabilities) == aim.positive
    weights = is_flagged * (1.0 if folds.weights is None else folds.weights)
    precision = weights @ is_positive / (weights.sum() or 1)
    # The counts know nothing of weights.
    counts = decision.validated if decision and folds.weights is None else None
    if aim.precision and precision < aim.precision:
        yield (
            f"No threshold gives a precision of {aim.precision:g} for {name} in the folds. The "
            f"model has the threshold that comes nearest, with a precision of {precision:.2f}."
        )
    elif aim.precision and counts and _is_surely_below(aim.precision, counts):
        yield (
            f"A precision of {aim.precision:g} for {name} is reached only by luck: on rows that "
            f"did not choose the threshold, it is {counts.precision:.2f}."
        )
    elif is_flagged.all():
        yield f"For {_described(aim)}, the model must call every row {name}."
    if (n_positive := len(np.unique(folds.rows[is_positive]))) < _FEW_POSITIVES:
        yield (
            f"The threshold rests on only {n_positive} rows of {name}, so new rows may be far from "
            f"{_described(aim)}."
        )


def _is_surely_below(precision: float, counts: Counts) -> bool:
    return counts.flagged > 0 and wilson_interval(counts.found, counts.flagged)[1] < precision


def _described(aim: Aim) -> str:
    if aim.recall:
        return f"a recall of {aim.recall:g}"
    if aim.precision:
        return f"a precision of {aim.precision:g}"
    if aim.costs:
        return "the least cost" if aim.metric.name == "cost" else "the weights of the classes"
    return f"the best {aim.metric.title}" if aim.moves_decisions else ""
