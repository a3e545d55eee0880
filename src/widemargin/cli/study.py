"""`widemargin study`: repeat the MNIST study."""

import json
from pathlib import Path
from typing import Any

import click

from widemargin.cli.destination import REPORT, STUDY, check_output_folder
from widemargin.cli.startup import end_start_up
from widemargin.cli.tables import table
from widemargin.cli.terminal import console, print_message, printable, progress_bar
from widemargin.data.atomic import atomic_write
from widemargin.data.download import download_mnist
from widemargin.engine.resources import limited_to
from widemargin.report.notation import duration
from widemargin.report.study import best_row, describe, write_study_report
from widemargin.study.digits import load_digits, load_test_digits
from widemargin.study.protocol import Study
from widemargin.tuning.options import Options
from widemargin.tuning.posing import require_bytes


def study(context: click.Context, out: Path, **flags: Any) -> None:
    end_start_up()
    asked, data, extended = Options.parse(flags), flags["data"], flags["extended"]
    check_output_folder(out, {"results.json": STUDY, "report.html": REPORT}, inputs=[data])
    with limited_to(asked.memory), progress_bar() as show:
        if data is None:
            show("Fetching MNIST", None)
            data = download_mnist()
        show("Reading the digits", None)
        digits = load_digits(data, asked.seed)
        test = load_test_digits(data) if extended else None
        require_bytes(digits.X, asked.threads, "The study", copies=16)
        result = Study(digits, full=flags["full"], seed=asked.seed, n_jobs=asked.threads, show=show)
        if extended:
            result.extend(test)

    out.mkdir(parents=True, exist_ok=True)
    with atomic_write(out / "results.json") as file:
        file.write(json.dumps(result.as_json(), indent=2).encode() + b"\n")
    write_study_report(result, out / "report.html", context.obj)
    _print_summary(result)
    print(f"\nReport: {printable(str(out / 'report.html'))}")


def _print_summary(result: Study) -> None:
    lines, tables = [], result.tables
    for method, rows in [
        ("hold-out", tables["holdout"] + tables["sigmoid"]),
        ("sweep", tables["sweeps"]),
        ("3 folds", tables["cross_validation"]),
        ("6 folds", tables["neighbors"]),
    ]:
        for family in dict.fromkeys(row.family for row in rows):
            if best := best_row([row for row in rows if row.family == family]):
                published = f"{max(best.published):.2%}" if best.published else ""
                lines.append((describe(best), method, f"{best.score:.2%}", published))
        for row in (row for row in rows if row.status != "scored"):
            fate = row.reason or "the solver stopped at its step limit."
            print_message("Warning", f"{describe(row)}: {fate}")
    console().print(table("<<>>", ["Best of each table", "Method", "Accuracy", "Published"], lines))
    if more := result.extension:
        lines = [
            (r.name, f"{r.n_train:,}", f"{r.errors:,} of {r.n_scored:,}", duration(r.seconds))
            for r in dict.fromkeys(more.pca + more.rows + more.virtual)
        ]
        console().print("", table("<>>>", ["Further experiments", "Rows", "Errors", "Time"], lines))
        if more.quickest_pca is None:
            print("PCA saves no time at any size that keeps the accuracy.")
