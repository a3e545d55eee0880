"""Several targets: an ordinary problem for each, all on the same rows, columns and folds."""

from dataclasses import replace
from functools import reduce

import numpy as np

from widemargin.data.classes import by_target
from widemargin.data.phrases import quoted
from widemargin.data.records import Dataset
from widemargin.tuning.leaks import narrowed
from widemargin.tuning.options import Options
from widemargin.tuning.posing import pose
from widemargin.tuning.problem import Joint, Problem
from widemargin.validation.folds import Indices


def pose_targets(data: Dataset, options: Options) -> dict[str, Problem]:
    """By name. That of a lone target is empty."""
    if data.y is None or data.y.ndim == 1:
        return {"": pose(data, options)}
    names = data.label_names or (data.layout.schema.label_names if data.layout.schema else ())
    problems, X, layout = [], data.rows, data.layout
    for name, own in zip(names, by_target(data, len(names)), strict=True):
        source = f"{data.source}, for {quoted(name)},"
        problems.append(last := pose(replace(own, rows=X, layout=layout, source=source), options))
        # A column that gives one label away is known no sooner than the others are.
        if layout.schema and last.schema and last.schema != layout.schema:
            X, layout = narrowed(X, layout.schema, last.schema), last.layout
    rows = reduce(np.intersect1d, (each.rows for each in problems))
    parts = [each.take(each.rows.searchsorted(rows)).recoded() for each in problems]
    X, strata = parts[-1].X, _strata(parts)
    parts = [replace(p, X=X, layout=last.layout, strata=strata, is_trimmed=True) for p in parts]
    for n_classes in (0, 2):
        if len(alike := [at for at, p in enumerate(parts) if len(p.classes) == n_classes]) > 1:
            units = np.array([parts[at].unit() for at in alike])
            joint = Joint(np.zeros((data.rows.shape[0], len(alike))), units)
            for column, at in enumerate(alike):
                joint.y[rows, column] = parts[at].y / units[column]
                parts[at] = replace(parts[at], joint=joint, column=column)
    return dict(zip(names, parts, strict=True))


def _strata(problems: list[Problem]) -> Indices:
    """Each row's rarest class of any target, so that every fold gets its share of those."""
    codes = np.array([each.codes for each in problems])
    rarest = np.argmin([np.bincount(each)[each] for each in codes], axis=0)
    own = np.take_along_axis(codes, rarest[None], axis=0)[0]
    return np.unique(own * len(codes) + rarest, return_inverse=True)[1]
