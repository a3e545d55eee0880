"""Platt scaling: a sigmoid on each class pair's cross-validated decision values."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.machine import class_pairs
from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats
from widemargin.engine.training import Fit, Path, Trainer, TrainingSet, train
from widemargin.validation.folds import dealt_folds

_FOLDS = 5


def holding_out(path: Path, rows: NDArray[np.intp], *, votes: bool = False) -> Path:
    """A copy of `path` that is measured on these rows instead of trained on them."""
    weights = path.weights.copy()
    weights[rows] = 0
    return replace(path, weights=weights, held_out=rows, votes=votes, certifies=False)


def train_with_folds(
    data: TrainingSet,
    path: Path,
    seed: int,
    n_jobs: int | None,
    cache_size: float | str,
    trainer: Trainer = train,
    origins: NDArray[np.intp] | None = None,
) -> tuple[Fit, list[tuple[Path, Fit]]]:
    """The fit of a path with one C, and those of its inner folds, as `calibrate` takes them.

    `origins` says which row each is a copy of. Copies share a fold, or they would predict each
    other too well.
    """
    used = np.flatnonzero(path.weights > 0)
    if origins is None:
        parts = dealt_folds(data.classes, used, seed, _FOLDS)
    else:
        originals = dealt_folds(data.classes, np.unique(origins[used]), seed, _FOLDS)
        parts = [used[np.isin(origins[used], part)] for part in originals]
    folds = [replace(holding_out(path, rows), follows=True) for rows in parts]
    whole = replace(path, held_out=np.arange(len(data.classes)))
    fit, *fits = (fit for [fit] in trainer(data, [whole, *folds], n_jobs, cache_size))
    fit.check()
    return fit, list(zip(folds, fits, strict=True))


def calibrate(data: TrainingSet, whole: Fit, folds: Sequence[tuple[Path, Fit]]) -> Sigmoids:
    """Fit each pair's sigmoid to cross-validated values. `whole` must have held out every row.

    A class with fewer rows than there are folds cannot be cross-validated. Its pairs use the
    values of the whole fit.
    """
    rows = np.concatenate([path.held_out for path, _ in folds])
    values = np.concatenate([fit.pairwise_decisions() for _, fit in folds])
    own = data.classes[rows]
    is_small = np.bincount(own, minlength=data.n_classes) < len(folds)
    is_unfit = is_small | is_small[own, None] | ~np.isfinite(values)
    values = np.where(is_unfit, whole.pairwise_decisions()[rows], values)
    return fit_sigmoids(own, values, data.n_classes)


def fit_sigmoids(classes: NDArray[np.integer], decisions: Floats, n_classes: int) -> Sigmoids:
    """`decisions` are as `Fit.pairwise_decisions` gives them. Those not finite are left out."""
    first, second = class_pairs(n_classes)
    numbers = np.zeros((n_classes, n_classes), np.intp)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    own, other = classes[:, None], np.arange(n_classes)
    is_used = (own != other) & np.isfinite(decisions)
    is_first = (own < other)[is_used]
    values = np.where(is_first, decisions[is_used], -decisions[is_used])
    return _maximise_likelihood(values, is_first, numbers[own, other][is_used], len(first))


def _maximise_likelihood(
    values: Floats, is_first: NDArray[np.bool], pairs: NDArray[np.intp], n_pairs: int
) -> Sigmoids:
    """Platt's smoothed likelihood, by damped Newton steps in all pairs at once.

    The method is from Lin, Lin and Weng, Machine Learning 68, 2007.
    """

    def sums(terms: Floats | NDArray[np.bool]) -> Floats:
        return np.bincount(pairs, terms, n_pairs).astype(np.float64, copy=False)

    def loss(a: Floats, b: Floats) -> tuple[Floats, Floats]:
        z = a[pairs] * values + b[pairs]
        softplus = np.maximum(z, 0) + np.log1p(np.exp(-np.abs(z)))
        return sums(softplus - (1 - targets) * z), np.exp(-softplus)

    n_first, n_second = sums(is_first), sums(~is_first)
    targets = np.where(is_first, 1 - 1 / (n_first + 2)[pairs], 1 / (n_second + 2)[pairs])
    a, b = np.zeros(n_pairs), np.log((n_second + 1) / (n_first + 1))
    current, p = loss(a, b)
    is_open = np.ones(n_pairs, bool)
    for _ in range(100):
        slope_a, slope_b = sums((targets - p) * values), sums(targets - p)
        is_open &= np.maximum(np.abs(slope_a), np.abs(slope_b)) >= 1e-5
        if not is_open.any():
            break
        spread = p * (1 - p)
        aa, ab, bb = sums(spread * values**2) + 1e-12, sums(spread * values), sums(spread) + 1e-12
        scale = is_open / np.maximum(aa * bb - ab**2, 1e-12 * aa * bb)
        step_a = scale * (ab * slope_b - bb * slope_a)
        step_b = scale * (ab * slope_a - aa * slope_b)
        for _ in range(34):
            trial, p = loss(a + step_a, b + step_b)
            is_long = trial > current + 1e-4 * (slope_a * step_a + slope_b * step_b)
            if not is_long.any():
                break
            step_a, step_b = step_a / (1 + is_long), step_b / (1 + is_long)
        is_open &= trial < current
        a, b, current = a + step_a, b + step_b, trial
    return Sigmoids(a, b)
