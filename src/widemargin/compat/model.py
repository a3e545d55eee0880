"""LIBSVM's model files: a header of keys and values, the line SV, then the support vectors."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from widemargin.compat.text import (
    LARGEST_LABEL,
    are_labels,
    by_index,
    finite_number,
    format_rows,
    open_text,
    spelled,
    worded_lines,
)
from widemargin.data.formats.libsvm import SparseRows, parse_libsvm
from widemargin.data.phrases import counted, quoted
from widemargin.data.source import Source
from widemargin.engine.kernel import Kernel
from widemargin.engine.machine import Machine
from widemargin.engine.probability import DensityMarks, LaplaceNoise, Sigmoids
from widemargin.engine.rows import Floats
from widemargin.errors import InputError

FORMULATIONS = ("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr")
"""In the order of svm-train's -s."""
CLASSIFIERS, REGRESSORS = FORMULATIONS[:2], FORMULATIONS[3:]
KERNEL_PARAMETERS = {
    "linear": (),
    "poly": ("degree", "gamma", "coef0"),
    "rbf": ("gamma",),
    "sigmoid": ("gamma", "coef0"),
    "precomputed": (),
}
"""In the order of svm-train's -t."""

_KERNEL_NAMES = {kind: kind for kind in KERNEL_PARAMETERS} | {"poly": "polynomial"}
_KEYS = {
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
}
_TRAIN_AGAIN = "Copy the model again, or train it again."

Calibration = Sigmoids | LaplaceNoise | DensityMarks


@dataclass(frozen=True, eq=False)
class Model:
    formulation: str
    machine: Machine
    """Its support vectors are CSR, in which column j is index j.

    With a precomputed kernel, `support` holds their serial numbers instead.
    """
    labels: NDArray[np.int64]
    """Each class's label. Empty unless this is a classifier."""
    calibration: Calibration | None = None


def classless_machine(kernel: Kernel) -> Machine:
    """The classifier of a single class, which has nothing to decide."""
    nothing = np.empty(0, np.int32)
    return Machine(
        kernel, nothing, csr_array((0, 1)), np.zeros(1, np.int32), np.empty((1, 0)), np.zeros(1)
    )


def write_libsvm_model(model: Model, file: BinaryIO) -> None:
    machine = model.machine
    for key, value in header_fields(model):
        text = value if isinstance(value, str) else spelled(np.ravel(value))
        file.write(f"{key} {text}".rstrip().encode() + b"\n")
    file.write(b"SV\n")
    vectors = machine.support_vectors
    if machine.kernel.kind == "precomputed":
        vectors = csr_array(machine.support[:, None])
    file.writelines(format_rows(map(spelled, machine.dual_coef.T.tolist()), vectors))


def header_fields(model: Model) -> Iterator[tuple[str, ArrayLike]]:
    machine, kernel = model.machine, model.machine.kernel
    yield "svm_type", model.formulation
    yield "kernel_type", _KERNEL_NAMES[kernel.kind]
    yield from ((name, getattr(kernel, name)) for name in KERNEL_PARAMETERS[kernel.kind])
    yield "nr_class", len(model.labels) or 2
    yield "total_sv", len(machine.support)
    yield "rho", [] if len(model.labels) == 1 else -machine.intercept
    if len(model.labels):
        yield "label", model.labels
    match model.calibration:
        case Sigmoids(a, b):
            yield from (("probA", a), ("probB", b))
        case LaplaceNoise(sigma):
            yield "probA", sigma
        case DensityMarks(marks):
            yield "prob_density_marks", marks
    if len(model.labels):
        yield "nr_sv", machine.n_support


def read_libsvm_model(path: Path) -> Model:
    kind = "a LIBSVM model ('widemargin export' makes one from a .wm file)"
    source = open_text(path, kind)
    header = _Header(source)
    formulation = header.choice("svm_type", {name: name for name in FORMULATIONS})
    kernel = _kernel(header)
    labels, n_support = np.empty(0, np.int64), header.counts("total_sv", 1)
    n_pairs = 1
    if formulation in CLASSIFIERS:
        [n_classes] = header.counts("nr_class", 1, least=1).tolist()
        labels = header.counts("label", n_classes, least=-LARGEST_LABEL)
        n_pairs = n_classes * (n_classes - 1) // 2
        if header.counts("nr_sv", n_classes).sum() != n_support[0]:
            raise header.fault("nr_sv", "does not add up to total_sv")
        n_support = header.counts("nr_sv", n_classes)
    rho = header.numbers("rho", n_pairs)
    machine = classless_machine(kernel)
    if n_pairs:
        machine = _machine(source, header.length, kernel, n_support, rho)
    return Model(formulation, machine, labels, _calibration(header, formulation, n_pairs))


