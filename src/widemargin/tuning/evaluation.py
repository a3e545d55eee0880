"""A model's predictions, set against labels that it was not fitted on."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.data.fields import Schema
from widemargin.engine.resources import room
from widemargin.engine.rows import Rows, chunks, is_sparse, row_size
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.importance import Importance, measure_importance
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import class_scores
from widemargin.model.structure import Model
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Coverage, Decision, Evaluation, Mistake, Residuals, Source
from widemargin.tuning.winner import Winner, fit_winner
from widemargin.validation.folds import stratified_sample
from widemargin.validation.metrics import metrics_of
from widemargin.validation.scores import Ranking, Scores
from widemargin.validation.task import Counts, Rule, logarithms

_MISTAKES_KEPT = 24
_PREDICTED_VALUES = 2**24
_LEVEL = 0.9
_THRESHOLDS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)

# All empirical. The whole must cost far less than the search.
_FEWEST_HELD_ROWS, _MOST_HELD_ROWS = 20, 2000
_MOST_FITTED_ROWS, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 4000, 2000, 10
_PREDICTIONS_PER_ROW, _FEWEST_PREDICTIONS, _MOST_PREDICTIONS = 2, 1200, 7000
_MOST_VALUES = 2**21
_SHARE_OF_TIME = 0.95


def findings(model: TunedPipeline, winner: Winner, clock: Clock) -> dict[str, Any]:
    """The fields of the result that come from the test rows, or failing those from the folds."""
    problem, tested, found = winner.problem, None, dict[str, Any]()
    asked, test = problem.asked, problem.test
    if test or asked is not None:
        with clock.timing("test"), clock.stage("Predicting the test rows"):
            tested = scores_on(test, model) if test else None
            if test and tested and test.X is asked:
                codes = tested.labels
                found["predictions"] = tested.predicted if codes is None else model.classes_[codes]
            elif asked is not None:
                found["predictions"] = _in_parts(model.predict, asked)
    found["decision"] = _decision(winner, tested)
    if not (test and tested):
        return found | {"evaluation": _evaluation(winner.scores, problem, "cross-validation")}
    return found | {
        "evaluation": _evaluation(tested, test, "holdout" if problem.options.holdout else "test"),
        "test_score": _defined(tested.score(test.task.metric)),
        "test_interval": tested.interval(test.task.metric, test.groups),
        "coverage": _coverage(model, tested, test.X),
    }


def _in_parts(respond: Callable[[Rows], NDArray[Any]], X: Rows) -> NDArray[Any]:
    """Scaling makes a wider copy of what it is given."""
    parts = chunks(X, min(_PREDICTED_VALUES, room() / 64) / (row_size(X) + 1) + 1000)
    return np.concatenate([respond(part) for part in parts])


def scores_on(test: Problem, model: TunedPipeline) -> Scores:
    X, rows = test.X, np.arange(test.n_rows)
    if test.task.is_regression:
        return test.scores(rows, outputs=_in_parts(model.predict, X)[:, None])
    if not model.votes:
        rule, shares = model.rule or Rule(), _in_parts(model.predict_proba, X)
        own = {"outputs": logarithms(shares), "margins": rule.margins(shares)}
        return test.scores(rows, labels=rule.decide(shares), probabilities=shares, **own)
    labels = model.classes_.searchsorted(_in_parts(model.predict, X))
    # A vote's scores take longer than its label, and of many classes only the mistakes need them.
    needed = rows if len(model.classes_) == 2 else np.flatnonzero(labels != test.y)
    outputs, margins = np.zeros((len(rows), len(model.classes_))), np.zeros(len(rows))
    if len(needed):
        outputs[needed] = class_scores(model, X[needed])
        margins = np.ptp(np.sort(outputs, axis=1)[:, -2:], axis=1)
    return test.scores(rows, labels=labels, outputs=outputs, margins=margins)


def _evaluation(scores: Scores, problem: Problem, source: Source) -> Evaluation | Residuals:
    """From the first prediction of each of the problem's rows."""
    scores, names = scores[scores.first_entries()], problem.task.classes
    truth, predicted, rows = scores.truth, scores.predicted, problem.rows[scores.rows]

    def mistakes(sizes: NDArray[Any], spelt: Callable[[Any], str]) -> tuple[Mistake, ...]:
        wrong, found = np.flatnonzero(truth != predicted), []
        for at in wrong[np.lexsort((rows[wrong], -sizes[wrong]))][:_MISTAKES_KEPT]:
            features = None if is_sparse(problem.X) else np.array(problem.X[scores.rows[[at]]])[0]
            found.append(Mistake(int(rows[at]), spelt(truth[at]), spelt(predicted[at]), features))
        return tuple(found)

    if not names:
        # Enough digits to show the errors, however far from zero the labels lie.
        digits = 5 + int(np.log10(np.abs(truth).max() / (np.ptp(truth) or np.inf) + 1))
        sizes, form = np.abs(truth - predicted), f".{digits}g"
        worst = mistakes(sizes, lambda value: repr(float(format(value, form))).removesuffix(".0"))
        figures = {name: _defined(scores.score(m)) for name, m in metrics_of("regression").items()}
        return Residuals(source, truth, predicted, figures, worst)
    size = len(names)
    confusion = np.bincount(truth * size + predicted, minlength=size * size).reshape(size, size)
    sureness = np.zeros(len(truth)) if scores.margins is None else scores.margins
    decisions, positive = scores.decisions(), problem.task.positive
    ranking = None if decisions is None or positive is None else Ranking(truth, decisions, positive)
    worst = mistakes(sureness, names.__getitem__)
    return Evaluation(source, names, confusion, worst, ranking, truth, scores.probabilities)


