"""Rows that follow each other in time: the order that the user names, or that the dates show."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from widemargin.columns.encoder import TableEncoder
from widemargin.data.fields import Kind, Overrides, Schema
from widemargin.data.frames import infer_table
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import Dataset
from widemargin.data.table import Table
from widemargin.engine.resources import blas_threads
from widemargin.engine.rows import Floats, Indices, Rows, dense
from widemargin.errors import InputError
from widemargin.tuning.problem import Problem

# All empirical.
_MOST_DATES = 3
_PROBED_ROWS, _RUNS, _FEWEST_PROBED_ROWS = 1200, 12, 80
"""A long table is probed in runs of consecutive rows, so that neighbours in time stay so."""
_PROBED_CLASSES, _PROBE_ALPHA = 10, 0.5
_NOTABLE_RISE, _NOTABLE_SHARE, _SURE = 0.15, 0.03, 3
"""Of the squared error: as a share of it and of the labels' variance, and in standard errors."""
_LIFETIME = 25 * 365 * 86400
"""Dates that span so many seconds and come in no order are such as birthdays, and no history."""
_PERIOD = re.compile(r"t|(.*[\W_])?(day|week|month|quarter|year|yr|period|step)")
"""A number of such a name counts time. In the plural, it would be a duration."""
_EARLIEST_YEAR, _MOST_RESTARTS, _MOST_TIES = 1500, 0.25, 0.3


def named_order(given: str | int | ArrayLike, data: Dataset) -> Indices:
    """Each row's rank in time, from a column's name or position from 1, or from its values."""
    if isinstance(given, str | int):
        return _ranks(_column(given, data.rows, data.layout.schema, data.source))
    values, n_rows = np.asarray(given), data.rows.shape[0]
    if values.shape == (n_rows,) and values.dtype.kind in "OU":  # Dates, as objects or as text.
        table, _ = infer_table(values[:, None], Overrides(), "order")
        if table.schema.features[0].kind in (Kind.DATE, Kind.NUMBER):
            values = table.columns[0]
    if values.shape != (n_rows,) or values.dtype.kind not in "iufmM":
        raise InputError(
            f"order must name a column, or give a number or a date for each of the {n_rows:,} rows."
        )
    if (is_missing := np.isnan(values)).any():
        raise InputError(
            f"{data.source} has no value to order by in row {is_missing.argmax() + 1}. "
            "Fill it in, or remove the row."
        )
    return np.unique(values, return_inverse=True)[1]


def with_inferred_order(problem: Problem) -> Problem:
    """In the order of a date, if the test rows come later in it, or else if the labels drift."""
    options, schema = problem.options, problem.schema
    if options.order is not None or options.cv is not None or schema is None:
        return problem
    counts = _times(problem.X, schema, Kind.NUMBER)
    dates = _times(problem.X, schema, Kind.DATE) | counts
    asked = _times(problem.asked, schema, Kind.DATE) | _times(problem.asked, schema, Kind.NUMBER)
    shares = {name: _later_share(dates[name], asked.get(name)) for name in dates}
    name = next((name for name in dates if (shares[name] or 0) > 0.5), None)
    reason = "The test rows come after the training rows in"
    if name is None:
        # Test rows from the training rows' own period show what the model is for.
        open_ = [name for name in dates if shares[name] is None and problem.groups is None]
        open_ = [name for name in open_ if name not in counts or _runs_through(counts[name])]
        name = next((name for name in open_[:_MOST_DATES] if _drifts(problem, dates[name])), None)
        reason = "Shuffled folds would flatter the score, since the labels drift with"
    if name is None:
        return problem.settling(order="none") if dates and asked else problem

    reason, order = f"{reason} {quoted(name)}", _ranks(dates[name])
    if problem.groups is not None:
        raise InputError(
            f"{reason}, and folds by group would not show how well later rows are predicted. "
            "Leave out --groups to validate on later rows, or give --order none to keep the groups."
        )
    note = f"{reason}, so the rows are validated in that order. --order none shuffles them."
    return replace(problem, order=order).settling(order=name, repeats=1).noting(note)


def _ranks(times: NDArray[Any]) -> Indices:
    """Rows with a gap come first, so they always train and are never scored."""
    return np.unique(np.nan_to_num(times, nan=-np.inf), return_inverse=True)[1]


def _mean_ranks(values: Floats) -> Floats:
    """From 1. Equal values share the mean of theirs."""
    _, _, places, counts = np.unique_all(values)
    return np.asarray((counts.cumsum() - (counts - 1) / 2)[places])


def _column(name: str | int, X: Table | Rows, schema: Schema | None, source: str) -> NDArray[Any]:
    schema = schema or Schema.of_numbers(X.shape[1])
    titles = [schema.title(at) for at in range(len(schema.fields))]
    at = titles.index(name) if name in titles else int(name) - 1 if str(name).isdecimal() else -1
    if not 0 <= at < len(titles):
        raise InputError(f"{source} has no column {name!r} to order by. It has {listed(titles)}.")
    if at not in schema.feature_positions or schema.fields[at].kind not in (Kind.DATE, Kind.NUMBER):
        raise InputError(
            f"{source} cannot be ordered by {quoted(titles[at])}, which is no feature of dates or "
            "numbers. Make it one with --date or --numeric, or name another column."
        )
    place = schema.feature_positions.index(at)
    if isinstance(X, Table):
        return X.columns[place]
    return np.ravel(dense(X[:, [sum(field.size for field in schema.features[:place])]]))


