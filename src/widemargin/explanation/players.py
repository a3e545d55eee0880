"""The players of a Shapley game: sets of features that are present or absent together."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from widemargin.engine.rows import Floats, Indices

Sources = tuple[int, ...]
"""The user's columns from which a feature is made."""


class Players:
    """Features with the same sources make one player."""

    def __init__(self, sources: list[Sources], n_columns: int) -> None:
        numbers = {each: number for number, each in enumerate(dict.fromkeys(sources))}
        self.of_feature = np.array([numbers[each] for each in sources])
        self.features = sparse.csr_array(sparse.eye_array(len(numbers)).tocsr()[self.of_feature].T)
        """[player][feature], 1 where the player has the feature."""
        sizes = np.array([len(each) for each in numbers])
        columns = [column for each in numbers for column in each]
        parts = (np.repeat(1 / sizes, sizes), columns, np.r_[0, sizes.cumsum()])
        self.shares = sparse.csr_array(parts, shape=(len(numbers), n_columns))
        """[player][column]. A player that stands for several columns gives each an equal part."""

    def __len__(self) -> int:
        return int(self.shares.shape[0])

    def __iter__(self) -> Iterator[Indices]:
        """Each player's features."""
        return iter(np.split(self.features.indices.astype(np.intp), self.features.indptr[1:-1]))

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
