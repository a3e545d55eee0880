"""Probabilities from decision values.

Classes take a sigmoid on each pair's value, then pairwise coupling. Regression takes Laplace noise,
and novelty detection takes bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.machine import class_pairs
from widemargin.engine.training import Fit, Path, TrainingSet, train

_FOLDS = 5
# These two are LIBSVM's, so that its models give the same probabilities here.
LEAST_PROBABILITY = 1e-7
_COUPLING_TOLERANCE = 0.005

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """In each pair, the first class has the probability 1 / (1 + exp(a * value + b))."""

    a: Floats
    b: Floats

    def probabilities(self, values: Floats, n_classes: int) -> Floats:
        """Class probabilities as [row][class], from decision values as [row][pair]."""
        pairwise = _falling_sigmoid(self.a * values + self.b)
        pairwise = pairwise.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        if n_classes == 2:
            return np.hstack([pairwise, 1 - pairwise])
        parts = np.array_split(pairwise, min(1 + pairwise.size // 2**20, len(pairwise)))
        return np.concatenate([_couple(part, n_classes) for part in parts])


@dataclass(frozen=True)
class LaplaceNoise:
    """A regression's errors z have the density exp(-|z| / sigma) / (2 sigma)."""

    sigma: float

    @classmethod
    def of(cls, errors: Floats) -> "LaplaceNoise":
        """Fit cross-validated errors, less those beyond five standard deviations, as in LIBSVM."""
        sizes = np.abs(errors)
        return cls(float(sizes[sizes <= 5 * np.sqrt(2) * sizes.mean()].mean()))


@dataclass(frozen=True, eq=False)
class DensityMarks:
    """Ten rising decision values. Each that a row passes adds 0.1 to its chance of being normal.

    This is the binning by density of Que and Lin, which LIBSVM uses for the one-class SVM.
    """

    marks: Floats

    @classmethod
    def of(cls, values: Floats) -> "DensityMarks | None":
        """From the training rows' values. None unless each side of 0 has five of them."""
        outside, inside = np.sort(values[values < 0]), np.sort(values[values >= 0])
        if min(len(outside), len(inside)) < 5:
            return None
        fifths = np.arange(5)
        edges = np.r_[
            outside[fifths * len(outside) // 5], 0, inside[(fifths + 1) * len(inside) // 5 - 1]
        ]
        return cls((edges[:-1] + edges[1:]) / 2)

    def probabilities(self, values: Floats) -> Floats:
        """For each row, the probabilities of being normal and of being an outlier."""
        normal = (np.searchsorted(self.marks, values, "right") / 10).clip(0.001, 0.999)
        return np.column_stack([normal, 1 - normal])


def stratified_folds(
    classes: NDArray[np.intp], rows: NDArray[np.intp], seed: int, count: int = _FOLDS
) -> list[NDArray[np.intp]]:
    """Shuffle some rows, and deal each class's out among the folds."""
    rows = np.random.default_rng(seed).permutation(rows)
    rows = rows[np.argsort(classes[rows], kind="stable")]
    return [rows[fold::count] for fold in range(count)]


def holding_out(path: Path, rows: NDArray[np.intp], *, votes: bool = False) -> Path:
    """A copy of `path` that is measured on these rows instead of trained on them."""
    weights = path.weights.copy()
    weights[rows] = 0
    return replace(path, weights=weights, held_out=rows, votes=votes)


def train_with_folds(
    data: TrainingSet, path: Path, seed: int, n_jobs: int | None, cache_size: float | str
) -> tuple[Fit, list[tuple[Path, Fit]]]:
    """The fit of a path with one C, and those of its inner folds, as `calibrate` takes them."""
    parts = stratified_folds(data.classes, np.flatnonzero(path.weights > 0), seed)
    folds = [replace(holding_out(path, rows), follows=True) for rows in parts]
    whole = replace(path, held_out=np.arange(len(data.classes)))
    fit, *fits = (fit for [fit] in train(data, [whole, *folds], n_jobs, cache_size))
    fit.check()
    return fit, list(zip(folds, fits, strict=True))


def calibrate(data: TrainingSet, whole: Fit, folds: Sequence[tuple[Path, Fit]]) -> Sigmoids:
    """Fit each pair's sigmoid to cross-validated values. `whole` must have held out every row.

    A class with fewer rows than there are folds cannot be cross-validated. Its pairs use the
    values of the whole fit.
    """
    rows = np.concatenate([path.held_out for path, _ in folds])
    duels = np.concatenate([fit.duels() for _, fit in folds])
    own = data.classes[rows][:, None]
    is_small = np.bincount(own[:, 0], minlength=data.n_classes) < len(folds)
    duels = np.where(is_small | is_small[own] | ~np.isfinite(duels), whole.duels()[rows], duels)

    first, second = class_pairs(data.n_classes)
    numbers = np.zeros((data.n_classes, data.n_classes), np.intp)
    numbers[first, second] = numbers[second, first] = np.arange(len(first))
    other = np.arange(data.n_classes)
    is_duel, is_first = own != other, (own < other)[own != other]
    values = np.where(is_first, duels[is_duel], -duels[is_duel])
    return _fit_sigmoids(values, is_first, numbers[own, other][is_duel], len(first))


def _falling_sigmoid(z: Floats) -> Floats:
    return np.exp(-np.logaddexp(0, z))


def _fit_sigmoids(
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
        step_a, step_b = (
            scale * (ab * slope_b - bb * slope_a),
            scale * (ab * slope_a - aa * slope_b),
        )
        for _ in range(34):
            trial, p = loss(a + step_a, b + step_b)
            is_long = trial > current + 1e-4 * (slope_a * step_a + slope_b * step_b)
            if not is_long.any():
                break
            step_a, step_b = step_a / (1 + is_long), step_b / (1 + is_long)
        is_open &= trial < current
        a, b, current = a + step_a, b + step_b, trial
    return Sigmoids(a, b)


def _couple(pairwise: Floats, n_classes: int) -> Floats:
    """Minimise the sum of (r_ji p_i - r_ij p_j)^2, which is p'Qp, with p summing to 1.

    This is the second method of Wu, Lin and Weng, JMLR 5, 2004, with their coordinate updates.
    """
    first, second = class_pairs(n_classes)
    r = np.zeros((len(pairwise), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = pairwise, 1 - pairwise
    q = -r * r.mT
    q[:, np.arange(n_classes), np.arange(n_classes)] = (r**2).sum(axis=1)

    result = np.full((len(pairwise), n_classes), 1 / n_classes)
    rows = np.arange(len(result))
    for _ in range(max(100, n_classes)):
        p = result[rows]
        qp = np.einsum("nij,nj->ni", q, p)
        is_open = np.abs(qp.T - np.vecdot(p, qp)).max(axis=0) >= _COUPLING_TOLERANCE / n_classes
        if not is_open.any():
            break
        rows, p, q, qp = rows[is_open], p[is_open], q[is_open], qp[is_open]
        for t in range(n_classes):
            change = ((np.vecdot(p, qp) - qp[:, t]) / q[:, t, t])[:, None]
            p[:, t] += change[:, 0]
            p, qp = p / (1 + change), (qp + change * q[:, t]) / (1 + change)
        result[rows] = p
    return result
