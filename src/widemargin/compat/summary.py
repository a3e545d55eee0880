"""The lines that LIBSVM prints after training, cross-validating and predicting."""

from collections.abc import Iterator

import numpy as np

from widemargin.compat.model import CLASSIFIERS, REGRESSORS, Model
from widemargin.compat.prediction import Scores
from widemargin.compat.problem import Problem
from widemargin.engine.machine import class_pairs
from widemargin.engine.probability import LaplaceNoise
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


def _solution_lines(problem: Problem, fit: Fit) -> Iterator[str]:
    """`fit` must have been measured on every row."""
    options, classes = problem.options, problem.data.classes
    machine, decisions, counts = fit.machine(), fit.pairwise_decisions(), np.bincount(classes)
    by_pair, class_weights = machine.pair_coef.tocsc(), np.empty(len(counts))
    class_weights[classes] = problem.weights
    for pair, (first, second) in enumerate(zip(*class_pairs(len(counts)), strict=True)):
        span, intercept = slice(*by_pair.indptr[pair : pair + 2]), machine.intercept[pair]
        rows, coef = machine.support[by_pair.indices[span]], by_pair.data[span]
        values = np.where(classes[rows] == first, decisions[rows, second], -decisions[rows, first])
        sizes, cost = np.abs(coef), problem.cost(options.cost)
        mean_size = sizes.sum() / (counts[first] + counts[second] * (first != second))
        # With f = K coef + intercept, this is the dual's quadratic term, coef' K coef / 2.
        objective = coef @ (values - intercept) / 2
        if options.formulation in REGRESSORS:
            objective -= coef @ problem.data.targets[rows]

        yield f"optimization finished, #iter = {fit.steps[pair]}"
        match options.formulation:
            case "c_svc" | "epsilon_svr":
                slope = -1 if options.formulation == "c_svc" else options.epsilon
                objective += slope * sizes.sum()
                if class_weights[first] == class_weights[second]:
                    weight = problem.weights[rows].max(initial=0) or 1
                    yield f"nu = {mean_size / (cost * weight):f}"
            case "nu_svc":
                cost = mean_size / options.nu
                yield f"C = {cost:f}"
            case "nu_svr":
                # The best tube leaves a share nu of the rows outside.
                errors = np.abs(problem.data.targets - fit.pairwise_decisions()[:, 0])
                yield f"epsilon = {np.quantile(errors, 1 - options.nu, method='inverted_cdf'):f}"
        n_bounded = np.count_nonzero(sizes >= cost * problem.weights[rows] * (1 - 1e-9))
        yield f"obj = {objective:f}, rho = {0.0 - intercept:f}"
        yield f"nSV = {len(coef)}, nBSV = {n_bounded}"
