"""The lines that LIBSVM prints after training, cross-validating and predicting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.compat.libsvm.formats.model import CLASSIFIERS, REGRESSORS, Model
from widemargin.compat.libsvm.prediction import Scores
from widemargin.compat.libsvm.problem import Problem
from widemargin.engine.machine import class_pairs
from widemargin.engine.probability import LaplaceNoise
from widemargin.engine.rows import Floats
from widemargin.engine.training import Fit

_LAPLACE_NOISE = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)


def print_training(problem: Problem, model: Model, fit: Fit | None) -> None:
    if isinstance(model.calibration, LaplaceNoise):
        print(f"{_LAPLACE_NOISE} {model.calibration.sigma:g}")
    if fit:
        print(*_solution_lines(problem, fit), sep="\n")
    if model.formulation in CLASSIFIERS:
        print(f"Total nSV = {len(model.machine.support)}")


def print_validation(formulation: str, scores: Scores) -> None:
    if formulation in REGRESSORS:
        print(f"Cross Validation Mean squared error = {scores.mean_squared_error:g}")
        print(f"Cross Validation Squared correlation coefficient = {scores.squared_correlation:g}")
    else:
        print(f"Cross Validation Accuracy = {scores.accuracy:g}%")


def print_prediction(model: Model, probability: bool, scores: Scores, n_rows: int) -> None:
    if model.calibration and not probability:
        print("Model supports probability estimates, but disabled in prediction.")
    elif isinstance(model.calibration, LaplaceNoise):
        print(f"{_LAPLACE_NOISE}{model.calibration.sigma:g}")
    if model.formulation in REGRESSORS:
        print(f"Mean squared error = {scores.mean_squared_error:g} (regression)")
        print(f"Squared correlation coefficient = {scores.squared_correlation:g} (regression)")
    else:
        counts = f"{round(scores.accuracy * n_rows / 100)}/{n_rows}"
        print(f"Accuracy = {scores.accuracy:g}% ({counts}) (classification)")


@dataclass(frozen=True, eq=False)
class _Solution:
    """The support vectors of one decision function."""

    rows: NDArray[np.int32]
    coef: Floats
    values: Floats
    """The function's values at them."""
    intercept: float
    n_rows: int
    """All of its training rows."""
    is_balanced: bool
    """Whether its classes have the same weight."""


def _solution_lines(problem: Problem, fit: Fit) -> Iterator[str]:
    """`fit` must have been measured on every row."""
    options = problem.options
    for solution, steps in zip(_solutions(problem, fit), fit.steps, strict=True):
        coef, sizes = solution.coef, np.abs(solution.coef)
        mean_size, cost = sizes.sum() / solution.n_rows, problem.cost(options.cost)
        # With f = K coef + intercept, this is the dual's quadratic term, coef' K coef / 2.
        objective = coef @ (solution.values - solution.intercept) / 2
        if options.formulation in REGRESSORS:
            objective -= coef @ problem.data.targets[solution.rows]

        yield f"optimization finished, #iter = {steps}"
        match options.formulation:
            case "c_svc" | "epsilon_svr":
                slope = -1 if options.formulation == "c_svc" else options.epsilon
                objective += slope * sizes.sum()
                if solution.is_balanced:
                    weight = problem.weights[solution.rows].max(initial=0) or 1
                    yield f"nu = {mean_size / (cost * weight):f}"
            case "nu_svc":
                cost = mean_size / options.nu
                yield f"C = {cost:f}"
            case "nu_svr":
                # The best tube leaves a share nu of the rows outside.
                errors = np.abs(problem.data.targets - fit.pairwise_decisions()[:, 0])
                yield f"epsilon = {np.quantile(errors, 1 - options.nu, method='inverted_cdf'):f}"
        n_bounded = np.count_nonzero(sizes >= cost * problem.weights[solution.rows] * (1 - 1e-9))
        yield f"obj = {objective:f}, rho = {0.0 - solution.intercept:f}"
        yield f"nSV = {len(coef)}, nBSV = {n_bounded}"


def _solutions(problem: Problem, fit: Fit) -> Iterator[_Solution]:
    machine, decisions, classes = fit.machine(), fit.pairwise_decisions(), problem.data.classes
    by_pair, sizes = machine.pair_coef.tocsc(), np.bincount(classes)
    weights = np.empty(len(sizes))
    weights[classes] = problem.weights
    for pair, (first, second) in enumerate(zip(*class_pairs(len(sizes)), strict=True)):
        span = slice(*by_pair.indptr[pair : pair + 2])
        rows = machine.support[by_pair.indices[span]]
        yield _Solution(
            rows,
            by_pair.data[span],
            np.where(classes[rows] == first, decisions[rows, second], -decisions[rows, first]),
            machine.intercept[pair],
            sizes[first] + sizes[second] * (first != second),
            weights[first] == weights[second],
        )
