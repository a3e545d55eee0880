"""The players of a Shapley game: sets of features that are present or absent together."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Sources = tuple[int, ...]
"""The user's columns from which a feature is made."""


@dataclass(frozen=True, eq=False)
class Players:
    of_feature: Indices
    """Each feature's player."""
    shares: sparse.csr_array
    """[player][column]. A player that stands for several columns gives each an equal part."""

    @classmethod
    def of(cls, sources: list[Sources], n_columns: int) -> Self:
        """Features with the same sources make one player."""
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sources))}
        sizes = np.array([len(each) for each in numbers])
        columns = [column for each in numbers for column in each]
        parts = (np.repeat(1 / sizes, sizes), columns, np.r_[0, sizes.cumsum()])
        shares = sparse.csr_array(parts, shape=(len(numbers), n_columns))
        return cls(np.array([numbers[each] for each in sources]), shares)

    def __len__(self) -> int:
        return int(self.shares.shape[0])

    def __iter__(self) -> Iterator[Indices]:
        """Each player's features."""
        return iter(np.split(self.features.indices.astype(np.intp), self.features.indptr[1:-1]))

    @property
    def are_columns(self) -> bool:
        return bool(self.shares.nnz == len(self))

    @cached_property
    def features(self) -> sparse.csr_array:
        """[player][feature], 1 where the player has the feature."""
        width = len(self.of_feature)
        return sparse.csr_array((np.ones(width), (self.of_feature, np.arange(width))))

    def draw(self, rows: Floats, size: int, seed: int = 0) -> Floats:
        """Rows in which each player takes its values from `rows`, independently of the others.

        The values are evenly spaced in rank, so that few of them stand for all.
        """
        random, drawn = np.random.default_rng(seed), np.empty((size, rows.shape[1]))
        ranks = (2 * np.arange(size) + 1) * len(rows) // (2 * size)
        for own in self:
            values = rows[:, own]
            drawn[:, own] = values[np.lexsort(values.T[::-1])[random.permutation(ranks)]]
        return drawn


def patches(image: tuple[int, ...], most_across: int) -> Indices:
    """For each value of a flattened image, the number of its square patch."""
    side = -(-max(image[:2]) // most_across)
    down, across = np.indices(image)[:2].reshape(2, -1) // side
    return np.asarray(down * (across.max() + 1) + across)
