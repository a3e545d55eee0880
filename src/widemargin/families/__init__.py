"""The model families. A new one is a file here, and its place in `FAMILIES`."""

from sklearn.base import BaseEstimator

from widemargin.families.base import Family
from widemargin.families.knn import KNNFamily
from widemargin.families.linear import LinearFamily
from widemargin.families.ridge import RidgeFamily
from widemargin.families.svm import SVMFamily

FAMILIES: dict[str, type[Family]] = {
    family.name: family for family in (SVMFamily, KNNFamily, RidgeFamily, LinearFamily)
}

MODELS: dict[str, Family] = {
    model.label: model for family in FAMILIES.values() for model in family.with_each_kernel()
}
"""Each family with each of its kernels, by the label that results have for it."""


def family_of(estimator: BaseEstimator) -> type[Family] | None:
    """None for a subclass too, which may fit in a way of its own."""
    return next((each for each in FAMILIES.values() if type(estimator) in each.estimators), None)
