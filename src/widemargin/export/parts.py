"""What both formats ask of an SVM, and how they state a scaler."""

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.compat.scale import Ranges
from widemargin.errors import UnexportableError
from widemargin.images.virtual import OneVsRest
from widemargin.preprocessing import RangeScaler

SCALERS = RangeScaler | StandardScaler | MaxAbsScaler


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
    if isinstance(scaler, RangeScaler):
        columns = np.flatnonzero(scaler.data_min_ < scaler.data_max_)
        lower, upper = map(float, scaler.feature_range)
        return Ranges(lower, upper, columns, scaler.data_min_[columns], scaler.data_max_[columns])
    zeros = np.zeros(scaler.n_features_in_)
    centre = zeros + (scaler.mean_ if getattr(scaler, "with_mean", False) else 0)
    unit = zeros + (1 if scaler.scale_ is None else scaler.scale_)
    return Ranges(-1, 1, np.arange(len(zeros)), centre - unit, centre + unit)
