"""`widemargin train`."""

import time
from pathlib import Path
from typing import Annotated, Any

import typer

from widemargin.cli import options
from widemargin.cli.destination import MODEL, check_output_file
from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_json, print_message
from widemargin.errors import InputError
from widemargin.tuning.options import checked


@options.with_table_options
def train(
    context: typer.Context,
    train: options.TrainFile,
    out: Annotated[Path, typer.Option("--out", metavar="MODEL", help="The .wm file to write.")],
    probability: Annotated[
        bool, typer.Option("--probability", help="Also fit what predict --proba needs of an SVM.")
    ] = False,
    *,
    train_labels: options.TrainLabels = None,
    as_json: options.Json = False,
    **flags: Any,
) -> None:
    """Fit one model with the settings given."""
    from widemargin.cli.reading import DataFile
    from widemargin.cli.tables import describe, print_facts
    from widemargin.data.phrases import counted
    from widemargin.engine.memory import limited_to
    from widemargin.model.file import write_model
    from widemargin.model.steps import fitted_steps
    from widemargin.report.notation import duration
    from widemargin.search.connection import cluster_at
    from widemargin.tuning.choices import Choices
    from widemargin.tuning.clock import Clock, fit_work
    from widemargin.tuning.fit import Fitter, named_setting
    from widemargin.tuning.image_shape import parse_image_shape
    from widemargin.tuning.labels import Classes
    from widemargin.tuning.resources import require_room

    choices, limits = Choices.parse(**flags), checked("resources", flags)
    choices = choices.behind(choices.optional("view")[0])
    kind, shape = choices.only_model(), parse_image_shape(flags["image"])
    threads, seed = limits.get("threads"), checked("validation", flags)["seed"]
    check_output_file(out, (train, train_labels), MODEL)
    context.with_resource(limited_to(limits.get("memory")))
    cluster = context.with_resource(cluster_at(limits.get("scheduler")))
    file = DataFile(train, train_labels, image=shape, **checked("reading", flags))
    data, problem = file.pose(choices, flags | {"probability": probability})
    if probability and problem.target_unit:
        raise InputError("--probability is for classes, but this is regression. Leave it out.")
    if probability and not kind.has_probabilities:
        raise InputError(f"{kind.title} gets its probabilities from folds. Use tune for them.")
    n_samples, n_features = problem.X.shape
    problem.require_rows(n_samples)
    require_room(problem, [kind], threads)
    for warning in problem.warnings():
        print_message("Warning", warning)
    for note in problem.notes():
        print_message("Note", note)

    setting = named_setting(problem, kind)
    fitter = Fitter(problem, seed, threads, cluster.train if cluster else None)
    start = time.perf_counter()
    with progress_bar() as show, Clock(show, None).stage("Fitting", fit_work(n_samples)):
        model = fitter.setting(setting, probability=probability)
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
    task = f"{len(labels.values):,} classes" if isinstance(labels, Classes) else labels.task
    facts = {
        "Model": describe(kind.title, setting.params),
        "Data": f"{counted(n_samples, 'row')} of {counted(n_features, 'feature')}, {task}",
    }
    *_, machine = fitted_steps(model)
    if hasattr(machine, "support_"):
        facts["Support vectors"] = f"{len(machine.support_):,}"
    print_facts(facts | {"Time": duration(seconds), "Wrote": str(out)})
