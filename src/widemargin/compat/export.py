"""Export as a LIBSVM model file, with a range file for its scaler."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from widemargin.compat.model import Model, write_libsvm_model
from widemargin.compat.options import KINDS
from widemargin.compat.scale import Ranges, write_ranges
from widemargin.compat.text import LARGEST_LABEL, are_labels
from widemargin.data.atomic import atomic_write
from widemargin.data.phrases import listed
from widemargin.engine.rows import Rows
from widemargin.errors import UnexportableError


def write_libsvm(
    model: Model, ranges: Ranges | None, first_index: int, path: Path, range_path: Path
) -> None:
    """Write an estimator's machine, and the ranges if it has any. Feature 0 gets `first_index`."""
    machine, kernel, labels = model.machine, model.machine.kernel, model.labels
    is_given = kernel.kind == "precomputed"
    if kernel.kind not in KINDS:
        raise UnexportableError(
            f"LIBSVM has no {kernel.kind} kernel. "
            "Use --format onnx, or train with --kernel linear, poly, rbf or sigmoid."
        )
    if kernel.weights is not None:
        raise UnexportableError(
            f"its {kernel.kind} kernel has a gamma for each column, and LIBSVM has one for all. "
            "Use --format onnx, or train with one --gamma."
        )
    if ranges and ranges.clips:
        cause = "its scaler has clip=True, and svm-scale never clips."
        raise UnexportableError(f"{cause} Use --format onnx.")
    if ranges and is_given:
        raise UnexportableError("svm-scale cannot scale a precomputed kernel. Use --format onnx.")
    if labels.dtype.kind not in "biuf" or not are_labels(labels.astype(np.float64)).all():
        raise UnexportableError(
            f"LIBSVM's labels are whole numbers up to {LARGEST_LABEL:,}, and its labels are "
            f"{listed([str(label) for label in labels])}. "
            "Use --format onnx, or number the classes and train again."
        )
    X: Rows = csr_array(machine.support[:, None] + 1)
    if not is_given:
        X = csr_array(machine.support_vectors, dtype=np.float64).sorted_indices()
        shape = (X.shape[0], X.shape[1] + first_index)
        X = csr_array((X.data, X.indices + first_index, X.indptr), shape)
    with atomic_write(path) as file:
        write_libsvm_model(model._replace(machine=replace(machine, support_vectors=X)), file)
        if ranges:
            with atomic_write(range_path) as range_file:
                write_ranges(ranges._replace(columns=ranges.columns + first_index), range_file)
