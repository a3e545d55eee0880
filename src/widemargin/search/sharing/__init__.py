"""How each family's fits share their work. A new one is a file here, and a line in `_SHARING`."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass

from sklearn.base import BaseEstimator

from widemargin.linear.classifier import LinearSVC
from widemargin.linear.regressor import LinearSVR
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.neighbors.regressor import KNeighborsRegressor
from widemargin.ridge.classifier import KernelRidgeClassifier
from widemargin.ridge.regressor import KernelRidge
from widemargin.search.sharing import knn, linear, ridge, svm
from widemargin.search.sharing.fits import Fitter
from widemargin.svm.classifier import SVC, NuSVC
from widemargin.svm.regressor import SVR, NuSVR


@dataclass(frozen=True)
class Sharing:
    path: str
    """The parameter along which most work is shared."""
    key: Callable[[BaseEstimator], Hashable | None]
    """Estimators with equal keys can be fitted together. None if this one cannot be."""
    fit_together: Fitter


_SHARING = {
    (SVC, NuSVC, SVR, NuSVR): Sharing("C", svm.sharing_key, svm.fit_together),
    (LinearSVC, LinearSVR): Sharing("C", linear.sharing_key, linear.fit_together),
    (KernelRidge, KernelRidgeClassifier): Sharing("alpha", ridge.sharing_key, ridge.fit_together),
    (KNeighborsClassifier, KNeighborsRegressor): Sharing(
        "n_neighbors", knn.sharing_key, knn.fit_together
    ),
}


def sharing_of(final: BaseEstimator) -> Sharing | None:
    """None if it can share nothing, as with a subclass, which may fit in a way of its own."""
    sharing = next((each for kinds, each in _SHARING.items() if type(final) in kinds), None)
    return None if sharing is None or sharing.key(final) is None else sharing
