"""Results as tables for the terminal."""

from collections.abc import Iterator, Mapping
from itertools import groupby

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from widemargin.cli.terminal import console, printable
from widemargin.io.phrases import listed
from widemargin.report.notation import (
    counted,
    duration,
    folds_text,
    scores_text,
    setting,
)
from widemargin.tuning.result import Candidate, Evaluation, Params, Residuals, TuneResult
from widemargin.validation.metrics import metric_named

_TOP_CANDIDATES = 8
_TOP_MIX_UPS = 10
_LARGEST_MATRIX = 30
_TOP_FEATURES = 10
_PLACES = {
    "cross-validation": "in cross-validation",
    "test": "on the test rows",
    "holdout": "on the holdout",
}


def describe(title: str, params: Params) -> str:
    """Such as `RBF SVM, C=8 gamma=0.125 scale=range`."""
    return f"{title}, {_settings(params)}"


def print_facts(facts: Mapping[str, str | Text]) -> None:
    """Print names and values in two columns. Long values are left whole, for copying."""
    width = max(map(len, facts)) + 2
    for name, value in facts.items():
        shown = value if isinstance(value, Text) else printable(value)
        console().print(Text.assemble((name.ljust(width), "cyan"), shown), soft_wrap=True)


def print_result(result: TuneResult) -> None:
    """Print the ranking, the confusion matrix and, last so that it stays in view, the answer."""
    out = console()
    parts = list(_ranking(result))
    if isinstance(result.evaluation, Evaluation):
        parts += _confusion(result.evaluation, out)
    for part in parts:
        out.print(part)
    print_facts(_answer(result))


def _settings(params: Params, omit: frozenset[str] = frozenset()) -> str:
    shown = (name for name in params if name not in {"family", "kernel", "image", *omit})
    return " ".join(f"{name}={setting(params[name])}" for name in shown)


def _table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def _ranking(result: TuneResult) -> Iterator[RenderableType]:
    metric = metric_named(result.metric)
    finalists = [c for c in result.candidates if c.fold_scores and c.n_rows == result.best.n_rows]
    leaders = {c.family: rank for rank, c in reversed(list(enumerate(finalists)))}
    ranks = sorted({*range(min(_TOP_CANDIDATES, len(finalists))), *leaders.values()})
    one_scale = len({candidate.params.get("scale") for candidate in finalists}) == 1

    table = _table()
    table.add_column("#", justify="right")
    table.add_column("Model", no_wrap=True)
    table.add_column("Settings")
    table.add_column(metric.heading, justify="right")
    table.add_column("SD", justify="right", no_wrap=True)
    if result.blend:
        scores = (metric.figure(float(each(result.fold_scores))) for each in (np.mean, np.std))
        table.add_row("", "Blend", f"of {len(result.blend)} below", *scores, style="bold green")
    for rank in ranks:
        candidate = finalists[rank]
        settings = _settings(candidate.params, frozenset({"scale"} if one_scale else ()))
        table.add_row(
            str(rank + 1),
            candidate.title,
            settings if candidate.status == "scored" else f"{settings} ({candidate.status})",
            metric.figure(candidate.score or 0),
            metric.figure(candidate.spread or 0),
            style="bold green" if rank == 0 and not result.blend else None,
        )
    yield Text(
        f"{counted(len(result.candidates), 'candidate')}, "
        f"{folds_text(result.folds, result.repeats)}, "
        f"{counted(result.n_samples, 'row')} of {counted(result.n_features, 'feature')}\n",
        style="bold",
    )
    yield table
    yield from _failures([c for c in result.candidates if c.status == "failed"])
    yield ""


def _failures(failed: list[Candidate]) -> Iterator[Text]:
    """One line for each reason."""
    for reason, group in groupby(sorted(failed, key=lambda c: c.reason), lambda c: c.reason):
        first, *rest = group
        others = f" and {len(rest)} more" if rest else ""
        yield Text(
            printable(f"Failed: {describe(first.title, first.params)}{others}. {reason}"), "yellow"
        )


