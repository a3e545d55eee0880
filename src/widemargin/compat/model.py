"""LIBSVM's model files: a header of keys and values, the line SV, then the support vectors."""

from collections.abc import Sequence
from math import comb
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat import text
from widemargin.compat.options import CLASSIFIERS, FORMULATIONS, KINDS, REGRESSORS
from widemargin.data.formats.libsvm import parse_libsvm
from widemargin.data.phrases import counted, quoted
from widemargin.engine.kernel import Kernel
from widemargin.engine.kernels import KERNELS
from widemargin.engine.machine import Machine
from widemargin.engine.rows import Floats
from widemargin.errors import InputError

_KERNEL_NAMES = ["polynomial" if kind == "poly" else kind for kind in KINDS]
_KEYS = {
    *("svm_type", "kernel_type", "degree", "gamma", "coef0", "nr_class", "total_sv", "rho"),
    *("label", "probA", "probB", "prob_density_marks", "nr_sv"),
}


class Model(NamedTuple):
    formulation: str
    machine: Machine
    """Its support vectors are CSR, in which column j is index j. With a precomputed kernel, they
    hold their serial numbers. A file lacks their training rows, so `support` is then -1."""
    labels: NDArray[Any]
    """Each class's label. Empty unless this is a classifier."""
    calibration: dict[str, Floats]
    """What gives probabilities, if anything does, under its keys in the file.

    Classes have their sigmoids in probA and probB, regression has the scale of its Laplace noise
    in probA, and novelty detection has prob_density_marks.
    """


def classless_machine(kernel: Kernel) -> Machine:
    """The classifier of a single class, which has nothing to decide."""
    nothing, count = np.empty(0, np.int32), np.zeros(1, np.int32)
    return Machine(kernel, nothing, csr_array((0, 1)), count, np.empty((1, 0)), np.zeros(1))


def write_libsvm_model(model: Model, file: BinaryIO) -> None:
    machine, kernel, n_classes = model.machine, model.machine.kernel, len(model.labels)
    numbers = {
        **{name: getattr(kernel, name) for name in kernel.definition.parameters},
        "nr_class": n_classes or 2,
        "total_sv": len(machine.support),
        "rho": [] if n_classes == 1 else -machine.intercept,
        **({"label": model.labels} if n_classes else {}),
        **model.calibration,
        **({"nr_sv": machine.n_support} if n_classes else {}),
    }
    name = _KERNEL_NAMES[KINDS.index(kernel.kind)]
    lines = [f"svm_type {model.formulation}", f"kernel_type {name}"]
    lines += [f"{key} {text.spelled(np.ravel(value))}".rstrip() for key, value in numbers.items()]
    file.write("\n".join([*lines, "SV\n"]).encode())
    heads = map(text.spelled, machine.dual_coef.T.tolist())
    file.writelines(text.format_rows(heads, machine.support_vectors))


def read_libsvm_model(path: Path) -> Model:
    file = _ModelFile(path)
    formulation = FORMULATIONS[file.choice("svm_type", FORMULATIONS)]
    kind = KINDS[file.choice("kernel_type", _KERNEL_NAMES)]
    parameters = {
        name: file.numbers(name, 1, least=0 if name == "degree" else None).item()
        for name in KERNELS[kind].parameters
    }
    if (kernel := Kernel(kind, **parameters)).gamma < 0:
        raise file.fault("gamma is negative", file.header["gamma"][0])
    labels, n_support, n_pairs = np.empty(0, np.int64), file.numbers("total_sv", 1, least=0), 1
    sizes = {"probA": 1} if formulation in REGRESSORS else {"prob_density_marks": 10}
    if formulation in CLASSIFIERS:
        [total], [n_classes] = n_support, file.numbers("nr_class", 1, least=1).tolist()
        labels = file.numbers("label", n_classes, least=-text.LARGEST_LABEL)
        n_support, n_pairs = file.numbers("nr_sv", n_classes, least=0), comb(n_classes, 2)
        sizes = {"probA": n_pairs, "probB": n_pairs}
        if n_support.sum() != total:
            raise file.fault("nr_sv does not add up to total_sv", file.header["nr_sv"][0])
    rho = file.numbers("rho", n_pairs)
    machine = file.machine(kernel, n_support, rho) if n_pairs else classless_machine(kernel)
    keys = sizes if sizes.keys() <= file.header.keys() else ()
    return Model(formulation, machine, labels, {key: file.numbers(key, sizes[key]) for key in keys})


