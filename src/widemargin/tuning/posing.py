"""From a `Dataset` and the options to a `Problem`. Bad input is refused before the work starts."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import chain
from math import ceil, prod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.cells import Cells
from widemargin.data.classes import by_target
from widemargin.data.phrases import counted, listed, quoted
from widemargin.data.records import Dataset
from widemargin.data.storage import is_wide_and_empty, stored
from widemargin.data.summary import Novelties
from widemargin.data.table import Table
from widemargin.engine.resources import resident_bytes, room, thread_count
from widemargin.engine.rows import Indices, Rows, is_sparse
from widemargin.engine.training import working_bytes
from widemargin.errors import InputError
from widemargin.model.pipeline import model_rows
from widemargin.preprocessing import usual_range
from widemargin.tuning.families import unread_options
from widemargin.tuning.labels import interpret_labels, task_for
from widemargin.tuning.leaks import narrowed, without_leaks
from widemargin.tuning.options import USUAL_FOLDS, Options, is_none
from widemargin.tuning.order import named_order
from widemargin.tuning.problem import Caution, Joint, Problem
from widemargin.validation.folds import Folds, given_splits, hold_out, ordered_splits, plan_folds

_SPARE_BYTES = 48 * 2**20
"""For the libraries that are still to be imported, the results and the report. Empirical."""
_STRONG_IMBALANCE = 4
"""The largest class against the smallest."""


def pose(data: Dataset, options: Options) -> Problem:
    """What `tune` and `train` both start from."""
    source, choices = data.source, options.choices
    labels, rows = _labelled(data)
    n_unlabelled = data.rows.shape[0] - len(rows)
    # Rows without weight could fill a fold. The user's own splits count them, so those keep them.
    if data.weights is not None and options.cv is None and data.weights[rows].any():
        labels, rows = labels[has_weight := data.weights[rows] > 0], rows[has_weight]
    y, classes, how = interpret_labels(labels, options, source)
    notes = [*data.notes, how]
    if not len(classes) and options.cv is None:
        low, high = usual_range(y)
        if far := (rows[~(is_usual := (low <= y) & (y <= high))] + 1).tolist():
            cause = "Left out for a label that lies several ranges beyond all others"
            y, rows = y[is_usual], rows[is_usual]
            notes.append(Caution(f"{cause}: row {listed(far, show=str)}."))
    X = data.rows[rows] if len(rows) < data.rows.shape[0] else data.rows
    task = task_for(y, classes, options, source)
    _check_images(X, options, source)

    keeps_zeros = set(choices.get("scale", ())) <= {"maxabs", "none"}
    keeps_zeros &= all(pca is None or pca >= 1 for pca in choices.optional("pca"))
    as_sparse = keeps_zeros and not options.image and is_wide_and_empty(X)
    X = stored(X, as_sparse=as_sparse, source=source)
    is_ordered = options.order is not None and not is_none(options.order)
    needs_every_class = task.metric.two_classes or task.metric.reads == "decisions"
    is_retyped = (labels.dtype.kind == "U") != (classes.dtype.kind == "U")
    problem = Problem(
        X=X,
        y=y,
        classes=classes,
        rows=rows,
        order=named_order(options.order, data)[rows] if is_ordered else None,
        **_per_row(data, rows),
        task=task,
        options=options,
        folds=Folds(options.folds or USUAL_FOLDS, options.seed, options.repeats, needs_every_class),
        layout=data.layout,
        source=source,
        came_sparse=is_sparse(data.rows),
        is_altered=is_retyped or len(rows) < data.rows.shape[0],
    )
    if problem.groups is not None and not np.ptp(problem.groups):
        raise InputError(f"{source} has a single group. Check which column holds the groups.")
    problem = without_leaks(problem.noting(*notes))
    if isinstance(problem.X, np.ndarray):
        means = tuple(problem.X.mean(axis=0, dtype=np.float64).tolist())
        problem = replace(problem, layout=replace(problem.layout, means=means))
    return problem.noting(*_notes(problem, n_unlabelled))


def with_test_rows(problem: Problem, data: Dataset) -> Problem:
    """With the rows to predict, as a model takes them, and those of them that have labels."""
    source, X, novelties = data.source, data.rows, Novelties(problem.schema)
    if data.layout.schema and problem.schema and X.shape[1] > problem.X.shape[1]:
        X = narrowed(X, data.layout.schema, problem.schema)
    novelties.add(X)
    notes = [f"{source}: {text}" for text in novelties.notes()]
    problem = problem.noting(*notes, *(Caution(f"{source}: {w}") for w in novelties.warnings()))
    X = stored(model_rows(X, problem.layout.means), as_sparse=is_sparse(problem.X), source=source)
    if data.y is None:
        return replace(problem, asked=X)
    if problem.options.holdout is not None:
        raise InputError(f"{source} has labels, so it gives the test score. Leave out the holdout.")
    labels, rows = _labelled(data)
    labelled = X if len(rows) == X.shape[0] else X[rows]
    test = problem.with_labels(labels, X=labelled, rows=rows, source=source, **_per_row(data, rows))
    return replace(problem, asked=X, test=test)


def with_holdout(problem: Problem, share: float) -> Problem:
    source = problem.source
    if problem.order is None:
        splits = [hold_out(problem.fold_codes, problem.groups, share, problem.options.seed)]
    else:
        splits = ordered_splits(problem.order, 1, share)
    if not (splits and (n_held := len(splits[0][1]))):
        raise InputError(f"A holdout of {share:g} is no row of {source}. Give a larger fraction.")
    rest = problem.divided(splits[0], f"{source}, less the holdout,", "The holdout")
    task = task_for(rest.y, rest.classes, rest.options, rest.source)
    test = rest.test and replace(rest.test, task=replace(task, classes=rest.test.task.classes))
    return replace(rest, task=task, test=test, is_altered=True).noting(
        f"The holdout has {n_held:,} rows. The model is chosen and fitted on the other "
        f"{rest.n_rows:,}."
    )


def with_folds(problem: Problem, usual_count: int) -> Problem:
    """As many of the folds that were asked for as the rows allow."""
    options, groups, order = problem.options, problem.groups, problem.order
    folds = replace(problem.folds, count=options.folds or usual_count, repeats=options.repeats)
    facts, note = list[str](), ""
    if options.cv is None:
        classes, source = problem.task.classes, problem.source
        folds, facts = plan_folds(folds, problem.codes, classes, groups, source, order)
        if order is not None:
            note = "The later half of the rows is validated, each fold on all the rows before it."
        elif groups is not None:
            note = f"The folds keep each of the {len(np.unique(groups)):,} groups whole."
    else:
        given = given_splits(options.cv, problem.y, groups)
        weights = problem.weights
        if weights is not None and not all(weights[side].any() for side in chain(*given)):
            raise InputError("cv has a split with only weights of 0 on one side. Leave it out.")
        places = [(problem.rows[train], problem.rows[validate]) for train, validate in given]
        folds = replace(folds, count=len(given), given=places)
    facts += _class_facts(problem)
    problem = replace(problem, folds=folds).noting(Caution(" ".join(facts)), note)
    require_rows(problem, problem.fewest_training_rows)
    return problem


def require_rows(problem: Problem, n_rows: int) -> None:
    """Refuse named values that a fit on this many rows cannot honour."""
    for name in ("neighbors", "pca", "select"):
        if not (largest := max(value or 0 for value in problem.options.choices.optional(name))):
            continue
        # Counting free text takes long, and neighbours do not need its width.
        width = problem.X.shape[1] if name == "neighbors" else problem.width
        limit = {"neighbors": n_rows, "pca": min(n_rows, width), "select": width}[name]
        if largest > limit:
            raise InputError(
                f"{name} cannot be {largest:,}: a fit on {problem.source} has {n_rows:,} rows "
                f"of {counted(width, 'feature')}. Give at most {limit:,}."
            )


def require_room(problem: Problem, beside: int) -> None:
    """Refuse a memory limit that the job would pass even with no stored dot product."""
    X, options = problem.X, problem.options
    is_reshaped = options.image or isinstance(X, Table) or any(options.choices.optional("pca"))
    stays_bytes = X.dtype == np.uint8 and set(problem.scales()) <= {"range", "none"}
    # A fold's rows and their scaled copy, which for bytes is made only of the support vectors.
    copies = 24 if is_reshaped or is_sparse(X) else 3 if stays_bytes else 16
    require_bytes(X, options.threads, problem.source, copies=copies, beside=beside)


def require_bytes(
    X: Rows, threads: int | None, source: str, *, copies: int, beside: int = 0
) -> None:
    """`copies` is the bytes that the work holds for each value of X, outside the engine."""
    need = copies * X.size + beside + working_bytes(X, thread_count(threads)) + _SPARE_BYTES
    if need > room():
        # With a margin, since the next run's own size will differ a little.
        megabytes = 50 * ceil(1.05 * (resident_bytes() + need) / 2**20 / 50)
        raise InputError(
            f"{source} does not fit in the memory given: the process needs about {megabytes}MB. "
            "Allow that much or more, or use fewer rows."
        )


def _labelled(data: Dataset) -> tuple[NDArray[Any], Indices]:
    """The labels that are not missing, and their rows."""
    if data.y is None:
        raise InputError(f"{data.source} has no labels. Name the column or file that holds them.")
    if data.y.ndim > 1:
        raise InputError(
            f"{data.source} has {data.y.shape[1]} labels, but the model is for one. Several need "
            "tune, and the same ones in training and test."
        )
    if not len(rows := np.flatnonzero(~np.ma.getmaskarray(data.y))):
        raise InputError(f"{data.source} has no label in any row. Check which column is the label.")
    return np.asarray(data.y)[rows], rows


def _per_row(data: Dataset, rows: Indices) -> dict[str, Any]:
    """The weights of some rows, and the codes of their groups."""
    groups, weights = None, None if data.weights is None else data.weights[rows]
    if data.groups is not None:
        names = Cells.from_values(np.asarray(data.groups, object)).texts.to_pylist()
        if "" in names:
            place = f"{data.source} has no group in row {names.index('') + 1}"
            raise InputError(f"{place}. Fill it in, or remove the row.")
        groups = np.unique(np.array(names, object), return_inverse=True)[1][rows]
    if weights is not None and not weights.any():
        raise InputError(f"{data.source} has only weights of 0. Check which column holds them.")
    return {"groups": groups, "weights": weights}


def _notes(problem: Problem, n_unlabelled: int) -> Iterator[str]:
    choices = problem.options.choices
    yield from map(Caution, unread_options(choices))
    if n_unlabelled:
        if problem.options.cv is not None:
            raise InputError("cv counts every row, but some have no label. Remove those first.")
        yield Caution(f"Left out for want of a label: {counted(n_unlabelled, 'row')}.")
    if problem.has_text and not {None, "text"} & {*choices.optional("view")}:
        yield "Under this --view, the free text is left out."
    if is_sparse(problem.X):
        yield "The data is wide and nearly all zeros, so it stays sparse."


def _class_facts(problem: Problem) -> Iterator[str]:
    task, sizes = problem.task, np.bincount(problem.codes)
    if task.classes and sizes.max() >= _STRONG_IMBALANCE * sizes.min():
        is_default = problem.options.metric is None and task.metric.name.startswith("f1")
        advice = f" The metric is {task.metric.title}, since accuracy hardly counts a rare class."
        yield (
            f"The classes are strongly imbalanced: {task.classes[sizes.argmax()]!r} has "
            f"{sizes.max():,} rows, and {task.classes[sizes.argmin()]!r} has {sizes.min():,}."
            f"{advice * is_default}"
        )
    is_assumed = task.positive is not None and problem.options.positive is None
    if is_assumed and sizes[task.positive] > 1.5 * sizes.min():
        yield (
            f"F1 is that of {quoted(task.classes[task.positive or 0])}, which sorts last but is "
            "the larger class. To find the other, name it with --positive."
        )


def _check_images(X: Table | Rows, options: Options, source: str) -> None:
    shape = options.image
    for name in ("recipe", "virtual"):
        if not shape and any(options.choices.optional(name)):
            raise InputError(f"{name} needs the images' shape. Give it, as --image 28x28.")
    if shape and prod(shape) != X.shape[1]:
        raise InputError(
            f"{source} has {X.shape[1]:,} features, but an image of {'x'.join(map(str, shape))} "
            f"has {prod(shape):,} values. Give the shape that the rows were flattened from."
        )
    if shape and isinstance(X, Table):
        raise InputError(
            f"{source} has text or missing cells, and an image has a number for every pixel. "
            "Fill them in, or leave out the images' shape."
        )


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
    parts = [replace(p, X=X, layout=last.layout, strata=strata, is_altered=True) for p in parts]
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
