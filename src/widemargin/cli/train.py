"""`widemargin train`."""

import time
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import check_output_file
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_json, print_message
from widemargin.errors import InputError

Value = str | None


def _option(flag: str, metavar: str, what: str, default: str = "") -> Any:
    return typer.Option(flag, metavar=metavar, help=what + (default and f" [default: {default}]"))


def train(
    context: typer.Context,
    train: options.TrainFile,
    out: Annotated[Path, _option("--out", "MODEL", "The .wm file to write.")],
    task: options.Task = None,
    kernel: Annotated[
        Value, _option("--kernel", "NAME", "linear, poly, rbf or sigmoid.", "rbf")
    ] = None,
    C: Annotated[
        Value,
        _option(
            "--C", "X", "The cost of a margin violation.", "1, or in regression the labels' spread"
        ),
    ] = None,
    gamma: Annotated[Value, _option("--gamma", "X", "A number, scale or auto.", "scale")] = None,
    degree: Annotated[Value, _option("--degree", "N", "The polynomial's degree.", "3")] = None,
    coef0: Annotated[
        Value, _option("--coef0", "X", "The constant of poly and sigmoid.", "0")
    ] = None,
    epsilon: Annotated[
        Value,
        _option("--epsilon", "X", "The error that costs an SVR nothing.", "1/8 of the spread"),
    ] = None,
    neighbors: Annotated[Value, _option("--neighbors", "K", "Fit k-NN instead of an SVM.")] = None,
    class_weight: Annotated[Value, _option("--class-weight", "NAME", "balanced or none.")] = None,
    probability: Annotated[
        bool, typer.Option("--probability", help="Also fit what predict --proba needs of an SVM.")
    ] = False,
    select: Annotated[Value, _option("--select", "N", "The number of features to keep.")] = None,
    scale: Annotated[
        Value,
        _option("--scale", "NAME", "range, standard, maxabs or none.", "from the values"),
    ] = None,
    pca: Annotated[Value, _option("--pca", "N", "Components, or a share of the variance.")] = None,
    image: options.Image = None,
    recipe: Annotated[Value, _option("--recipe", "NAME", f"For images: {options.RECIPES}")] = None,
    virtual: Annotated[
        Value, _option("--virtual", "NAME", "Copies of the support vectors: shift, turn or none.")
    ] = None,
    picture_fit: options.PictureFit = None,
    label_column: options.LabelColumn = None,
    ignore: options.Ignore = None,
    train_labels: options.TrainLabels = None,
    encoding: options.Encoding = "utf-8",
    transpose: options.Transpose = False,
    threads: options.Threads = None,
    memory: options.Memory = None,
    scheduler: options.Scheduler = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Fit one model with the settings given."""
    from widemargin.cli.reading import DataFile
    from widemargin.cli.tables import describe, print_facts
    from widemargin.engine.memory import limited_to
    from widemargin.persistence import write_model
    from widemargin.report.notation import counted, duration
    from widemargin.search.connection import cluster_at
    from widemargin.tuning.choices import Choices
    from widemargin.tuning.fit import fit_steps, named_family, named_setting
    from widemargin.tuning.image_shape import parse_image_shape
    from widemargin.tuning.labels import Classes
    from widemargin.tuning.resources import Resources, require_room
    from widemargin.tuning.setting import fitted_steps

    choices = Choices.parse(
        kernel=kernel,
        C=C,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        epsilon=epsilon,
        neighbors=neighbors,
        class_weight=class_weight,
        select=select,
        scale=scale,
        pca=pca,
        recipe=recipe,
        virtual=virtual,
    )
    family, shape = named_family(choices), parse_image_shape(image)
    check_output_file(out, inputs=(train, train_labels))
    context.with_resource(limited_to(memory))
    if cluster := context.with_resource(cluster_at(scheduler)):
        context.with_resource(cluster.taking_pairs())
    data, problem = DataFile(
        train, train_labels, label_column, ignore, encoding, transpose, shape, picture_fit
    ).pose(choices, task)
    if probability and problem.target_unit:
        raise InputError("--probability is for classes, but this is regression. Leave it out.")
    n_samples, n_features = problem.X.shape
    problem.require_rows(n_samples)
    require_room(problem, threads)
    for caution in choices.cautions():
        print_message("Warning", caution)
    for note in problem.notes():
        print_message("Note", note)

    setting = named_setting(problem, family)
    steps = setting.steps(seed, probability=probability)
    start = time.perf_counter()
    with progress_bar() as show:
        show("Fitting", None)
        model = fit_steps(problem, steps, Resources(threads), partial(show, "Fitting"))
    seconds = time.perf_counter() - start
    labels = problem.labels
    summary = {
        "params": setting.params,
        "task": labels.task,
        "n_samples": n_samples,
        "n_features": n_features,
    }
    write_model(model, out, layout=data.layout, info=summary | {"command": context.obj})

    if as_json:
        print_json(summary)
        return
    kind = f"{len(labels.values):,} classes" if isinstance(labels, Classes) else labels.task
    facts = {
        "Model": describe(setting.params),
        "Data": f"{counted(n_samples, 'row')} of {counted(n_features, 'feature')}, {kind}",
    }
    if family != "knn":
        *_, machine = fitted_steps(model)
        facts["Support vectors"] = counted(len(machine.support_))
    print_facts(facts | {"Time": duration(seconds), "Wrote": str(out)})