class _ModelFile:
    def __init__(self, path: Path) -> None:
        wanted = "a LIBSVM model ('widemargin export' makes one from a .wm file)"
        self._source = text.open_text(path, wanted)
        self.header: dict[str, tuple[int, list[str]]] = {}
        """Each key's line and words."""
        for line, (key, *words) in text.worded_lines(self._source):
            if key not in _KEYS and not self.header:
                what = "a data file, not" if text.finite_numbers([key]) else "not"
                remedy = "Name the test file first, and then the model that svm-train wrote."
                raise InputError(f"{path}: is {what} a LIBSVM model. {remedy}")
            self.header[key] = line, words
            if key == "SV":
                return
            if key not in _KEYS:
                cause = "The file may be truncated, or from another program"
                raise self.fault(f"{quoted(key)} is no part of a model's header. {cause}", line)
        raise self.fault("is truncated before its line SV")

    def choice(self, key: str, choices: Sequence[str]) -> int:
        line, words = self._entry(key)
        if (word := " ".join(words)) not in choices:
            raise self.fault(f"{key} should be one of {', '.join(choices)}", line)
        return choices.index(word)

    def numbers(self, key: str, count: int, least: int | None = None) -> NDArray[Any]:
        """With a least value, they are whole."""
        line, words = self._entry(key)
        if not len(values := np.array(text.finite_numbers(words))) == len(words) == count:
            raise self.fault(f"{key} should have {counted(count, 'finite number')}", line)
        if least is not None and not (text.are_labels(values) & (values >= least)).all():
            span = f"from {least:,} to {text.LARGEST_LABEL:,}"
            raise self.fault(f"{key} takes whole numbers {span}", line)
        return values if least is None else values.astype(np.int64)

    def machine(self, kernel: Kernel, n_support: NDArray[np.int64], rho: Floats) -> Machine:
        total, width = int(n_support.sum()), max(len(n_support) - 1, 1)
        vectors, coef = self._vectors(total, width) if total else (csr_array((0, 1)), [])
        serials = text.serial_numbers(vectors)
        if kernel.is_given and not (text.are_labels(serials) & (serials >= 1)).all():
            raise self.fault("a support vector lacks its serial number, as in 0:12")
        support, dual_coef = np.full(total, -1, np.int32), np.reshape(coef, (total, width)).T
        return Machine(kernel, support, vectors, n_support.astype(np.int32), dual_coef, -rho)

    def _vectors(self, total: int, width: int) -> tuple[csr_array, Any]:
        """The support vectors, and so many coefficients for each."""
        if not self._source.text[-1].isspace():
            raise self.fault("its last line lacks a line break, so it seems truncated")
        rows = parse_libsvm(self._source, header_lines=self.header["SV"][0], label_words=width)
        if len(rows.lines) != total:
            found = counted(len(rows.lines), "support vector")
            raise self.fault(f"has {found}, but total_sv is {total:,}. It may be truncated")
        coef = [np.array(text.finite_numbers(head.split())) for head in rows.labels]
        for own, line in zip(coef, rows.lines, strict=True):
            if len(own) != width:
                raise self.fault(f"should start with {counted(width, 'finite coefficient')}", line)
        return text.by_index(rows), coef

    def fault(self, complaint: str, line: int | None = None) -> InputError:
        place = f"{self._source}, line {line}" if line else self._source
        return InputError(f"{place}: {complaint}. Copy the model again, or train it again.")

    def _entry(self, key: str) -> tuple[int, list[str]]:
        if key not in self.header:
            raise self.fault(f"its header lacks {key}")
        return self.header[key]
