"""Time `explain` beside SHAP's KernelExplainer on telco, and rank a column of noise in bank.

    python benchmarks/bench_explain.py

KernelExplainer runs at its defaults, on the background of 100 rows that `shap.sample` gives, and
calls our own model on rows that are already parsed. It explains one row, which takes it seconds.
Times are processor seconds, with our set-up included. The exit status is 1 if a target is missed.
"""

import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
import shap
from data import folder
from sklearn.pipeline import Pipeline, make_pipeline
from tables import describe_machine, print_header, print_row

import widemargin as wm
from widemargin.data.frames import apply_schema
from widemargin.data.table import Table

ROWS, LEAST_RATIO = 100, 50
CHECKED_ROWS, MANY_ORDERS = 10, 256


def table(name: str) -> tuple[pd.DataFrame, pd.Series]:
    frame = pd.read_csv(folder() / "tables" / f"{name}.csv.gz")
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def sampled_by_shap(model: Pipeline, train: pd.DataFrame, row: pd.DataFrame) -> object:
    parsed = apply_schema(pd.concat([row, train]), model[0].schema_)
    numbers = np.column_stack(parsed.columns)

    def score(rows: np.ndarray) -> np.ndarray:
        columns = (a.astype(b.dtype) for a, b in zip(rows.T, parsed.columns, strict=True))
        return model.decision_function(Table(parsed.schema, tuple(columns)))

    explainer = shap.KernelExplainer(score, shap.sample(numbers[1:]))
    return explainer.shap_values(numbers[:1], silent=True)


def race(name: str, model: Pipeline, train: pd.DataFrame, test: pd.DataFrame) -> float:
    """Print a row of the table, and return how many times as fast we are."""
    theirs = seconds(lambda: sampled_by_shap(model, train, test[:1]))
    alone = seconds(lambda: wm.explain(model, test[:1]))
    ours = seconds(lambda: wm.explain(model, test[:ROWS])) / ROWS
    found, kind = wm.explain(model, test[:CHECKED_ROWS]), "exact"
    if not found.is_exact:
        closer = wm.explain(model, test[:CHECKED_ROWS], n_orders=MANY_ORDERS).contributions
        errors = np.abs(found.contributions - closer).max(axis=1) / np.abs(closer).max(axis=1)
        kind = f"estimates, within {errors.mean():.0%} of a row's largest"
    print_row([name, kind, f"{alone:.2f}", f"{ours:.4f}", f"{theirs:.1f}", f"{theirs / ours:,.0f}"])
    return theirs / ours


def noise_ranks_low() -> bool:
    X, y = table("bank.train")
    result = wm.tune(X.assign(noise=np.random.default_rng(0).normal(size=len(X))), y)
    names = [column.name for column in result.importance.columns]
    share = result.timings["importance"] / sum(result.timings.values())
    rank = names.index("noise") + 1
    print(f"\nbank: noise ranks {rank} of {len(names)}. Importance took {share:.0%} of the time.")
    return rank > len(names) / 2


def main() -> int:
    describe_machine()
    (X, y), (test, _) = table("telco.train"), table("telco.test")
    ridge = wm.KernelRidgeClassifier(alpha=3, kernel="laplacian", gamma=1)
    laplacian = make_pipeline(wm.KernelEncoder(), wm.MetricLearner(), ridge).fit(X, y)
    times = ["One row alone (s)", f"Each of {ROWS} rows (s)", "SHAP, each row (s)", "Ratio"]
    print_header(["Model on telco", "Values", *times])
    ratio = race("Laplacian ridge", laplacian, X, test)
    race("Default", wm.tune(X, y).model, X, test)
    return int(not (noise_ranks_low() and ratio >= LEAST_RATIO))


if __name__ == "__main__":
    sys.exit(main())
