"""The rows and the model on which the columns' importance is measured."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.table import Table
from widemargin.engine.rows import Rows, row_size
from widemargin.errors import InputError
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.importance import Importance, measure_importance
from widemargin.families.sharing import Features, Fold, Stage, Steps
from widemargin.model.pipeline import TunedPipeline
from widemargin.search.preprocessor import Failure, Preprocessor
from widemargin.tuning.clock import Clock, OutOfTime
from widemargin.tuning.fit import Fitter
from widemargin.tuning.labels import label_text
from widemargin.tuning.problem import Problem
from widemargin.tuning.scheme import Scheme
from widemargin.tuning.selection import Selection
from widemargin.validation.folds import Indices, stratified_sample

# All empirical. The whole must cost far less than the search.
_FEWEST_HELD_ROWS, _MOST_HELD_ROWS = 20, 2000
_MOST_FITTED_ROWS, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS = 4000, 2000, 10
_PREDICTIONS_PER_ROW, _FEWEST_PREDICTIONS, _MOST_PREDICTIONS = 3, 1500, 10_000
_MOST_VALUES = 2**21
_SHARE_OF_TIME = 0.95


@dataclass(frozen=True, eq=False)
class Labelled:
    X: Table | Rows
    y: Any
    weights: NDArray[np.float64] | None

    def __getitem__(self, rows: Indices) -> "Labelled":
        return Labelled(
            self.X[rows], self.y[rows], None if self.weights is None else self.weights[rows]
        )


def column_importance(
    model: TunedPipeline, test: Labelled | None, selection: Selection, scheme: Scheme, clock: Clock
) -> Importance | None:
    """On the test rows. Without any, the winner is fitted again to hold out the last fold."""
    problem = selection.winner.scored_on
    # A finished search must not be lost for want of this, as when a sample is too small for k-NN.
    with (
        suppress(OutOfTime, MemoryError, ValueError),
        clock.stage("Weighing the columns", until=_SHARE_OF_TIME),
    ):
        if test is None or len(test.y) < _FEWEST_HELD_ROWS:
            *earlier, (train, held) = scheme.splits(problem)
            if len(held) < _FEWEST_HELD_ROWS:
                return None
            model = _fitted_to(Fold(len(earlier), train, held), selection, scheme)
            test = Labelled(problem.X, problem.labels.y, problem.weights)[held]
        return _measured(model, test, problem)
    return None


def _measured(model: TunedPipeline, test: Labelled, problem: Problem) -> Importance:
    affordable = _MOST_VALUES / (row_size(test.X) + 1)
    n_rows = int(np.clip(affordable, 5 * _FEWEST_HELD_ROWS, _MOST_HELD_ROWS))
    test = test[np.random.default_rng(0).permutation(len(test.y))[:n_rows]]
    X, truth, classes = test.X, test.y, problem.traits().classes
    if classes:
        codes = {name: code for code, name in enumerate(classes)}
        truth = np.array([codes.get(name, len(classes)) for name in label_text(truth)])
    positive = int(model.positive != model.classes_[0]) if len(classes) == 2 else None
    weights = np.ones(len(truth)) if test.weights is None else test.weights
    held = HeldOut(model, X, truth, classes, positive, weights)

    wanted = min(_PREDICTIONS_PER_ROW * problem.X.shape[0], affordable)
    # Text takes far longer to encode than to predict.
    wanted = 0 if problem.traits().free_text else wanted
    n_predictions = int(np.clip(wanted, _FEWEST_PREDICTIONS, _MOST_PREDICTIONS))
    return measure_importance(held, problem.schema, problem.apparent_image(), n_predictions)


def _fitted_to(fold: Fold, selection: Selection, scheme: Scheme) -> TunedPipeline:
    """To the fold's training rows, or to a sample of many."""
    problem, train = selection.winner.scored_on, fold.train
    shared: dict[str | None, Preprocessor] = {}
    if len(train) <= _MOST_FITTED_ROWS:
        shared = {key: _OneFold(whole, fold) for key, whole in selection.preprocessors.items()}
    else:
        codes = problem.labels.codes[train]
        train = train[stratified_sample(codes, _SAMPLE_ROWS, _SAMPLE_ROWS_PER_CLASS, scheme.seed)]
    part = replace(problem.part(train, problem.source), whole=problem.whole or problem)
    if part.traits().classes != problem.traits().classes:
        raise InputError("The fold lacks a class.")
    fitter = Fitter(part, scheme.seed, scheme.resources.threads, None, shared)
    return fitter.winner(selection.winner, may_fit_folds=False)


class _OneFold(Preprocessor):
    """Takes a fold's training rows for all rows, with the steps that the search fitted to them."""

    def __init__(self, search: Preprocessor, fold: Fold) -> None:
        self._search, self._fold = search, fold

    def on_all_rows(self, steps: Steps) -> Stage:
        [stage] = self._search.stages(steps, [self._fold])
        if isinstance(stage, Failure):
            raise stage.error
        [fold] = stage.folds
        rows = Features(stage.features[fold.train])
        return Stage(rows, stage.y[fold.train], stage.weights(fold.train), [fold])
