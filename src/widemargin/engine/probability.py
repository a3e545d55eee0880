"""Class probabilities: a sigmoid on each pair's decision value, and then pairwise coupling."""

from dataclasses import dataclass

import numpy as np

from widemargin.engine.machine import class_pairs
from widemargin.engine.rows import Floats

# These two are LIBSVM's, so that its models give the same probabilities here.
LEAST_PROBABILITY = 1e-7
COUPLING_TOLERANCE = 0.005


@dataclass(frozen=True, eq=False)
class Sigmoids:
    """In each pair, the first class has the probability 1 / (1 + exp(a * value + b))."""

    a: Floats
    b: Floats

    def probabilities(self, values: Floats, n_classes: int) -> Floats:
        """Class probabilities as [row][class], from decision values as [row][pair]."""
        pairwise = np.exp(-np.logaddexp(0, self.a * values + self.b))
        pairwise = pairwise.clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        if n_classes == 2:
            return np.hstack([pairwise, 1 - pairwise])
        parts = np.array_split(pairwise, min(1 + pairwise.size // 2**20, len(pairwise)))
        return np.concatenate([_couple(part, n_classes) for part in parts])


def _couple(pairwise: Floats, n_classes: int) -> Floats:
    """Minimise the sum of (r_ji p_i - r_ij p_j)^2, which is p'Qp, with p summing to 1.

    This is the second method of Wu, Lin and Weng, JMLR 5, 2004, with their coordinate updates.
    """
    first, second = class_pairs(n_classes)
    r = np.zeros((len(pairwise), n_classes, n_classes))
    r[:, first, second], r[:, second, first] = pairwise, 1 - pairwise
    q = -r * r.mT
    q[:, np.arange(n_classes), np.arange(n_classes)] = (r**2).sum(axis=1)

    result = np.full((len(pairwise), n_classes), 1 / n_classes)
    rows = np.arange(len(result))
    for _ in range(max(100, n_classes)):
        p = result[rows]
        qp = np.einsum("nij,nj->ni", q, p)
        is_open = np.abs(qp.T - np.vecdot(p, qp)).max(axis=0) >= COUPLING_TOLERANCE / n_classes
        if not is_open.any():
            break
        rows, p, q, qp = rows[is_open], p[is_open], q[is_open], qp[is_open]
        for t in range(n_classes):
            change = ((np.vecdot(p, qp) - qp[:, t]) / q[:, t, t])[:, None]
            p[:, t] += change[:, 0]
            p, qp = p / (1 + change), (qp + change * q[:, t]) / (1 + change)
        result[rows] = p
    return result
