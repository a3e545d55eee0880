"""How each family's fits share their work. A new one is two functions, and a line in `_SHARING`."""

import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator
from copy import copy
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from numbers import Real
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import gen_batches
from sklearn.utils.validation import validate_data

from widemargin.data.grouping import grouped
from widemargin.engine.expansion import KernelOperator
from widemargin.engine.kernels import KERNELS
from widemargin.engine.machine import winners
from widemargin.engine.resources import cache_bytes, room, thread_count
from widemargin.engine.rows import Floats, variance, written_out
from widemargin.engine.tasks import in_threads, portion
from widemargin.engine.training import Fit, Path, train
from widemargin.model.steps import weight_argument
from widemargin.ridge.solver import MOST_FACTORISED_ROWS
from widemargin.search.outcome import FoldFit
from widemargin.search.preprocessor import Fold, for_fold

Fitter = Callable[[list[FoldFit]], Iterable[FoldFit]]
"""Gives a filled-in copy of each. They have one stage, and the same `n_jobs` and `cache_size`."""

# The SVMs of one call into the engine are all held until it ends.
_BATCH_BYTES = 2**29
# In all the folds of linear SVMs that are fitted at once.
_MOST_COPIED_VALUES = 2**25


class Sharing(NamedTuple):
    path: str
    """The parameter along which most work is shared."""
    key: Callable[[BaseEstimator], Hashable | None]
    """Estimators with equal keys can be fitted together. None if this one cannot be."""
    fitter: Fitter


def sharing_of(final: BaseEstimator) -> Sharing | None:
    """None if it can share nothing, as with a subclass, which may fit in a way of its own."""
    name = type(final).__module__.startswith("widemargin.") and type(final).__name__
    sharing = next((each for names, each in _SHARING.items() if name in names), None)
    return None if sharing is None or sharing.key(final) is None else sharing


def batch_of(final: BaseEstimator) -> tuple[Fitter, Hashable]:
    """What fits it, together with the others for which this is equal."""
    return (own.fitter, own.key(final)) if (own := sharing_of(final)) else (_fit_each, None)


def attempted(fitter: Fitter, fits: list[FoldFit]) -> Iterator[FoldFit]:
    """If the fitter fails, so does every fit that it still owes, and no other."""
    owed = {(fit.number, fit.fold): fit for fit in fits}
    try:
        for fit in fitter(fits):
            del owed[fit.number, fit.fold]
            yield fit
    except Exception as error:
        yield from [replace(fit, error=error) for fit in owed.values()]


def _timed(fitter: Fitter, fits: list[FoldFit]) -> list[FoldFit]:
    start, done = perf_counter(), list(attempted(fitter, fits))
    seconds = (perf_counter() - start) / len(fits)
    return [replace(fit, seconds=seconds) for fit in done]


def _fold_by_fold(fitter: Fitter, fits: list[FoldFit], n_jobs: int = 1) -> Iterator[FoldFit]:
    """For estimators that share work only within a fold. They share its time and its failure."""
    tasks = [(fitter, own) for own in grouped(fits, lambda fit: fit.fold).values()]
    return chain.from_iterable(in_threads(_timed, tasks, n_jobs))


def _fit_each(fits: list[FoldFit]) -> Iterator[FoldFit]:
    """For estimators that share nothing but the stage."""

    def alone(own: list[FoldFit]) -> Iterator[FoldFit]:
        with warnings.catch_warnings(record=True, action="always") as caught:
            fitted = own[0].alone()
        converged = not any(issubclass(each.category, ConvergenceWarning) for each in caught)
        yield replace(own[0], converged=converged, build=lambda: fitted)

    return chain.from_iterable(in_threads(_timed, [(alone, [fit]) for fit in fits], 1))


def _with_values(fit: FoldFit, values: Floats, model: BaseEstimator, converged: bool) -> FoldFit:
    """From a regressor's predictions, or the decision values of each class against the rest."""
    classes = getattr(model, "classes_", None)
    responses = {"predict": values if classes is None else classes[winners(values)]}
    if classes is not None and len(classes) == fit.stage.n_classes:
        responses["decision_function"] = values
    return replace(fit, responses=responses, converged=converged)


def _machine_key(estimator: BaseEstimator) -> Hashable | None:
    return None if estimator._is_table else is_classifier(estimator)


