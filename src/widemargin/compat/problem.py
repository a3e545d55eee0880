"""A training file and svm-train's options as the engine's input, and the model that they give."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.compat import text
from widemargin.compat.model import Model, classless_machine
from widemargin.compat.options import CLASSIFIERS, REGRESSORS, Options
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, Rows
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, check_nu, train
from widemargin.validation.platt import calibrate, train_with_folds

SEED = 0
"""LIBSVM's tools take no seed, and shuffle alike on every run."""
_MOST_CLASSES = 2**15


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

    def posed(self, options: Options) -> tuple[Settings, float]:
        """The settings and C. What is not used is left out, so that equal fits are found equal."""
        used: dict[str, Any] = options.used()
        if used.get("gamma") == 0 and (highest_index := self.examples.X.shape[1] - 1):
            used["gamma"] = 1 / highest_index
        nu, epsilon, cost = used.pop("nu", 0), used.pop("p", 0), used.pop("C", 1)
        kernel = Kernel(options.kernel, **used)
        return Settings(options.formulation, kernel, nu, epsilon, options.eps), cost

    def fit(self) -> tuple[Model, Fit | None]:
        """The model, and its fit measured on every row. A single class needs no fit."""
        options, data = self.options, self.data
        formulation, (settings, cost) = options.formulation, self.posed(options)
        if len(self.labels) == 1:
            empty = dict.fromkeys(("probA", "probB") if options.probability else (), np.empty(0))
            return Model(formulation, classless_machine(settings.kernel), self.labels, empty), None

        path = Path(settings, [cost], self.weights, held_out=np.arange(len(data.classes)))
        if options.probability and formulation != "one_class":
            fit, folds = train_with_folds(data, path, SEED, None, options.cache_size)
        else:
            [[fit]], folds = train(data, [path], None, options.cache_size), []
        machine = fit.machine()
        warn_unless_converged(fit)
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


def warn_unless_converged(fit: Fit) -> None:
    if not fit.converged:
        message = "The solver reached its limit on steps, short of the optimum."
        warnings.warn(f"{message} Scale the features, or lower C.", stacklevel=1)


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
