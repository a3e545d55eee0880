"""`widemargin tune`."""

from pathlib import Path
from time import perf_counter
from typing import Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import TUNE_FILES, check_output_folder
from widemargin.errors import InputError
from widemargin.tuning.options import checked


@options.with_table_options
def tune(
    context: typer.Context,
    train: options.TrainFile,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")],
    test: Annotated[
        Path | None,
        typer.Option("--test", metavar="FILE", help="Rows to predict, and to score if labelled."),
    ] = None,
    *,
    train_labels: options.TrainLabels = None,
    test_labels: options.TestLabels = None,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Choose the best model by cross-validation, and refit it.

    With no options, a table gets a blend of kernel models with learnt column weights, and other
    data a search of SVMs and k-NN over ranges that follow from it. A LIST, such as --C 1,10,100,
    replaces that option's range. --image adds deskewing, gradient features and Virtual SVMs to the
    candidates. After an interruption, the same command goes on where it stopped.
    """
    start = perf_counter()
    from widemargin.cli.reading import DataFile
    from widemargin.cli.tune_run import Origin, checkpoint_in, run_and_present
    from widemargin.engine.memory import limited_to
    from widemargin.search.connection import cluster_at
    from widemargin.tuning.choices import Choices
    from widemargin.tuning.image_shape import parse_image_shape
    from widemargin.tuning.plan import Validation, check_test_set, plan_job
    from widemargin.tuning.resources import Resources
    from widemargin.tuning.run import timed
    from widemargin.tuning.script import reading_lines

    given = options.as_keywords(flags)
    choices, validation = Choices.parse(**given), Validation.parse(given)
    limits, shape = checked("resources", given), parse_image_shape(given["image"])
    if test_labels and not test:
        raise InputError("--test-labels has no rows to label. Name their file with --test.")
    check_output_folder(out, TUNE_FILES, inputs=(train, test, train_labels, test_labels))

    context.with_resource(limited_to(limits.get("memory")))
    cluster = context.with_resource(cluster_at(limits.get("scheduler")))
    resources = Resources(limits.get("threads"), checkpoint_in(out), cluster)
    timings: dict[str, float] = {}
    with timed(timings, "read"):
        file = DataFile(train, train_labels, image=shape, test=test, **checked("reading", given))
        data, problem = file.pose(choices, given)
        test_set = test_ids = None
        if test:
            other = DataFile(test, test_labels, encoding=file.encoding, transpose=file.transpose)
            rows = other.read(like=data.layout)
            test_set, test_ids = check_test_set(problem, rows.rows, rows.y, str(test)), rows.ids
    job = plan_job(problem, test_set, validation, resources)
    python = reading_lines(str(train), file.options(data), data, problem)
    origin = Origin(context.obj, python, data.layout, test_ids, data.notes, timings, start)
    run_and_present(job, origin, out, as_json=as_json)
