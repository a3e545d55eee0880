"""`widemargin tune`. `train` shares its reading, and `demo` its run and its output."""

import json
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from time import perf_counter
from typing import Any

import click
import numpy as np

from widemargin.cli.destination import check_output_folder, tune_files
from widemargin.cli.reading import DataFile
from widemargin.cli.terminal import print_json, print_message, printable, progress_bar
from widemargin.data.atomic import atomic_write, together
from widemargin.data.phrases import prefix
from widemargin.data.pictures.framing import Framing, parse_fit
from widemargin.data.predictions import with_ids, write_csv
from widemargin.data.records import Dataset, Layout
from widemargin.engine.resources import limited_to
from widemargin.errors import InputError
from widemargin.model.file import write_model
from widemargin.report.tune import write_mistakes, write_tune_report
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.connection import cluster_at
from widemargin.tuning.clock import Clock
from widemargin.tuning.options import OPTIONS, Options, is_none
from widemargin.tuning.problem import Caution, Problem
from widemargin.tuning.result import Result, full_record, summary, targets_of
from widemargin.tuning.run import Job


def tune(context: click.Context, train: Path, out: Path, as_json: bool, **flags: Any) -> None:
    files = "test", "test_sheet", "train_labels", "test_labels"
    test, test_sheet, train_labels, test_labels = map(flags.pop, files)
    asked = Options.parse(flags)
    if (test_labels or test_sheet) and not test:
        raise InputError("--test-labels and --test-sheet need test rows. Name them with --test.")
    inputs = train, test, train_labels, test_labels
    check_output_folder(out, tune_files(predicts=bool(test)), inputs)
    data, asked = read_training(context, train, train_labels, asked, test)
    shared = {name: flags[name] for name in ("encoding", "transpose", "weights")}
    shared["groups"] = None if data.groups is None else flags["groups"]
    shared["sheet"] = test_sheet or flags["sheet"]
    test_data = DataFile(test, test_labels, **shared).read(data.layout) if test else None
    run_and_present(data, asked, test_data, out, context.meta["start"], as_json=as_json)


def read_training(
    context: click.Context, path: Path, labels: Path | None, asked: Options, test: Path | None
) -> tuple[Dataset, Options]:
    """Within the memory and on the cluster that the options name, until the command ends."""
    given, has_no_groups = asked.keywords, is_none(asked.groups)
    parse_fit(asked.picture_fit)
    context.with_resource(limited_to(asked.memory))
    cluster = context.with_resource(cluster_at(given.get("scheduler")))
    flags = {**given, "image": asked.image, "groups": None if has_no_groups else asked.groups}
    data = (file := DataFile(path, labels, test, **flags)).read()
    image = data.layout.image_shape if path.is_dir() else asked.image
    # The dataset that the script reads has settled the other options for reading.
    kept = {"numeric", "categorical", "date", "text", *["groups"] * has_no_groups}
    kept |= {name for name, option in OPTIONS.items() if option.group != "reading"}
    keywords = {n: v for n, v in given.items() if n in kept} | ({"image": image} if image else {})
    arguments = "".join(f", {name}={value!r}" for name, value in file.arguments(data).items())
    loading = (
        f"from widemargin import read_dataset\n\ndata = read_dataset({str(path)!r}{arguments})\n"
        "X, y = data.X, data.y" + "\nsample_weight = data.weights" * (data.weights is not None)
    )
    asked = replace(asked, command=context.obj, loading=loading, inputs="data", keywords=keywords)
    return data, replace(asked, image=image, cluster=cluster)


def stored_layout(problem: Problem) -> Layout:
    """It has a framing if the rows are images that a picture can match."""
    layout, fit = problem.layout, problem.options.picture_fit
    if layout.framing or not isinstance(problem.X, np.ndarray):
        return layout
    shape = problem.options.image or layout.image_shape or problem.image_shape
    if shape is None and fit is not None:
        raise InputError("--picture-fit needs the images' shape. Give it, as --image 28x28.")
    if shape is None or (shape[2:] not in ((), (1,), (3,)) and fit is None):
        return layout
    return replace(layout, image_shape=shape, framing=asdict(Framing.of(problem.X, shape, fit)))


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print_message("Warning" if isinstance(note, Caution) else "Note", note)


def run_and_present(
    data: Dataset,
    options: Options,
    test: Dataset | None,
    out: Path | None,
    start: float | None = None,
    *,
    as_json: bool,
) -> None:
    """`start` is when the command began."""
    # The checkpoint is also the folder's lock, and goes once the run is complete.
    checkpoint = Checkpoint(out / "checkpoint.db", exclusive=True) if out else None
    clock = Clock(None, options.time, start)
    clock.timings |= {} if start is None else {"read": perf_counter() - start}
    job = Job(data, replace(options, checkpoint=checkpoint), test)
    layout, told = stored_layout(job.problem), {*data.notes, *job.cautions}
    tell(job.cautions)
    if out:
        out.mkdir(parents=True, exist_ok=True)
    with checkpoint or nullcontext(), progress_bar() as clock.show:
        result = job.run(clock)
        if out and checkpoint:
            with clock.stage(f"Writing {out}"), together():
                _write_folder(out, result, layout, data, test)
            checkpoint.remove()

    if checkpoint and checkpoint.n_reused:
        print_message("Note", f"Resumed: {checkpoint.n_reused:,} fits came from an earlier run.")
    if checkpoint and checkpoint.remark:
        print_message("Note", checkpoint.remark)
    warnings = [text for text in result.warnings if text not in told]
    tell(text for text in result.notes if text not in {*told, *warnings})
    if out and test is None and (earlier := out / "predictions.csv").exists():
        print_message("Warning", f"{earlier} is from an earlier run and another model.")
    if as_json:
        tell(map(Caution, warnings))
        print_json(summary(result))
        return
    from widemargin.cli.tables import print_result  # Rich is slow to import.

    for number, own in enumerate(targets_of(result).values()):
        print_result(own, () if number else warnings)
    if out:
        names = ", ".join(tune_files(predicts=test is not None))
        print(f"\nWrote {names} in {printable(str(out))}")


def _write_folder(
    out: Path, result: Result, layout: Layout, data: Dataset, test: Dataset | None
) -> None:
    targets: dict[str, Any] = targets_of(result)
    info = summary(result) | {"command": next(iter(targets.values())).command}
    write_model(result.model, out / "model.wm", layout=layout, info=info)
    with atomic_write(out / "results.json") as file:
        file.write(f"{json.dumps(full_record(result), indent=1, allow_nan=False)}\n".encode())
    if test is not None:
        columns = {f"{prefix(name)}prediction": own.predictions for name, own in targets.items()}
        tell(map(Caution, write_csv(with_ids([(columns, test.ids)]), out / "predictions.csv")))
    scored = test if test and test.y is not None else data
    write_mistakes(result, scored.ids, out / "mistakes.csv")
    write_tune_report(result, out / "report.html")
