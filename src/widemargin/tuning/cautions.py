"""What could make a score mislead."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.rows import Rows, is_sparse
from widemargin.tuning.cells import categories_of
from widemargin.tuning.labels import Classes, label_text

_STRONG_IMBALANCE = 4
"""The largest class against the smallest."""


def is_imbalanced(classes: Classes) -> bool:
    return bool(classes.sizes.max() >= _STRONG_IMBALANCE * classes.sizes.min())


def imbalance_cautions(classes: Classes, metric: str) -> list[str]:
    if not is_imbalanced(classes):
        return []
    sizes, names = classes.sizes, classes.names
    advice = " Accuracy hardly counts the rare classes, and the metric balanced_accuracy does."
    return [
        f"The classes are strongly imbalanced: {names[sizes.argmax()]!r} has {sizes.max():,} "
        f"rows, and {names[sizes.argmin()]!r} has {sizes.min():,}.{advice * (metric == 'accuracy')}"
    ]


def unseen_class_cautions(known: Sequence[str], labels: NDArray[Any], source: str) -> list[str]:
    unseen = np.setdiff1d(label_text(labels), known).tolist()
    if not unseen:
        return []
    others = f" and {len(unseen) - 1:,} more" if len(unseen) > 1 else ""
    return [
        f"{source} has the label {unseen[0]!r}{others}, which the training data lacks. "
        "Those rows count as errors."
    ]


def overlap_cautions(training: Rows, test: Rows, source: str) -> list[str]:
    dtype = np.result_type(training.dtype, test.dtype)
    seen = set(_fingerprints(training, dtype))
    shared = sum(fingerprint in seen for fingerprint in _fingerprints(test, dtype))
    if not shared:
        return []
    return [
        f"{source} has {shared:,} of its {test.shape[0]:,} rows in the training data too, feature "
        "for feature. If those are duplicates, the test score is too high."
    ]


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
    if dtype.hasobject:
        return (hash(tuple(categories_of(row))) for row in X)
    return (hash(row.astype(dtype, copy=False).tobytes()) for row in X)
