"""Measurements other than one fit against one peer: searches, whole commands and scaling."""

import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from operator import call
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import data
import numpy as np
import pandas as pd
from contenders import MAKERS, OURS
from sklearn.metrics.pairwise import euclidean_distances, pairwise_kernels
from sklearn.model_selection import ParameterGrid, StratifiedKFold
from tables import print_header, print_row
from timing import apart, in_turns, seconds
from workloads import STUDY

from widemargin import SVC, GridSearchCV, KNeighborsClassifier, NearestNeighbors, RangeScaler

WIDEMARGIN = str(Path(sys.executable).with_name("widemargin"))


@dataclass(frozen=True)
class Claim:
    name: str
    value: float
    target: str
    detail: str


def print_claims(measures: Sequence[Callable[[], Iterator[Claim]]]) -> None:
    if measures:
        print_header(["Measure", "Value", "Target", "From"])
    for measure in measures:
        for claim in measure():
            print_row([claim.name, f"{claim.value:.4g}", claim.target, claim.detail])


def _time(work: Callable[[], Any], repeats: int = 3) -> float:
    return median(apart(partial(seconds, work)) or 0.0 for _ in range(repeats))


def ratio_claim(name: str, numerator: float, denominator: float, target: str) -> Claim:
    return Claim(name, numerator / denominator, target, f"{numerator:.3g} s / {denominator:.3g} s")


def _command(*words: Any) -> Callable[[], Any]:
    return partial(subprocess.run, list(map(str, words)), check=True, capture_output=True)


_GRID = {"C": [1, 10, 100, 1000], "gamma": [0.002, 0.004, 0.007, 0.01]}


def _study_search() -> tuple[Any, Any, list[Any], GridSearchCV]:
    split = data.whole_study()
    folds = list(StratifiedKFold(3).split(split.X, split.y))
    return split.X, split.y, folds, GridSearchCV(SVC(), _GRID, cv=folds, refit=False)


def _score(library: str, setting: dict[str, float], X: Any, y: Any, fold: Any) -> float:
    train, test = fold
    model = MAKERS["svc"][library](**setting)
    return float(model.fit(X[train], y[train]).score(X[test], y[test]))


def search() -> Iterator[Claim]:
    """The peer's time is 12 times that of 4 of the 48 fits, which cover every C and gamma."""
    X, y, folds, shared = _study_search()
    ours = _time(lambda: shared.fit(X, y), 1)
    sample = [{"C": C, "gamma": gamma} for C, gamma in zip(*_GRID.values(), strict=True)]
    theirs = sum(_time(partial(_score, "intelex", each, X, y, folds[0]), 1) for each in sample)
    yield ratio_claim("study search: intelex, extrapolated / ours", 12 * theirs, ours, ">= 150")


def search_agreement() -> Iterator[Claim]:
    X, y, folds, shared = _study_search()

    def worst_difference() -> float:
        table = shared.fit(X, y).cv_results_
        return max(
            abs(table[f"split{k}_test_score"][number] - _score(OURS, setting, X, y, fold))
            for number, setting in enumerate(ParameterGrid(_GRID))
            for k, fold in enumerate(folds)
        )

    points = 100 * (apart(worst_difference) or 0.0)
    yield Claim("study search: points from a separate fit", points, "<= 0.05", "worst of 48")