def _fit_machines(fits: list[FoldFit]) -> Iterator[FoldFit]:
    """Folds and kernels share one Gram, and each C starts from the last."""
    stage, first = fits[0].stage, copy(fits[0].unfitted)
    data, classes = first._training_set(stage.gram, stage.y), getattr(first, "classes_", None)
    spread, width = cache(lambda fold: variance(data.X[fold.train])), data.X.shape[1]
    plans: list[tuple[Path, list[FoldFit]]] = []

    def weighting(fit: FoldFit) -> tuple[Fold, str]:
        return fit.fold, repr([getattr(fit.unfitted, n, None) for n in ("class_weight", "nu")])

    def settings(fit: FoldFit) -> Any:
        return fit.unfitted._settings(width, partial(spread, fit.fold))

    for (fold, _), alike in grouped(fits, weighting).items():
        try:  # A row that a split repeats has the sum of its weights.
            weights = np.bincount(fold.train, _weighed(alike[0])[1], len(stage.y)).astype(float)
        except Exception as error:
            yield from [replace(fit, error=error) for fit in alike]
            continue
        for own, path in grouped(alike, settings).items():
            costs, votes = sorted({fit.unfitted._cost for fit in path}), data.n_classes > 1
            plans.append((Path(own, costs, weights, fold.scored, votes, certifies=False), path))

    largest = max((data.result_bytes(path) for path, _ in plans), default=1)
    size = 1 + int(min(_BATCH_BYTES, room() / 4) / largest)
    for at in gen_batches(len(plans), size) if plans else ():
        with portion(at.start / len(plans), len(plans[at]) / len(plans)):
            solved = train(data, [path for path, _ in plans[at]], first.n_jobs, first.cache_size)
        for (plan, path), solutions in zip(plans[at], solved, strict=True):
            for fit in path:
                solution = solutions[plan.costs.index(fit.unfitted._cost)]
                yield from attempted(partial(_read, solution, classes), [fit])


def _weighed(fit: FoldFit) -> tuple[BaseEstimator, Floats]:
    """A copy of an SVM that knows the fold's classes, and the weights of its training rows."""
    from widemargin.svm.base import checked_weights

    estimator, labels = copy(fit.unfitted), fit.stage.y[fit.fold.train]
    data, given = estimator._training_set(None, labels), fit.stage.weights(fit.fold.train)
    return estimator, estimator._row_weights(data, checked_weights(given, labels))


def _read(solution: Fit, classes: Any, fits: list[FoldFit]) -> list[FoldFit]:
    """Of one SVM. `classes` are those of the whole stage, or None in regression."""
    solution.check()
    build = partial(_built, solution, fits[0])
    fit = replace(fits[0], build=build, converged=solution.converged, seconds=solution.seconds)
    if classes is None:
        return [replace(fit, responses={"predict": solution.pairwise_decisions()[:, 0]})]
    chosen, margins = solution.votes()
    # The engine's vote gives a tie to the first class.
    responses = {} if fit.unfitted.break_ties else {"predict": classes[chosen]}
    if len(classes) == 2:
        responses["decision_function"] = np.where(chosen == 1, margins, -margins)
    pairwise = solution.pairwise_decisions
    return [replace(fit, responses=responses, margins=margins, pairwise=pairwise)]


def _built(solution: Fit, fit: FoldFit) -> BaseEstimator:
    """The SVM that a separate fit to the fold would give."""
    (estimator, _), machine, rows = _weighed(fit), solution.machine(), fit.fold.train
    if is_classifier(estimator) and (
        hasattr(estimator, "predict_proba") or len(estimator.classes_) < len(machine.n_support)
    ):
        return fit.alone()
    places = np.empty(len(fit.stage.y), np.int32)
    places[rows] = np.arange(len(rows))
    validate_data(estimator, fit.stage.X, fit.stage.y, skip_check_array=True)
    shape = (len(rows), estimator.n_features_in_)
    estimator._adopt(solution, replace(machine, support=places[machine.support]), shape)
    return estimator


def _linear_key(estimator: BaseEstimator) -> Hashable | None:
    others = estimator.get_params() | {"C": None}
    return repr([type(estimator), others]) if estimator._uses_our_solver else None


