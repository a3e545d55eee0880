"""LIBSVM text: on each line a label, then index:value for each feature that is not zero.

`parse_libsvm` needs NumPy alone, so that commands which must start quickly can use it.
"""

import re
from contextlib import suppress
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from widemargin.data.limits import MAX_INDEX
from widemargin.data.phrases import quoted
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import Source
from widemargin.data.words import NUMBER
from widemargin.errors import InputError

_PAIR = np.dtype([("index", np.int64), ("value", np.float64)])
_CONTENT = re.compile(r"^[ \t]*+([^#\s][^#\n]*)", re.MULTILINE)
_FEATURE = re.compile(r"(?:-?[0-9]+|qid):[^:;]*")
_TABLE_SIGN = re.compile(r",|\d[-/.]\d\d?[-/.]\d")
_LINES_EXAMINED = 1000
_WIDEST_MADE_DENSE = 10_000


class SparseRows(NamedTuple):
    """The rows of a file in CSR form, under the file's own indices, ascending in each row."""

    labels: list[str]
    """As written. Empty for a line that starts with a feature."""
    lines: list[int]
    """Each row's line in the file, from 1."""
    indptr: NDArray[np.int64]
    indices: NDArray[np.int32]
    values: NDArray[np.float64]


def matches(source: Source) -> bool:
    """Whether the first line with more than a label on it goes on with index:value."""
    for line in islice(_CONTENT.finditer(next(source.blocks(), "")), _LINES_EXAMINED):
        words = line[1].split(None, 3)[:3]
        features = [word for word in words if _FEATURE.fullmatch(word)]
        # A date or a comma beside the only colon is a table's, as in "2024-05-01 12:30,7.5".
        if len(features) > 1 or (features == words[-1:] and not _TABLE_SIGN.search(line[1])):
            return True
        if len(words) > 1 or not NUMBER.fullmatch(words[0]):
            return False
    return False


def read(source: Source, options: ReadOptions) -> Dataset:
    from scipy.sparse import csr_array

    from widemargin.data.labels import parse_labels

    if options.transpose and not options.like:
        raise InputError(f"{source}: is LIBSVM text, which has no columns. Leave out --transpose.")
    rows, like, y, notes = parse_libsvm(source), options.like, None, list[str]()
    if any(rows.labels) and not options.labels:
        y, notes = parse_labels(
            rows.labels, lambda row: f"{source}, line {rows.lines[row]}", options.text_labels
        )

    known_base, highest = like.index_base if like else None, int(rows.indices.max(initial=1))
    base = int(rows.indices.min(initial=1)) if known_base is None else known_base
    width = like.n_features if like else highest + 1 - base
    if like and known_base is None and highest >= base + width:
        trained = f"the model was trained on {width:,} features. Give the same features."
        raise InputError(f"{source}: uses index {highest:,}, but {trained}")

    # Column j is index j. Slicing then applies the base and drops what training never saw.
    shape = (len(rows.labels), max(highest + 1, base + width))
    indptr = rows.indptr.astype(np.int32 if len(rows.indices) < 2**31 else np.int64)
    parts: Any = (rows.values, rows.indices, indptr)
    X: Any = csr_array(parts, shape=shape)[:, base : base + width]
    if len(rows.values) > X.nnz:
        notes.append(f"Indices outside training's, {base} to {base + width - 1}, are left out.")
    elif base == 0 and not like:
        notes.append("The file uses index 0, so features are counted from 0.")
    X.eliminate_zeros()
    # A model trained on a table may centre its input, which a sparse matrix does not allow.
    if like and known_base is None and width <= _WIDEST_MADE_DENSE:
        X = X.toarray()
    return Dataset(X, y, Layout(n_features=width, index_base=base), tuple(notes))


def parse_libsvm(source: Source, *, header_lines: int = 0, label_words: int = 1) -> SparseRows:
    """Parse and check LIBSVM text. Comments, blank lines and unsorted indices are allowed.

    A model file has a header, and several coefficients in the label's place.
    """
    labels, lines, counts, blocks, line_number = list[str](), list[int](), [0], [], 0
    for block in source.blocks():
        first, features = len(labels), []
        for line in block.removesuffix("\n").split("\n"):
            line_number += 1
            words = line.partition("#")[0].split()
            if words and line_number > header_lines:
                start = 0 if ":" in words[0] else label_words
                labels.append(" ".join(words[:start]))
                lines.append(line_number)
                counts.append(len(pairs := words[start:]))
                features += pairs
        if features:
            blocks.append(_parse_pairs(source, features, lines[first:], counts[first + 1 :]))
    if not labels:
        raise InputError(f"{source}: has no rows of data. Save or copy it again.")

    entries = np.concatenate(blocks) if blocks else np.empty(0, _PAIR)
    indices, values = entries["index"], entries["value"]
    # One key orders the pairs by row and then by index, and shows any repeat.
    keys = np.repeat(np.array(lines) * (MAX_INDEX + 1), counts[1:]) + indices
    if np.any(keys[1:] <= keys[:-1]):
        order = np.argsort(keys, kind="stable")
        keys, indices, values = keys[order], indices[order], values[order]
        if len(repeats := keys[1:][keys[1:] == keys[:-1]]):
            at, index = divmod(int(repeats[0]), MAX_INDEX + 1)
            raise InputError(f"{source}, line {at}: index {index} occurs twice. Keep one of them.")
    return SparseRows(labels, lines, np.cumsum(counts), indices.astype(np.int32), values.copy())


def _parse_pairs(source: Source, words: list[str], lines: list[int], counts: list[int]) -> Any:
    """Words of the form index:value as an array. They come from these lines, so many from each."""
    with suppress(ValueError):
        pairs = np.loadtxt(words, _PAIR, comments=None, delimiter=":", ndmin=1)
        in_range = pairs["index"].min() >= 0 and pairs["index"].max() <= MAX_INDEX
        if in_range and np.isfinite(pairs["value"]).all():
            return pairs
    for word, line in zip(words, np.repeat(lines, counts), strict=True):
        index, colon, value = word.partition(":")
        if not colon:
            fault = "has no index. Write each feature as index:value, such as 1:0.5"
        elif index == "qid":
            fault = "is a query id, which only ranking tools use. Remove it"
        elif not re.fullmatch(r"\+?[0-9]+", index):
            fault = "has an index that is not a whole number of 0 or more. Write it as in 1:0.5"
        elif float(index) > MAX_INDEX:
            fault = f"has an index above the limit of {MAX_INDEX:,}. Number the features from 1"
        elif not (NUMBER.fullmatch(value) and np.isfinite(float(value))):
            fault = "has a value that is not a finite number. Write it as in 1:0.5, or leave it out"
        else:
            continue
        raise InputError(f"{source}, line {line}: {quoted(word)} {fault}.")
    raise InputError(f"{source}, after line {lines[0]}: write each feature as index:value.")