def kernels() -> Iterator[Claim]:
    """The peer gets each kernel that it lacks as a matrix, computed on every core."""

    def matrix(kernel: str, X: Any, gamma: float) -> Any:
        if kernel == "tanimoto":
            dots, norms = X @ X.T, np.vecdot(X, X)
            return np.divide(dots, norms[:, None] + norms - dots, out=dots)
        if kernel == "matern":
            r = np.sqrt(3 * gamma, dtype=X.dtype) * euclidean_distances(X)
            return (1 + r) * np.exp(-r)
        return pairwise_kernels(X, metric=kernel, gamma=gamma, n_jobs=-1)

    def precomputed(kernel: str, X: Any, y: Any, gamma: float) -> None:
        MAKERS["svc"]["scikit-learn"](kernel="precomputed").fit(matrix(kernel, X, gamma), y)

    for name, gamma in [("a9a", 0.05), ("ijcnn1.val", 0.5)]:
        split = data.table(name).head(10_000)
        X, y = RangeScaler((0, 1)).fit_transform(split.X), split.y
        for kernel in ("laplacian", "matern", "tanimoto", "chi2"):
            ours = _time(partial(SVC(kernel=kernel, gamma=gamma).fit, X, y))
            theirs = _time(partial(precomputed, kernel, X, y, gamma), 1)
            yield ratio_claim(f"{kernel} on {name}: scikit-learn / ours", theirs, ours, ">= 5")


def neighbor_search() -> Iterator[Claim]:
    split = data.whole_study()
    searches = (
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": values}, cv=6, refit=False)
        for values in (range(1, 15), [14])
    )
    every, largest = in_turns(*(partial(s.fit, split.X, split.y) for s in searches), repeats=5)
    yield ratio_claim("14 values of k / the largest alone", every, largest, "<= 1.3")


def _side_by_side(works: Sequence[Callable[[], Any]]) -> None:
    with ThreadPoolExecutor() as pool:
        list(pool.map(call, works))


def threads() -> Iterator[Claim]:
    """Each fit is the first of its process. Two fits side by side show what the cores can give, and
    Amdahl's law then gives the share of a fit that is serial."""
    for name, split, settings, turns in [
        ("study", data.study(), STUDY, 5),
        ("a9a", data.table("a9a"), {"C": 1, "gamma": 0.05}, 9),
    ]:
        fits = [partial(SVC(n_jobs=n, **settings).fit, split.X, split.y) for n in (1, 1, 2)]
        works = *fits[1:], partial(_side_by_side, fits[:2])
        times = [[_time(work, 1) for work in works] for _ in range(turns)]
        one, two, both = map(median, zip(*times, strict=True))
        yield ratio_claim(f"{name} fit: one thread / two", one, two, ">= 1.85")
        yield ratio_claim(f"{name} fit: the machine's limit, from two fits", 2 * one, both, "")
        serial = (2 * two - both) / (2 * one - both)
        yield Claim(f"{name} fit: the serial share", serial, "<= 0.03" * (name == "a9a"), "")


def futile_sketch() -> Iterator[Claim]:
    """A box cuts off the heavy tails that decide these distances, so a sketch rules out nothing.
    Batches of 250 queries never try one."""
    noise = np.random.default_rng(0).standard_t(2, (14_000, 384)).astype(np.float32)
    X, queries = np.split(noise, [10_000])

    def search(parts: int) -> None:
        index = NearestNeighbors().fit(X)
        for part in np.split(queries, parts):
            index.kneighbors(part)

    whole, parts = in_turns(partial(search, 1), partial(search, 16), repeats=7)
    yield ratio_claim("k-NN on noise: with a try at a sketch / without", whole, parts, "<= 1.1")


def probabilities() -> Iterator[Claim]:
    split = data.study()
    models = (SVC(probability=wanted, **STUDY) for wanted in (True, False))
    calibrated, plain = in_turns(*(partial(m.fit, split.X, split.y) for m in models), repeats=3)
    yield ratio_claim("study fit: with probabilities / without", calibrated, plain, "<= 2.5")


def growth() -> Iterator[Claim]:
    def cost(n_rows: int) -> float:
        split, model = data.images().head(n_rows), SVC(C=10, gamma=0.02)
        vectors = apart(lambda: len(model.fit(split.X, split.y).support_)) or 0
        return 1e9 * _time(partial(model.fit, split.X, split.y)) / (n_rows * vectors)

    small, large = cost(6000), cost(60_000)
    name = "time for each row and support vector: 60,000 digits / 6,000"
    yield Claim(name, large / small, "<= 1", f"{large:.3g} ns / {small:.3g} ns")


