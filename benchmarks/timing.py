"""Times one library's work in a process of its own."""

import compileall
import multiprocessing
import resource
from collections.abc import Callable
from dataclasses import dataclass
from statistics import median
from time import perf_counter
from typing import Any, TypeVar

import numpy as np
from data import Split
from sklearn.metrics import accuracy_score, r2_score
from sklearn.metrics.pairwise import pairwise_kernels

import widemargin

T = TypeVar("T")

# Work shorter than this is repeated, and its median is taken.
_SHORT_SECONDS = 0.3


@dataclass(frozen=True)
class Run:
    fit: float
    predict: float
    megabytes: float
    """How far the process's peak memory rose."""
    fit_megabytes: float
    """How far it had risen before the prediction."""
    score: float
    gap: float | None


def apart(work: Callable[[], T], patience: float | None = None) -> T | None:
    """The result of `work` in a forked process. None if it takes more than `patience` seconds."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=lambda: sender.send(work()))
    process.start()
    sender.close()
    try:
        return receiver.recv() if receiver.poll(patience) else None
    finally:
        process.kill()
        process.join()


def seconds(work: Callable[[], Any]) -> float:
    times: list[float] = []
    while sum(times) < _SHORT_SECONDS:
        start = perf_counter()
        work()
        times.append(perf_counter() - start)
    return median(times[1:] or times)


def in_turns(*works: Callable[[], Any], repeats: int) -> list[float]:
    """Median times in one process, taken in turns so that a slow spell falls on all."""
    turns = apart(lambda: [list(map(seconds, works)) for _ in range(repeats)]) or []
    return [median(times) for times in zip(*turns, strict=True)]


def fit_and_predict(make: Callable[[], Any], data: Split, *, with_gap: bool) -> Run:
    before, model = _peak_megabytes(), make()
    fit = seconds(lambda: model.fit(data.X, data.y))
    fitted = _peak_megabytes() - before
    predictions: list[Any] = []
    predict = seconds(lambda: predictions.append(model.predict(data.X_test)))
    grown = _peak_megabytes() - before
    metric = r2_score if type(model).__name__ == "SVR" else accuracy_score
    has_pairs = with_gap and hasattr(model, "support_") and hasattr(model, "classes_")
    has_pairs = has_pairs and (model.kernel == "linear" or not isinstance(model.gamma, str))
    gap = pair_gap(model, data.X, data.y, 0, 1) if has_pairs else None
    return Run(fit, predict, grown, fitted, float(metric(data.y_test, predictions[0])), gap)


def pair_gap(model: Any, X: Any, y: Any, first: int, second: int) -> float:
    """The KKT gap of two classes, in float64, from a model's public attributes."""
    rows = np.flatnonzero(np.isin(y, model.classes_[[first, second]]))
    sign = np.where(y[rows] == model.classes_[first], 1, -1)
    coef = model.dual_coef_
    coef = coef.toarray() if hasattr(coef, "toarray") else coef
    is_first = y[model.support_] == model.classes_[first]
    alpha = np.zeros(len(y))
    alpha[model.support_] = np.abs(np.where(is_first, coef[second - 1], coef[first]))
    alpha, X = alpha[rows], X[rows].astype(np.float64)
    vectors, weights = X[alpha > 0], (sign * alpha)[alpha > 0]
    options = {"metric": model.kernel, "gamma": model.gamma, "filter_params": True}
    parts = (X[start : start + 1000] for start in range(0, len(rows), 1000))
    gradient = np.hstack([pairwise_kernels(x, vectors, **options) @ weights for x in parts]) - sign
    can_grow, can_shrink = alpha < model.C * (1 - 1e-6), alpha > 0
    can_rise = np.where(sign > 0, can_grow, can_shrink)
    can_fall = np.where(sign > 0, can_shrink, can_grow)
    return float(gradient[can_fall].max() - gradient[can_rise].min())


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def compile_bytecode() -> None:
    """As pip did for the peers. Under PYTHONDONTWRITEBYTECODE, a checkout compiles in every run."""
    for folder in widemargin.__path__:
        compileall.compile_dir(folder, quiet=1)
