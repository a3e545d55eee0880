"""`widemargin train`."""

import time
from pathlib import Path
from typing import Any

import click

from widemargin.cli.destination import MODEL, check_output_file
from widemargin.cli.tables import describe, print_facts
from widemargin.cli.terminal import print_json, progress_bar
from widemargin.cli.tune import read_training, stored_layout, tell
from widemargin.data.phrases import counted
from widemargin.errors import InputError
from widemargin.model.file import write_model
from widemargin.model.steps import fitted_steps
from widemargin.report.notation import duration
from widemargin.tuning.clock import Clock
from widemargin.tuning.options import Options
from widemargin.tuning.pipelines import PipelineSetting
from widemargin.tuning.posing import pose, require_room, require_rows
from widemargin.tuning.result import title_of
from widemargin.tuning.tables import named_members


def train(context: click.Context, train: Path, out: Path, as_json: bool, **flags: Any) -> None:
    train_labels = flags.pop("train_labels")
    asked = Options.parse(flags)
    check_output_file(out, (train, train_labels), MODEL)
    data, asked = read_training(context, train, train_labels, asked, None)
    problem = pose(data, asked)
    setting = next(iter(named_members(problem)), None) or PipelineSetting.named(problem)
    title = title_of(setting.label)
    layout, task = stored_layout(problem), problem.task
    if asked.probability and setting.gives == "scores":
        raise InputError(f"{title} gets its probabilities from folds. Use tune for them.")
    n_samples, n_features = problem.X.shape
    require_rows(problem, n_samples)
    require_room(problem, setting.bytes_needed(problem))
    tell(note for note in problem.notes if note not in data.notes)

    start = time.perf_counter()
    with progress_bar() as show, Clock(show).stage("Fitting", setting.work(n_samples)):
        model = setting.fit(problem, None)
    seconds = time.perf_counter() - start
    summary: dict[str, Any] = {"params": setting.params, "task": task.metric.task}
    summary |= {"n_samples": n_samples, "n_features": n_features}
    write_model(model, out, layout=layout, info=summary | {"command": context.obj})
    if as_json:
        print_json(summary)
        return
    kind = f"{len(task.classes):,} classes" if task.classes else task.metric.task
    facts = {
        "Model": describe(title, setting.params),
        "Data": f"{counted(n_samples, 'row')} of {counted(n_features, 'feature')}, {kind}",
    }
    *_, machine = fitted_steps(model)
    if hasattr(machine, "support_"):
        facts["Support vectors"] = f"{len(machine.support_):,}"
    print_facts(facts | {"Time": duration(seconds), "Wrote": str(out)})
