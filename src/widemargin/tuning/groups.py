"""Rows that belong together although nobody said so: those of one id, and copies."""

from collections.abc import Iterator
from dataclasses import replace
from hashlib import blake2b
from itertools import starmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.fields import Kind
from widemargin.data.phrases import quoted
from widemargin.data.table import Table
from widemargin.engine.rows import Indices, Rows, is_sparse
from widemargin.tuning.problem import Problem

Hashes = NDArray[np.uint64]
Part = tuple[Rows, int]
"""Some columns, and the number of the first. A row's hash is the sum over all the parts."""

# All empirical.
_MOST_PARTS = 32
"""Neighbouring columns of a wider table count as one."""
_FEWEST_COPIES, _MOST_USUAL_COPIES = 0.01, 0.25
_FEWEST_DISTINCT, _MOST_COPIES_OF_A_ROW = 20, 50
"""Rows that come more often are stock cases, which new rows will repeat too."""
_HASHED_VALUES = 2**20


def with_inferred_groups(problem: Problem) -> Problem:
    """Grouped by an id that the test rows do not show to be known, or else by copies."""
    named = problem.options.groups, problem.options.cv, problem.groups, problem.order
    if any(each is not None for each in named):
        return problem
    ids, asked = _ids(problem.X), _ids(problem.asked)
    new = [at for at in ids if _may_be_new(ids[at], asked.get(at))]
    if new:
        # The finest id is the one whose rows a model can best recognise.
        column = max(new, key=lambda at: len(np.unique(ids[at])))
        codes = np.where(ids[column] < 0, -1 - np.arange(problem.n_rows), ids[column])
        groups = np.unique(codes, return_inverse=True)[1]
        return replace(problem, groups=groups, id_column=column).noting(
            f"Rows with the same {quoted(problem.X.schema.feature_titles[column])} stay together, "
            "so the scores are those of ids that the model has not met. --groups none splits them."
        )
    if (copies := _copies(problem)) is None:
        return problem.settling(groups="none") if asked else problem
    share = (n_copies := problem.n_rows - copies.max() - 1) / problem.n_rows
    # Where new rows are such copies too, those are part of the population, as known ids are.
    test = problem.asked if share < _MOST_USUAL_COPIES else None
    if test is not None and shared_rows(problem.X, test) >= share / 2 * test.shape[0]:
        return problem.settling(groups="none")
    return replace(problem, groups=copies).noting(
        f"{n_copies:,} rows are copies of others, more than chance explains, so each row stays "
        "with its copies. --groups none splits them."
    )


def shared_rows(training: Table | Rows, test: Table | Rows) -> int:
    """How many test rows equal a training row, feature for feature."""
    known, asked = (sum(starmap(_hashed, _parts(X))) for X in (training, test))
    return int(np.isin(asked, known).sum())


def _ids(X: Table | Rows | None) -> dict[int, Indices]:
    """The codes of each id that repeats, by its position among the features."""
    if not isinstance(X, Table):
        return {}
    starts = np.cumsum([0, *(field.size for field in X.schema.features)]).tolist()
    return {at: codes for at, (field, codes) in zip(starts, X.items(), strict=False) if field.is_id}


def _may_be_new(known: Indices, asked: Indices | None) -> bool:
    """Whether new rows may well have new ids. Not if most rows share one, or lack one."""
    is_spread = np.bincount(known + 1).max() <= len(known) / 2
    return bool(is_spread and (asked is None or np.isin(asked, known[known >= 0]).mean() <= 0.5))


def _copies(problem: Problem) -> Indices | None:
    """Each row's group, if equal rows are many and outnumber those that differ in one column.

    Chance makes near misses more often than it makes copies. Listing rows again makes none.
    """
    parts, n_rows = [*_parts(problem.X), (problem.y, -1)], problem.n_rows
    rows, hashes = np.arange(n_rows), np.zeros(n_rows, np.uint64)
    for done, at in enumerate(np.random.default_rng(0).permutation(len(parts)), 1):
        hashes += _hashed(*parts[at])
        # Most data shows within a few columns that it has no copies.
        is_due = done.bit_count() == 1
        if is_due and np.sum(np.diff(np.sort(hashes)) == 0) < _FEWEST_COPIES * n_rows:
            return None
    _, firsts, groups, sizes = np.unique_all(hashes)
    is_copied = (sizes > 1) & (sizes <= _MOST_COPIES_OF_A_ROW)
    if len(sizes) < _FEWEST_DISTINCT or np.sum(sizes[is_copied] - 1) < _FEWEST_COPIES * n_rows:
        return None
    is_near = np.zeros(len(firsts), bool)
    for columns, first in parts:
        own = _hashed(columns[firsts], first)
        # Where most rows have a value of their own, as in text, differing there is no near miss.
        if len(np.unique(own)) < len(firsts) / 2:
            _, _, places, counts = np.unique_all(hashes[firsts] - own)
            is_near |= counts[places] > 1
        if is_near.sum() >= is_copied.sum():
            return None
    return np.unique(np.where(is_copied[groups], groups, -1 - rows), return_inverse=True)[1]


def _parts(X: Table | Rows) -> Iterator[Part]:
    if isinstance(X, Table) and not X.schema.is_numeric:
        for at, (field, column) in enumerate(X.items()):
            if field.kind is Kind.TEXT:  # Python's own hash differs from one process to the next.
                digests = (blake2b(ascii(text).encode(), digest_size=6) for text in column)
                yield np.array([int.from_bytes(each.digest()) for each in digests]), at << 32
            else:
                yield column, at << 32
        return
    X = np.asarray(X) if isinstance(X, Table) else X
    for columns in np.array_split(np.arange(X.shape[1]), min(X.shape[1], _MOST_PARTS)):
        yield X[:, columns[0] : columns[-1] + 1], int(columns[0])


def _hashed(X: Rows, first: int) -> Hashes:
    """Equal values hash alike in any type, and zeros add 0."""
    if not is_sparse(X):
        blocks = np.array_split(X.reshape(len(X), -1), 1 + X.size // _HASHED_VALUES)
        return np.concatenate([_mixed(b, first + np.arange(b.shape[1])).sum(1) for b in blocks])
    hashes, entries = np.zeros(X.shape[0], np.uint64), X.tocoo()
    np.add.at(hashes, entries.row, _mixed(entries.data, first + entries.col.astype(np.int64)))
    return hashes


def _mixed(values: NDArray[Any], columns: NDArray[np.int64]) -> Hashes:
    """Multiplications and shifts, as in SplitMix64, with a factor for each column."""
    bits = np.where(np.isnan(values), np.inf, values + np.float64(0)).view(np.uint64)
    bits = (bits ^ bits >> 32) * ((2 * columns + 1).view(np.uint64) * np.uint64(0x9E3779B97F4A7C15))
    return np.asarray((bits ^ bits >> 29) * np.uint64(0xBF58476D1CE4E5B9))
