"""Set `widemargin tune` beside CatBoost and LightGBM, all at their defaults, on real tables.

    python benchmarks/bench_tables.py [NAME ...] [--folder FOLDER] [--peers FILE]

A NAME is a table, or one of the groups `small`, `large` and `noise`. A table is two files,
NAME.train.csv.gz and NAME.test.csv.gz, whose label is `target`. The loss on the test file is
1 - ROC AUC for two classes, log loss for more, and RMSE for values. Each contender runs in its own
process, whose whole processor time counts: for `tune`, that includes writing its report.
The exit status is 1 if a target is missed.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SMALL = (
    *("bank", "telco", "spambase", "mammography", "magic", "sick", "segment", "eucalyptus"),
    *("california", "concrete", "pol", "insurance", "ames", "elevators"),
)
LARGE = ("bank-large", "california-large")
PEERS = ("CatBoost", "LightGBM")
WIDEMARGIN = str(Path(sys.executable).with_name("widemargin"))
_MOST_CLASSES = 10
"""A numeric label with more values than this is a quantity."""


@dataclass(frozen=True)
class Table:
    folder: Path
    name: str

    def path(self, part: str) -> Path:
        return self.folder / f"{self.name}.{part}.csv.gz"

    def read(self, part: str) -> tuple[pd.DataFrame, pd.Series]:
        frame = pd.read_csv(self.path(part))
        return frame.drop(columns="target"), frame["target"]

    def metric(self) -> str:
        """What `tune` is given. For values it is given nothing, and this is its default."""
        y = self.read("train")[1]
        if pd.api.types.is_numeric_dtype(y) and y.nunique() > _MOST_CLASSES:
            return "r2"
        return "roc_auc" if y.nunique() == 2 else "log_loss"

    def loss(self, predictions: Path) -> float:
        """From a file with a column `probability_CLASS` for each class, or else values, last."""
        from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

        y, answers = self.read("test")[1], pd.read_csv(predictions)
        if self.metric() == "r2":
            return float(root_mean_squared_error(y, answers.iloc[:, -1]))
        names = sorted(name for name in answers if name.startswith("probability_"))
        truth = "probability_" + y.astype(str)
        if len(names) == 2:
            return 1 - float(roc_auc_score(truth == names[1], answers[names[1]]))
        return float(log_loss(truth, answers[names], labels=names))


@dataclass(frozen=True)
class Run:
    loss: float
    seconds: float
    megabytes: float
    fit_seconds: float | None = None
    """A peer's, without its imports."""
    reported: float | None = None
    """By `tune`, from cross-validation."""
    tested: float | None = None


@dataclass(frozen=True)
class Result:
    metric: str
    ours: Run
    catboost: Run
    lightgbm: Run

    @property
    def ratio(self) -> float:
        return self.ours.loss / self.catboost.loss


def measured(*command: object) -> tuple[Any, float, float]:
    """The JSON that a command prints, its processor seconds and its peak megabytes."""
    with tempfile.TemporaryFile() as errors:
        words = list(map(str, command))
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read().decode()}")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_tune(table: Table, out: Path) -> Run:
    metric, test, predictions = table.metric(), table.path("test"), out / "predictions.csv"
    options = () if metric == "r2" else ("--metric", metric)
    summary, seconds, megabytes = measured(
        WIDEMARGIN, "tune", table.path("train"), "--test", test, "--out", out, "--json", *options
    )
    if options:
        predictions = out / "probabilities.csv"
        model = out / "model.wm"
        measured(WIDEMARGIN, "predict", model, test, "--proba", "--out", predictions, "--json")
    scores = {"reported": summary["cv_score"], "tested": summary["test_score"]}
    return Run(table.loss(predictions), seconds, megabytes, **scores)


def run_peer(peer: str, table: Table, out: Path) -> Run:
    predictions = out / f"{peer}.csv"
    fit_seconds, seconds, megabytes = measured(
        sys.executable, __file__, table.name, "--folder", table.folder, "--fit", peer, predictions
    )
    return Run(table.loss(predictions), seconds, megabytes, fit_seconds)


def fit_peer(peer: str, table: Table, predictions: Path) -> float:
    """On one thread, and told which columns are categories. Returns the processor seconds."""
    (X, y), X_test, is_regression = (
        table.read("train"),
        table.read("test")[0],
        table.metric() == "r2",
    )
    both = pd.concat([X, X_test]).set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
    categories = list(both.select_dtypes(exclude="number"))
    both[categories] = both[categories].fillna("").astype(str).astype("category")
    if peer == "CatBoost":
        from catboost import CatBoostClassifier, CatBoostRegressor

        model = (CatBoostRegressor if is_regression else CatBoostClassifier)(
            cat_features=categories, thread_count=1, verbose=0, allow_writing_files=False
        )
    else:
        from lightgbm import LGBMClassifier, LGBMRegressor

        model = (LGBMRegressor if is_regression else LGBMClassifier)(n_jobs=1, verbose=-1)
    start = time.process_time()
    model.fit(both[: len(X)], y)
    if is_regression:
        answers = pd.DataFrame({"prediction": model.predict(both[len(X) :])})
    else:
        answers = pd.DataFrame(model.predict_proba(both[len(X) :]), columns=model.classes_)
        answers = answers.add_prefix("probability_")
    seconds = time.process_time() - start
    answers.to_csv(predictions, index=False)
    return seconds


