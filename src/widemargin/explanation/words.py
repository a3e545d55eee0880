"""From the contributions of a text's terms to those of its words."""

import re
from collections.abc import Callable

import numpy as np
from scipy import sparse

from widemargin.data.fields import Kind, Schema
from widemargin.data.frames import TableLike, apply_schema
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, Indices, Rows
from widemargin.explanation.players import Sources

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese, in which each character is taken for a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_LONGEST_RUN = 5


class Words:
    """Those in some text columns, one text after another. Bare documents have no schema."""

    def __init__(self, rows: TableLike, columns: list[int], schema: Schema | None) -> None:
        self._table = table = apply_schema(rows, schema) if columns and schema else None
        cells = [rows if table is None else table.columns[at] for at in columns]
        words = [
            (column, row, word)
            for column, texts in zip(columns, cells, strict=True)
            for row, text in enumerate(texts)
            for word in _WORD.finditer(text)
        ]
        self.columns, self.rows = np.array([word[:2] for word in words], np.intp).reshape(-1, 2).T
        self.matches = [word for *_, word in words]

    def values(self, terms: Rows, sources: list[Sources], encode: Callable[..., Rows]) -> Floats:
        """`terms` is sparse, with each row's value for each feature that `encode` gives.

        A term's value is shared equally among the shortest runs of words that have the term.
        """
        columns, numbers = np.unique(self.columns, return_inverse=True)
        if not len(texts := numbers * terms.shape[0] + self.rows):
            return np.zeros(0)
        masks = (sparse.diags_array([float(own == (at,)) for own in sources]) for at in columns)
        unshared, values = sparse.vstack([terms @ m for m in masks], "csr"), np.zeros(len(texts))
        for length in range(1, _LONGEST_RUN + 1):
            firsts = np.flatnonzero(texts[length - 1 :] == texts[: max(len(texts) - length + 1, 0)])
            if not len(firsts := firsts[abs(unshared).sum(axis=1)[texts[firsts]] > 0]):
                break
            runs, found = encode(self._runs(firsts, length)).nonzero()
            if len(runs):
                entries = texts[firsts[runs]], found
                counts = sparse.csr_array((np.ones(len(runs)), entries), unshared.shape)
                shares = np.bincount(firsts[runs], unshared[entries] / counts[entries], len(texts))
                values += np.convolve(shares, np.full(length, 1 / length))[: len(texts)]
                unshared = unshared - unshared * (counts > 0)
        return np.asarray(values + unshared.sum(axis=1)[texts] / np.bincount(texts)[texts])

    def _runs(self, firsts: Indices, length: int) -> TableLike:
        """A row for each run of words. In a table, that is its first row with no other text."""
        ends = ((self.matches[at], self.matches[at + length - 1]) for at in firsts)
        runs = [first.string[first.start() : last.end()] for first, last in ends]
        if self._table is None:
            return runs
        table, texts = self._table[0 * firsts], np.array(runs, object)
        cells = (
            np.where(self.columns[firsts] == at, texts, "") if field.kind is Kind.TEXT else own
            for at, (field, own) in enumerate(table.items())
        )
        return Table(table.schema, tuple(cells))
