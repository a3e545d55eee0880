"""Train one model."""

import warnings
from dataclasses import replace

import numpy as np

from widemargin.compat.libsvm.features import serial_numbers
from widemargin.compat.libsvm.formats.model import (
    CLASSIFIERS,
    Calibration,
    Model,
    classless_machine,
)
from widemargin.compat.libsvm.problem import SEED, Problem, warn_unless_converged
from widemargin.engine.probability import DensityMarks, LaplaceNoise, Sigmoids
from widemargin.engine.training import Fit, Path, train
from widemargin.validation.platt import calibrate, train_with_folds


def fit_model(problem: Problem) -> tuple[Model, Fit | None]:
    """The model, and its fit measured on every row. A single class needs no fit."""
    options = problem.options
    settings = problem.settings(options.gamma)
    if len(problem.labels) == 1:
        sigmoids = Sigmoids(np.empty(0), np.empty(0)) if options.probability else None
        machine = classless_machine(settings.kernel)
        return Model(options.formulation, machine, problem.labels, sigmoids), None

    fit, calibration = _solve(problem, problem.path(settings, [problem.cost(options.cost)]))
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
