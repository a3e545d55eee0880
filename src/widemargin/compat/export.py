"""Export as a LIBSVM model file, with a range file for its scaler."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from widemargin.compat.model import KERNEL_PARAMETERS, Model, write_libsvm_model
from widemargin.compat.ranges import RangeFile, write_ranges
from widemargin.compat.text import LARGEST_LABEL, are_labels
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import listed
from widemargin.engine.kernel import Kernel
from widemargin.engine.parts import Parts, Ranges, UnexportableError
from widemargin.engine.rows import Rows


def write_libsvm(parts: Parts, first_index: int, model_path: Path, range_path: Path) -> None:
    """Write the model, and the range file if it has a scaler. Feature 0 gets `first_index`."""
    _check_kernel(parts.machine.kernel)
    machine, ranges = parts.machine, _ranges(parts)
    if machine.kernel.kind == "precomputed":
        machine = replace(machine, support=machine.support + 1)
    else:
        X: Rows = csr_array(machine.support_vectors, dtype=np.float64).sorted_indices()
        arrays = X.data, X.indices + first_index, X.indptr
        shape = (X.shape[0], X.shape[1] + first_index)
        machine = replace(machine, support_vectors=csr_array(arrays, shape))
    model = Model(parts.formulation, machine, _labels(parts.classes), parts.sigmoids)
    with atomic_write(model_path) as file:
        write_libsvm_model(model, file)
        if ranges:
            with atomic_write(range_path) as range_file:
                shifted = replace(ranges, columns=ranges.columns + first_index)
                write_ranges(RangeFile(shifted), range_file)


def _check_kernel(kernel: Kernel) -> None:
    if kernel.kind not in KERNEL_PARAMETERS:
        raise UnexportableError(
            f"LIBSVM has no {kernel.kind} kernel. "
            "Use --format onnx, or train with --kernel linear, poly, rbf or sigmoid."
        )
    if kernel.weights is not None:
        raise UnexportableError(
            f"its {kernel.kind} kernel has a gamma for each column, and LIBSVM has one for all. "
            "Use --format onnx, or train with one --gamma."
        )


def _ranges(parts: Parts) -> Ranges | None:
    if parts.ranges and parts.ranges.clips:
        raise UnexportableError(
            "its scaler has clip=True, and svm-scale never clips. Use --format onnx."
        )
    if parts.ranges and parts.machine.kernel.kind == "precomputed":
        raise UnexportableError("svm-scale cannot scale a precomputed kernel. Use --format onnx.")
    return parts.ranges


def _labels(classes: NDArray[np.generic]) -> NDArray[np.int64]:
    if classes.dtype.kind not in "biuf" or not are_labels(classes.astype(np.float64)).all():
        raise UnexportableError(
            f"LIBSVM's labels are whole numbers up to {LARGEST_LABEL:,}, and its labels are "
            f"{listed([str(label) for label in classes])}. "
            "Use --format onnx, or number the classes and train again."
        )
    return classes.astype(np.int64)
