"""Which columns matter to a run's model."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from widemargin.columns.encoder import TableEncoder
from widemargin.data.fields import Schema
from widemargin.engine.rows import row_size
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.importance import Importance, measure_importance
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.structure import Model
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.fit import fit_winner
from widemargin.tuning.problem import Problem
from widemargin.tuning.winner import Winner
from widemargin.validation.folds import stratified_sample

# All empirical. The whole must cost far less than the search.
_FEWEST_HELD_ROWS, _MOST_HELD_ROWS = 20, 2000
_MOST_FITTED_ROWS, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 4000, 2000, 10
_PREDICTIONS_PER_ROW, _FEWEST_PREDICTIONS, _MOST_PREDICTIONS = 2, 1200, 7000
_MOST_VALUES = 2**21
_SHARE_OF_TIME = 0.95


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
