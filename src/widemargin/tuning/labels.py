"""From labels and options to a `Task`: classes or a quantity, and how it is judged."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from widemargin.data.classes import as_numbers, class_position, exact_position, label_text
from widemargin.data.limits import MAX_CLASSES
from widemargin.errors import InputError
from widemargin.tuning.options import ByClass, Options
from widemargin.validation.formulas import Values, cost, rarer_class
from widemargin.validation.metrics import METRICS, Metric, metrics_of
from widemargin.validation.scorers import scorer_metric
from widemargin.validation.task import Task

_LARGEST_TARGET = 1e100
# All empirical.
_FEW_LEVELS = 10
_EVEN = 2.5
"""How far the counts of equally filled levels may lie from their mean, as a factor."""
_SMALLEST_CLASS = 3
_OLDEST_AGE = 120
_SMOOTH = 0.4
"""The correlation between the counts of neighbouring levels."""

_RARE, _FEWEST_RARE_ROWS = 0.25, 5
"""A rare class has at most this share of the mean size."""
_FEW = 20
"""With this few rows or classes, labels that seldom repeat may still be classes."""


def interpret_labels(labels: Values, options: Options, source: str) -> tuple[Values, Values, str]:
    """As `coded`, with a note if the values chose the task where the other was possible."""
    is_fractional = labels.dtype.kind == "f" and bool(np.any(labels % 1))
    task, is_inferred = options.task, options.task is None and labels.dtype.kind in "iuf"
    metric = METRICS.get(str(options.metric))
    hint = metric.task if metric else next(iter(_options_of_a_task(options).values()), None)
    if is_inferred and hint and (not is_fractional or len(np.unique(labels)) <= _FEW):
        task, is_inferred = hint, False
    elif is_inferred and is_quantity(labels):
        numbers_the_rows = len(labels) > _FEW and np.all(np.diff(np.sort(labels)) == 1)
        task = None if numbers_the_rows else "regression"

    if task == "regression":
        y, classes = coded(as_numbers(labels, source), source, is_regression=True)
        chosen = "so this is regression. If they are classes, give --task classification."
    else:
        # scikit-learn takes fractions for a regression target, so as classes they become text.
        labels = label_text(labels) if is_fractional else labels
        sizes = np.unique(labels, return_counts=True)[1]
        if len(labels) > _FEW and np.sum(sizes == 1) > len(labels) / 2:
            raise InputError(
                f"{source} has {len(sizes):,} different labels in {len(labels):,} rows. This looks "
                "like regression or an id column. Take the labels from a column of classes, or "
                "give --task regression to predict them as a quantity."
            )
        y, classes = coded(labels, source, is_regression=False)
        chosen = "and are taken as classes. For a quantity, give --task regression."
    n_levels = len(np.unique(y)) if is_inferred else 0
    return y, classes, f"The labels are {n_levels:,} different numbers, {chosen}" * (n_levels > 2)


def coded(labels: Values, source: str, *, is_regression: bool) -> tuple[Values, Values]:
    """Each row's code and the classes in order, or each row's value and no classes."""
    if is_regression:
        low, high = labels.min(), labels.max()
        if low == high:
            raise InputError(
                f"{source} has nothing to predict: every label is {low:g}. "
                "Check which column is the label."
            )
        if not (max(-low, high) < _LARGEST_TARGET and labels.std() > 1 / _LARGEST_TARGET):
            raise InputError(
                f"{source} has labels from {low:g} to {high:g}, whose squares are out of range. "
                "Give them in another unit."
            )
        return labels, labels[:0].copy()
    classes, codes = np.unique(labels, return_inverse=True)
    if len(classes) < 2:
        raise InputError(
            f"{source} has one class only: every label is {label_text(classes).item()!r}. "
            "Add rows of another class, or check which column is the label."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{source} has {len(classes):,} classes, and the limit is {MAX_CLASSES:,}. "
            "Check which column is the label, or give --task regression for a quantity."
        )
    return codes, classes


def task_for(y: Values, classes: Values, options: Options, source: str) -> Task:
    """The metric and the goal that the options ask for, checked against the labels."""
    names = tuple(label_text(classes).tolist())
    for name, task in _options_of_a_task(options).items():
        if names and task == "regression":
            raise InputError(
                f"{name} is for regression, but the labels are taken as classes. "
                "Leave it out, or give --task regression."
            )
        if not names and task == "classification":
            raise InputError(f"{name} is for classes, but this is regression. Leave it out.")
        if len(names) > 2 and name.startswith(("--positive", "--target")):
            raise InputError(
                f"{name} needs two classes, but {source} has {len(names):,}. "
                f"To favour some of them, give --costs, as {names[-1]}=5."
            )
    for weights in options.choices.optional("class_weight"):
        for name, _ in weights.items if isinstance(weights, ByClass) else ():
            exact_position(name, names, "class_weight", source)
    positive = rarer_class(y) if len(names) == 2 else None
    if options.positive is not None:
        positive = class_position(options.positive, names, "positive", source)
    items = options.costs.items if options.costs else ()
    given = {class_position(name, names, "costs", source): own for name, own in items}
    costs = tuple(given.get(at, 1.0) for at in range(len(names))) if given else None
    named, recall, precision = options.metric, options.target_recall, options.target_precision

    if callable(named):
        metric = scorer_metric(named, classes if names else None, y)
    elif costs and named in (None, "cost"):
        metric = replace(METRICS["cost"], score=partial(cost, costs=costs))
    elif named == "cost":
        raise InputError("The metric cost needs each class's. Give them, as --costs yes=5.")
    else:
        if named == "f1" and positive is not None and options.positive is None:
            positive = 1  # As in scikit-learn.
        metric = _metric_named(named or _usual_metric(y, names, options), y, names, source)
        metric = metric if positive is None else metric.finding(positive)
    return Task(metric, names, positive, recall, precision, costs)


def _usual_metric(y: Values, names: Sequence[str], options: Options) -> str:
    if options.target_recall or options.target_precision:
        return "roc_auc"  # Any threshold does best with the model that ranks best.
    if names and "class_weight" not in options.choices and has_rare_class(y):
        return "f1" if len(names) == 2 else "f1_macro"
    return "accuracy" if names else "r2"


def _metric_named(name: str, y: Values, names: Sequence[str], source: str) -> Metric:
    if name not in (known := metrics_of(task := "classification" if names else "regression")):
        raise InputError(
            f"metric cannot be {name!r} in {task}. Give one of {', '.join(known)}"
            f"{', or name the other task' * (name in METRICS)}."
        )
    if known[name].two_classes and (len(sizes := np.bincount(y)) > 2 or sizes.min() < 2):
        raise InputError(
            f"The metric {name} needs two classes of two rows or more, but {source} has "
            f"{len(sizes)} classes, the smallest of {sizes.min()}. "
            "Use f1_macro or balanced_accuracy."
        )
    return known[name]


def _options_of_a_task(options: Options) -> dict[str, str]:
    """The task that each given option belongs to, by the name that messages have for it."""
    tasks = {}
    for name in ("epsilon", "target", "class_weight", "virtual"):
        if options.choices.optional(name) != (None,):
            tasks[name] = "regression" if name in ("epsilon", "target") else "classification"
    for name in ("positive", "target_recall", "target_precision", "costs", "probability"):
        if getattr(options, name) is not getattr(Options, name):
            tasks[f"--{name.replace('_', '-')}"] = "classification"
    return tasks


def has_rare_class(codes: Values) -> bool:
    """One that accuracy hardly counts, although it has enough rows to be learnt."""
    sizes = np.bincount(codes)
    return bool(np.any((sizes >= _FEWEST_RARE_ROWS) & (sizes <= _RARE * sizes.mean())))


def is_quantity(labels: NDArray[np.number]) -> bool:
    """Prices, counts and ages are. A few levels are classes, and so are many that look like codes.

    A quantity's histogram rises and falls smoothly. The codes of classes are equally filled, or
    else count from 0 or 1 with sizes that owe nothing to their neighbours'.
    """
    levels, counts = np.unique(labels.astype(np.float64), return_counts=True)
    is_dense = np.ptp(levels) < 1.25 * len(levels)
    if len(levels) <= _FEW_LEVELS:  # Unless most come only once, as in a very short table.
        is_spread = not is_dense or np.any(levels % 1)
        return bool(is_spread and np.sum(counts == 1) > max(len(levels) / 2, _SMALLEST_CLASS))
    if np.any(levels % 1) or np.median(counts) < _SMALLEST_CLASS:
        return True
    if np.ptp(counts) <= 1:
        return False
    is_numbered = is_dense and levels[0] in (0, 1)
    low, high = np.quantile(counts, [0.1, 0.95]) / counts.mean()
    if low >= 1 / _EVEN and high <= _EVEN and not _is_smooth(counts):
        return bool(is_dense and not is_numbered and levels[-1] <= _OLDEST_AGE)
    return not is_numbered or _is_smooth(counts)


def _is_smooth(counts: NDArray[np.intp]) -> bool:
    """Whether the counts vary by more than chance, and by little from one level to the next."""
    roots = np.sqrt(counts)  # Chance gives each a variance of 1/4.
    spread = roots - roots.mean()
    return bool(spread.var() > 0.5 and spread[1:] @ spread[:-1] > _SMOOTH * spread @ spread)
