"""A table's other columns, scaled to stand beside the terms of its free text."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.terms import Matrix, stacked
from widemargin.data.fields import Kind
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, chunks
from widemargin.state import State, checked

_BLOCK_ROWS = 2**15


@dataclass(frozen=True, eq=False)
class OtherColumns:
    """An output of two values becomes 0 and 1. Any other is divided by two standard deviations,
    which makes it comparable (Gelman, Statistics in Medicine 27, 2008). All start from 0, so that
    they stay sparse, and are then divided by the root of the number of columns."""

    encoder: TableEncoder
    low: Floats
    high: Floats
    scale: Floats

    @classmethod
    def fit(cls, table: Table) -> Self | None:
        """None if all columns are free text."""
        count = table.schema.n_features - len(table.schema.columns_of(Kind.TEXT))
        if not count:
            return None
        encoder = TableEncoder().fit(table)
        sample = encoder._encoded(table[:: 1 + len(table) // _BLOCK_ROWS])
        low, high = sample.min(axis=0), sample.max(axis=0)
        has_two_values = ((sample == low) | (sample == high)).all(axis=0)
        unit = np.where(has_two_values, high - low, 2 * sample.std(axis=0))
        return cls(encoder, low, high, np.where(unit > 0, unit, 1) * np.sqrt(count))

    @classmethod
    def restored(cls, state: State) -> Self:
        encoder = TableEncoder()
        encoder._restore(state)
        shape = encoder.get_feature_names_out().shape
        return cls(encoder, *(checked(state, key, shape) for key in ("low", "high", "scale")))

    def state(self) -> State:
        ranges = {"low": self.low, "high": self.high, "scale": self.scale}
        return {**self.encoder._fitted_state(), **ranges}

    def names(self, titles: Sequence[str]) -> list[str]:
        return self.encoder._names_from(titles)

    def transform(self, table: Table) -> Matrix:
        return stacked(map(self._scaled, chunks(table, _BLOCK_ROWS)), np.float64)

    def _scaled(self, table: Table) -> Matrix:
        values = self.encoder._encoded(table).clip(self.low, self.high)
        return sparse.csr_array((values - self.low) / self.scale)
