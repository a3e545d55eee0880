"""Neighbours from every pair's distance in float64: the oracle for the neighbour estimators."""

import numpy as np
from scipy import sparse


def distances(queries, references, metric):
    """As [query][row]."""
    a, b = (
        np.asarray(X.toarray() if sparse.issparse(X) else X, float) for X in (queries, references)
    )
    if metric == "cosine":
        lengths = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=1))
        return 1 - np.divide(a @ b.T, lengths, out=np.zeros_like(lengths), where=lengths > 0)
    power = {"manhattan": 1, "euclidean": 2, "chebyshev": np.inf}[metric]
    return np.stack([np.linalg.norm(b - query, power, axis=1) for query in a])


def nearest(table, k):
    """Distances and rows. Equal distances go to the lower row."""
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, 1), rows


def assert_nearest(found, table, atol=0.0):
    """Two neighbours may swap only where their distances agree within rounding."""
    reported, rows = found
    np.testing.assert_allclose(reported, nearest(table, rows.shape[1])[0], 1e-13, atol)
    np.testing.assert_allclose(reported, np.take_along_axis(table, rows, 1), 1e-13, atol)
    assert (np.diff(reported) >= 0).all()
    assert (np.diff(np.sort(rows)) > 0).all()