def compare(tables: Sequence[Table], kept: Path | None) -> list[Result]:
    from tables import print_header, print_row

    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    titles = ("Table", "CatBoost's loss", "LightGBM's ratio", "Our ratio", "CatBoost (s)")
    print_header([*titles, "tune (s)", "tune (MB)", "Metric", "Reported", "On the test file"])
    results = []
    for table in tables:
        with tempfile.TemporaryDirectory() as out:
            if table.name not in known:
                known[table.name] = [asdict(run_peer(peer, table, Path(out))) for peer in PEERS]
                if kept:
                    kept.write_text(json.dumps(known))
            ours = run_tune(table, Path(out) / "tune")
        catboost, lightgbm = (Run(**run) for run in known[table.name])
        results.append(Result(table.metric(), ours, catboost, lightgbm))
        ratios = (f"{run.loss / catboost.loss:.2f}" for run in (lightgbm, ours))
        costs = f"{catboost.seconds:.1f}", f"{ours.seconds:.1f}", f"{ours.megabytes:,.0f}"
        scores = table.metric(), f"{ours.reported:.4f}", f"{ours.tested:.4f}"
        print_row([table.name, f"{catboost.loss:,.5g}", *ratios, *costs, *scores])
    print()
    return results


def mean_ratio(ratios: Sequence[float]) -> float:
    """Geometric, with each held between 1/2 and 2 so that no table decides it."""
    return float(np.exp(np.log(np.clip(ratios, 0.5, 2)).mean()))


def small_targets(results: Sequence[Result]) -> Iterator[tuple[str, bool | None]]:
    ratios = [result.ratio for result in results]
    wins, needed = sum(ratio < 1 for ratio in ratios), round(len(ratios) * 10 / 14)
    lightgbm = mean_ratio([result.lightgbm.loss / result.catboost.loss for result in results])
    ours = sum(result.ours.seconds for result in results)
    theirs = sum(result.catboost.seconds for result in results)
    fits = sum(result.catboost.fit_seconds or 0 for result in results)
    mean = mean_ratio(ratios)
    yield f"Mean ratio {mean:.3f} (LightGBM's {lightgbm:.3f}), at most 0.95", mean <= 0.95
    yield f"{wins} wins of {len(ratios)}, at least {needed}", wins >= needed
    yield f"Largest ratio {max(ratios):.2f}, at most 2", max(ratios) <= 2
    yield f"{ours:.0f} s, at most CatBoost's {theirs:.0f} ({fits:.0f} in its fits)", ours <= theirs
    for metric in sorted({result.metric for result in results}):
        runs = [result.ours for result in results if result.metric == metric]
        distance = np.mean([abs((run.reported or 0) - (run.tested or 0)) for run in runs])
        yield f"Mean distance from the reported to the test {metric}: {distance:.4f}", None


def large_targets(name: str, result: Result) -> Iterator[tuple[str, bool | None]]:
    ours, times = result.ours, result.ours.seconds / result.catboost.seconds
    yield f"{name}: ratio {result.ratio:.3f}, at most 1.02", result.ratio <= 1.02
    yield f"{name}: {times:.1f} times CatBoost's seconds, at most 5", times <= 5
    yield f"{name}: {ours.megabytes:,.0f} MB, at most 2,048", ours.megabytes <= 2048


def noise_target() -> tuple[str, bool | None]:
    """Labels that have nothing to do with 200 columns, which a leak would let a model predict."""
    from widemargin import tune

    scores = []
    for seed in range(10):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(300, 200)), random.integers(2, size=300)
        scores.append(tune(X, y, metric="roc_auc").cv_score)
    mean = float(np.mean(scores))
    return f"Mean reported AUC with random labels {mean:.3f}, at most 0.60", mean <= 0.6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=["small", "large", "noise"])
    parser.add_argument("--folder", type=Path, help="by default, tables/ in WIDEMARGIN_TEST_DATA")
    parser.add_argument("--peers", type=Path, help="keeps the peers' results for the next run")
    parser.add_argument("--fit", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        peer, predictions = arguments.fit
        print(fit_peer(peer, Table(arguments.folder, arguments.names[0]), Path(predictions)))
        return 0

    import data  # Here, so that a peer's process does not pay for importing widemargin.

    groups = {"small": SMALL, "large": LARGE, "noise": ()}
    names = [name for given in arguments.names for name in groups.get(given, [given])]
    tables = [Table(arguments.folder or data.folder() / "tables", name) for name in names]
    results = dict(zip(names, compare(tables, arguments.peers) if tables else [], strict=True))
    small = [result for name, result in results.items() if name not in LARGE]
    targets = list(small_targets(small)) if small else []
    for name in LARGE:
        targets += large_targets(name, results[name]) if name in results else ()
    if "noise" in arguments.names:
        targets.append(noise_target())
    for text, is_met in targets:
        print(f"- {text}{'' if is_met is None else ': met' if is_met else ': MISSED'}")
    return int(any(is_met is False for _, is_met in targets))


if __name__ == "__main__":
    sys.exit(main())
