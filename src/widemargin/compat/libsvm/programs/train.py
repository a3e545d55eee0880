"""`widemargin svm-train`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from widemargin.compat.libsvm.fitting import fit_model
from widemargin.compat.libsvm.flags import check_distinct, file_names, split_flags
from widemargin.compat.libsvm.formats.examples import read_examples
from widemargin.compat.libsvm.formats.model import CLASSIFIERS, REGRESSORS, write_libsvm_model
from widemargin.compat.libsvm.options import training_options
from widemargin.compat.libsvm.prediction import percent_correct, squared_correlation, squared_error
from widemargin.compat.libsvm.problem import Problem
from widemargin.compat.libsvm.programs import LAPLACE_NOISE, Progress
from widemargin.compat.libsvm.summary import solution_lines
from widemargin.compat.libsvm.validation import Candidate, cross_validate
from widemargin.engine.probability import LaplaceNoise
from widemargin.io.atomic import atomic_write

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


def run(arguments: Sequence[str], progress: Progress) -> None:
    flags, words = split_flags(arguments, {"q": 0})
    options = training_options(flags)
    data, *named = file_names(words, ["training file", "model file"], optional=1)
    problem = Problem.of(read_examples(data), options)
    if options.folds:
        _validate(problem, options.folds, progress)
    else:
        _train(problem, named[0] if named else Path(f"{data.name}.model"), progress)


def _train(problem: Problem, path: Path, progress: Progress) -> None:
    options = problem.options
    check_distinct(path, problem.examples.path)
    # Opened first, so that a path that cannot be written costs no training.
    with atomic_write(path) as file, progress("Training", options.quiet):
        model, fit = fit_model(problem)
        write_libsvm_model(model, file)
    if options.quiet:
        return
    if isinstance(model.calibration, LaplaceNoise):
        print(f"{LAPLACE_NOISE} {model.calibration.sigma:g}")
    if fit:
        print(*solution_lines(problem, fit), sep="\n")
    if options.formulation in CLASSIFIERS:
        print(f"Total nSV = {len(model.machine.support)}")


def _validate(problem: Problem, n_folds: int, progress: Progress) -> None:
    options, truth = problem.options, problem.examples.y
    candidate = Candidate(options.cost, options.gamma)
    with progress("Cross-validating", options.quiet):
        [outcomes] = cross_validate(problem, [candidate], n_folds)
    if isinstance(predictions := outcomes[candidate], ValueError):
        raise predictions
    report = partial(print, "Cross Validation")
    if options.formulation in REGRESSORS:
        report(f"Mean squared error = {squared_error(predictions, truth):g}")
        report(f"Squared correlation coefficient = {squared_correlation(predictions, truth):g}")
    else:
        report(f"Accuracy = {percent_correct(predictions, truth):g}%")
