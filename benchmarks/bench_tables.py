"""Set `widemargin tune` beside CatBoost, both at their defaults, on real tables.

    python benchmarks/bench_tables.py [NAME ...] [--folder FOLDER] [--peers FILE]

A NAME is a table, or one of the groups `tables`, `arena`, `long`, `noise`, `row` and `threads`. A
table is two files, NAME.train and NAME.test, each .csv.gz or .parquet, whose label is `target`. The
loss on the test file is 1 - ROC AUC for two classes, log loss for more, and RMSE for values. Each
contender runs on one thread in its own process, whose whole processor time counts: for `tune`, that
includes its report. CatBoost is stopped after five minutes, which then count as its time. The exit
status is 1 if a target is missed.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import timeit
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

SMALL = (
    *("bank", "telco", "spambase", "mammography", "magic", "sick", "segment", "eucalyptus"),
    *("california", "concrete", "pol", "insurance", "ames", "elevators"),
)
# TabArena's own figures on these splits: the loss of its bagged CatBoost, and its tuned CatBoost's
# as a ratio to that.
ARENA = {
    "blood-transfusion-service-center": (0.28921, 1.01),
    "anneal": (0.047214, 0.60),
    "concrete_compressive_strength": (4.48, 0.97),
    "qsar-biodeg": (0.07343, 0.99),
    "healthcare_insurance_expenses": (4089.2, 1.00),
    "website_phishing": (0.23235, 0.91),
    "airfoil_self_noise": (1.4743, 0.81),
    "Another-Dataset-on-used-Fiat-500": (707.05, 0.99),
    "MIC": (0.46289, 0.99),
    "students_dropout_and_academic_success": (0.57252, 0.98),
    "churn": (0.065703, 1.01),
    "polish_companies_bankruptcy": (0.029259, 1.02),
    "heloc": (0.20194, 1.00),
    "jm1": (0.24437, 0.99),
    "online_shoppers_intention": (0.073449, 0.99),
    "houses": (0.21302, 1.00),
    "bank-marketing": (0.22577, 1.00),
    "physiochemical_protein": (3.5593, 0.96),
}
LONG = {"houses": 0.201, "bank-marketing": 0.228, "physiochemical_protein": 3.28, "flights": 0.180}
"""The greatest loss that each may have."""
GROUPS = {"tables": SMALL, "arena": ARENA, "long": LONG, "noise": (), "row": (), "threads": ()}
WIDEMARGIN = str(Path(sys.executable).with_name("widemargin"))
_PATIENCE_SECONDS = 300
_MOST_CLASSES = 10
"""A numeric label with more values than this is a quantity."""


@dataclass(frozen=True)
class Table:
    folder: Path
    name: str

    def path(self, part: str) -> Path:
        [found] = self.folder.rglob(f"{self.name}.{part}.*")
        return found

    def read(self, part: str) -> tuple[pd.DataFrame, pd.Series]:
        path = self.path(part)
        frame = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path)
        return frame.drop(columns="target"), frame["target"]

    def metric(self) -> str:
        """What `tune` is given."""
        y = self.read("train")[1]
        if pd.api.types.is_numeric_dtype(y) and y.nunique() > _MOST_CLASSES:
            return "rmse"
        return "roc_auc" if y.nunique() == 2 else "log_loss"

    def loss(self, predictions: Path) -> float:
        """From a file with a column `probability_CLASS` for each class, or else values, last."""
        from sklearn.metrics import log_loss, roc_auc_score, root_mean_squared_error

        y, answers = self.read("test")[1], pd.read_csv(predictions)
        if self.metric() == "rmse":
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
    reported: float | None = None
    """The loss that `tune` expects, from cross-validation."""
    coverage: float | None = None
    """Of its 90% intervals."""


@dataclass(frozen=True)
class Result:
    name: str
    ours: Run
    catboost: Run

    @property
    def ratio(self) -> float:
        """To TabArena's loss where it has one, since that CatBoost is the stronger."""
        return self.ours.loss / ARENA.get(self.name, [self.catboost.loss])[0]


