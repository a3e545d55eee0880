"""From the contributions of a text's terms to those of its words."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.data.fields import Kind, Schema
from widemargin.data.frames import TableLike, apply_schema
from widemargin.data.table import Table
from widemargin.engine.rows import Rows
from widemargin.explanation.players import Floats
from widemargin.model.vectorizers import takes_documents

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
"""Japanese and Chinese, in which each character is taken for a word."""
_WORD = re.compile(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+")
_LONGEST_RUN = 5


class TextColumn(NamedTuple):
    position: int
    texts: list[str]
    as_rows: Callable[[list[str]], TableLike]
    """Puts other texts in rows of their own."""


def text_columns(rows: TableLike, schema: Schema, first: BaseEstimator) -> Iterator[TextColumn]:
    if takes_documents(first):
        yield TextColumn(0, list(rows), list)
    elif schema.columns_of(Kind.TEXT):
        table = apply_schema(rows, schema)
        for at, (field, texts) in enumerate(table.items()):
            if field.kind is Kind.TEXT:
                yield TextColumn(at, list(texts), partial(_with_texts, table, at))


def split_words(text: str) -> list[str]:
    return _WORD.findall(text)


def word_values(
    texts: Sequence[str], terms: Rows, encode: Callable[[list[str]], Rows]
) -> list[Floats]:
    """For each of `split_words`. `terms` is sparse, with each text's value for each of its terms.

    A term's value is shared equally among the shortest runs of words that have the term.
    """
    spans = [[word.span() for word in _WORD.finditer(text)] for text in texts]
    values = [np.zeros(len(each)) for each in spans]
    features, unshared = (
        np.split(a, terms.indptr[1:-1]) for a in (terms.indices, terms.data.copy())
    )
    for length in range(1, _LONGEST_RUN + 1):
        rows = [
            row for row, left in enumerate(unshared) if left.any() and len(spans[row]) >= length
        ]
        runs = [
            texts[row][first[0] : last[1]]
            for row in rows
            for first, last in zip(spans[row], spans[row][length - 1 :], strict=False)
        ]
        if not runs:
            break
        has_term, start = encode(runs) != 0, 0
        for row in rows:
            own = has_term[start : (start := start + len(spans[row]) - length + 1)][
                :, features[row]
            ]
            counts = np.asarray(own.sum(axis=0)).ravel()
            shares = own @ (unshared[row] / np.maximum(counts, 1))
            values[row] += np.convolve(shares, np.full(length, 1 / length))
            unshared[row][counts > 0] = 0
    return [own + left.sum() / max(len(own), 1) for own, left in zip(values, unshared, strict=True)]


def _with_texts(table: Table, column: int, texts: list[str]) -> Table:
    """The table's first row for each text, with no other text."""
    cells = [
        np.full(len(texts), "", object) if field.kind is Kind.TEXT else own
        for field, own in table[np.zeros(len(texts), np.intp)].items()
    ]
    cells[column] = np.array(texts, object)
    return Table(table.schema, tuple(cells))
