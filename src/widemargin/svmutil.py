"""LIBSVM's Python interface: `from widemargin.svmutil import *` replaces `libsvm.svmutil`."""

import warnings
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import pairwise, starmap
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, csr_matrix, issparse

from widemargin.compat import options as flags
from widemargin.compat.model import Model, read_libsvm_model, write_libsvm_model
from widemargin.compat.options import Options, kernel_names, svm_forms
from widemargin.compat.predict import Scores, predict, prediction_lines
from widemargin.compat.problem import Problem
from widemargin.compat.text import Examples, parse_examples, read_examples
from widemargin.compat.train import training_lines, validated
from widemargin.data.atomic import atomic_write
from widemargin.data.limits import MAX_INDEX
from widemargin.data.phrases import listed
from widemargin.data.source import Source
from widemargin.engine.rows import Floats, Rows
from widemargin.errors import InputError

__all__ = [
    "csr_find_scale_param",
    "csr_scale",
    "evaluations",
    "kernel_names",
    "svm_forms",
    "svm_load_model",
    "svm_model",
    "svm_parameter",
    "svm_predict",
    "svm_problem",
    "svm_read_problem",
    "svm_save_model",
    "svm_train",
]

Row: TypeAlias = Mapping[int, float] | Sequence[float] | tuple[ArrayLike, ArrayLike]
Instances: TypeAlias = Sequence[Row] | Floats | csr_matrix | csr_array

_FORMS = "x must be a matrix, or a list of lists, of {index: value} or of (indices, values)."


class svm_problem:
    """Labels `y` and rows `x`: a matrix, or a list of lists, {index: value} or (indices, values).

    The first value of a list or a matrix's row has index 1, and so has 0 among `indices`. With
    `isKernel` it has index 0, and is the serial number of a precomputed kernel's row.
    """

    def __init__(self, y: ArrayLike, x: Instances, isKernel: bool = False) -> None:
        self._examples = _examples(y, x, isKernel)
        self.l, self.n = len(self._examples.y), self._examples.X.shape[1] - 1
        self.y = self._examples.y.tolist()


class svm_parameter(Options):
    """The flags of svm-train, such as "-t 0 -c 4". Its attributes may be set afterwards."""

    def __init__(self, options: str | Sequence[str] | None = None) -> None:
        self.parse_options(options)

    def set_to_default_values(self) -> None:
        self.parse_options(None)

    def parse_options(self, options: str | Sequence[str] | None) -> None:
        vars(self).update(vars(_parsed(flags.training_options, options)))

    def __str__(self) -> str:
        return "\n".join(f"{name}: {value}" for name, value in vars(self).items())


class svm_node(NamedTuple):
    index: int  # type: ignore[assignment]
    value: float


class svm_model:
    """What `svm_train` and `svm_load_model` return. Classes are in the order of `get_labels`."""

    def __init__(self, model: Model, options: Options) -> None:
        machine, kernel = model.machine, model.machine.kernel
        self._model, self.param = model, svm_parameter()
        used = {name: getattr(kernel, name) for name in kernel.definition.parameters}
        vars(self.param).update(deepcopy(vars(options)), **used)
        self.nr_class, self.l = len(model.labels) or 2, len(machine.support)
        self.label: list[int] = model.labels.tolist()
        self.nSV: list[int] = machine.n_support.tolist()
        self.rho: list[float] = (-machine.intercept).tolist()
        self.sv_coef = machine.dual_coef
        fields = {key: values.tolist() for key, values in model.calibration.items()}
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
        return [row + 1 for row in self._model.machine.support.tolist()]

    def get_sv_coef(self) -> list[tuple[float, ...]]:
        return list(map(tuple, self.sv_coef.T.tolist()))

    def get_SV(self) -> list[dict[int, float]]:
        return _as_dicts(self._model.machine.support_vectors)

    def is_probability_model(self) -> bool:
        return bool(self._model.calibration)

    def get_svr_probability(self) -> float:
        """The scale of a regression's Laplace noise, or 0 if it has none."""
        return float(self.probA[0]) if self.probA and not self.label else 0.0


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
        case svm_problem() as posed, svm_parameter() | str() | list() | None as given:
            options, examples = _options(given), posed._examples
        case svm_problem(), _:
            raise TypeError("After an svm_problem, give a string of flags or an svm_parameter.")
        case _, svm_parameter() | str() | None:
            raise TypeError("Call svm_train(y, x, options) or svm_train(problem, options).")
        case y, x:
            options = _options(arg3)
            examples = _examples(y, x, options.kernel == "precomputed")
    problem = Problem(examples, options)
    if options.cross_validation:
        rate, lines = validated(problem)
        print(*lines, sep="\n")
        return rate
    model, fit = problem.fit()
    if not options.quiet:
        print(*training_lines(problem, model, fit), sep="\n")
    return svm_model(model, options)


