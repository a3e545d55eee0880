"""The terms of free text: counted, chosen and weighted."""

import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count, repeat
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.preprocessing import normalize

from widemargin.data.fields import Kind
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.table import Table
from widemargin.state import State, checked

Matrix = sparse.csr_array
Analyzer = Callable[[str], list[str]]

_WORDS: Analyzer = CountVectorizer(ngram_range=(1, 2), lowercase=False).build_analyzer()
_CHARACTERS: Analyzer = CountVectorizer(
    analyzer="char_wb", ngram_range=(2, 5), lowercase=False
).build_analyzer()
_MOST_TERMS = 2**17
_LONGEST_TEXT = 100_000
"""In characters. The rest of a longer one is not read."""


@dataclass(frozen=True, eq=False)
class Tally:
    counts: Matrix
    """How often each text has each term."""
    terms: list[str]
    originals: NDArray[np.intp]
    """A number for each text, which its copies share."""


def _count(texts: Sequence[str], analyzer: Analyzer) -> Tally:
    places: dict[str, int] = defaultdict(count().__next__)
    found, starts = array("i"), [0]
    for text in texts:
        found.extend(map(places.__getitem__, analyzer(text)))
        starts.append(len(found))
    counts = compressed(np.ones(len(found), np.float32), np.array(found), starts, len(places))
    counts.sum_duplicates()
    numbers: dict[str, int] = defaultdict(count().__next__)
    return Tally(counts, list(places), np.fromiter(map(numbers.__getitem__, texts), np.intp))


def _count_words(texts: Sequence[str]) -> Tally:
    return _count(texts, _WORDS)


def _count_characters(texts: Sequence[str]) -> Tally:
    """No n-gram crosses a space, so each distinct word is cut up only once."""
    words = _count(texts, str.split)
    grams = _count(words.terms, _CHARACTERS)
    return Tally(words.counts @ grams.counts, grams.terms, words.originals)


SORTS = {"word": (_count_words, 1), "chars": (_count_characters, 2)}
"""Of term: what counts them, and the fewest texts in which one must occur."""


@dataclass(frozen=True, eq=False)
class CountedTexts:
    """A table's free text, counted. No row depends on another, so folds can be taken from it."""

    table: Table
    tallies: list[Tally]
    """For each column of text, one of each sort."""

    @classmethod
    def of(cls, table: Table) -> Self:
        tallies = [tally(texts) for texts in _texts(table) for tally, _ in SORTS.values()]
        return cls(table, tallies)

    def __getitem__(self, rows: NDArray[np.intp]) -> "CountedTexts":
        tallies = [
            Tally(each.counts[rows], each.terms, each.originals[rows]) for each in self.tallies
        ]
        return CountedTexts(self.table[rows], tallies)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    terms: list[str]
    idf: NDArray[np.float64]
    is_rare: NDArray[np.bool]
    """Whether a term is in the clear here, but so rare that no file may hold it so."""
    salt: str = ""
    """Of the digests that stand for such terms, once they have been stored."""

    @classmethod
    def fit(cls, tally: Tally, fewest: int) -> Self:
        """It depends on neither the order of the tally's terms, nor on those that no text has."""
        n_texts = np.bincount(tally.counts.indices, minlength=len(tally.terms))
        found = np.flatnonzero(n_texts >= fewest).tolist()
        in_order = np.array(sorted(found, key=tally.terms.__getitem__), np.intp)
        kept = in_order[np.sort(np.argsort(-n_texts[in_order], kind="stable")[:_MOST_TERMS])]
        idf = 1 + np.log((1 + tally.counts.shape[0]) / (1 + n_texts[kept]))
        if len(distinct := np.unique(tally.originals, return_index=True)[1]) < len(tally.originals):
            n_texts = np.bincount(tally.counts[distinct].indices, minlength=len(tally.terms))
        terms = [tally.terms[place] for place in kept.tolist()]
        return cls(terms, idf, n_texts[kept] < FEWEST_IN_THE_CLEAR)

    @classmethod
    def restored(cls, state: State) -> Self:
        terms = [str(term) for term in state["terms"]]
        idf = checked(state, "idf", (len(terms),))
        return cls(terms, idf, np.zeros(len(terms), bool), str(state.get("salt", "")))

    def state(self) -> State:
        """The salt comes from the terms, so that the same model gives the same bytes."""
        salt = _digest(" ".join(self.terms), "") if self.is_rare.any() else self.salt
        pairs = zip(self.terms, self.is_rare.tolist(), strict=True)
        terms = [_digest(term, salt) if is_rare else term for term, is_rare in pairs]
        return {"terms": terms, "idf": self.idf, "salt": salt}

    @cached_property
    def _outputs(self) -> dict[str, int]:
        return {term: output for output, term in enumerate(self.terms)}

    def weigh(self, tally: Tally) -> Matrix:
        """(1 + log count) idf for each known term, in rows of length 1."""
        counts = tally.counts
        outputs = np.fromiter(map(self._outputs.get, tally.terms, repeat(-1)), np.int32)
        if self.salt:
            unknown = np.flatnonzero(outputs < 0)
            digests = (_digest(tally.terms[at], self.salt) for at in unknown.tolist())
            outputs[unknown] = list(map(self._outputs.get, digests, repeat(-1)))
        columns = outputs[counts.indices]
        known = np.flatnonzero(columns >= 0)
        columns, starts = columns[known], known.searchsorted(counts.indptr)
        values = (1 + np.log(counts.data[known], dtype=np.float64)) * self.idf[columns]
        rows = compressed(values, columns, starts, len(self.terms))
        rows.sort_indices()
        return Matrix(normalize(rows, copy=False)) if rows.nnz else rows


def _digest(term: str, salt: str) -> str:
    """No word has a #, and no run of characters is as long."""
    return "#" + blake2b((salt + term).encode(errors="surrogatepass"), digest_size=8).hexdigest()


def compressed(
    values: NDArray[np.floating], columns: NDArray[np.int32], starts: ArrayLike, width: int
) -> Matrix:
    """SciPy would widen the columns to the type of the starts."""
    starts = np.array(starts, np.int32 if len(values) < 2**31 else np.int64)
    return Matrix((values, columns, starts), shape=(len(starts) - 1, width))


def stacked(blocks: Iterable[Matrix], dtype: type[np.floating]) -> Matrix:
    """Unlike SciPy's, it never holds the blocks beside the whole."""
    values, columns, lengths, width = bytearray(), bytearray(), [np.zeros(1, np.intp)], 0
    for block in blocks:
        values += block.data.astype(dtype).data
        columns += block.indices.astype(np.int32).data
        lengths.append(np.diff(block.indptr))
        width = block.shape[1]
    starts = np.concatenate(lengths).cumsum()
    return compressed(np.frombuffer(values, dtype), np.frombuffer(columns, np.int32), starts, width)


def _texts(table: Table) -> Iterator[list[str]]:
    for field, column in table.items():
        if field.kind is Kind.TEXT:
            yield [unicodedata.normalize("NFKC", text[:_LONGEST_TEXT]).lower() for text in column]
