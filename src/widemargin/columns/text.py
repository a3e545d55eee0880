"""Free text as TF-IDF of its words and character n-grams."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass
from itertools import cycle
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_is_fitted

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.terms import SORTS, CountedTexts, Matrix, Vocabulary, stacked
from widemargin.data.fields import Kind, Overrides, plain_schema, restored_schema
from widemargin.data.frames import TableLike, apply_schema, infer_table
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, chunks
from widemargin.estimator import Estimator, Flag, Positions
from widemargin.state import State, checked

_MOST_COUNTED_ROWS = 2**17
"""The terms of a longer table come from a sample of this size."""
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


class TextEncoder(TransformerMixin, Estimator):
    """Encode a table's free text as TF-IDF.

    Each column gives its words and pairs of words, and the runs of 2 to 5 characters within its
    words, which also serve languages that are written without spaces. Counts are sublinear. The
    output is sparse, and a row has length 1 if each of its texts has known terms of both sorts.
    Each sort keeps its 131,072 commonest terms, which are found in at most as many rows. In a model
    file, a term of fewer than 5 distinct texts is a digest.

    Parameters
    ----------
    text_columns : tuple of int, default=()
        The positions, from 0, of columns that hold free text whatever they look like.
    other_columns : bool, default=False
        Whether the other columns follow the terms, as `TableEncoder` gives them. They are
        held to their training range, and scaled so that together they weigh less than the text.
    """

    text_columns: Positions = ()
    _: KW_ONLY
    other_columns: Flag = False

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find the terms and their inverse document frequencies."""
        if not isinstance(X, CountedTexts):
            X = CountedTexts.of(_sample(self._table(X)))
        self.schema_, self.n_features_in_ = X.table.schema, X.table.schema.n_features
        self._others = OtherColumns.fit(X.table) if self.other_columns else None
        pairs = zip(X.tallies, cycle(SORTS.values()))
        self._vocabularies = [Vocabulary.fit(tally, fewest) for tally, (_, fewest) in pairs]
        if not any(vocabulary.terms for vocabulary in self._vocabularies):
            raise ValueError("There is no free text. Name a column of it with --text.")
        return self

    def transform(self, X: TableLike) -> Matrix:
        """The rows as a sparse matrix, in float64."""
        return stacked(self._blocks(X), np.float64)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Such as `message:word=free entry` and `message:chars=fre`."""
        check_is_fitted(self)
        titles = self.schema_.feature_titles
        stems = [f"{titles[at]}:{s}" for at in self.schema_.columns_of(Kind.TEXT) for s in SORTS]
        pairs = zip(stems, self._vocabularies, strict=True)
        names = [f"{stem}={term}" for stem, each in pairs for term in each.terms]
        return np.array(names + (self._others.names(titles) if self._others else []), object)

    def _prepared(self, X: TableLike) -> CountedTexts | TableLike:
        """What `fit` and `transform` take in place of X, so that a search counts only once."""
        table = self._table(X)
        return CountedTexts.of(table) if len(table) <= _MOST_COUNTED_ROWS else X

    def _for_engine(self, X: CountedTexts | TableLike) -> Matrix:
        return stacked(self._blocks(X), np.float32)

    def _table(self, X: TableLike) -> Table:
        self._validate_params()
        return infer_table(X, Overrides(text=tuple(int(at) + 1 for at in self.text_columns)))[0]

    def _blocks(self, X: CountedTexts | TableLike) -> Iterator[Matrix]:
        check_is_fitted(self)
        if isinstance(X, CountedTexts):
            yield self._weighed(X)
            return
        for table in chunks(apply_schema(X, self.schema_), _BLOCK_ROWS):
            yield self._weighed(CountedTexts.of(table))

    def _weighed(self, texts: CountedTexts) -> Matrix:
        pairs = zip(self._vocabularies, texts.tallies, strict=True)
        rows = sparse.hstack([each.weigh(tally) for each, tally in pairs], format="csr")
        rows.data /= np.sqrt(len(self._vocabularies))
        if self._others is None:
            return rows
        return sparse.hstack([rows, self._others.transform(texts.table)], format="csr")

    @property
    def _common_levels(self) -> Sequence[str]:
        return self._others.encoder._common_levels if self._others else ()

    def _fitted_state(self) -> State:
        vocabularies = [vocabulary.state() for vocabulary in self._vocabularies]
        state = {"schema": plain_schema(self.schema_), "vocabularies": vocabularies}
        return state | ({"others": self._others.state()} if self._others else {})

    def _restore(self, state: State) -> None:
        self.schema_ = restored_schema(state["schema"])
        self.n_features_in_ = self.schema_.n_features
        self._vocabularies = list(map(Vocabulary.restored, state["vocabularies"]))
        n_texts = sum(field.kind is Kind.TEXT for field in self.schema_.features)
        if not 0 < len(self._vocabularies) == n_texts * len(SORTS):
            raise ValueError("its vocabularies do not match its columns")
        self._others = OtherColumns.restored(state["others"]) if "others" in state else None


def _sample(table: Table) -> Table:
    if len(table) <= _MOST_COUNTED_ROWS:
        return table
    return table[np.sort(np.random.RandomState(0).permutation(len(table))[:_MOST_COUNTED_ROWS])]