def measured(*command: object) -> tuple[Any, float, float]:
    """The JSON that a command prints, its processor seconds and its peak megabytes."""
    with tempfile.TemporaryFile() as errors:
        words = list(map(str, command))
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=errors) as process:
            assert process.stdout is not None
            output = process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) == -signal.SIGXCPU:
            output = b"null"
        elif status:
            errors.seek(0)
            raise SystemExit(f"{' '.join(words)} failed:\n{errors.read().decode()}")
    return json.loads(output), usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def run_tune(table: Table, out: Path) -> Run:
    metric, test, predictions = table.metric(), table.path("test"), out / "predictions.csv"
    options = "--test", test, "--out", out, "--metric", metric, "--threads", 1, "--json"
    summary, seconds, megabytes = measured(WIDEMARGIN, "tune", table.path("train"), *options)
    coverage = json.loads((out / "results.json").read_text())["coverage"]
    if metric != "rmse":
        predictions, model, coverage = out / "probabilities.csv", out / "model.wm", None
        measured(WIDEMARGIN, "predict", model, test, "--proba", "--out", predictions, "--json")
    reported = 1 - summary["cv_score"] if metric == "roc_auc" else summary["cv_score"]
    return Run(
        table.loss(predictions), seconds, megabytes, reported, coverage and coverage["share"]
    )


def run_catboost(table: Table, predictions: Path) -> Run:
    command = __file__, table.name, "--folder", table.folder, "--fit", predictions
    _, seconds, megabytes = measured(sys.executable, *command)
    return Run(table.loss(predictions) if predictions.exists() else np.nan, seconds, megabytes)


def fit_catboost(table: Table) -> tuple[Any, pd.DataFrame]:
    """With the test rows as it takes them. It is told which columns are categories."""
    from catboost import CatBoostClassifier, CatBoostRegressor

    (X, y), (X_test, _) = table.read("train"), table.read("test")
    is_regression = table.metric() == "rmse"
    both = pd.concat([X, X_test]).set_axis([f"x{at}" for at in range(X.shape[1])], axis=1)
    categories = list(both.select_dtypes(exclude="number"))
    both[categories] = both[categories].astype(object).fillna("").astype(str).astype("category")
    model = (CatBoostRegressor if is_regression else CatBoostClassifier)(
        cat_features=categories, thread_count=1, verbose=0, allow_writing_files=False
    )
    return model.fit(both[: len(X)], y), both[len(X) :]


def write_catboost(table: Table, predictions: Path) -> None:
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (_PATIENCE_SECONDS, resource.RLIM_INFINITY))
    model, rows = fit_catboost(table)
    if hasattr(model, "predict_proba"):
        answers = pd.DataFrame(model.predict_proba(rows), columns=model.classes_)
        answers = answers.add_prefix("probability_")
    else:
        answers = pd.DataFrame({"prediction": model.predict(rows)})
    answers.to_csv(predictions, index=False)


def compare(tables: Sequence[Table], kept: Path | None) -> dict[str, Result]:
    from tables import print_header, print_row

    known = json.loads(kept.read_text()) if kept and kept.exists() else {}
    titles = "Table", "CatBoost's loss", "Our loss", "Ratio", "Reported", "Coverage"
    print_header([*titles, "CatBoost (s)", "tune (s)"])
    results = {}
    for table in tables:
        with tempfile.TemporaryDirectory() as out:
            if table.name not in known:
                known[table.name] = asdict(run_catboost(table, Path(out) / "peer.csv"))
                if kept:
                    kept.write_text(json.dumps(known))
            ours, peer = run_tune(table, Path(out) / "tune"), Run(**known[table.name])
        result = results[table.name] = Result(table.name, ours, peer)
        losses = f"{peer.loss:,.5g}", f"{ours.loss:,.5g}", f"{result.ratio:.3f}"
        honesty = f"{ours.reported:,.5g}", f"{ours.coverage:.3f}" if ours.coverage else ""
        costs = f"{peer.seconds:.1f}", f"{ours.seconds:.1f}"
        print_row([table.name, *losses, *honesty, *costs])
    print()
    return results


def mean_ratio(ratios: Sequence[float]) -> float:
    """Geometric, with each held between 1/2 and 2 so that no table decides it."""
    return float(np.exp(np.log(np.clip(ratios, 0.5, 2)).mean()))


def quality_targets(results: dict[str, Result]) -> Iterator[tuple[str, bool]]:
    for group, names in {"tables": SMALL, "arena": ARENA}.items():
        if results.keys() >= {*names}:
            ratios = [results[name].ratio for name in names]
            mean, wins = mean_ratio(ratios), sum(ratio < 1 for ratio in ratios)
            found = f"mean ratio {mean:.3f}, median {np.median(ratios):.3f}, {wins} wins"
            yield f"{group}: {found}; at most 0.90", mean <= 0.9
            yield f"{group}: largest ratio {max(ratios):.3f}, at most 1.06", max(ratios) <= 1.06
    if results.keys() >= ARENA.keys():
        wins = sum(results[name].ratio < tuned for name, (_, tuned) in ARENA.items())
        yield f"arena: {wins} wins over tuned CatBoost, at least 13", wins >= 13
        runs = [results[name].ours for name in ARENA]
        claim = mean_ratio([(run.reported or 0) / run.loss for run in runs])
        yield f"arena: the reported loss is {claim:.3f} of the test loss, at least 1", claim >= 1
    if short := [each for name, each in results.items() if name != "flights"]:
        shares = [each.ours.seconds / each.catboost.seconds for each in short]
        share = float(np.exp(np.log(shares).mean()))
        yield f"{share:.2f} of CatBoost's time on {len(short)} tables, at most 0.5", share <= 0.5


