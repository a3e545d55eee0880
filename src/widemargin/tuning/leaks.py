"""Features that give the label away: by their values, their gaps, or a sorted file's order."""

import re
from dataclasses import replace

import numpy as np

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.phrases import quoted
from widemargin.data.table import Table
from widemargin.engine.rows import Rows
from widemargin.errors import InputError
from widemargin.tuning.problem import Caution, Problem
from widemargin.validation.formulas import Values

# All empirical.
_FEWEST_ROWS = 30
"""With fewer, a column may follow the label by chance."""
_SCREENED_ROWS = 64
_WIDEST_MATRIX = 1000
_TIME = re.compile(r"t|(.*[\W_])?(time|hour|day|week|month|quarter|year|period|step|age)s?")
"""A label may well rise with a column of such a name."""
_MAY_BE_THE_LABEL = "splits the rows exactly as the label does"
"""Of two values, it may as well be the label's cause. Only the user knows."""
_OPTIONS = {Kind.NUMBER: "numeric", Kind.DATE: "date", Kind.TEXT: "text"}
_OPTIONS |= dict.fromkeys((Kind.FLAG, Kind.CATEGORY), "categorical")
"""By which the user vouches for a column."""


def without_leaks(problem: Problem) -> Problem:
    """A table's leaks are left out. A bare matrix has no record of columns, so it is refused."""
    X, options = problem.X, problem.options
    is_opaque = problem.came_sparse or (not problem.schema and X.shape[1] > _WIDEST_MATRIX)
    if is_opaque or options.image or problem.n_rows < _FEWEST_ROWS:
        return problem
    schema = problem.schema or Schema.of_numbers(X.shape[1])
    # A column whose kind or role the user named is no leak.
    named = (options.keywords.get(name, ()) for name in (*_OPTIONS.values(), "order"))
    lists = (each if isinstance(each, list | tuple) else [each] for each in named)
    vouched = {str(column) for each in lists for column in each if isinstance(column, str | int)}
    some = np.linspace(0, problem.n_rows - 1, min(problem.n_rows, _SCREENED_ROWS)).astype(np.intp)
    leaks, ends = {}, np.cumsum([field.size for field in schema.features])
    are_gaps_telling = isinstance(X, Table) and len(problem.classes) == 2
    for place, at in enumerate(schema.feature_positions):
        field = schema.fields[at]
        if field.kind not in _OPTIONS or {field.name, str(at + 1)} & vouched:
            continue
        column = X.columns[place] if isinstance(X, Table) else X[:, ends[place] - 1]
        column = np.where(column < 0, np.nan, column) if field.kind is Kind.CATEGORY else column
        is_plain = field.kind not in (Kind.DATE, Kind.TEXT)
        if are_gaps_telling and field.name and _is_filled_by_class(column, problem.y):
            leaks[at] = "is filled in for one class only"
        elif is_plain and _follows(column[some], problem.y[some], problem):
            leaks[at] = _leak(column, field, problem)
    leaks = {at: why for at, why in leaks.items() if why}
    # Some feature must remain, and a matrix with several such columns was made so on purpose.
    if not leaks or len(leaks) == len(schema.features) or (not problem.schema and len(leaks) > 1):
        return problem

    fields = list(schema.fields)
    for at, why in leaks.items():
        field = schema.fields[at]
        title = quoted(field.name) if field.name else f"Column {at + 1}"
        flag = f"--{_OPTIONS[field.kind]}"
        remedy = f"If new rows have it before their label is known, keep it with {flag} {at + 1}."
        if why == _MAY_BE_THE_LABEL or not problem.schema:
            removal = f"Remove it, as with --ignore {at + 1}"
            raise InputError(f"{problem.source}: {title} {why}. {removal}. {remedy}")
        problem = problem.noting(Caution(f"{title} {why}, so it is left out. {remedy}"))
        fields[at] = replace(field, kind=Kind.IGNORED, levels=(), is_id=False)
    kept = replace(schema, fields=tuple(fields))
    layout = replace(problem.layout, schema=kept, n_features=kept.n_features)
    return replace(problem, X=narrowed(X, schema, kept), layout=layout, is_altered=True)


def narrowed(X: Table | Rows, schema: Schema, kept: Schema) -> Table | Rows:
    """Rows that were read under `schema`, less the features that `kept` lacks."""
    is_kept = np.isin(schema.feature_positions, kept.feature_positions)
    if not isinstance(X, Table):
        return np.ascontiguousarray(X[:, is_kept.repeat([field.size for field in schema.features])])
    pairs = zip(X.schema.fields, kept.fields, strict=True)
    fields = tuple(own if field.kind.is_used else field for own, field in pairs)
    columns = tuple(column for column, keeps in zip(X.columns, is_kept, strict=True) if keeps)
    return Table(replace(X.schema, fields=fields), columns).simplified()


def _is_filled_by_class(column: Values, y: Values) -> bool:
    """Of two classes, as a date of cancelling is by those who left."""
    is_gap = column == "" if column.dtype.hasobject else np.isnan(column)
    return bool(1 < is_gap.sum() < len(y) - 1 and not np.ptp(y ^ is_gap))


def _follows(column: Values, y: Values, problem: Problem) -> bool:
    """Whether the labels come sorted once the column is: each class in one run, values in order."""
    known = ~np.isnan(column)
    order = np.argsort(column[known], kind="stable")
    steps, gaps = np.diff(y[known][order]), np.diff(column[known][order].astype(np.float64))
    if known.mean() < 0.5 or steps[gaps == 0].any():
        return False
    if problem.task.is_regression:
        return bool(np.all(steps >= 0) or np.all(steps <= 0))
    return bool(np.count_nonzero(steps) < len(problem.classes))


def _leak(column: Values, field: Field, problem: Problem) -> str:
    """What is wrong with it, if anything. A column that merely decides the label is no leak."""
    y = problem.y
    if not _follows(column, y, problem):
        return ""
    known = ~np.isnan(column)
    column, y = column[known].astype(np.float64), y[known]
    n_values, n_labels = len(np.unique(column)), len(np.unique(y))
    is_time = n_values == len(y) and _TIME.fullmatch(field.name.lower()) and np.any(column != y)
    if n_labels < 2 or is_time:
        return ""
    if n_values == len(y) > np.ptp(column) / 1.5 and not np.any(column % 1):
        return "numbers the rows in the order of their labels"
    if n_values == n_labels == 2:
        own, classes = field.levels or np.unique(column).tolist(), problem.classes.tolist()
        if set(own) != set(classes):
            return _MAY_BE_THE_LABEL
    # In a file that is sorted by a quantity, every running total follows it.
    is_sorted = problem.task.is_regression and abs(np.sign(np.diff(y)).mean()) > 0.5
    is_recoding = not is_sorted or abs(np.corrcoef(column, y)[0, 1]) > 1 - 1e-9
    return "is the label in another form" * (n_values == n_labels and bool(is_recoding))
