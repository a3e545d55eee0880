"""A training file and svm-train's options as the engine's input, and the model that they give."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.compat.examples import Examples, compacted, kernel_values, serial_numbers
from widemargin.compat.model import (
    CLASSIFIERS,
    KERNEL_PARAMETERS,
    REGRESSORS,
    Calibration,
    Model,
    classless_machine,
)
from widemargin.compat.options import Options
from widemargin.compat.text import LARGEST_LABEL, are_labels
from widemargin.engine.kernel import Kernel
from widemargin.engine.probability import DensityMarks, LaplaceNoise, Sigmoids
from widemargin.engine.rows import Floats
from widemargin.engine.training import Fit, Path, Settings, TrainingSet, check_nu, train
from widemargin.validation.platt import calibrate, train_with_folds

SEED = 0
"""LIBSVM's tools take no seed, and shuffle alike on every run."""
_MOST_CLASSES = 2**15


@dataclass(frozen=True, eq=False)
class Problem:
    examples: Examples
    options: Options
    data: TrainingSet
    labels: NDArray[np.int64]
    """Each class's label. Empty unless this is classification."""
    weights: Floats
    """Each row's factor on C."""

    @classmethod
    def of(cls, examples: Examples, options: Options) -> "Problem":
        if options.kernel == "precomputed":
            X = kernel_values(examples, serial_numbers(examples))
        else:
            [X] = compacted(examples.X)
        weights = np.ones(len(examples.y))
        if options.formulation not in CLASSIFIERS:
            targets = examples.y if options.formulation in REGRESSORS else np.empty(0)
            data = TrainingSet(X, np.zeros(len(weights), np.intp), targets=targets)
            return cls(examples, options, data, np.empty(0, np.int64), weights)

        labels, classes = _classes(examples)
        data = TrainingSet(X, classes, len(labels))
        for label, weight in options.class_weights.items():
            if label not in labels:
                warnings.warn(f"No row has the label of -w{label}.", stacklevel=2)
            elif options.formulation == "c_svc":
                weights[examples.y == label] = weight
        if len(labels) == 1:
            message = f"Every row of {examples.name} has the label {labels[0]}, so every prediction"
            warnings.warn(f"{message} will too. For novelty detection, use -s 2.", stacklevel=2)
        elif options.formulation == "nu_svc":
            check_nu(options.nu, data, weights)
        return cls(examples, options, data, labels, weights)

    def settings(self, gamma: float) -> Settings:
        """Parameters that the kernel lacks are left out, so that equal fits have equal settings."""
        options, highest_index = self.options, self.examples.X.shape[1] - 1
        values: dict[str, Any] = {
            "gamma": gamma or (1 / highest_index if highest_index else 0.0),
            "coef0": options.coef0,
            "degree": options.degree,
        }
        used = {name: values[name] for name in KERNEL_PARAMETERS[options.kernel]}
        nu = options.nu if options.has_nu else 0
        epsilon = options.epsilon if options.formulation == "epsilon_svr" else 0
        kernel = Kernel(options.kernel, **used)
        return Settings(options.formulation, kernel, nu, epsilon, options.tolerance)

    def cost(self, cost: float) -> float:
        return cost if self.options.has_cost else 1


def warn_unless_converged(fit: Fit) -> None:
    if not fit.converged:
        message = "The solver reached its limit on steps, short of the optimum."
        warnings.warn(f"{message} Scale the features, or lower C.", stacklevel=1)


def _classes(examples: Examples) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
    """The labels in LIBSVM's order, and each row's place among them.

    That order is by first appearance, except that +1 precedes -1 when they are the only two.
    """
    if not (is_sound := are_labels(examples.y)).all():
        row = is_sound.argmin()
        raise examples.fault(
            row,
            f"the label {examples.y[row]:.15g} cannot name a class, which takes a whole number "
            f"up to {LARGEST_LABEL:,}. Number the classes, or use -s 3 for regression.",
        )
    labels, first_rows, classes = np.unique(examples.y, return_index=True, return_inverse=True)
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(first_rows)
    if len(labels) > _MOST_CLASSES:
        raise examples.fault(
            first_rows[order[_MOST_CLASSES]],
            f"its label passes the limit of {_MOST_CLASSES:,} classes. Use -s 3 for regression.",
        )
    return labels[order].astype(np.int64), np.argsort(order)[classes]


def fit_model(problem: Problem) -> tuple[Model, Fit | None]:
    """The model, and its fit measured on every row. A single class needs no fit."""
    options = problem.options
    settings = problem.settings(options.gamma)
    if len(problem.labels) == 1:
        sigmoids = Sigmoids(np.empty(0), np.empty(0)) if options.probability else None
        machine = classless_machine(settings.kernel)
        return Model(options.formulation, machine, problem.labels, sigmoids), None

    fit, calibration = _solve(
        problem, Path(settings, [problem.cost(options.cost)], problem.weights)
    )
    machine = fit.machine()
    warn_unless_converged(fit)
    if options.kernel == "precomputed":
        machine = replace(machine, support=serial_numbers(problem.examples)[machine.support])
    else:
        machine = replace(machine, support_vectors=problem.examples.X[machine.support])
    return Model(options.formulation, machine, problem.labels, calibration), fit


def _solve(problem: Problem, path: Path) -> tuple[Fit, Calibration | None]:
    options, data = problem.options, problem.data
    if options.probability and options.formulation != "one_class":
        fit, folds = train_with_folds(data, path, SEED, None, options.cache_size)
        if options.formulation in CLASSIFIERS:
            return fit, calibrate(data, fit, folds)
        errors = [
            data.targets[fold.held_out] - part.pairwise_decisions()[:, 0] for fold, part in folds
        ]
        return fit, LaplaceNoise.of(np.concatenate(errors))

    whole = replace(path, held_out=np.arange(len(data.classes)))
    [[fit]] = train(data, [whole], None, options.cache_size)
    fit.check()
    if not options.probability:
        return fit, None
    if (marks := DensityMarks.of(fit.pairwise_decisions()[:, 0])) is None:
        warnings.warn(
            "The model has no probabilities: they need five training rows on each side of the "
            "boundary. Give more rows, or a -n nearer 0.5.",
            stacklevel=2,
        )
    return fit, marks