def _times(X: Table | Rows | None, schema: Schema, kind: Kind) -> dict[str, Floats]:
    """Each date, or each number that counts time, that most rows have, by its name or position."""
    columns = {
        field.name or str(at + 1): _column(at + 1, X, schema, "").astype(np.float64, copy=False)
        for at, field in zip(schema.feature_positions, schema.features, strict=True)
        if X is not None and field.kind is kind
        if kind is Kind.DATE or _PERIOD.fullmatch(field.name.lower())
    }
    return {name: times for name, times in columns.items() if np.isnan(times).mean() < 0.5}


def _runs_through(counts: Floats) -> bool:
    """Whether the rows follow a count, which may otherwise be a trait, such as a car's year.

    Calendar years may start again, as for each country. Months that do so are a cycle.
    """
    steps = np.diff(counts)
    restarts, advances = sorted((np.sum(steps < 0), np.sum(steps > 0)))
    allowed = _MOST_RESTARTS * advances if np.nanmin(counts) > _EARLIEST_YEAR else 0
    return bool(restarts <= allowed)


def _later_share(known: Floats, asked: Floats | None) -> float | None:
    """Of the test rows. None without any, or if they mostly come before the training rows."""
    if asked is None:
        return None
    # Quantiles, so that a mistyped year settles nothing.
    (first, last), asked = np.nanquantile(known, [0.01, 0.99]), asked[~np.isnan(asked)]
    is_later = asked > last if np.mean(known >= last) > _MOST_TIES else asked >= last
    return None if np.mean(asked < first) > 0.5 else float(first < last and np.mean(is_later))


def _drifts(problem: Problem, times: Floats) -> bool:
    """Whether the latest rows are clearly harder to predict from the past than from all sides.

    The probe is a Gaussian process with a term for time. From the inverse K of its covariance, any
    set I of held-out rows has the residuals inv(K[I, I]) (K y)[I].
    """
    rows = np.flatnonzero(~np.isnan(times))
    is_sorted = abs(np.sign(np.diff(times[rows])).mean()) > 0.5
    is_history = is_sorted or np.ptp(np.quantile(times[rows], [0.05, 0.95])) < _LIFETIME
    random = np.random.default_rng(0)
    rows = rows[np.lexsort((random.random(len(rows)), times[rows]))]
    if len(rows) > _PROBED_ROWS:
        rows = np.concatenate([r[-_PROBED_ROWS // _RUNS :] for r in np.array_split(rows, _RUNS)])
    X = TableEncoder(problem.columns_of(Kind.CATEGORY)).fit_transform(problem.X[rows])
    # A shuffled copy of a row would pass for drift.
    firsts = np.unique(np.c_[X, times[rows], problem.y[rows]], axis=0, return_index=True)[1]
    X, rows = X[firsts], rows[firsts]
    when = _mean_ranks(times[rows])
    latest = np.flatnonzero(when > 0.75 * len(rows))
    if not is_history or len(rows) < _FEWEST_PROBED_ROWS or not 0 < len(latest) < 0.5 * len(rows):
        return False

    y, commonest = problem.y[rows], np.argsort(-np.bincount(problem.codes))[:_PROBED_CLASSES]
    y = _mean_ranks(y)[:, None] if problem.task.is_regression else y[:, None] == commonest
    X = X[:, np.ptp(X, axis=0) > 0]
    if not X.shape[1]:
        return False
    X, width = ((X - X.mean(axis=0)) / X.std(axis=0)).clip(-3, 3), X.shape[1]
    lags = np.abs(when[:, None] - when)
    with blas_threads(1):
        norms = (dots := X @ X.T / width).diagonal()
        alike = np.exp(-np.sqrt(np.maximum(norms[:, None] + norms - 2 * dots, 0)))
        near = np.exp(-10 * lags / len(rows))
        covariance = 1 + dots + alike + (near * (1 + alike) + np.exp(-lags / 5)) / 4
        inverse = np.linalg.inv(covariance + _PROBE_ALPHA * np.eye(len(rows)))
        weights = inverse @ (y - y.mean(axis=0))

        def errors(held: Indices) -> Floats:
            residuals = np.linalg.solve(inverse[np.ix_(held, held)], weights[held])
            return np.asarray(np.square(residuals).sum(axis=1))

        shuffled = np.empty(len(rows))
        for held in np.array_split(random.permutation(len(rows)), 4):
            shuffled[held] = errors(held)
        ordered, shuffled = errors(latest), shuffled[latest]
    rises = ordered - shuffled
    noise = rises.std() / np.sqrt(len(rises))
    least = _NOTABLE_RISE * shuffled.mean(), _NOTABLE_SHARE * y.var(axis=0).sum(), _SURE * noise
    return bool(rises.mean() > max(least))
