"""`widemargin study`: repeat the MNIST study."""

import json
import time
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widemargin.cli.destination import REPORT, STUDY, check_output_folder
from widemargin.cli.options import Memory, Seed, Threads
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import console, print_message, printable

if TYPE_CHECKING:
    from widemargin.study.result import Extension, StudyResult


def study(
    context: typer.Context,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for report.html and results.json.")
    ],
    data: Annotated[
        Path | None,
        typer.Option(
            metavar="PATH",
            help="A folder with MNIST's IDX files, or Kaggle's train.csv. "
            "[default: download MNIST once]",
        ),
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Add the sweeps that the study's text describes.")
    ] = False,
    extended: Annotated[
        bool, typer.Option("--extended", help="Add PCA, all the digits and Virtual SVM.")
    ] = False,
    threads: Threads = None,
    memory: Memory = None,
    seed: Seed = 0,
) -> None:
    """Repeat a published study of SVMs and nearest neighbours on MNIST."""
    from widemargin.data.atomic import atomic_write
    from widemargin.engine.memory import limited_to
    from widemargin.report.study import write_study_report
    from widemargin.study.digits import load_digits, load_test_digits
    from widemargin.study.extension import extend_study
    from widemargin.study.protocol import run_study
    from widemargin.tuning.resources import require_bytes

    check_output_folder(out, {"results.json": STUDY, "report.html": REPORT}, inputs=[data])
    with limited_to(memory), progress_bar() as show:
        if data is None:
            from widemargin.data.download import download_mnist

            show("Fetching MNIST", None)
            data = download_mnist()
        show("Reading the digits", None)
        digits = load_digits(data, seed)
        test = load_test_digits(data) if extended else None
        require_bytes(digits.X, threads, "The study", copies=16)
        result = run_study(digits, full=full, seed=seed, n_jobs=threads, progress=show)
        if extended:
            start = time.perf_counter()
            extension = extend_study(digits, test, seed=seed, n_jobs=threads, progress=show)
            seconds = result.seconds | {"extension": time.perf_counter() - start}
            result = replace(result, extension=extension, seconds=seconds)

    out.mkdir(parents=True, exist_ok=True)
    with atomic_write(out / "results.json") as file:
        file.write(json.dumps(result.as_json(), indent=2).encode() + b"\n")
    write_study_report(result, out / "report.html", context.obj)
    _print_summary(result)
    if result.extension:
        _print_extension(result.extension)
    print(f"\nReport: {printable(str(out / 'report.html'))}")


def _print_summary(result: "StudyResult") -> None:
    from rich.table import Column, Table

    from widemargin.report.study import best_row, describe

    def percent(accuracy: float | None) -> str:
        return "" if accuracy is None else f"{accuracy:.2%}"

    figures = (Column(name, justify="right") for name in ("Accuracy", "Published"))
    table = Table("Best of each table", "Method", *figures, box=None, pad_edge=False)
    for method, rows in [
        ("hold-out", result.holdout + result.sigmoid),
        ("sweep", result.sweeps),
        ("3 folds", result.cross_validation),
        ("6 folds", result.neighbors),
    ]:
        for kernel in dict.fromkeys(row.entry.setting.kernel for row in rows):
            if best := best_row([row for row in rows if row.entry.setting.kernel == kernel]):
                published = percent(max(best.entry.published, default=None))
                table.add_row(
                    describe(best.entry.setting), method, percent(best.accuracy), published
                )
        for row in rows:
            if row.error or not row.converged:
                fate = row.error or "the solver stopped at its step limit."
                print_message("Warning", f"{describe(row.entry.setting)}: {fate}")
    console().print(table)


def _print_extension(extension: "Extension") -> None:
    from rich.table import Column, Table

    from widemargin.report.notation import duration

    figures = (Column(name, justify="right") for name in ("Rows", "Errors", "Of", "Time"))
    table = Table("\nThe three wishes", *figures, box=None, pad_edge=False)
    for run in dict.fromkeys((*extension.pca, *extension.rows, *extension.virtual)):
        counts = (f"{count:,}" for count in (run.n_train, run.errors, run.n_scored))
        table.add_row(run.name, *counts, duration(run.seconds))
    console().print(table)
    if extension.quickest_pca is None:
        print("PCA saves no time at any size that keeps the accuracy.")