def one_row() -> Iterator[Claim]:
    def latency(library: str, kind: str, split: data.Split) -> float:
        model = MAKERS[kind][library]().fit(split.X, split.y)
        return seconds(partial(model.predict, split.X_test[:1]))

    for name, split in [("iris", data.table("iris.scale")), ("MNIST", data.images().head(5000))]:
        for kind in ("svc", "knn"):
            ours, theirs = (
                apart(partial(latency, library, kind, split)) or 0.0
                for library in (OURS, "scikit-learn")
            )
            yield ratio_claim(f"one row, {name} {kind}: ours / scikit-learn", ours, theirs, "<= 1")


def odd_shapes() -> Iterator[Claim]:
    def work(library: str, X: Any, queries: Any) -> Any:
        return MAKERS["knn"][library]().fit(X, np.arange(len(X)) % 3).predict(queries)

    random = np.random.default_rng(0)
    for height, width in [(30, 3), (30, 100), (1_000_000, 3)]:
        rows = random.random((height, width)), random.random((100_000, width))
        ours, theirs = (_time(partial(work, name, *rows), 1) for name in (OURS, "scikit-learn"))
        name = f"100,000 queries in {height:,} rows of {width}: ours / scikit-learn"
        yield ratio_claim(name, ours, theirs, "<= 1")


def start_up() -> Iterator[Claim]:
    imported = _time(_command(sys.executable, "-c", "import sklearn.svm"))
    helped = _time(_command(WIDEMARGIN, "--help"))
    yield ratio_claim("--help / importing sklearn.svm", helped, imported, "<= 0.33")
    with TemporaryDirectory() as place:
        heart = data.folder() / "libsvm" / "heart_scale"
        trained = _time(_command(WIDEMARGIN, "svm-train", heart, Path(place, "model")))
    yield ratio_claim(
        "svm-train on heart_scale / importing sklearn.svm", trained, imported, "<= 0.5"
    )
    with TemporaryDirectory() as place:
        table, rows = data.folder() / "tables" / "telco.train.csv.gz", Path(place, "rows.csv")
        pd.read_csv(table).head(2000).to_csv(rows, index=False)
        _command(WIDEMARGIN, "tune", table, "--out", place)()
        model, out = Path(place, "model.wm"), Path(place, "out.csv")
        predicted = _time(_command(WIDEMARGIN, "predict", model, rows, "--out", out))
    yield ratio_claim("predict on 2,000 rows / importing sklearn.svm", predicted, imported, "<= 1")


@cache
def _peer_fit() -> float:
    split = data.study()
    return _time(partial(MAKERS["svc"]["intelex"](**STUDY).fit, split.X, split.y), 1)


def _in_peer_fits(name: str, words: Sequence[Any], target: float) -> Claim:
    with TemporaryDirectory() as place:
        taken = _time(_command(WIDEMARGIN, *words, "--out", place), 1)
    return ratio_claim(f"{name} / intelex's study fit", taken, _peer_fit(), f"<= {target}")


def tune_digits() -> Iterator[Claim]:
    with TemporaryDirectory() as place:
        (kaggle := Path(place, "train.csv")).write_text(data.kaggle_text(42_000))
        yield _in_peer_fits("tune on the Kaggle file", ["tune", kaggle], 1.5)


def image_commands() -> Iterator[Claim]:
    mnist = data.folder() / "mnist"
    yield _in_peer_fits("study", ["study", "--data", mnist], 15)
    images = [mnist / "train-images-idx3-ubyte.gz", "--image", "28x28"]
    yield _in_peer_fits("tune --image on MNIST", ["tune", *images], 30)


CLAIMS = [
    search,
    search_agreement,
    kernels,
    neighbor_search,
    futile_sketch,
    threads,
    probabilities,
    growth,
    one_row,
    odd_shapes,
    start_up,
    tune_digits,
    image_commands,
]
