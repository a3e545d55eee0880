"""From the contributions of a text's terms to those of its words."""

import re
from collections.abc import Callable, Iterable

import numpy as np
from scipy import sparse

from widemargin.data.fields import Kind, Schema
from widemargin.data.frames import TableLike, apply_schema
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, Rows, canonical

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese, in which each character is taken for a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_LONGEST_RUN = 5


class TextColumn:
    """Its words, one row after another."""

    def __init__(self, position: int, texts: Iterable[str], table: Table | None = None) -> None:
        """Bare documents have no table."""
        self.position, self._table = position, table
        self._texts = texts = list(texts)
        self._spans = [
            (row, *word.span()) for row, text in enumerate(texts) for word in _WORD.finditer(text)
        ]
        self.rows = np.array([row for row, *_ in self._spans], np.intp)

    def run(self, first: int, length: int = 1) -> str:
        """Some words in a row, as the text has them."""
        (row, start, _), (*_, end) = self._spans[first], self._spans[first + length - 1]
        return self._texts[row][start:end]

    def word_values(self, terms: Rows, encode: Callable[[TableLike], Rows]) -> Floats:
        """`terms` is sparse, with each row's value for each of this column's terms.

        A term's value is shared equally among the shortest runs of words that have the term.
        """
        rows, values, unshared = self.rows, np.zeros(len(self.rows)), canonical(terms)
        for length in range(1, _LONGEST_RUN + 1):
            firsts = np.flatnonzero(rows[length - 1 :] == rows[: max(len(rows) - length + 1, 0)])
            if not len(firsts := firsts[abs(unshared).sum(axis=1)[rows[firsts]] > 0]):
                break
            runs, found = encode(self._as_rows([self.run(at, length) for at in firsts])).nonzero()
            if len(runs):
                entries = rows[firsts[runs]], found
                counts = sparse.csr_array((np.ones(len(runs)), entries), unshared.shape)
                shares = np.bincount(firsts[runs], unshared[entries] / counts[entries], len(rows))
                values += np.convolve(shares, np.full(length, 1 / length))[: len(rows)]
                unshared = unshared - unshared * (counts > 0)
        return np.asarray(values + unshared.sum(axis=1)[rows] / np.bincount(rows)[rows])

    def _as_rows(self, texts: list[str]) -> TableLike:
        """The table's first row for each text, with no other text."""
        if self._table is None:
            return texts
        table, blank = self._table[np.zeros(len(texts), np.intp)], np.full(len(texts), "", object)
        cells = [blank if field.kind is Kind.TEXT else own for field, own in table.items()]
        cells[self.position] = np.array(texts, object)
        return Table(table.schema, tuple(cells))


def text_columns(rows: TableLike, schema: Schema, *, are_documents: bool) -> list[TextColumn]:
    if are_documents:
        return [TextColumn(0, rows)]
    positions = [at for at, field in enumerate(schema.features) if field.kind is Kind.TEXT]
    table = apply_schema(rows, schema) if positions else rows
    return [TextColumn(at, table.columns[at], table) for at in positions]
