"""Train, apply, save and load a model."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from itertools import starmap
from os import PathLike
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from widemargin.compat.model import (
    KERNEL_PARAMETERS,
    Model,
    header_fields,
    read_libsvm_model,
    write_libsvm_model,
)
from widemargin.compat.options import Options, prediction_options
from widemargin.compat.prediction import Scores, predict
from widemargin.compat.problem import Problem, fit_model
from widemargin.compat.summary import print_prediction, print_training, print_validation
from widemargin.compat.svmutil.data import Instances, as_dicts, as_examples, svm_problem
from widemargin.compat.svmutil.parameter import kernel_names, parse_flags, svm_parameter
from widemargin.compat.validation import validation_scores
from widemargin.data.atomic import atomic_write
from widemargin.engine.probability import LaplaceNoise
from widemargin.errors import InputError


class svm_node(NamedTuple):
    index: int  # type: ignore[assignment]
    value: float


class svm_model:
    """What `svm_train` and `svm_load_model` return. Classes are in the order of `get_labels`."""

    def __init__(self, model: Model, options: Options, rows: Sequence[int]) -> None:
        self._model, self._rows = model, rows
        machine = model.machine
        kernel = {name: getattr(machine.kernel, name) for name in KERNEL_PARAMETERS[options.kernel]}
        self.param = svm_parameter()
        self.param._adopt(replace(options, **kernel))
        self.nr_class, self.l = len(model.labels) or 2, len(machine.support)
        self.label: list[int] = model.labels.tolist()
        self.nSV: list[int] = machine.n_support.tolist()
        self.rho: list[float] = (-machine.intercept).tolist()
        self.sv_coef = machine.dual_coef
        fields = {key: np.ravel(value).tolist() for key, value in header_fields(model)}
        self.probA, self.probB = fields.get("probA", []), fields.get("probB", [])
        self.prob_density_marks = fields.get("prob_density_marks", [])

    @cached_property
    def SV(self) -> list[list[svm_node]]:
        """Each support vector's nodes. As in LIBSVM, one of index -1 ends them."""
        return [[*starmap(svm_node, row.items()), svm_node(-1, 0.0)] for row in self.get_SV()]

    def get_svm_type(self) -> int:
        return int(self.param.svm_type)

    def get_nr_class(self) -> int:
        return self.nr_class

    def get_labels(self) -> list[int]:
        return list(self.label) or [0, 0]

    def get_nr_sv(self) -> int:
        return self.l

    def get_sv_indices(self) -> list[int]:
        """The support vectors' training rows, from 1. A model file lacks them, and gives zeros."""
        return list(self._rows) or [0] * self.l

    def get_sv_coef(self) -> list[tuple[float, ...]]:
        return list(map(tuple, self.sv_coef.T.tolist()))

    def get_SV(self) -> list[dict[int, float]]:
        machine = self._model.machine
        is_kernel = machine.kernel.kind == "precomputed"
        return as_dicts(
            csr_array(machine.support[:, None] if is_kernel else machine.support_vectors)
        )

    def is_probability_model(self) -> bool:
        return self._model.calibration is not None

    def get_svr_probability(self) -> float:
        """The scale of a regression's Laplace noise, or 0 if it has none."""
        noise = self._model.calibration
        return noise.sigma if isinstance(noise, LaplaceNoise) else 0.0


def svm_train(
    arg1: ArrayLike | svm_problem,
    arg2: Instances | svm_parameter | str | None = None,
    arg3: svm_parameter | str | None = None,
) -> svm_model | float:
    """Train, as `svm_train(y, x, options)` or `svm_train(problem, options)`.

    The options are svm-train's flags or an `svm_parameter`. With `-v`, the result is not a model
    but the cross-validated accuracy in percent, or in regression the mean squared error.
    """
    match arg1, arg2:
        case svm_problem() as given, svm_parameter() | str() | list() | None as flags:
            options, examples = _options(flags), given._examples
        case svm_problem(), _:
            raise TypeError("After an svm_problem, give a string of flags or an svm_parameter.")
        case _, svm_parameter() | str() | None:
            raise TypeError("Call svm_train(y, x, options) or svm_train(problem, options).")
        case y, x:
            options = _options(arg3)
            examples = as_examples(y, x, options.kernel == "precomputed")
    problem = Problem.of(examples, options)
    if options.folds:
        scores = validation_scores(problem, options.folds)
        print_validation(options.formulation, scores)
        return scores.rate(options.formulation)
    model, fit = fit_model(problem)
    if not options.quiet:
        print_training(problem, model, fit)
    return svm_model(model, options, (fit.machine().support + 1).tolist() if fit else [])


def _options(given: svm_parameter | str | Sequence[str] | None) -> Options:
    return (given if isinstance(given, svm_parameter) else svm_parameter(given))._options()


def svm_predict(
    y: ArrayLike, x: Instances, m: svm_model, options: str = ""
) -> tuple[list[float], tuple[float, float, float], list[list[float]]]:
    """Predict the rows `x`, and score them against `y`, which may be empty.

    The result has the predictions, their `evaluations`, and each row's decision value for each
    class pair. With `-b 1` it has each class's probability instead. `-q` prints nothing.
    """
    probability, quiet = prediction_options(parse_flags(options))
    if probability and not m.is_probability_model():
        raise InputError("The model has no probabilities. Train it with -b 1, or predict without.")
    is_kernel = m.param.kernel_type == kernel_names.PRECOMPUTED
    examples = as_examples(y if np.size(y) else None, x, is_kernel)
    found = predict(m._model, examples, probability, decisions=True)
    scores = Scores.of(examples.y, found.labels)
    if not quiet:
        print_prediction(m._model, probability, scores, len(examples.y))
    values = found.probabilities if probability else found.decisions
    rows = np.empty((len(examples.y), 0)) if values is None else values
    return found.labels.tolist(), scores[:], rows.tolist()


def evaluations(ty: ArrayLike, pv: ArrayLike, useScipy: bool = True) -> tuple[float, float, float]:
    """The accuracy in percent, mean squared error and squared correlation of predictions `pv`."""
    truth, predicted = np.asarray(ty, np.float64), np.asarray(pv, np.float64)
    if truth.shape != predicted.shape:
        raise InputError(f"There are {truth.size:,} labels, but {predicted.size:,} predictions.")
    return Scores.of(truth, predicted)[:]


def svm_save_model(model_file_name: str | PathLike[str], model: svm_model) -> None:
    """Write a LIBSVM model file, which appears whole or not at all."""
    with atomic_write(model_file_name) as file:
        write_libsvm_model(model._model, file)


def svm_load_model(model_file_name: str | PathLike[str]) -> svm_model:
    """Read a LIBSVM model file. Raises ValueError if it is missing or damaged."""
    model = read_libsvm_model(Path(model_file_name))
    options = Options(
        model.formulation, model.machine.kernel.kind, probability=model.calibration is not None
    )
    return svm_model(model, options, [])
