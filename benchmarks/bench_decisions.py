"""Check the thresholds, intervals and exports of tuned models on the test files of real tables.

    python benchmarks/bench_decisions.py [NAME ...] [--folder FOLDER] [--models FOLDER]

The tables are those of bench_tables.py. One with two classes is tuned for a recall of 0.8, and any
other with no options. A share may miss its range by two standard errors, which count both the test
rows and the training rows that set the threshold or the width. The exit status is 1 on a miss.
"""

import argparse
import math
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import data
import pandas as pd
from bench_tables import SMALL, WIDEMARGIN, Table, measured
from onnx_agreement import onnx_agreement
from tables import print_header, print_row

RECALL, LEVEL, SLACK = 0.8, 0.9, 0.03

Finding = tuple[str, bool]


def tuned(table: Table, models: Path, scratch: Path) -> Path:
    if not (model := models / f"{table.name}.wm").exists():
        aim = ("--target-recall", RECALL) * (table.metric() == "roc_auc")
        measured(WIDEMARGIN, "tune", table.path("train"), "--out", scratch, "--json", *aim)
        shutil.move(scratch / "model.wm", model)
    return model


def predicted(table: Table, model: Path, scratch: Path) -> tuple[dict[str, Any], pd.DataFrame]:
    flags = ("--interval", LEVEL, "--json", *["--proba"] * (table.metric() != "rmse"))
    out = scratch / "answers.csv"
    summary = measured(WIDEMARGIN, "predict", model, table.path("test"), "--out", out, *flags)[0]
    texts = {"set": str} | ({} if table.metric() == "rmse" else {"prediction": str})
    return summary, pd.read_csv(out, dtype=texts)


def within(name: str, is_hit: pd.Series, n_train: int, low: float, high: float) -> Finding:
    share, aim = is_hit.mean(), min((low + high) / 2, LEVEL)
    error = 2 * math.sqrt(aim * (1 - aim) * (1 / len(is_hit) + 1 / n_train))
    return f"{name} {share:.3f} ± {error:.3f}", low - error <= share <= high + error


def labels(summary: dict[str, Any], answers: pd.DataFrame) -> Finding:
    shares = answers.filter(like="probability_").rename(columns=lambda name: name.partition("_")[2])
    if positive := summary.get("positive"):
        is_other = (shares[positive] >= summary["threshold"]) != (answers.prediction == positive)
    else:
        is_other = shares.idxmax(axis=1) != answers.prediction
    return f"{is_other.sum()} disagree", not is_other.any()


def findings(table: Table, summary: dict[str, Any], answers: pd.DataFrame) -> list[Finding]:
    """Of the labels, the recall and the coverage."""
    trained, truth, blank = table.read("train")[1], table.read("test")[1], ("", True)
    if table.metric() == "rmse":
        lowest = answers[["prediction", "low"]].min(axis=None)
        is_held = truth.between(answers.low, answers.high)
        return [
            (f"least {lowest:.4g}", lowest >= 0 or trained.min() < 0),
            blank,
            within("intervals", is_held, len(trained), LEVEL - SLACK, LEVEL + SLACK),
        ]
    trained, truth, recall = trained.astype(str), truth.astype(str), blank
    if positive := summary.get("positive"):
        is_found = answers.prediction[truth == positive] == positive
        recall = within(positive, is_found, (trained == positive).sum(), RECALL, RECALL)
    # A set always has the predicted class, so an accurate model's sets hold more than their level.
    is_held = pd.Series(
        [own in text.split("|") for own, text in zip(truth, answers.set, strict=True)]
    )
    return [labels(summary, answers), recall, within("sets", is_held, len(trained), LEVEL, 1)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("names", nargs="*", default=SMALL)
    parser.add_argument("--folder", type=Path, help="by default, tables/ in WIDEMARGIN_TEST_DATA")
    parser.add_argument("--models", type=Path, help="keeps each NAME.wm for the next run")
    arguments = parser.parse_args()
    print_header(["Table", "Predictions", "Recall", "Coverage", "Export"])
    n_missed = 0
    for name in arguments.names:
        table = Table(arguments.folder or data.folder() / "tables", name)
        with tempfile.TemporaryDirectory() as folder:
            model = tuned(table, arguments.models or Path(folder), scratch := Path(folder))
            found = findings(table, *predicted(table, model, scratch))
            agreement = onnx_agreement(model, table.path("test"))
        found.append((str(agreement), agreement.is_met))
        print_row([name, *(text + ": MISSED" * (not is_met) for text, is_met in found)])
        n_missed += sum(not is_met for _, is_met in found)
    return int(n_missed > 0)


if __name__ == "__main__":
    sys.exit(main())
