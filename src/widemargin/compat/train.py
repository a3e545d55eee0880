"""The program svm-train, and the lines that it prints."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from widemargin.compat.model import Model, write_libsvm_model
from widemargin.compat.options import REGRESSORS, check_output, file_names, training_options
from widemargin.compat.predict import LAPLACE_NOISE
from widemargin.compat.problem import Problem
from widemargin.compat.text import read_examples
from widemargin.data.atomic import atomic_write
from widemargin.engine.machine import Machine, class_pairs
from widemargin.engine.training import Fit

USAGE = """\
Usage: svm-train [options] training_set_file [model_file]

Train an SVM. The model goes to NAME.model in the current folder unless a file is named.

  -s TYPE      0 C-SVC (default), 1 nu-SVC, 2 one-class, 3 epsilon-SVR, 4 nu-SVR
  -t KERNEL    0 linear        x.y
               1 polynomial    (gamma x.y + coef0)^degree
               2 RBF           exp(-gamma |x - y|^2) (default)
               3 sigmoid       tanh(gamma x.y + coef0)
               4 precomputed   each row is 0:SERIAL, and then its kernel values
  -d DEGREE    default 3
  -g GAMMA     default 1 / the highest index
  -r COEF0     default 0
  -c COST      C, for types 0, 3 and 4; default 1
  -n NU        for types 1, 2 and 4; default 0.5
  -p EPSILON   the error that costs nothing, for type 3; default 0.1
  -e TOL       the KKT gap at which to stop; default 0.001
  -m MB        memory for dot products; default a share of what is free
  -h 0|1       accepted, and has no effect
  -b 0|1       whether to fit probabilities too; default 0
  -wLABEL W    multiply this class's C by W, for type 0, as in -w-1 5
  -v N         cross-validate on N folds, and write no model
  -q           print only the result of -v"""


def run(words: list[str]) -> Iterable[str]:
    options = training_options(words)
    data, *named = file_names(words, ["training file", "model file"], optional=1)
    problem = Problem(read_examples(data), options)
    if options.cross_validation:
        return validated(problem)[1]
    path = named[0] if named else Path(f"{data.name}.model")
    check_output(path, data)
    # Opened first, so that a path that cannot be written costs no training.
    with atomic_write(path) as file:
        model, fit = problem.fit()
        write_libsvm_model(model, file)
    return () if options.quiet else training_lines(problem, model, fit)


def validated(problem: Problem) -> tuple[float, list[str]]:
    """The cross-validated rate of the problem's own C and gamma, and the lines that report it."""
    [outcomes] = problem.cross_validate({None: problem.options})
    if isinstance(scores := outcomes[None], ValueError):
        raise scores
    if problem.options.formulation not in REGRESSORS:
        return scores.accuracy, [f"Cross Validation Accuracy = {scores.accuracy:g}%"]
    return scores.mean_squared_error, [
        f"Cross Validation Mean squared error = {scores.mean_squared_error:g}",
        f"Cross Validation Squared correlation coefficient = {scores.squared_correlation:g}",
    ]


def training_lines(problem: Problem, model: Model, fit: Fit | None) -> Iterator[str]:
    if model.calibration and model.formulation in REGRESSORS:
        yield f"{LAPLACE_NOISE} {model.calibration['probA'].item():g}"
    if fit:
        yield from _solution_lines(problem, model.machine, fit)
    if len(model.labels):
        yield f"Total nSV = {len(model.machine.support)}"


def _solution_lines(problem: Problem, machine: Machine, fit: Fit) -> Iterator[str]:
    """`fit` must have been measured on every row."""
    options, classes = problem.options, problem.data.classes
    decisions, counts = fit.pairwise_decisions(), np.bincount(classes)
    by_pair, class_weights = machine.pair_coef.tocsc(), np.empty(len(counts))
    class_weights[classes] = problem.weights
    for pair, (first, second) in enumerate(zip(*class_pairs(len(counts)), strict=True)):
        span, intercept = slice(*by_pair.indptr[pair : pair + 2]), machine.intercept[pair]
        rows, coef = machine.support[by_pair.indices[span]], by_pair.data[span]
        values = np.where(classes[rows] == first, decisions[rows, second], -decisions[rows, first])
        sizes, cost = np.abs(coef), options.used().get("C", 1)
        mean_size = sizes.sum() / (counts[first] + counts[second] * (first != second))
        # With f = K coef + intercept, this is the dual's quadratic term, coef' K coef / 2.
        objective = coef @ (values - intercept) / 2
        if options.formulation in REGRESSORS:
            objective -= coef @ problem.data.targets[rows]

        yield f"optimization finished, #iter = {fit.steps[pair]}"
        match options.formulation:
            case "c_svc" | "epsilon_svr":
                slope = -1 if options.formulation == "c_svc" else options.p
                objective += slope * sizes.sum()
                if class_weights[first] == class_weights[second]:
                    weight = problem.weights[rows].max(initial=0) or 1
                    yield f"nu = {mean_size / (cost * weight):f}"
            case "nu_svc":
                cost = mean_size / options.nu
                yield f"C = {cost:f}"
            case "nu_svr":
                # The best tube leaves a share nu of the rows outside.
                errors = np.abs(problem.data.targets - decisions[:, 0])
                yield f"epsilon = {np.quantile(errors, 1 - options.nu, method='inverted_cdf'):f}"
        n_bounded = np.count_nonzero(sizes >= cost * problem.weights[rows] * (1 - 1e-9))
        yield f"obj = {objective:f}, rho = {0.0 - intercept:f}"
        yield f"nSV = {len(coef)}, nBSV = {n_bounded}"
