"""A multiclass fit taken apart into its class pairs, which are independent, and joined again."""

from collections.abc import Sequence
from dataclasses import fields, replace

import numpy as np

from widemargin.engine.machine import class_pairs
from widemargin.engine.training import Fit, Path, Solution, TrainingSet, train


def can_be_split(data: TrainingSet, paths: Sequence[Path]) -> bool:
    are_joined = (path.votes or path.start or path.settings.kernel.is_given for path in paths)
    return data.n_classes > 2 and not any(are_joined)


def solve_pair(
    data: TrainingSet, paths: Sequence[Path], first: int, second: int, cache_size: float | str
) -> list[list[Solution]]:
    """One pair's solutions on one thread, as [path][C], with support vectors as rows of `data`."""
    rows = np.flatnonzero(np.isin(data.classes, (first, second)))
    pair = TrainingSet(data.X[rows], (data.classes[rows] == second).astype(np.intp), 2)
    narrowed = [
        replace(
            path,
            weights=path.weights[rows],
            held_out=rows.searchsorted(path.held_out[np.isin(path.held_out, rows)]),
        )
        for path in paths
    ]

    def copied(fit: Fit) -> Solution:
        own = Solution(*(getattr(fit.native, field.name) for field in fields(Solution)))
        return replace(own, support=rows[own.support].astype(np.int32))

    return [list(map(copied, fits)) for fits in train(pair, narrowed, 1, cache_size)]


def join_pairs(data: TrainingSet, path: Path, parts: Sequence[Solution]) -> Fit:
    """`parts` has the solution of every pair in order, for one C of the path."""
    support = np.unique(np.concatenate([part.support for part in parts]))
    support = support[data.classes[support].argsort(kind="stable")]
    places = np.empty(len(data.classes), np.intp)
    places[support] = np.arange(len(support))
    coef = np.zeros((len(support), data.n_classes - 1))
    own = data.classes[path.held_out]
    decisions = np.full((len(own), data.n_classes), np.inf)
    for first, second, part in zip(*class_pairs(data.n_classes), parts, strict=True):
        others = np.where(data.classes[part.support] == first, second - 1, first)
        coef[places[part.support], others] = part.coef[:, 0]
        held = np.flatnonzero(np.isin(own, (first, second)))
        is_first = own[held] == first
        values = part.decisions.reshape(-1, 2)
        decisions[held, np.where(is_first, second, first)] = np.where(is_first, *values.T[::-1])

    whole = Solution(
        status=max((part.status for part in parts), key=lambda status: status.value),
        gaps=np.concatenate([part.gaps for part in parts]),
        steps=np.concatenate([part.steps for part in parts]),
        seconds=sum(part.seconds for part in parts),
        intercepts=np.concatenate([part.intercepts for part in parts]),
        support=support,
        coef=coef,
        decisions=decisions,
    )
    return Fit(data, path.settings.kernel, whole)