def _defined(score: float) -> float | None:
    return None if np.isnan(score) else score


def _coverage(model: TunedPipeline, scores: Scores, X: Rows) -> Coverage | None:
    conformal, truth = model.conformal_, scores.truth
    if conformal is None or not conformal.reaches(_LEVEL):
        return None
    if scores.labels is None:
        low, high = model.predictive(X, scores.predicted).intervals(_LEVEL).T
        is_held, sizes = (low <= truth) & (truth <= high), high - low
    elif scores.probabilities is not None:
        sets = conformal.sets(scores.probabilities, scores.predicted, _LEVEL)
        is_held = (sets & (truth[:, None] == np.arange(sets.shape[1]))).any(axis=1)
        sizes = sets.sum(axis=1)
    else:
        return None
    share, size = np.average([is_held, sizes], axis=1, weights=scores.weights).tolist()
    return Coverage(_LEVEL, share, size, len(truth))


def _decision(winner: Winner, tested: Scores | None) -> Decision | None:
    """What the winner's rule achieves. None in regression."""
    task, rule, scores = winner.task, winner.rule, winner.scores
    if task.is_regression:
        return None
    if rule is None or winner.probabilities is None:
        return Decision()
    costs = task.costs or rule.costs
    named = dict(zip(task.classes, costs, strict=True)) if costs else None
    aim, positive, threshold = task.goal if rule != Rule() else "", rule.positive, rule.threshold
    if positive is None or threshold is None:
        return Decision(aim, costs=named)

    def counts(scores: Scores) -> Counts:
        return Counts.of(threshold, scores.truth == positive, scores.predicted == positive)

    first = scores.first_entries()
    is_positive, chances = scores.truth[first] == positive, winner.probabilities[first, positive]
    table = [Counts.of(at, is_positive, chances >= at) for at in sorted({*_THRESHOLDS, threshold})]
    found = counts(scores[first]), counts(tested) if tested else None, tuple(table)
    return Decision(aim, task.classes[positive], threshold, named, *found)


def column_importance(model: TunedPipeline, winner: Winner, clock: Clock) -> Importance | None:
    """On the test rows. Without any, the winner is fitted again to hold out the last fold."""
    problem, test = winner.problem, winner.problem.test
    # A finished search must not be lost for want of this, as when a sample is too small for k-NN.
    stage = clock.stage("Weighing the columns", until=_SHARE_OF_TIME)
    with suppress(OutOfTime, MemoryError, ValueError), stage:
        if test is not None and test.n_rows >= _FEWEST_HELD_ROWS:
            return _measured(model, test, problem)
        train, held = problem.splits[-1]
        if len(train) > _MOST_FITTED_ROWS:
            codes, seed = problem.codes[train], problem.options.seed
            train = train[stratified_sample(codes, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS, seed)]
        part = replace(problem.take(train).recoded(), whole=problem.whole or problem)
        if len(held) >= _FEWEST_HELD_ROWS and part.task.classes == problem.task.classes:
            return _measured(fit_winner(winner, part, in_fold=True), problem.take(held), problem)
    return None


def _measured(model: TunedPipeline, test: Problem, problem: Problem) -> Importance:
    affordable = _MOST_VALUES / (row_size(test.X) + 1)
    n_rows = int(np.clip(affordable, 5 * _FEWEST_HELD_ROWS, _MOST_HELD_ROWS))
    test = test.take(np.random.default_rng(0).permutation(test.n_rows)[:n_rows])
    classes = problem.task.classes
    truth = test.y.clip(max=len(classes)) if classes else test.y
    positive = int(model.positive != model.classes_[0]) if len(classes) == 2 else None
    weights = np.ones(len(truth)) if test.weights is None else test.weights
    held = HeldOut(model, test.X, truth, classes, positive, weights)
    # Text takes far longer to encode than to predict.
    wanted = 0 if problem.has_text else min(_PREDICTIONS_PER_ROW * problem.n_rows, affordable)
    n_predictions = int(np.clip(wanted, _FEWEST_PREDICTIONS, _MOST_PREDICTIONS))
    n_predictions //= len(problem.joint.units) if problem.joint else 1
    return measure_importance(held, problem.schema, problem.image_shape, n_predictions)


def selected_features(model: TunedPipeline, schema: Schema | None) -> tuple[str, ...]:
    """Best first. Empty unless the model selects among the user's own features."""
    first = model[0]
    selector = model[1] if isinstance(first, TableEncoder) else first
    if not hasattr(selector, "ranking_"):
        return ()
    titles = (schema or Schema.of_numbers(first.n_features_in_)).feature_titles
    names = titles if selector is first else first.get_feature_names_out(list(titles))
    common = {"", *Model.of(model).common_levels}

    def shown(name: str) -> str:
        """A report must not quote a category that only a few rows have."""
        title = max((each for each in titles if name.startswith(f"{each}=")), key=len, default="")
        is_rare = title and name not in titles and name[len(title) + 1 :] not in common
        return f"{title}=(rare)" if is_rare else name

    return tuple(shown(names[at]) for at in selector.ranking_)
