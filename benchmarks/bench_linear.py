"""Set LinearSVC beside scikit-learn's and LIBLINEAR, on `sector` and on `banking77`'s TF-IDF.

A peer's tolerance is not ours. Each gets the loosest power of ten that brings its objective within
our `tol` of ours. The exit status is 1 if a target is missed.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import data
import numpy as np
import pandas as pd
from liblinear import liblinearutil
from scipy import sparse
from sklearn import model_selection, svm
from sklearn.feature_extraction.text import TfidfVectorizer
from tables import print_header, print_row
from timing import seconds

from widemargin import GridSearchCV, LinearSVC

TOLERANCES = (1.0, 0.1, 0.01, 1e-3, 1e-4)
GRID = {"C": np.logspace(-2, 1.5, 8)}


def sets() -> Iterator[tuple[str, Any, Any]]:
    sector = data.table("sector.scale.bz2", dense=False)
    yield "sector", sparse.csr_matrix(sector.X, dtype=float), np.unique_inverse(sector.y)[1]
    frame = pd.read_csv(data.folder() / "text" / "banking77.train.csv.gz")
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    X = sparse.hstack([each.fit_transform(frame.iloc[:, 0]) for each in (words, letters)], "csr")
    yield "banking77", X, frame.iloc[:, 1].factorize(sort=True)[0]


def objective(X: Any, y: Any, weights: Any) -> float:
    """Summed over the classes, at C = 1. `weights` is [feature, then the intercept][class]."""
    signs = np.where(y[:, None] == np.arange(weights.shape[1]), 1, -1)
    excess = (1 - signs * (X @ weights[:-1] + weights[-1])).clip(min=0)
    return float((weights**2).sum() / 2 + (excess**2).sum())


def weights_of(model: Any) -> Any:
    return np.vstack([model.coef_.T, model.intercept_])


def loosest(fit: Callable[[float], Any], is_good: Callable[[Any], bool]) -> float:
    return next((tol for tol in TOLERANCES if is_good(fit(tol))), TOLERANCES[-1])


def race(X: Any, y: Any) -> Iterator[tuple[str, float, float, str, float]]:
    """Each measure with our time, the peer's time and name, and the least ratio aimed for."""
    ours = LinearSVC()
    ours_fit = seconds(partial(ours.fit, X, y))
    goal = objective(X, y, weights_of(ours)) * (1 + ours.tol)
    problem = liblinearutil.problem(y, X)

    def liblinear(tol: float) -> Any:
        model = liblinearutil.train(problem, f"-q -s 1 -B 1 -e {tol}")
        weights = np.ctypeslib.as_array(model.w, (X.shape[1] + 1, model.get_nr_class()))
        return weights[:, np.argsort(model.get_labels())]

    def scikit_learn(tol: float) -> Any:
        return weights_of(svm.LinearSVC(tol=tol).fit(X, y))

    peers = {"LIBLINEAR": liblinear, "scikit-learn": scikit_learn}
    tol = {name: loosest(fit, lambda w: objective(X, y, w) <= goal) for name, fit in peers.items()}
    theirs, name = min((seconds(partial(fit, tol[name])), name) for name, fit in peers.items())
    yield "fit", ours_fit, theirs, f"{name}, tol={tol[name]:g}", 3

    peer, folds = svm.LinearSVC(tol=tol["scikit-learn"]), model_selection.StratifiedKFold(5)
    first = [next(folds.split(X, y))]
    search = GridSearchCV(LinearSVC(), GRID, cv=folds, refit=False)
    one_fold = model_selection.GridSearchCV(peer, GRID, cv=first, refit=False, n_jobs=-1)
    times = (seconds(partial(each.fit, X, y)) for each in (search, one_fold))
    yield "search", next(times), 5 * next(times), "scikit-learn, 5 times one fold", 10

    times = (seconds(partial(model.predict, X[:1])) for model in (ours, peer.fit(X, y)))
    yield "one row", next(times), next(times), "scikit-learn", 1


def main() -> int:
    print_header(["Data", "Measure", "Ours (s)", "Peer (s)", "Ratio", "Target"])
    has_missed = False
    for name, X, y in sets():
        for measure, ours, theirs, peer, target in race(X, y):
            has_missed |= (is_missed := theirs < target * ours)
            cells = [f"{ours:.3g}", f"{theirs:.3g} ({peer})", f"{theirs / ours:.3g}"]
            print_row([name, measure, *cells, f"{target}{' MISSED' * is_missed}"])
    return int(has_missed)


if __name__ == "__main__":
    sys.exit(main())
