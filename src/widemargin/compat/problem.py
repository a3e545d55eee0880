"""A training file and svm-train's options as the engine's input: to fit, or to cross-validate."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import islice, product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.compat import text
from widemargin.compat.model import Model, classless_machine
from widemargin.compat.options import CLASSIFIERS, REGRESSORS, Options
from widemargin.compat.predict import Scores, answers
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, Indices, Rows
from widemargin.engine.tasks import portion
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, check_nu, train
from widemargin.errors import attempt
from widemargin.validation.folds import dealt_folds
from widemargin.validation.platt import calibrate, holding_out, train_with_folds

_SEED = 0
"""LIBSVM's tools take no seed, and shuffle alike on every run."""
_MOST_CLASSES = 2**15
# Bounds the fits times the rows in one call, and so the memory that its results take.
_BATCH_CELLS = 2**23


class Problem:
    def __init__(self, examples: text.Examples, options: Options) -> None:
        self.examples, self.options, X = examples, options, _rows(examples, options)
        self.labels, classes = np.empty(0, np.int64), np.zeros(len(examples.y), np.intp)
        """Each class's label. Empty unless this is classification."""
        self.weights = np.ones(len(examples.y))
        """Each row's factor on C."""
        if options.formulation not in CLASSIFIERS:
            targets = examples.y if options.formulation in REGRESSORS else None
            self.data = TrainingSet(X, classes, targets=targets)
            return
        self.labels, classes = _classes(examples)
        self.data = TrainingSet(X, classes, len(self.labels))
        for label, weight in zip(options.weight_label, options.weight, strict=True):
            if label not in self.labels:
                warnings.warn(f"No row has the label of -w{label}.", stacklevel=2)
            elif options.formulation == "c_svc":
                self.weights[examples.y == label] *= weight
        if len(self.labels) == 1:
            cause = f"Every row of {examples.name} has the label {self.labels[0]}"
            remedy = "For novelty detection, use -s 2."
            warnings.warn(f"{cause}, so every prediction will too. {remedy}", stacklevel=2)
        elif options.formulation == "nu_svc":
            check_nu(options.nu, self.data, self.weights)

    def _posed(self, options: Options) -> tuple[Settings, float]:
        """The settings and C. What is not used is left out, so that equal fits are found equal."""
        used: dict[str, Any] = options.used()
        if used.get("gamma") == 0 and (highest_index := self.examples.X.shape[1] - 1):
            used["gamma"] = 1 / highest_index
        nu, epsilon, cost = used.pop("nu", 0), used.pop("p", 0), used.pop("C", 1)
        kernel = Kernel(options.kernel, degree=int(used.pop("degree", 1)), **used)
        return Settings(options.formulation, kernel, nu, epsilon, options.eps), cost

    def fit(self) -> tuple[Model, Fit | None]:
        """The model, and its fit measured on every row. A single class needs no fit."""
        options, data = self.options, self.data
        formulation, (settings, cost) = options.formulation, self._posed(options)
        if len(self.labels) == 1:
            empty = dict.fromkeys(("probA", "probB") if options.probability else (), np.empty(0))
            return Model(formulation, classless_machine(settings.kernel), self.labels, empty), None

        path = Path(settings, [cost], self.weights, held_out=np.arange(len(data.classes)))
        if options.probability and formulation != "one_class":
            fit, folds = train_with_folds(data, path, _SEED, None, options.cache_size)
        else:
            [[fit]], folds = train(data, [path], None, options.cache_size), []
        machine = _checked(fit).machine()
        vectors = self.examples.X[machine.support]
        vectors = vectors[:, [0]] if options.kernel == "precomputed" else vectors
        machine = replace(machine, support_vectors=vectors)
        calibration = self._calibration(fit, folds) if options.probability else {}
        return Model(formulation, machine, self.labels, calibration), fit

    def _calibration(self, fit: Fit, folds: list[tuple[Path, Fit]]) -> dict[str, Floats]:
        if len(self.labels):
            sigmoids = calibrate(self.data, fit, folds)
            return {"probA": sigmoids.a, "probB": sigmoids.b}
        if not folds:
            return _density_marks(fit.pairwise_decisions()[:, 0])
        # Errors z have the density exp(-|z| / sigma) / (2 sigma). LIBSVM fits it to those within
        # five standard deviations.
        y = self.examples.y
        errors = [y[fold.held_out] - part.pairwise_decisions()[:, 0] for fold, part in folds]
        sizes = np.abs(np.concatenate(errors))
        return {"probA": sizes[sizes <= 5 * np.sqrt(2) * sizes.mean()].mean(keepdims=True)}

    def cross_validate(self, candidates: Mapping[Any, Options]) -> Iterator[dict[Any, Any]]:
        """Each candidate's `Scores`, or the ValueError that stopped it, one gamma at a time.

        Candidates differ in C and gamma. All their folds share the dot products.
        """
        groups: dict[Settings, dict[Any, float]] = defaultdict(dict)
        for key, options in candidates.items():
            settings, cost = self._posed(options)
            groups[settings][key] = cost
        paths = [Path(each, sorted({*groups[each].values()}), self.weights) for each in groups]
        n_rows, n_folds = len(self.weights), self.options.nr_fold or 5
        if n_folds > n_rows:
            message = f"-v {n_folds} asks for more folds than there are rows."
            warnings.warn(f"{message} Leaving out one row at a time instead.", stacklevel=2)
        folds = dealt_folds(self.data.classes, np.arange(n_rows), _SEED, min(n_folds, n_rows))
        results = self._held_out(list(product(paths, folds)))
        truth = self.examples.y[np.concatenate(folds)]
        for path in paths:
            outcomes = {}
            for cost, *parts in zip(path.costs, *islice(results, len(folds)), strict=True):
                errors = [part for part in parts if isinstance(part, ValueError)]
                outcomes[cost] = errors[0] if errors else Scores.of(truth, np.concatenate(parts))
            yield {key: outcomes[cost] for key, cost in groups[path.settings].items()}

    def _held_out(self, jobs: list[tuple[Path, Indices]]) -> Iterator[list[Any]]:
        """For each path and its held-out rows, what each C predicts for them."""
        n_classes, options = len(self.labels), self.options
        is_shared = n_classes == 0 or (n_classes > 1 and not options.probability)
        most_costs = max((len(path.costs) for path, _ in jobs), default=1)
        size = max(_BATCH_CELLS // (most_costs * len(self.weights)), 1) if is_shared else 1
        for first in range(0, len(jobs), size):
            paths = [holding_out(*job, votes=n_classes > 1) for job in jobs[first : first + size]]
            with portion(first / len(jobs), len(paths) / len(jobs)):
                if is_shared:
                    fitted = train(self.data, paths, None, options.cache_size)
                    found = [
                        [attempt(ValueError, self._predicted, f) for f in own] for own in fitted
                    ]
                else:
                    [path] = paths
                    found = [[attempt(ValueError, self._likeliest, path, C) for C in path.costs]]
            yield from found

    def _predicted(self, fit: Fit) -> Floats:
        if len(self.labels):
            return np.asarray(self.labels[_checked(fit).votes()[0]], np.float64)
        return answers(self.options.formulation, _checked(fit).pairwise_decisions()[:, 0])

    def _likeliest(self, path: Path, cost: float) -> Floats:
        """With -b 1, LIBSVM calibrates inside each fold, and predicts the most probable class."""
        data, inner = self.data, replace(path, costs=[cost], votes=False)
        if data.n_classes == 1:
            return np.asarray(self.examples.y[path.held_out])
        fit, folds = train_with_folds(data, inner, _SEED, None, self.options.cache_size)
        values = _checked(fit).machine().decide(data.X[path.held_out])
        chances = calibrate(data, fit, folds).probabilities(values, data.n_classes)
        return np.asarray(self.labels[chances.argmax(axis=1)], np.float64)


def _checked(fit: Fit) -> Fit:
    fit.check()
    if not fit.converged:
        message = "The solver reached its limit on steps, short of the optimum."
        warnings.warn(f"{message} Scale the features, or lower C.", stacklevel=1)
    return fit


def _rows(examples: text.Examples, options: Options) -> Rows:
    if options.kernel != "precomputed":
        return text.compacted(examples.X)[0]
    serials, highest = text.serial_numbers(examples.X), examples.X.shape[1] - 1
    examples.require(
        text.are_labels(serials) & (serials >= 1) & (serials <= highest),
        "with -t 4, a row starts with 0:N, where N is the index of its own column of kernel "
        f"values, from 1 to {highest:,}. Add or correct it.",
    )
    return text.kernel_values(examples, serials)


def _classes(examples: text.Examples) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The labels in LIBSVM's order, and each row's place among them.

    That order is by first appearance, except that +1 precedes -1 when they are the only two.
    """
    if not (is_sound := text.are_labels(examples.y)).all():
        row = is_sound.argmin()
        raise examples.fault(
            row,
            f"the label {examples.y[row]:.15g} cannot name a class, which takes a whole number "
            f"up to {text.LARGEST_LABEL:,}. Number the classes, or use -s 3 for regression.",
        )
    labels, first_rows, classes = np.unique(examples.y, return_index=True, return_inverse=True)
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(first_rows)
    if len(labels) > _MOST_CLASSES:
        raise examples.fault(
            first_rows[order[_MOST_CLASSES]],
            f"its label passes the limit of {_MOST_CLASSES:,} classes. Use -s 3 for regression.",
        )
    return labels[order].astype(np.int64), np.argsort(order)[classes]


def _density_marks(values: Floats) -> dict[str, Floats]:
    """Ten rising decision values. Each that a row passes adds 0.1 to its chance of being normal.

    This is the binning by density of Que and Lin, from the training rows' values.
    """
    below, above, fifths = np.sort(values[values < 0]), np.sort(values[values >= 0]), np.arange(5)
    if min(len(below), len(above)) < 5:
        cause = "they need five training rows on each side of the boundary"
        remedy = "Give more rows, or a -n nearer 0.5."
        warnings.warn(f"The model has no probabilities: {cause}. {remedy}", stacklevel=3)
        return {}
    edges = np.r_[below[fifths * len(below) // 5], 0, above[(fifths + 1) * len(above) // 5 - 1]]
    return {"prob_density_marks": (edges[:-1] + edges[1:]) / 2}
