"""What could make a score mislead."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from widemargin.data.fields import Kind
from widemargin.data.phrases import listed
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.tuning.labels import Classes

_STRONG_IMBALANCE = 4
"""The largest class against the smallest."""


def is_imbalanced(classes: Classes) -> bool:
    return bool(classes.sizes.max() >= _STRONG_IMBALANCE * classes.sizes.min())


def imbalance_warnings(classes: Classes, metric: str) -> list[str]:
    if not is_imbalanced(classes):
        return []
    sizes, names = classes.sizes, classes.names
    advice = " Accuracy hardly counts the rare classes, and the metric balanced_accuracy does."
    return [
        f"The classes are strongly imbalanced: {names[sizes.argmax()]!r} has {sizes.max():,} "
        f"rows, and {names[sizes.argmin()]!r} has {sizes.min():,}.{advice * (metric == 'accuracy')}"
    ]


def unseen_class_warnings(
    known: Sequence[str], counts: Mapping[str, int], source: str
) -> list[str]:
    """`counts` says how many rows have each label."""
    unseen = sorted(counts.keys() - set(known))
    if not unseen:
        return []
    others = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
    warning = (
        f"{source} has the label {unseen[0]!r}{others}, which the training data lacks. "
        "Those rows count as errors."
    )
    if (n_unseen := sum(counts[label] for label in unseen)) > (n_rows := sum(counts.values())) / 2:
        warning += (
            f" They are {n_unseen:,} of {n_rows:,}, so the score says little. The model's labels "
            f"are {listed(known)}: check their spelling, and which column is the label."
        )
    return [warning]


def overlap_warnings(training: Table | Rows, test: Table | Rows, source: str) -> list[str]:
    training, test = _comparable(training), _comparable(test)
    dtype = np.result_type(training.dtype, test.dtype)
    seen = set(_fingerprints(training, dtype))
    shared = sum(fingerprint in seen for fingerprint in _fingerprints(test, dtype))
    if not shared:
        return []
    return [
        f"{source} has {shared:,} of its {test.shape[0]:,} rows in the training data too, feature "
        "for feature. If those are duplicates, the test score is too high."
    ]


def _comparable(X: Table | Rows) -> Rows:
    """Numbers that are equal where the cells are. A later table keeps the codes of training."""
    if not isinstance(X, Table):
        return X
    columns = [list(map(hash, c)) if field.kind is Kind.TEXT else c for field, c in X.items()]
    return np.nan_to_num(np.column_stack(columns).astype(np.float64), nan=np.inf)


def _fingerprints(X: Rows, dtype: np.dtype[Any]) -> Iterator[int]:
    if is_sparse(X):
        X = X.astype(dtype)
        X.sum_duplicates()
        X.eliminate_zeros()
        parts = (np.split(part, X.indptr[1:-1]) for part in (X.indices.astype(np.int64), X.data))
        return (
            hash(columns.tobytes() + values.tobytes())
            for columns, values in zip(*parts, strict=True)
        )
    return (hash(row.astype(dtype, copy=False).tobytes()) for row in X)