def long_targets(result: Result) -> Iterator[tuple[str, bool]]:
    name, ours, theirs = result.name, result.ours, result.catboost.seconds
    seconds = 0.4 * theirs if name == "flights" else max(theirs, 15)
    claim = (ours.reported or 0) / ours.loss
    yield f"{name}: loss {ours.loss:.4g}, at most {LONG[name]}", ours.loss <= LONG[name]
    yield f"{name}: {ours.seconds:.1f} s, at most {seconds:.1f}", ours.seconds <= seconds
    yield f"{name}: {ours.megabytes:,.0f} MB, at most 1,536", ours.megabytes <= 1536
    yield f"{name}: it reports {claim:.3f} of its test loss, within 10%", abs(claim - 1) <= 0.1


def noise_target() -> tuple[str, bool]:
    """Labels that have nothing to do with 200 columns, which a leak would let a model predict."""
    from widemargin import tune

    scores = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        X, y = random.normal(size=(300, 200)), random.integers(2, size=300)
        with warnings.catch_warnings(action="ignore"):
            scores.append(tune(X, y, metric="roc_auc").cv_score)
    mean = float(np.mean(scores))
    is_met = abs(mean - 0.5) <= 0.03
    return f"Mean reported AUC with random labels {mean:.3f}, within 0.03 of 0.5", is_met


def row_target(table: Table) -> tuple[str, bool]:
    """CatBoost takes no dictionary. It is timed on a list, its quickest, and on a frame."""
    from widemargin import tune

    model, (peer, rows) = tune(*table.read("train")).model, fit_catboost(table)
    record, cells = table.read("test")[0].iloc[0].to_dict(), rows.iloc[0].tolist()
    calls = (
        partial(model.predict, record),
        *(partial(peer.predict, each, thread_count=1) for each in (cells, rows[:1])),
    )
    ours, listed, framed = (
        np.median(timeit.repeat(call, number=1, repeat=2000)) * 1000 for call in calls
    )
    found = f"{ours:.2f} ms, and CatBoost {listed:.2f} from a list or {framed:.2f} from a frame"
    return f"{table.name}: one row takes {found}; at most 0.5 and CatBoost's", ours <= min(
        0.5, listed
    )


def threads_target(table: Table) -> tuple[str, bool]:
    from widemargin import tune

    call = partial(tune, *table.read("train"), metric=table.metric())
    turns = [[timeit.timeit(partial(call, threads=n), number=1) for n in (1, 2)] for _ in range(3)]
    gain = float(np.divide(*np.median(turns, axis=0)))
    return (
        f"{table.name}: tune() on two threads is {gain:.2f} times as fast, at least 1.7",
        gain >= 1.7,
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=list(GROUPS))
    parser.add_argument("--folder", type=Path, help="by default, WIDEMARGIN_TEST_DATA")
    parser.add_argument("--peers", type=Path, help="keeps CatBoost's results for the next run")
    parser.add_argument("--fit", type=Path, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.fit:
        write_catboost(Table(arguments.folder, arguments.names[0]), arguments.fit)
        print("null")
        return 0

    import data  # Here, so that a peer's process does not pay for importing widemargin.
    from timing import compile_bytecode

    compile_bytecode()
    names = dict.fromkeys(name for given in arguments.names for name in GROUPS.get(given, [given]))
    table = partial(Table, arguments.folder or data.folder())
    results = compare([*map(table, names)], arguments.peers) if names else {}
    targets = list(quality_targets(results))
    targets += [each for name in LONG if name in results for each in long_targets(results[name])]
    if "noise" in arguments.names:
        targets.append(noise_target())
    if "row" in arguments.names:
        targets += (row_target(table(name)) for name in ("elevators", "telco"))
    if "threads" in arguments.names:
        targets += (threads_target(table(name)) for name in ("telco", "heloc", "bank-marketing"))
    for text, is_met in targets:
        print(f"- {text}: {'met' if is_met else 'MISSED'}")
    return int(not all(is_met for _, is_met in targets))


if __name__ == "__main__":
    sys.exit(main())
