"""Large jobs: time against memory, long files and tables, and a cluster. For an idle Linux."""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import data
import numpy as np
import pandas as pd
from chart import draw_budgets
from claims import Claim, print_claims, ratio_claim
from contenders import MAKERS, OURS
from distributed import Client, LocalCluster
from tables import describe_machine, print_header, print_row
from timing import Run, apart, fit_and_predict, pair_gap, seconds
from workloads import STUDY

from widemargin import SVC, GridSearchCV, load_model, read_dataset

_SHARES = (1, 0.7, 0.5, 0.35, 0.2, 0.1, 0.01)
_PEER_CACHES = (4000, 200, 50, 10)
# The peak that a parent can ask for would count the parent's own pages.
_WITH_PEAK = """
import re, sys
from widemargin.cli import main
status = main()
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
sys.exit(status)
"""


@dataclass(frozen=True)
class Finished:
    summary: dict[str, Any]
    seconds: float
    megabytes: float
    """The process's peak."""


def _command(*words: Any) -> Finished:
    line, start = [sys.executable, "-c", _WITH_PEAK, *map(str, words), "--json"], perf_counter()
    output = subprocess.run(line, check=True, stdout=subprocess.PIPE, text=True).stdout
    summary, _, peak = output.strip().rpartition("\n")
    return Finished(json.loads(summary), perf_counter() - start, int(peak) / 1024)


