"""An SVM and its scaler as plain data, for LIBSVM's files."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.compat import model as libsvm
from widemargin.compat.scale import Ranges
from widemargin.errors import UnexportableError
from widemargin.images.virtual import OneVsRest
from widemargin.model.structure import Model
from widemargin.preprocessing import RangeScaler
from widemargin.svm.base import SupportVectorMachine

_SCALERS = RangeScaler | StandardScaler | MaxAbsScaler


def is_plain_svm(model: Model) -> bool:
    """Whether it is one SVM, with no steps but scaling and PCA."""
    is_plain = all(isinstance(step, _SCALERS | PCA) for step in model.steps)
    return is_plain and not model.links and isinstance(model.estimator, SupportVectorMachine)


def take_apart(fitted: BaseEstimator) -> tuple[libsvm.Model, Ranges | None]:
    model = Model.of(fitted)
    steps, svm = model.steps, (*model.links, model.estimator)[0]
    check_votes(svm)
    if not isinstance(svm, SupportVectorMachine):
        raise UnexportableError(
            f"it holds a {type(svm).__name__}, and LIBSVM's files hold only SVMs. "
            "Use --format onnx, or train or tune with --kernel."
        )
    if len(steps) > 1 or not all(isinstance(step, _SCALERS) for step in steps):
        raise UnexportableError(
            "LIBSVM's files hold one scaler of features and no PCA or other step, and it has "
            f"{', '.join(type(step).__name__ for step in steps)}. "
            "Use --format onnx, or train without the other steps."
        )
    classes, sigmoids = getattr(svm, "classes_", np.empty(0)), getattr(svm, "_sigmoids", None)
    calibration = {"probA": sigmoids.a, "probB": sigmoids.b} if sigmoids else {}
    ranges = scaler_ranges(steps[0]) if steps else None
    return libsvm.Model(svm._formulation, svm._fitted_machine(), classes, calibration), ranges


def check_votes(svm: BaseEstimator) -> None:
    if isinstance(svm, OneVsRest):
        raise UnexportableError(
            "it is one-vs-rest, and exports vote one-vs-one. Fit it with one_vs_rest=False."
        )
    if getattr(svm, "break_ties", False) and len(svm.classes_) > 2:
        raise UnexportableError(
            "it has break_ties=True, but an exported model gives a tied vote to the first class. "
            "Set break_ties=False and save it again."
        )


def scaler_ranges(scaler: BaseEstimator) -> Ranges:
    """Every scaler is stated by the values that it takes to two limits."""
    clips = getattr(scaler, "clip", False)
    if isinstance(scaler, RangeScaler):
        columns = np.flatnonzero(scaler.data_min_ < scaler.data_max_)
        lower, upper = map(float, scaler.feature_range)
        ends = scaler.data_min_[columns], scaler.data_max_[columns]
        return Ranges(lower, upper, columns, *ends, clips=clips)
    zeros = np.zeros(scaler.n_features_in_)
    centre = zeros + (scaler.mean_ if getattr(scaler, "with_mean", False) else 0)
    unit = zeros + (1 if scaler.scale_ is None else scaler.scale_)
    return Ranges(-1, 1, np.arange(len(zeros)), centre - unit, centre + unit, clips=clips)
