"""`widemargin study`: repeat the MNIST study."""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from widemargin.cli.options import Memory, Seed, Threads
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import console, print_message, printable

if TYPE_CHECKING:
    from widemargin.study.result import StudyResult


def study(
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
    threads: Threads = None,
    memory: Memory = None,
    seed: Seed = 0,
) -> None:
    """Repeat a published study of SVMs and nearest neighbours on MNIST."""
    from widemargin.io.atomic import atomic_write
    from widemargin.report.study import write_study_report
    from widemargin.study.digits import load_digits
    from widemargin.study.protocol import run_study

    command = ["widemargin", "study", "--out", str(out)]
    command += ["--data", str(data)] if data else []
    command += ["--full"] if full else []
    command += ["--seed", str(seed)] if seed else []

    with progress_bar() as show:
        if data is None:
            from widemargin.io.download import download_mnist

            show("Fetching MNIST", None)
            data = download_mnist()
        show("Reading the digits", None)
        digits = load_digits(data, seed)
        out.mkdir(parents=True, exist_ok=True)
        result = run_study(
            digits, full=full, seed=seed, n_jobs=threads, cache_size=memory or "auto", progress=show
        )

    with atomic_write(out / "results.json") as file:
        file.write(json.dumps(result.as_json(), indent=2).encode() + b"\n")
    write_study_report(result, out / "report.html", shlex.join(command))
    _print_summary(result)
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