def _study_fit(library: str, cache_size: float | str, repeats: int = 1) -> Run:
    split, make = data.study(), partial(MAKERS["svc"][library], **STUDY, cache_size=cache_size)
    runs = [apart(partial(fit_and_predict, make, split, with_gap=False)) for _ in range(repeats)]
    return sorted(filter(None, runs), key=lambda run: run.fit)[repeats // 2]


def budgets(chart: Path | None) -> None:
    """The full need is how much more the process grows with no bound than with the least."""
    need = _study_fit(OURS, "auto").fit_megabytes - _study_fit(OURS, 1).fit_megabytes
    sizes = {OURS: [round(share * need) for share in _SHARES], "intelex": _PEER_CACHES}
    curves: dict[str, list[Run]] = {library: [] for library in sizes}
    print_header(["Library", "cache_size (MB)", "Growth (MB)", "Fit (s)", "Accuracy (%)"])
    for library, caches in sizes.items():
        for size in caches:
            curves[library].append(run := _study_fit(library, size, 3 if library == OURS else 1))
            figures = f"{size:,} {run.fit_megabytes:,.0f} {run.fit:.3g} {100 * run.score:.2f}"
            print_row([library, *figures.split()])
    if chart:
        draw_budgets(curves, chart)


def small_cache() -> Iterator[Claim]:
    bounded, free = _study_fit(OURS, 100), _study_fit(OURS, "auto")
    allowed = 100 + 2 * data.study().X.nbytes / 2**20
    detail = f"{bounded.score:.2%} right, and {free.score:.2%} with no bound"
    yield Claim(
        "study fit in 100 MB: growth (MB)", bounded.fit_megabytes, f"<= {allowed:.0f}", detail
    )


def shifted_digits() -> Iterator[Claim]:
    digits = data.pixels()
    padded = np.pad(digits.X.reshape(-1, 28, 28), ((0, 0), (1, 1), (1, 1)))
    copies = [padded[:, y : y + 28, x : x + 28] for y, x in product(range(3), repeat=2)]
    X, y = np.concatenate(copies).reshape(-1, 784), np.tile(digits.y, len(copies))
    with TemporaryDirectory() as place:
        rows, path = Path(place, "digits.npz"), Path(place, "model.wm")
        np.savez(rows, X=X, y=y)
        settings = ["--scale", "none", "--C", 10, "--gamma", 0.02 / 255**2]
        done = _command("train", rows, "--out", path, "--memory", "8GB", *settings)
        model = load_model(path)[-1]
    errors = np.sum(model.predict(digits.X_test) != digits.y_test)
    detail = f"{done.seconds:.0f} s, {len(model.support_):,} support vectors, {errors} test errors"
    yield Claim("540,000 digits: peak (MB)", done.megabytes, "<= 8192", detail)
    for pair in [(0, 1), (3, 5), (4, 9)]:
        gap = pair_gap(model, X, y, *pair)
        yield Claim("540,000 digits: KKT gap", gap, "<= 0.002", f"classes {pair}, in float64")


def _write_digits(path: Path, n_rows: int) -> Path:
    header, _, body = data.kaggle_text(10_000).partition("\n")
    with path.open("w") as file:
        file.writelines([f"{header}\n", *[body] * (n_rows // 10_000)])
    return path


def long_files() -> Iterator[Claim]:
    with TemporaryDirectory() as place:
        rows, model, out = (Path(place, name) for name in ("rows.csv", "model.wm", "out.csv"))
        _command("train", _write_digits(rows, 10_000), "--out", model)
        short, long = (
            _command("predict", model, _write_digits(rows, n_rows), "--out", out)
            for n_rows in (100_000, 1_000_000)
        )
        detail = f"{long.megabytes:.0f} MB in {long.seconds:.0f} s / {short.megabytes:.0f} MB"
        name = "predict's peak: 1,000,000 digits / 100,000"
        yield Claim(name, long.megabytes / short.megabytes, "<= 1.2", detail)

        def reading(n_rows: int) -> float:
            _write_digits(rows, n_rows)
            return apart(partial(seconds, partial(read_dataset, rows))) or 0.0

        yield ratio_claim(
            "reading 400,000 digits / 40,000", reading(400_000), reading(40_000), "about 10"
        )


def _workers(count: int) -> LocalCluster:
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    return LocalCluster(n_workers=count, **options)


def cluster() -> Iterator[Claim]:
    split = data.study().head(15_000)
    grid = {"C": [1, 10, 100], "gamma": np.geomspace(0.001, 0.02, 8)}

    def search(**options: Any) -> float:
        fit = GridSearchCV(SVC(), grid, cv=5, refit=False, **options).fit
        return median(seconds(partial(fit, split.X, split.y)) for _ in range(2))

    def on_workers(count: int) -> float:
        with _workers(count) as local, Client(local) as client:
            return search(client=client)

    one, two = on_workers(1), on_workers(2)
    yield ratio_claim("5 folds and 8 gammas: one worker / two", one, two, ">= 1.6")
    yield ratio_claim("the same: one worker / one local thread", one, search(n_jobs=1), "")


def _write_table(place: str, n_rows: int) -> Path:
    """Five of its 20 columns matter, and the noise leaves an RMSE of 0.3."""
    random = np.random.default_rng(0)
    x = random.normal(size=(20, n_rows))
    y = np.sin(2 * x[0]) * x[1] + np.abs(x[2]) + x[3] * x[4] + 0.3 * random.normal(size=n_rows)
    path = Path(place, "rows.parquet")
    pd.DataFrame(x.T).add_prefix("x").assign(target=y).to_parquet(path)
    return path


def long_tables() -> Iterator[Claim]:
    with TemporaryDirectory() as place:
        short, long = (
            _command("tune", _write_table(place, n_rows), "--metric", "rmse", "--out", place)
            for n_rows in (300_000, 3_000_000)
        )
    yield ratio_claim("tune: 3,000,000 rows / 300,000", long.seconds, short.seconds, "<= 12")
    for name, run in {"300,000": short, "3,000,000": long}.items():
        detail = f"RMSE {run.summary['cv_score']:.4f}"
        yield Claim(f"tune on {name} rows: peak (MB)", run.megabytes, "<= 4096", detail)


def table_on_a_cluster() -> Iterator[Claim]:
    with TemporaryDirectory() as place:
        rows = _write_table(place, 300_000)

        def tune(name: str, *options: Any) -> tuple[float, Any]:
            taken = _command("tune", rows, "--out", Path(place, name), *options).seconds
            return taken, load_model(Path(place, name, "model.wm")).predict(
                read_dataset(rows).X[:999]
            )

        def on_workers(count: int) -> tuple[float, Any]:
            with _workers(count) as local:
                return tune(f"on-{count}", "--threads", 1, "--scheduler", local.scheduler_address)

        (one, _), (two, there), (_, here) = on_workers(1), on_workers(2), tune("here")
    yield ratio_claim("tune on 300,000 rows: one worker / two", one, two, ">= 1.6")
    yield Claim(
        "the same: largest difference from the local model", np.abs(there - here).max(), "0", ""
    )


CLAIMS = [small_cache, long_files, long_tables, cluster, table_on_a_cluster, shifted_digits]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="budgets, or claims to run; the default is all")
    parser.add_argument("--chart", type=Path, help="draw time against memory to this file")
    options = parser.parse_args()
    describe_machine()
    if "budgets" in (options.names or ["budgets"]):
        budgets(options.chart)
    print_claims([c for c in CLAIMS if not options.names or c.__name__ in options.names])


if __name__ == "__main__":
    main()
