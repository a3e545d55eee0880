"""Each library behind scikit-learn's interface, at its best settings."""

from collections.abc import Callable
from functools import partial
from typing import Any, Self

import faiss
import numpy as np
from libsvm import svmutil
from scipy import sparse, stats
from sklearn import neighbors, svm
from sklearnex import neighbors as intel_neighbors
from sklearnex import svm as intel_svm

import widemargin
from widemargin import _core

OURS = "widemargin"
CACHE_MB = 4000


class Libsvm:
    """The library of LIBSVM 3.37, which computes kernel rows with OpenMP."""

    def __init__(self, *, C: float = 1.0, gamma: float) -> None:
        self._options = f"-q -m {CACHE_MB} -c {C} -g {gamma}"

    def fit(self, X: Any, y: Any) -> Self:
        self._model = svmutil.svm_train(y, sparse.csr_matrix(X, dtype=float), self._options)
        return self

    def predict(self, X: Any) -> Any:
        rows = sparse.csr_matrix(X, dtype=float)
        return np.array(svmutil.svm_predict([], rows, self._model, "-q")[0])


class Faiss:
    """The vote of the neighbours that FAISS's flat index finds."""

    def __init__(self, n_neighbors: int) -> None:
        self._k = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        self._index, self._y = faiss.IndexFlatL2(X.shape[1]), y
        self._index.add(X)
        return self

    def predict(self, X: Any) -> Any:
        return stats.mode(self._y[self._index.search(X, self._k)[1]], axis=1).mode


def _with_avx2(estimator: Any, **settings: Any) -> Any:
    _core.select_instruction_set("avx2")
    return estimator(**settings)


# By kind of model and by library. Each is called in a process of its own.
MAKERS: dict[str, dict[str, Callable[..., Any]]] = {
    "svc": {
        OURS: widemargin.SVC,
        "widemargin (AVX2)": partial(_with_avx2, widemargin.SVC),
        "intelex": partial(intel_svm.SVC, cache_size=CACHE_MB),
        "scikit-learn": partial(svm.SVC, cache_size=CACHE_MB),
        "LIBSVM": Libsvm,
    },
    "svr": {
        OURS: widemargin.SVR,
        "intelex": partial(intel_svm.SVR, cache_size=CACHE_MB),
        "scikit-learn": partial(svm.SVR, cache_size=CACHE_MB),
    },
    "knn": {
        OURS: widemargin.KNeighborsClassifier,
        "widemargin (AVX2)": partial(_with_avx2, widemargin.KNeighborsClassifier),
        "intelex": partial(intel_neighbors.KNeighborsClassifier, n_jobs=-1),
        "scikit-learn": partial(neighbors.KNeighborsClassifier, n_jobs=-1),
        "FAISS": Faiss,
    },
}