def svm_predict(
    y: ArrayLike, x: Instances, m: svm_model, options: str = ""
) -> tuple[list[float], tuple[float, float, float], list[list[float]]]:
    """Predict the rows `x`, and score them against `y`, which may be empty.

    The result has the predictions, their `evaluations`, and each row's decision value for each
    class pair. With `-b 1` it has each class's probability instead. `-q` prints nothing.
    """
    if not isinstance(m, svm_model):
        raise TypeError(
            f"{m!r} is no model. Give one from svm_load_model, or svm_train without -v."
        )
    probability, quiet = _parsed(flags.prediction_options, options)
    examples = _examples(y if np.size(y) else None, x, m.param.kernel == "precomputed")
    predicted, values = predict(m._model, examples, probability, decisions=True)
    if not quiet:
        print(*prediction_lines(m._model, probability, examples.y, predicted), sep="\n")
    return predicted.tolist(), evaluations(examples.y, predicted), values.tolist()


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
    form, kind = model.formulation.upper(), model.machine.kernel.kind.upper()
    options = Options(svm_forms[form], kernel_names[kind], probability=int(bool(model.calibration)))
    return svm_model(model, options)


def svm_read_problem(
    data_source: str | PathLike[str] | IO[Any], return_scipy: bool = False
) -> tuple[list[float], list[dict[int, float]]] | tuple[Floats, csr_matrix]:
    """Read LIBSVM text from a path or an open file, as labels and a list of {index: value}.

    With `return_scipy`, as an array and a CSR matrix. Its first column is index 1, or index 0 if
    the file uses that.
    """
    if isinstance(data_source, str | PathLike):
        examples = read_examples(Path(data_source))
    else:
        content = text.encode() if isinstance(text := data_source.read(), str) else text
        examples = parse_examples(Source(Path("data_source"), content))
    if not return_scipy:
        return examples.y.tolist(), _as_dicts(examples.X)
    X = csr_matrix(examples.X if 0 in examples.X.indices else examples.X[:, 1:])
    X.eliminate_zeros()
    return examples.y, X


def csr_find_scale_param(x: csr_matrix, lower: float = -1, upper: float = 1) -> dict[str, Floats]:
    """The `coef` and `offset` that take each column's range to [lower, upper], or else to 0."""
    if lower >= upper:
        raise InputError(f"lower must be below upper, but they are {lower} and {upper}.")
    least, most = (end(axis=0).toarray().ravel().astype(np.float64) for end in (x.min, x.max))
    coef = np.divide(upper - lower, most - least, out=np.zeros(len(most)), where=most > least)
    return {"coef": coef, "offset": np.where(most > least, lower - coef * least, 0)}


