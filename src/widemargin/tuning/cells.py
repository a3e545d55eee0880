"""Text and missing cells: what a model does with them, and what the user hears of that."""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.engine.rows import Rows
from widemargin.errors import InputError
from widemargin.io.phrases import counted, listed, quoted
from widemargin.schema.words import near_misses

Title = Callable[[int], str]
"""Names a feature, given its position."""

_LISTED = 8


def as_cells(X: Any) -> Any:
    """A data frame or nested lists as an array that keeps numbers and text apart."""
    if hasattr(X, "iloc"):
        return X.to_numpy(object, na_value=np.nan)
    return np.array(X, object) if isinstance(X, list | tuple) else X


def categories_of(cells: NDArray[Any]) -> list[str]:
    return [_category(cell) for cell in cells.tolist()]


def _category(cell: object) -> str:
    """A whole number has the same one as an int, a float or text."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None else str(cell)


def text_columns(X: Rows) -> tuple[int, ...]:
    if X.dtype != object:
        return ()
    return tuple(np.flatnonzero([any(isinstance(c, str) for c in cells) for cells in X.T]).tolist())


def is_complete(X: Rows) -> bool:
    """Whether all cells are finite numbers. It makes no array of X's size."""
    if X.dtype.kind != "f":
        return bool(X.dtype != object)
    return bool(np.isfinite([X.min(), X.max()]).all())


def gaps(X: Rows) -> NDArray[np.intp]:
    """The number of missing cells in each column."""
    if is_complete(X):
        return np.zeros(X.shape[1], np.intp)
    counts: NDArray[np.intp] = np.sum(X != X, axis=0)
    return counts


def training_notes(encoder: TableEncoder, X: Rows, title: Title) -> Iterator[str]:
    """`encoder` is fitted to X."""
    kinds = {at: set(categories_of(X[:, at])) for at in encoder.text_columns}
    if kinds:
        sizes = {at: counted(len(names), "value") for at, names in kinds.items()}
        yield f"Text is one-hot encoded: {_itemised(sizes, title)}."
    for (at, names), kept in zip(kinds.items(), encoder.categories_, strict=True):
        if len(kept) < len(names):
            yield f"Only the commonest {len(kept):,} values of {quoted(title(at))} are encoded."
        for group in near_misses(sorted(names)):
            yield (
                f"In {quoted(title(at))}, {listed(group)} differ only in case or spaces, and are "
                "kept apart."
            )
    yield from _gap_notes(gaps(X), encoder.text_columns, title)


class NewRows:
    """Makes rows fit for a model, a batch at a time, and keeps count of what it met in them.

    A model without an encoder knows no missing cells, so the training rows' `means` fill them.
    """

    def __init__(
        self, encoder: TableEncoder | None, means: Sequence[float] | None, title: Title
    ) -> None:
        self._encoder, self._means, self._title = encoder, means, title
        self._text = encoder.text_columns if encoder else ()
        self._gaps: Any = 0
        self._unseen = Counter[int]()

    def prepare(self, X: Rows, source: str) -> Rows:
        if stray := sorted({*text_columns(X)} - {*self._text}):
            raise InputError(
                f"{source} has text in {quoted(self._title(stray[0]))}, where the training data "
                "has numbers. Correct it, or leave the cell empty."
            )
        missing = gaps(X)
        self._gaps += missing
        if self._encoder:
            for at, known in zip(self._text, map(set, self._encoder.categories_), strict=True):
                self._unseen[at] += sum(name not in known for name in categories_of(X[:, at]))
            return X
        if not missing.any():
            return X
        if self._means is None:
            raise InputError(
                f"{source} has missing cells in {quoted(self._title(int(missing.argmax())))}, and "
                "the model has no values to put there. Fill them in, or remove their rows."
            )
        return np.where(np.isnan(X), np.array(self._means, X.dtype), X)

    def notes(self) -> Iterator[str]:
        yield from _gap_notes(self._gaps, self._text, self._title)
        if unseen := {at: counted(count, "cell") for at, count in self._unseen.items() if count}:
            yield (
                "Text that the model has not learnt counts as none of the categories: "
                f"{_itemised(unseen, self._title)}."
            )


def _gap_notes(missing: NDArray[np.intp], text: Sequence[int], title: Title) -> Iterator[str]:
    columns = np.setdiff1d(np.flatnonzero(missing), text).astype(int).tolist()
    if counts := {at: counted(int(missing[at]), "cell") for at in columns}:
        yield f"A missing number takes its column's mean in training: {_itemised(counts, title)}."


def _itemised(facts: dict[int, str], title: Title) -> str:
    items = [f"{quoted(title(at))} ({facts[at]})" for at in list(facts)[:_LISTED]]
    return ", ".join(items) + f" and {len(facts) - _LISTED:,} more" * (len(facts) > _LISTED)