def _confusion(evaluation: Evaluation, out: Console) -> Iterator[RenderableType]:
    names = [printable(name) for name in evaluation.classes]
    counts = evaluation.confusion
    where = _PLACES[evaluation.source]
    widths = np.maximum([cell_len(name) for name in names], len(str(counts.max())))
    if len(names) <= _LARGEST_MATRIX and np.sum(widths + 2) + widths.max() <= out.width:
        yield Text.assemble(
            (f"Confusion matrix {where}", "bold"), " (true down, predicted across)\n"
        )
        yield _matrix(names, evaluation)
    elif counts.sum() > counts.trace():
        yield Text.assemble(
            (f"Commonest confusions {where}", "bold"), f" ({len(names):,} classes)\n"
        )
        yield _mix_ups(names, evaluation)
    else:
        yield Text(f"None of the {len(names):,} classes is confused {where}.", style="bold")
    yield ""


def _matrix(names: list[str], evaluation: Evaluation) -> Table:
    table = _table()
    table.add_column(justify="right", style="bold")
    for name in names:
        table.add_column(Text(name), justify="right")
    for truth, row in enumerate(evaluation.confusion):
        cells = (
            Text(str(count), "dim" if count == 0 else "green" if guess == truth else "yellow")
            for guess, count in enumerate(row)
        )
        table.add_row(Text(names[truth]), *cells)
    return table


def _mix_ups(names: list[str], evaluation: Evaluation) -> Table:
    counts = evaluation.confusion
    errors = counts - np.diag(counts.diagonal())
    table = _table()
    table.add_column("True", overflow="fold")
    table.add_column("Predicted", overflow="fold")
    table.add_column("Rows", justify="right")
    table.add_column("Of class", justify="right")
    for cell in np.argsort(-errors, axis=None, kind="stable")[:_TOP_MIX_UPS]:
        truth, guess = divmod(int(cell), len(names))
        if count := errors[truth, guess]:
            share = f"{count / counts[truth].sum():.0%}"
            table.add_row(Text(names[truth]), Text(names[guess]), f"{count:,}", share)
    return table


def _answer(result: TuneResult) -> dict[str, str | Text]:
    metric, evaluation = metric_named(result.metric), result.evaluation
    guess = "mean" if isinstance(evaluation, Residuals) else "largest class"
    # A table's few candidates gain less by the choice than they lose by a fold's fewer rows.
    is_searched = len(result.candidates) > 1 and "view" not in result.best_params
    optimism = ", optimistic as the best of many" * is_searched
    facts: dict[str, str | Text] = {
        "Best": Text(describe(result.best.title, result.best_params), "bold")
    }
    if result.blend:
        facts["Best"] = Text(f"A blend of {len(result.blend)} models", "bold")
        for number, member in enumerate(result.blend, 1):
            named = describe(member.candidate.title, member.candidate.params)
            facts[f"  Member {number}"] = f"{member.weight:.0%} {named}"
    if result.selected_features:
        facts["Selected"] = listed(result.selected_features, _TOP_FEATURES)
    facts["Cross-validated"] = f"{metric.text(result.cv_score)} {metric.title}{optimism}"
    if result.nested_score is not None:
        facts["Nested"] = Text.assemble(
            (metric.text(result.nested_score), "bold"),
            f" {metric.title}; SD {metric.figure(result.nested_spread or 0)} over the outer folds",
        )
    name, interval = evaluation.source.capitalize(), metric.interval(result.test_interval)
    if isinstance(evaluation, Residuals):
        name = "All folds at once" if evaluation.source == "cross-validation" else name
        rows = counted(len(evaluation.truth), "row")
        facts[name] = f"{scores_text(evaluation.scores)} on {rows}{interval}"
    elif result.test_score is not None:
        counts = evaluation.confusion
        errors = counted(int(counts.sum() - counts.trace()), "error")
        facts[name] = Text.assemble(
            (metric.text(result.test_score), "bold"),
            f" {metric.title}; {errors} in {counted(int(counts.sum()), 'row')}{interval}",
        )
    if (linear := result.reference) and linear.score is not None:
        sample = f" on a sample of {linear.n_rows:,} rows" * (linear.n_rows < result.n_samples)
        facts["Linear model"] = f"{metric.text(linear.score)}, cross-validated{sample}"
    return facts | {
        "Baseline": f"the {guess} alone gives {metric.text(result.baseline)}",
        "Time": duration(sum(result.timings.values())),
    }
