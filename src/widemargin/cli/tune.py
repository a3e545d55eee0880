"""`widemargin tune`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import check_output_folder
from widemargin.errors import InputError

Values = list[str] | None


def _list_option(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="LIST", help=what)


def _split(values: Values) -> Values:
    return values and [item for value in values for item in value.split(",")]


def tune(
    context: typer.Context,
    train: options.TrainFile,
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")],
    test: Annotated[
        Path | None,
        typer.Option("--test", metavar="FILE", help="Rows to predict, and to score if labelled."),
    ] = None,
    task: options.Task = None,
    folds: Annotated[int, typer.Option("--folds", metavar="N", help="The number of folds.")] = 5,
    repeats: Annotated[
        int, typer.Option("--repeats", metavar="N", help="Shuffle into folds this many times.")
    ] = 1,
    groups: Annotated[
        str | None,
        typer.Option(
            "--groups", metavar="COLUMN", help="Rows that agree in this column are never split."
        ),
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option("--holdout", metavar="FRACTION", help="Set rows aside for a test score."),
    ] = None,
    nested: Annotated[
        bool, typer.Option("--nested", help="Score the whole search by an outer cross-validation.")
    ] = False,
    metric: Annotated[
        str | None,
        typer.Option(
            "--metric",
            metavar="NAME",
            help="accuracy, balanced_accuracy, f1, f1_macro, f1_weighted or roc_auc. "
            "In regression r2, rmse or mae. [default: the first]",
        ),
    ] = None,
    kernel: Annotated[Values, _list_option("--kernel", "linear, poly, rbf or sigmoid.")] = None,
    C: Annotated[Values, _list_option("--C", "Costs of a margin violation.")] = None,
    gamma: Annotated[Values, _list_option("--gamma", "Numbers, scale or auto.")] = None,
    degree: Annotated[Values, _list_option("--degree", "Polynomial degrees.")] = None,
    coef0: Annotated[Values, _list_option("--coef0", "Constants of poly and sigmoid.")] = None,
    epsilon: Annotated[
        Values, _list_option("--epsilon", "Errors that cost an SVR nothing.")
    ] = None,
    neighbors: Annotated[Values, _list_option("--neighbors", "Values of k for k-NN.")] = None,
    class_weight: Annotated[Values, _list_option("--class-weight", "balanced or none.")] = None,
    select: Annotated[
        Values, _list_option("--select", "Numbers of features to keep, or none.")
    ] = None,
    scale: Annotated[Values, _list_option("--scale", "range, standard, maxabs or none.")] = None,
    pca: Annotated[
        Values, _list_option("--pca", "Components, shares of the variance, or none.")
    ] = None,
    image: options.Image = None,
    recipe: Annotated[Values, _list_option("--recipe", f"For images: {options.RECIPES}")] = None,
    virtual: Annotated[
        Values, _list_option("--virtual", "Copies of the support vectors: shift, turn or none.")
    ] = None,
    picture_fit: options.PictureFit = None,
    label_column: options.LabelColumn = None,
    ignore: options.Ignore = None,
    train_labels: options.TrainLabels = None,
    test_labels: options.TestLabels = None,
    encoding: options.Encoding = "utf-8",
    transpose: options.Transpose = False,
    threads: options.Threads = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Choose the best model by cross-validation, and refit it.

    With no options this tries linear, polynomial and RBF SVMs and k-NN over ranges that follow
    from the data. A LIST, such as --C 1,10,100, replaces that option's range. --image adds
    deskewing, gradient features and Virtual SVMs to the candidates. After an interruption, the
    same command goes on where it stopped.
    """
    from widemargin.cli.reading import DataFile
    from widemargin.cli.tune_run import OUTPUTS, Origin, checkpoint_in, run_and_present
    from widemargin.engine.memory import limited_to
    from widemargin.search.connection import cluster_at
    from widemargin.tuning.choices import Choices
    from widemargin.tuning.image_shape import parse_image_shape
    from widemargin.tuning.plan import Validation, check_test_set, plan_job
    from widemargin.tuning.resources import Resources
    from widemargin.tuning.run import timed
    from widemargin.tuning.script import reading_lines

    choices = Choices.parse(
        kernel=_split(kernel),
        C=_split(C),
        gamma=_split(gamma),
        degree=_split(degree),
        coef0=_split(coef0),
        epsilon=_split(epsilon),
        neighbors=_split(neighbors),
        class_weight=_split(class_weight),
        select=_split(select),
        scale=_split(scale),
        pca=_split(pca),
        recipe=_split(recipe),
        virtual=_split(virtual),
    )
    validation = Validation(
        metric=metric, folds=folds, repeats=repeats, holdout=holdout, nested=nested, seed=seed
    )
    shape = parse_image_shape(image)
    if test_labels and not test:
        raise InputError("--test-labels has no rows to label. Name their file with --test.")
    check_output_folder(out, OUTPUTS, inputs=(train, test, train_labels, test_labels))

    context.with_resource(limited_to(memory))
    resources = Resources(threads, checkpoint_in(out), context.with_resource(cluster_at(scheduler)))
    timings: dict[str, float] = {}
    with timed(timings, "read"):
        file = DataFile(
            train,
            train_labels,
            label_column,
            ignore,
            encoding,
            transpose,
            shape,
            picture_fit,
            groups,
        )
        data, problem = file.pose(choices, task)
        test_set = test_ids = None
        if test:
            rows = DataFile(test, test_labels, encoding=encoding, transpose=transpose).read(
                like=data.layout
            )
            test_set, test_ids = check_test_set(problem, rows.X, rows.y, str(test)), rows.ids
    job = plan_job(problem, test_set, validation, resources)
    python = reading_lines(str(train), file.options, data, problem)
    origin = Origin(context.obj, python, data.layout, test_ids, data.notes, timings)
    run_and_present(job, origin, out, as_json=as_json)
