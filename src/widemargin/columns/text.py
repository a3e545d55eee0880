"""Free text as TF-IDF of its words and character n-grams."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize
from sklearn.utils.validation import check_is_fitted

from widemargin.schema.fields import Kind, Overrides
from widemargin.schema.frames import TableLike, apply_schema, infer_table
from widemargin.schema.stored import plain_schema, restored_schema
from widemargin.schema.table import Table
from widemargin.state import State, checked

Counts = sparse.csr_array
Analyzer = Callable[[str], list[str]]

_WORDS: Analyzer = CountVectorizer(ngram_range=(1, 2), lowercase=False).build_analyzer()
_CHARACTERS: Analyzer = CountVectorizer(
    analyzer="char_wb", ngram_range=(2, 5), lowercase=False
).build_analyzer()
_MOST_TERMS = 2**17
_LONGEST_TEXT = 100_000
"""In characters. The rest of a longer one is not read."""


def _count(texts: Sequence[str], analyzer: Analyzer) -> tuple[Counts, list[str]]:
    """How often each text has each term, and the terms."""
    places: dict[str, int] = {}
    rows = [[places.setdefault(term, len(places)) for term in analyzer(text)] for text in texts]
    starts = np.cumsum([0, *map(len, rows)])
    terms = np.fromiter((place for row in rows for place in row), np.int64, starts[-1])
    counts = Counts((np.ones(len(terms)), terms, starts), shape=(len(rows), len(places)))
    counts.sum_duplicates()
    return counts, list(places)


def _count_words(texts: Sequence[str]) -> tuple[Counts, list[str]]:
    return _count(texts, _WORDS)


def _count_characters(texts: Sequence[str]) -> tuple[Counts, list[str]]:
    """No n-gram crosses a space, so each distinct word is cut up only once."""
    word_counts, words = _count(texts, str.split)
    gram_counts, grams = _count(words, _CHARACTERS)
    return word_counts @ gram_counts, grams


_COUNTERS = {"word": (_count_words, 1), "chars": (_count_characters, 2)}
"""Each with the fewest texts in which a term must occur."""


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: list[str]
    idf: NDArray[np.float64]

    @classmethod
    def fit(cls, counts: Counts, terms: list[str], fewest: int) -> Self:
        n_texts = np.bincount(counts.indices, minlength=len(terms))
        commonest = np.argsort(-n_texts, kind="stable")[:_MOST_TERMS]
        kept = sorted(commonest[n_texts[commonest] >= fewest].tolist(), key=terms.__getitem__)
        idf = 1 + np.log((1 + counts.shape[0]) / (1 + n_texts[kept]))
        return cls([terms[place] for place in kept], idf)

    def weigh(self, counts: Counts, terms: list[str]) -> Counts:
        """(1 + log count) idf for each known term, in rows of length 1."""
        outputs = {term: output for output, term in enumerate(self.terms)}
        pairs = [(place, outputs[term]) for place, term in enumerate(terms) if term in outputs]
        found, known = np.array(pairs, np.intp).reshape(-1, 2).T
        weights = Counts((self.idf[known], (found, known)), shape=(len(terms), len(self.terms)))
        counts.data = 1 + np.log(counts.data)
        return Counts(normalize(counts @ weights)) if self.terms else counts @ weights


class TextEncoder(TransformerMixin, BaseEstimator):
    """Encode a table's free text as TF-IDF, and leave out its other columns.

    Each column gives its words and pairs of words, and the runs of 2 to 5 characters within its
    words, which also serve languages that are written without spaces. Counts are sublinear. The
    output is sparse, and a row has length 1 if each of its texts has known terms of both sorts.

    Parameters
    ----------
    text_columns : tuple of int, default=()
        The positions, from 0, of columns that hold free text whatever they look like.
    """

    _parameter_constraints: ClassVar = {"text_columns": [tuple, list]}

    def __init__(self, text_columns: Sequence[int] = ()) -> None:
        self.text_columns = text_columns

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find the terms and their inverse document frequencies."""
        self._validate_params()
        overrides = Overrides(text=tuple(int(at) + 1 for at in self.text_columns))
        table, _ = infer_table(X, overrides)
        self.schema_, self.n_features_in_ = table.schema, table.shape[1]
        self._vocabularies = [
            Vocabulary.fit(*count(texts), fewest)
            for texts in _texts(table)
            for count, fewest in _COUNTERS.values()
        ]
        if not any(vocabulary.terms for vocabulary in self._vocabularies):
            raise ValueError("There is no free text. Name a column of it with --text.")
        return self

    def transform(self, X: TableLike) -> Counts:
        """The rows as a sparse matrix, in float64."""
        check_is_fitted(self)
        columns = _texts(apply_schema(X, self.schema_))
        counted = (count(texts) for texts in columns for count, _ in _COUNTERS.values())
        blocks = [each.weigh(*c) for each, c in zip(self._vocabularies, counted, strict=True)]
        rows = Counts(sparse.hstack(blocks, format="csr")) / np.sqrt(len(blocks))
        rows.sort_indices()
        return Counts((rows.data, *sparse.safely_cast_index_arrays(rows)), shape=rows.shape)

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Such as `message:word=free entry` and `message:chars=fre`."""
        check_is_fitted(self)
        titles = self.schema_.feature_titles
        stems = [
            f"{titles[at]}:{s}" for at in self.schema_.columns_of(Kind.TEXT) for s in _COUNTERS
        ]
        pairs = zip(stems, self._vocabularies, strict=True)
        return np.array([f"{stem}={term}" for stem, each in pairs for term in each.terms], object)

    def _fitted_state(self) -> State:
        vocabularies = [vars(vocabulary) for vocabulary in self._vocabularies]
        return {"schema": plain_schema(self.schema_), "vocabularies": vocabularies}

    def _restore(self, state: State) -> None:
        self.schema_ = restored_schema(state["schema"])
        self.n_features_in_ = self.schema_.n_features
        self._vocabularies = [
            Vocabulary([*map(str, each["terms"])], checked(each, "idf", (len(each["terms"]),)))
            for each in state["vocabularies"]
        ]
        n_texts = sum(field.kind is Kind.TEXT for field in self.schema_.features)
        if not 0 < len(self._vocabularies) == n_texts * len(_COUNTERS):
            raise ValueError("its vocabularies do not match its columns")


def _texts(table: Table) -> list[list[str]]:
    return [
        [unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]).lower() for text in column]
        for field, column in table.items()
        if field.kind is Kind.TEXT
    ]
