"""The program svm-train."""

from collections.abc import Sequence
from pathlib import Path

from widemargin.compat import Progress
from widemargin.compat.examples import read_examples
from widemargin.compat.flags import check_distinct, file_names, split_flags
from widemargin.compat.model import write_libsvm_model
from widemargin.compat.options import training_options
from widemargin.compat.problem import Problem, fit_model
from widemargin.compat.summary import print_training, print_validation
from widemargin.compat.validation import validation_scores
from widemargin.data.atomic import atomic_write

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
        with progress("Cross-validating", options.quiet):
            scores = validation_scores(problem, options.folds)
        print_validation(options.formulation, scores)
        return
    path = named[0] if named else Path(f"{data.name}.model")
    check_distinct(path, data)
    # Opened first, so that a path that cannot be written costs no training.
    with atomic_write(path) as file, progress("Training", options.quiet):
        model, fit = fit_model(problem)
        write_libsvm_model(model, file)
    if not options.quiet:
        print_training(problem, model, fit)
