"""What `tune` and `demo` share: run a checked job, write its folder, and print its result."""

import json
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from widemargin.cli.progress import progress_bar
from widemargin.cli.tables import print_result
from widemargin.cli.terminal import print_json, print_message, printable
from widemargin.data.atomic import atomic_write, together
from widemargin.data.predictions import Predictions, write_predictions
from widemargin.data.records import Layout, RowIds
from widemargin.model.file import write_model
from widemargin.report.tune import write_tune_report
from widemargin.search.checkpoint import Checkpoint
from widemargin.tuning.record import full_record, summary
from widemargin.tuning.result import TuneResult
from widemargin.tuning.run import Job

MODEL, RESULTS, REPORT, PREDICTIONS = OUTPUTS = (
    "model.wm",
    "results.json",
    "report.html",
    "predictions.csv",
)


def checkpoint_in(out: Path | None) -> Checkpoint | None:
    """It is also the folder's lock, and goes once the run is complete."""
    return None if out is None else Checkpoint(out / "checkpoint.db", exclusive=True)


@dataclass(frozen=True)
class Origin:
    """Where a job's data came from."""

    command: str
    python: str
    """Lines that leave the training data in `X` and `y`."""
    layout: Layout
    test_ids: RowIds | None = None
    notes: tuple[str, ...] = ()
    timings: dict[str, float] = field(default_factory=dict)
    start: float | None = None
    """When the command began, by `time.perf_counter`."""


def run_and_present(job: Job, origin: Origin, out: Path | None, *, as_json: bool) -> None:
    for warning in job.warnings:
        print_message("Warning", warning)
    if out is not None:
        out.mkdir(parents=True, exist_ok=True)
    with job.scheme.resources.checkpoint or nullcontext() as checkpoint, progress_bar() as show:
        found, predictions = job.run(show, origin.start)
        result = replace(
            found,
            command=origin.command,
            python=f"{origin.python}\n\n{found.python}",
            notes=(*origin.notes, *found.notes),
            timings=origin.timings | found.timings,
            image_shape=origin.layout.image_shape or found.image_shape,
        )
        if out is not None:
            show(f"Writing {out}", None)
            with together():
                _write_folder(out, result, predictions, origin)
        if checkpoint:
            checkpoint.remove()

    if checkpoint and checkpoint.n_reused:
        print_message("Note", f"Resumed: {checkpoint.n_reused:,} fits came from an earlier run.")
    if checkpoint and checkpoint.remark:
        print_message("Note", checkpoint.remark)
    for note in found.notes[len(job.warnings) :]:
        if as_json or note not in found.warnings:
            print_message("Warning" if note in found.warnings else "Note", note)
    if out is not None and predictions is None and (out / PREDICTIONS).exists():
        print_message("Warning", f"{out / PREDICTIONS} is from an earlier run and another model.")
    if as_json:
        print_json(summary(result))
        return
    print_result(result, found.warnings[len(job.warnings) :])
    if out is not None:
        names = ", ".join(OUTPUTS if predictions is not None else (MODEL, RESULTS, REPORT))
        print(f"\nWrote {names} in {printable(str(out))}")


def _write_folder(
    out: Path, result: TuneResult, predictions: NDArray[Any] | None, origin: Origin
) -> None:
    info = summary(result) | {"command": origin.command}
    write_model(result.model, out / MODEL, layout=origin.layout, info=info)
    with atomic_write(out / RESULTS) as file:
        file.write(f"{json.dumps(full_record(result), indent=1, allow_nan=False)}\n".encode())
    if predictions is not None:
        for warning in write_predictions(
            [Predictions({"prediction": predictions}, origin.test_ids)], out / PREDICTIONS
        ):
            print_message("Warning", warning)
    write_tune_report(result, out / REPORT)
