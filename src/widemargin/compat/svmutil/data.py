"""Rows as LIBSVM's Python interface takes them: reading, converting and scaling."""

import warnings
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import pairwise
from os import PathLike
from pathlib import Path
from typing import Any, TextIO, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, csr_matrix, issparse

from widemargin.compat.examples import Examples, parse_examples, read_examples
from widemargin.data.limits import MAX_INDEX
from widemargin.data.source import Source
from widemargin.engine.rows import Floats, Rows
from widemargin.errors import InputError

Row: TypeAlias = Mapping[int, float] | Sequence[float] | tuple[ArrayLike, ArrayLike]
Instances: TypeAlias = Sequence[Row] | Floats | csr_matrix | csr_array

_FORMS = "x must be a matrix, or a list of lists, of {index: value} or of (indices, values)."


class svm_problem:
    """Labels `y` and rows `x`: a matrix, or a list of lists, {index: value} or (indices, values).

    The first value of a list or a matrix's row has index 1, and so has 0 among `indices`. With
    `isKernel` it has index 0, and is the serial number of a precomputed kernel's row.
    """

    def __init__(self, y: ArrayLike, x: Instances, isKernel: bool = False) -> None:
        self._examples = as_examples(y, x, isKernel)
        self.l, self.n = len(self._examples.y), self._examples.X.shape[1] - 1
        self.y = self._examples.y.tolist()


def as_examples(y: ArrayLike | None, x: Instances, is_kernel: bool) -> Examples:
    """Without labels, each is 0. A precomputed kernel keeps its zeros, as in a file it must."""
    X = _from_lists(x, is_kernel) if isinstance(x, Sequence) else _from_matrix(x, is_kernel)
    labels = np.zeros(X.shape[0]) if y is None else np.array(y, np.float64)
    if labels.shape != (X.shape[0],) or not len(labels):
        raise InputError(
            f"x has {X.shape[0]:,} rows, and y has the shape {labels.shape}. "
            "Give at least one row, and one label for each."
        )
    examples = Examples("x", X, labels)
    is_unsound = ~np.isfinite(labels)
    is_unsound[X.tocoo().row[~np.isfinite(X.data)]] = True
    if is_unsound.any():
        raise examples.fault(is_unsound.argmax(), "a value or its label is not finite.")
    return examples


def _from_lists(x: Sequence[Row], is_kernel: bool) -> csr_array:
    first = 0 if is_kernel else 1
    cells = [(number, *pair) for number, row in enumerate(x) for pair in _pairs(row, first)]
    rows, indices, values = np.array(cells, np.float64).reshape(-1, 3).T
    if not ((indices == np.trunc(indices)) & (indices >= 0) & (indices <= MAX_INDEX)).all():
        raise InputError(f"The indices in x must be whole numbers from 0 to {MAX_INDEX:,}.")
    is_kept = (values != 0) | is_kernel
    places = rows[is_kept].astype(np.intp), indices[is_kept].astype(np.intp)
    return csr_array((values[is_kept], places), (len(x), places[1].max(initial=0) + 1))


def _pairs(row: Any, first: int) -> Iterable[tuple[int, float]]:
    match row:
        case Mapping():
            return row.items()
        case tuple((Collection() as indices, Collection() as values)):
            if len(indices) != len(values):
                raise InputError("A row given as (indices, values) needs one value for each index.")
            return zip((np.asarray(indices, float) + first).tolist(), values, strict=True)
        case Collection():
            return enumerate(row, first)
    raise InputError(_FORMS)


def _from_matrix(x: Rows, is_kernel: bool) -> csr_array:
    if np.ndim(x) != 2:
        raise InputError(_FORMS)
    X: Rows = csr_array(x, dtype=np.float64, copy=True)
    X.sum_duplicates()
    if is_kernel:
        whole: csr_array = csr_array(np.ones((X.shape[0], X.shape[1])))
        whole.data = X.toarray().ravel()
        return whole
    # The width sets gamma's default. LIBSVM counts a sparse matrix's last columns even if empty.
    width = X.shape[1] if issparse(x) else X.indices.max(initial=-1) + 1
    return csr_array((X.data, X.indices + 1, X.indptr), (X.shape[0], width + 1))


def as_dicts(X: csr_array) -> list[dict[int, float]]:
    pairs = list(zip(X.indices.tolist(), X.data.astype(np.float64).tolist(), strict=True))
    return [dict(pairs[start:stop]) for start, stop in pairwise(X.indptr.tolist())]


def svm_read_problem(
    data_source: str | PathLike[str] | TextIO, return_scipy: bool = False
) -> tuple[list[float], list[dict[int, float]]] | tuple[Floats, csr_matrix]:
    """Read LIBSVM text from a path or an open file, as labels and a list of {index: value}.

    With `return_scipy`, as an array and a CSR matrix. Its first column is index 1, or index 0 if
    the file uses that.
    """
    if isinstance(data_source, str | PathLike):
        examples = read_examples(Path(data_source))
    else:
        examples = parse_examples(Source(Path("data_source"), data_source.read().encode()))
    if not return_scipy:
        return examples.y.tolist(), as_dicts(examples.X)
    X = csr_matrix(examples.X if 0 in examples.X.indices else examples.X[:, 1:])
    X.eliminate_zeros()
    return examples.y, X


def csr_find_scale_param(x: csr_matrix, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """The `coef` and `offset` that take each column's range to [lower, upper], or else to 0."""
    if lower >= upper:
        raise InputError(f"lower must be below upper, but they are {lower} and {upper}.")
    least, most = (end(axis=0).toarray().ravel().astype(np.float64) for end in (x.min, x.max))
    coef = np.divide(upper - lower, most - least, out=np.zeros(len(most)), where=most > least)
    return {"coef": coef, "offset": np.where(most > least, lower - coef * least, 0)}


def csr_scale(x: csr_matrix, scale_param: Mapping[str, Floats]) -> csr_matrix:
    """Multiply each column by its `coef`, and add its `offset`. A column without them becomes 0."""
    coef, offset = scale_param["coef"], scale_param["offset"]
    if x.shape[1] > len(coef):
        warnings.warn(f"Columns past the first {len(coef):,} are scaled to 0.", stacklevel=2)
    scaled: Rows = csr_matrix(x, dtype=np.float64, copy=True)
    scaled.resize(x.shape[0], len(coef))
    scaled.data *= coef[scaled.indices]
    return csr_matrix(scaled + csr_matrix(offset[None])[np.zeros(x.shape[0], np.intp)])