def _fit_linear(fits: list[FoldFit]) -> Iterator[FoldFit]:
    """Each C starts from the last."""
    stage, n_folds = fits[0].stage, len({fit.fold for fit in fits})
    threads = thread_count(fits[0].unfitted.n_jobs, 1000 * stage.rows.size)
    # A fit has work for one thread in every sixteen classes, so folds run side by side.
    n_jobs = max(min(threads, n_folds, _MOST_COPIED_VALUES // (stage.rows.size + 1)), 1)

    def in_fold(path: list[FoldFit]) -> Iterator[FoldFit]:
        solver, fold = copy(path[0].unfitted).set_params(n_jobs=threads // n_jobs), path[0].fold
        data = stage.rows[fold.train], stage.y[fold.train], stage.weights(fold.train)
        found = solver._score_path(*data, [fit.unfitted.C for fit in path], stage.rows[fold.scored])
        for fit, (values, converged) in zip(path, found, strict=True):
            yield _with_values(fit, values, solver, converged)

    return _fold_by_fold(in_fold, sorted(fits, key=lambda fit: fit.unfitted.C), n_jobs)


def _ridge_key(estimator: BaseEstimator) -> Hashable | None:
    kernel, degree = estimator.kernel, estimator.degree
    is_ours = isinstance(kernel, str) and kernel in KERNELS and KERNELS[kernel].quantity != "given"
    if not (is_ours and isinstance(degree, Real) and float(degree).is_integer()):
        return None
    return repr([kernel, degree, estimator.coef0, np.array(estimator.gamma, object).tolist()])


def _fit_ridges(fits: list[FoldFit]) -> Iterator[FoldFit]:
    """In each fold, one kernel matrix serves every alpha."""
    stage, most_rows = fits[0].stage, max(len(fit.fold.train) for fit in fits)

    def in_fold(path: list[FoldFit]) -> Iterator[FoldFit]:
        first, fold = for_fold(path[0].unfitted, stage, path[0].fold), path[0].fold
        rows, queries = (written_out(stage.rows[side]) for side in (fold.train, fold.scored))
        first.n_features_in_ = rows.shape[1]
        operator = KernelOperator(first._engine_kernel(), rows, first.n_jobs)
        values, scored = operator.block(), operator.block(queries).T
        if not np.isfinite(values.sum()):
            raise operator.kernel.overflow()
        for fit in path:
            model = for_fold(fit.unfitted, stage, fold).set_params(kernel="precomputed")
            with warnings.catch_warnings(action="ignore"):
                model.fit(values, stage.y[fold.train], stage.weights(fold.train))
            found = scored @ model.dual_coef_ + model.intercept_
            yield _with_values(fit, found, model, model._has_converged)

    # The shared matrix, the solver's copy and its factor, and the scored rows' values.
    need = 8 * most_rows * (2 * most_rows + len(stage.y))
    if most_rows > MOST_FACTORISED_ROWS or cache_bytes(fits[0].unfitted.cache_size, need) < need:
        return _fit_each(fits)
    return _fold_by_fold(in_fold, fits)


def _neighbors_key(estimator: BaseEstimator) -> Hashable | None:
    """A stage holds finite features, and arrays in a metric's parameters are not compared."""
    is_plain = estimator.metric not in ("precomputed", "nan_euclidean")
    if estimator.n_neighbors is None or estimator.metric_params or not is_plain:
        return None
    return repr([type(estimator), estimator.metric, estimator.p])


def _fit_neighbors(fits: list[FoldFit]) -> Iterator[FoldFit]:
    """Of one fold. One search, at the largest k, scores every k."""
    from widemargin.neighbors.base import checked_count

    stage, fold, searcher = fits[0].stage, fits[0].fold, copy(fits[0].unfitted)
    weights = weight_argument(searcher, stage.weights(fold.train))
    searcher.fit(stage.rows[fold.train], stage.y[fold.train], **weights)
    most = min(max(fit.unfitted.n_neighbors for fit in fits), len(fold.train))
    distances, neighbors = searcher.kneighbors(stage.rows[fold.scored], most)

    def vote(own: list[FoldFit]) -> list[FoldFit]:
        k, voter = checked_count(own[0].unfitted.n_neighbors, len(fold.train)), copy(searcher)
        vars(voter).update(own[0].unfitted.get_params(deep=False))
        nearest, margins = (distances[:, :k], neighbors[:, :k]), None
        responses = {"predict": voter._predictions(nearest)}
        if is_classifier(voter):
            margins = (shares := voter._probabilities(nearest)).max(axis=1)
            responses |= {"predict_proba": shares} if shares.shape[1] == stage.n_classes else {}
        return [replace(own[0], responses=responses, margins=margins)]

    return chain.from_iterable(attempted(vote, [fit]) for fit in fits)


# By name, so that a run loads only the estimators that it uses.
_SHARING = {
    ("SVC", "NuSVC", "SVR", "NuSVR"): Sharing("C", _machine_key, _fit_machines),
    ("LinearSVC", "LinearSVR"): Sharing("C", _linear_key, _fit_linear),
    ("KernelRidge", "KernelRidgeClassifier"): Sharing("alpha", _ridge_key, _fit_ridges),
    ("KNeighborsClassifier", "KNeighborsRegressor"): Sharing(
        "n_neighbors", _neighbors_key, partial(_fold_by_fold, _fit_neighbors)
    ),
}
