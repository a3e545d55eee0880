"""An SVM and its scaler as what LIBSVM's model file and range file hold."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator

from widemargin.compat import model as libsvm
from widemargin.compat.options import KINDS
from widemargin.compat.scale import Ranges
from widemargin.compat.text import LARGEST_LABEL, are_labels
from widemargin.data.phrases import listed
from widemargin.engine.rows import Rows
from widemargin.errors import UnexportableError
from widemargin.export.parts import SCALERS, check_votes, scaler_ranges
from widemargin.model.structure import Model
from widemargin.svm.base import SupportVectorMachine


def libsvm_model(fitted: BaseEstimator, first_index: int) -> tuple[libsvm.Model, Ranges | None]:
    """Feature 0 gets `first_index`. Raises UnexportableError."""
    model = Model.of(fitted)
    check_votes(svm := model.estimator)
    if obstacle := _obstacle(model):
        raise UnexportableError("{}. Use --format onnx, or {}.".format(*obstacle))
    machine, ranges = svm._fitted_machine(), None
    X: Rows = csr_array(machine.support[:, None] + 1)
    if svm.kernel != "precomputed":
        X = csr_array(machine.support_vectors, dtype=np.float64).sorted_indices()
        shape = (X.shape[0], X.shape[1] + first_index)
        X = csr_array((X.data, X.indices + first_index, X.indptr), shape)
    for own in map(scaler_ranges, model.steps):
        ranges = own._replace(columns=own.columns + first_index)
    classes, sigmoids = getattr(svm, "classes_", np.empty(0)), getattr(svm, "_sigmoids", None)
    calibration = {"probA": sigmoids.a, "probB": sigmoids.b} if sigmoids else {}
    machine = replace(machine, support_vectors=X)
    return libsvm.Model(svm._formulation, machine, classes, calibration), ranges


def _obstacle(model: Model) -> tuple[str, str] | None:
    """Why the files cannot hold a model, and how to train one that they can."""
    steps, svm = model.steps, (*model.links, model.estimator)[0]
    if hasattr(model.fitted, "targets"):
        return "it has several targets, and LIBSVM's files hold one", "train a model for each"
    if not isinstance(svm, SupportVectorMachine):
        cause = f"it holds a {type(svm).__name__}, and LIBSVM's files hold only SVMs"
        return cause, "train or tune with --kernel"
    if len(steps) > 1 or not all(isinstance(step, SCALERS) for step in steps):
        names = ", ".join(type(step).__name__ for step in steps)
        rule = "LIBSVM's files hold one scaler of features and no PCA or other step"
        return f"{rule}, and it has {names}", "train without the others, on numbers with no gaps"
    if (kernel := svm._fitted_machine().kernel).kind not in KINDS:
        return f"LIBSVM has no {kernel.kind} kernel", "give --kernel linear, poly, rbf or sigmoid"
    if kernel.weights is not None:
        cause = f"its {kernel.kind} kernel has a gamma for each column, and LIBSVM has one for all"
        return cause, "train with one --gamma"
    if steps and getattr(steps[0], "clip", False):
        return "its scaler has clip=True, and svm-scale never clips", "train with --scale range"
    if steps and kernel.is_given:
        return "svm-scale cannot scale a precomputed kernel", "train without the scaler"
    labels = getattr(svm, "classes_", np.empty(0))
    if labels.dtype.kind not in "biuf" or not are_labels(labels.astype(np.float64)).all():
        rule = f"LIBSVM's labels are whole numbers up to {LARGEST_LABEL:,}"
        cause = f"{rule}, and its labels are {listed([str(label) for label in labels])}"
        return cause, "number the classes and train again"
    return None