class _Header:
    def __init__(self, source: Source) -> None:
        self._source = source
        self._fields: dict[str, tuple[int, list[str]]] = {}
        for number, (key, *words) in worded_lines(source):
            if key == "SV" and self._fields:
                self.length = number
                return
            if key in _KEYS:
                self._fields[key] = number, words
            elif self._fields:
                raise InputError(
                    f"{source}, line {number}: {quoted(key)} is no part of a LIBSVM model's "
                    f"header. The file may be truncated, or from another program. {_TRAIN_AGAIN}"
                )
            else:
                is_data = finite_number(key) is not None
                raise InputError(
                    f"{source}: is {'a data file, ' * is_data}not a LIBSVM model. Name the test "
                    "file first, and then the model that svm-train wrote."
                )
        raise InputError(f"{source}: is truncated before its line SV. {_TRAIN_AGAIN}")

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def choice(self, key: str, meanings: dict[str, str]) -> str:
        if (word := " ".join(self._words(key))) not in meanings:
            raise self.fault(key, f"should be one of {', '.join(meanings)}")
        return meanings[word]

    def numbers(self, key: str, count: int) -> Floats:
        values = np.array([finite_number(word) for word in self._words(key)], np.float64)
        if len(values) != count or np.isnan(values).any():
            raise self.fault(key, f"should have {counted(count, 'finite number')}")
        return values

    def counts(self, key: str, count: int, least: int = 0) -> NDArray[np.int64]:
        values = self.numbers(key, count)
        if not (are_labels(values) & (values >= least)).all():
            raise self.fault(key, f"takes whole numbers from {least:,} to {LARGEST_LABEL:,}")
        return values.astype(np.int64)

    def fault(self, key: str, complaint: str) -> InputError:
        line = self._fields[key][0]
        return InputError(f"{self._source}, line {line}: {key} {complaint}. {_TRAIN_AGAIN}")

    def _words(self, key: str) -> list[str]:
        if key not in self:
            raise InputError(f"{self._source}: its header lacks {key}. {_TRAIN_AGAIN}")
        return self._fields[key][1]


def _kernel(header: _Header) -> Kernel:
    kind = header.choice("kernel_type", {name: kind for kind, name in _KERNEL_NAMES.items()})
    parameters: dict[str, Any] = {
        name: (header.counts if name == "degree" else header.numbers)(name, 1).item()
        for name in KERNEL_PARAMETERS[kind]
    }
    if parameters.get("gamma", 0) < 0:
        raise header.fault("gamma", "is negative")
    return Kernel(kind, **parameters)


def _calibration(header: _Header, formulation: str, n_pairs: int) -> Calibration | None:
    if formulation in CLASSIFIERS and "probA" in header and "probB" in header:
        return Sigmoids(header.numbers("probA", n_pairs), header.numbers("probB", n_pairs))
    if formulation in REGRESSORS and "probA" in header:
        return LaplaceNoise(header.numbers("probA", 1).item())
    if formulation == "one_class" and "prob_density_marks" in header:
        return DensityMarks(header.numbers("prob_density_marks", 10))
    return None


def _machine(
    source: Source,
    header_lines: int,
    kernel: Kernel,
    n_support: NDArray[np.int64],
    rho: Floats,
) -> Machine:
    total, n_coef = int(n_support.sum()), max(len(n_support) - 1, 1)
    vectors, coef = csr_array((0, 1)), np.empty((0, n_coef))
    if total:
        if not source.text[-1].isspace():
            raise InputError(
                f"{source}: its last line is unfinished, so it seems truncated. {_TRAIN_AGAIN} "
                "If it is whole, end it with a line break."
            )
        rows = parse_libsvm(source, header_lines=header_lines, label_words=n_coef)
        if len(rows.lines) != total:
            raise InputError(
                f"{source}: has {counted(len(rows.lines), 'support vector')}, but total_sv is "
                f"{total:,}. It may be truncated. {_TRAIN_AGAIN}"
            )
        vectors, coef = by_index(rows), _coefficients(source, rows, n_coef)
    support = _serials(source, vectors) if kernel.kind == "precomputed" else np.arange(total)
    return Machine(
        kernel, support.astype(np.int32), vectors, n_support.astype(np.int32), coef.T, -rho
    )


def _coefficients(source: Source, rows: SparseRows, count: int) -> Floats:
    coef = np.empty((len(rows.lines), count))
    for row, label in enumerate(rows.labels):
        values = [finite_number(word) for word in label.split()]
        if len(values) != count or None in values:
            raise InputError(
                f"{source}, line {rows.lines[row]}: should start with "
                f"{counted(count, 'finite coefficient')}. {_TRAIN_AGAIN}"
            )
        coef[row] = values
    return coef


def _serials(source: Source, vectors: csr_array) -> Floats:
    serials: Floats = vectors[:, [0]].toarray()[:, 0]
    if not (are_labels(serials) & (serials >= 1)).all():
        raise InputError(
            f"{source}: a support vector lacks its serial number, as in 0:12. {_TRAIN_AGAIN}"
        )
    return serials