def csr_scale(x: csr_matrix, scale_param: Mapping[str, Floats]) -> csr_matrix:
    """Multiply each column by its `coef`, and add its `offset`. A column without them becomes 0."""
    coef, offset = scale_param["coef"], scale_param["offset"]
    if x.shape[1] > len(coef):
        warnings.warn(f"Columns past the first {len(coef):,} are scaled to 0.", stacklevel=2)
    scaled: Rows = csr_matrix(x, dtype=np.float64, copy=True)
    scaled.resize(x.shape[0], len(coef))
    scaled.data *= coef[scaled.indices]
    return csr_matrix(scaled + csr_matrix(offset[None])[np.zeros(x.shape[0], np.intp)])


def _parsed(parse: Callable[[list[str]], Any], options: str | Sequence[str] | None) -> Any:
    parsed = parse(stray := options.split() if isinstance(options, str) else list(options or ()))
    if stray:
        raise InputError(f"The options should be flags and values, but end in {listed(stray)}.")
    return parsed


def _options(given: svm_parameter | str | Sequence[str] | None) -> Options:
    options = given if isinstance(given, svm_parameter) else svm_parameter(given)
    options.check()
    return options


def _examples(y: ArrayLike | None, x: Instances, is_kernel: bool) -> Examples:
    """Without labels, each is 0. A precomputed kernel keeps its zeros, as in a file it must."""
    X = _from_lists(x, is_kernel) if isinstance(x, Sequence) else _from_matrix(x, is_kernel)
    labels = np.zeros(X.shape[0]) if y is None else np.array(y, np.float64)
    if labels.shape != (X.shape[0],) or not len(labels):
        raise InputError(
            f"x has {X.shape[0]:,} rows, and y has the shape {labels.shape}. "
            "Give at least one row, and one label for each."
        )
    examples, is_sound = Examples("x", X, labels), np.isfinite(labels)
    is_sound[X.tocoo().row[~np.isfinite(X.data)]] = False
    examples.require(is_sound, "a value or its label is not finite.")
    return examples


def _from_lists(x: Sequence[Row], is_kernel: bool) -> csr_array:
    first = 0 if is_kernel else 1
    cells = [(number, *pair) for number, row in enumerate(x) for pair in _pairs(row, first)]
    rows, indices, values = np.array(cells, np.float64).reshape(-1, 3).T
    if not ((indices == np.trunc(indices)) & (indices >= 0) & (indices <= MAX_INDEX)).all():
        raise InputError(f"The indices in x must be whole numbers from 0 to {MAX_INDEX:,}.")
    is_kept = (values != 0) | is_kernel
    places = rows[is_kept].astype(np.intp), indices[is_kept].astype(np.intp)
    return csr_array((values[is_kept], places), (len(x), places[1].max(initial=0) + 1))


def _pairs(row: Any, first: int) -> Iterable[tuple[int, float]]:
    match row:
        case Mapping():
            return row.items()
        case tuple((Collection() as indices, Collection() as values)):
            if len(indices) != len(values):
                raise InputError("A row given as (indices, values) needs one value for each index.")
            return zip((np.asarray(indices, float) + first).tolist(), values, strict=True)
        case Collection() if not isinstance(row, str):
            return enumerate(row, first)
    raise InputError(_FORMS)


def _from_matrix(x: Rows, is_kernel: bool) -> csr_array:
    if np.ndim(x) != 2:
        raise InputError(_FORMS)
    X: Rows = csr_array(x, dtype=np.float64, copy=True)
    X.sum_duplicates()
    if is_kernel:
        whole: csr_array = csr_array(np.ones((X.shape[0], X.shape[1])))
        whole.data = X.toarray().ravel()
        return whole
    # The width sets gamma's default. LIBSVM counts a sparse matrix's last columns even if empty.
    width = X.shape[1] if issparse(x) else X.indices.max(initial=-1) + 1
    return csr_array((X.data, X.indices + 1, X.indptr), (X.shape[0], width + 1))


def _as_dicts(X: csr_array) -> list[dict[int, float]]:
    pairs = list(zip(X.indices.tolist(), X.data.astype(np.float64).tolist(), strict=True))
    return [dict(pairs[start:stop]) for start, stop in pairwise(X.indptr.tolist())]
