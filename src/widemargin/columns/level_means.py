"""Target encoding: each level of a category stands for the mean label of its rows."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.encoder import places
from widemargin.columns.warps import Floats
from widemargin.data.fields import Field
from widemargin.data.table import Column

# Both empirical.
_FOLDS = 5
_MOST_CLASSES = 8


@dataclass(frozen=True, eq=False)
class LevelMeans:
    levels: list[str]
    values: Floats
    """For each level, the logarithm of 1 plus its count, and then its mean of each target."""

    @classmethod
    def fit(cls, field: Field, codes: Column, targets: Floats) -> Self:
        """A mean is drawn towards 0 as far as chance could explain it (empirical Bayes)."""
        seen, groups, counts = np.unique(codes, return_inverse=True, return_counts=True)
        sums = np.column_stack([np.bincount(groups, target) for target in targets.T])
        # The variances within and between levels, by one-way analysis of variance.
        explained = np.sum(sums**2 / counts[:, None])
        within = max(np.sum(targets**2) - explained, 0) / max(len(codes) - len(seen), 1)
        between = max(explained - within * len(seen), 1e-9) / len(codes)
        means = sums / (counts[:, None] + within / between)
        names = (*field.levels, "")
        return cls([names[code] for code in seen], np.column_stack([np.log1p(counts), means]))

    def transform(self, field: Field, codes: Column) -> Floats:
        """A level that training lacked is 0 throughout."""
        return np.pad(self.values, ((0, 1), (0, 0)))[places(field, codes, self.levels)]


def cross_fitted(field: Field, codes: Column, targets: Floats, order: NDArray[np.intp]) -> Floats:
    """Each row's values from the other folds, which are dealt from the rows in this order.

    A mean that held the row's own label would predict it far better than it does a new row's.
    """
    values = np.empty((len(codes), 1 + targets.shape[1]))
    for held in np.array_split(order, _FOLDS):
        others = LevelMeans.fit(field, np.delete(codes, held), np.delete(targets, held, axis=0))
        values[held] = others.transform(field, codes[held])
    return values


def centred_targets(y: NDArray[Any], *, regression: bool) -> Floats:
    """The values' ranks, or an indicator for each of the commonest classes but one.

    Ranks are the same for a transformed target, so that one encoder serves all of a blend.
    """
    if y.ndim == 2:
        return np.hstack([centred_targets(each, regression=True) for each in y.T[:_MOST_CLASSES]])
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    if regression:
        targets = (np.cumsum(counts) - counts / 2)[codes, None] / len(y)
    else:
        commonest = np.argsort(-counts, kind="stable")[: np.clip(len(counts) - 1, 1, _MOST_CLASSES)]
        targets = codes[:, None] == commonest
    return np.asarray(targets - targets.mean(axis=0))
