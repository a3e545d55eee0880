"""Results as tables for the terminal."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from widemargin.cli.terminal import console, print_message, printable
from widemargin.data.phrases import listed
from widemargin.report.calibration import Calibration
from widemargin.report.confusion import Confusion
from widemargin.report.notation import counted, percent, scores_text, setting
from widemargin.report.summary import Summary
from widemargin.tuning.result import Candidate, Decision, Params, Residuals, TuneResult

_TOP_CANDIDATES = 3
_TOP_MIX_UPS = 5
_LARGEST_MATRIX = 30
_TOP_FEATURES = 10
_THRESHOLDS = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9)

Parts = Iterator[RenderableType]


def describe(title: str, params: Params) -> str:
    """Such as `RBF SVM, C=8 gamma=0.125 scale=range`."""
    return f"{title}, {_settings(params)}"


def print_facts(facts: Mapping[str, str | Text]) -> None:
    """Print names and values in two columns. Long values are left whole, for copying."""
    width = max(map(len, facts)) + 2
    for name, value in facts.items():
        shown = value if isinstance(value, Text) else printable(value)
        console().print(Text.assemble((name.ljust(width), "cyan"), shown), soft_wrap=True)


def print_result(result: TuneResult, warnings: Sequence[str]) -> None:
    """In the report's order. The warnings go to standard error."""
    out, summary = console(), Summary(result)

    def show(*sections: Parts) -> None:
        for parts in filter(None, map(list, sections)):
            out.print()
            for part in parts:
                out.print(part)

    show(_scores(summary))
    for warning in warnings:
        print_message("Warning", warning)
    show(_columns(summary), _thresholds(summary), _certainty(summary))
    show(_mistakes(summary, out.width), _search(summary))


def _settings(params: Params, omit: frozenset[str] = frozenset()) -> str:
    shown = (name for name in params if name not in {"family", "kernel", "image", *omit})
    return " ".join(f"{name}={setting(params[name])}" for name in shown)


def _table(*, left: Sequence[str] = (), right: Sequence[str] = ()) -> Table:
    """With the headings of its first columns, by their alignment."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in left:
        table.add_column(heading, overflow="fold")
    for heading in right:
        table.add_column(Text(heading), justify="right")
    return table


def _prose(*sentences: str, heading: str = "") -> Text:
    text = printable(" ".join(filter(None, sentences)))
    return Text.assemble((printable(heading), "bold"), " " * bool(heading and text), text)


def _scores(summary: Summary) -> Parts:
    yield _prose(heading=summary.headline)
    yield _prose(f"A model of {summary.subject}.", summary.meaning, summary.typical_error)
    grid = Table.grid(padding=(0, 2))
    grid.add_column(style="cyan")
    grid.add_column(style="bold", justify="right", no_wrap=True)
    grid.add_column()
    for score in summary.scores:
        grid.add_row(score.name, score.value, score.detail)
    yield grid


def _columns(summary: Summary) -> Parts:
    if not summary.leading_columns:
        return
    has_effects = any(column.effect for column in summary.leading_columns)
    table = _table(left=["Columns that matter"], right=["Importance"])
    table.add_column(Text(summary.mean_prediction if has_effects else ""), overflow="fold")
    for column in summary.leading_columns:
        share = percent(summary.share_of_importance(column.importance))
        table.add_row(printable(column.name), share, printable(summary.action(column)))
    yield table


def _thresholds(summary: Summary) -> Parts:
    if summary.rule:
        yield _prose(summary.rule, summary.rule_outcome, heading="Decision.")
    if (decision := summary.result.decision) and decision.table:
        yield _prose("At other thresholds, in cross-validation:")
        yield _threshold_table(decision)


def _threshold_table(decision: Decision) -> Table:
    table = _table(right=["Threshold", "Found", "Missed", "False alarms", "Recall", "Precision"])
    for each in decision.table:
        if (is_chosen := each.threshold == decision.threshold) or each.threshold in _THRESHOLDS:
            table.add_row(
                "> " * is_chosen + setting(each.threshold),
                *map(counted, (each.found, each.missed, each.false_alarms)),
                *map(percent, (each.recall, each.precision)),
                style="bold green" if is_chosen else None,
            )
    return table


def _certainty(summary: Summary) -> Parts:
    if calibration := Calibration.of(summary.result):
        yield _prose(calibration.verdict, heading="Calibration.")
    elif summary.coverage:
        yield _prose(summary.coverage, heading="Uncertainty.")


def _mistakes(summary: Summary, width: int) -> Parts:
    evaluation = summary.result.evaluation
    if isinstance(evaluation, Residuals):
        yield _prose(
            f"{scores_text(evaluation.scores)} on {summary.unseen_rows}.", heading="Errors."
        )
        return
    confusion = Confusion([printable(name) for name in evaluation.classes], evaluation.confusion)
    errors = f"{counted(confusion.n_errors, 'error')} in {counted(confusion.n_rows, 'row')}."
    widths = np.maximum([*map(cell_len, confusion.classes)], len(str(confusion.counts.max())))
    if len(widths) <= _LARGEST_MATRIX and np.sum(widths + 2) + widths.max() <= width:
        yield _prose(errors, "True down, predicted across:", heading="Confusion matrix.")
        yield _matrix(confusion)
    elif confusion.n_errors:
        yield _prose(errors, "Commonest confusions:", heading="Mistakes.")
        table = _table(left=["True", "Predicted"], right=["Rows"])
        for each in confusion.mix_ups()[:_TOP_MIX_UPS]:
            table.add_row(each.label, each.predicted, counted(each.n_rows))
        yield table
    else:
        yield _prose(errors, heading="Mistakes.")


def _matrix(confusion: Confusion) -> Table:
    table = _table(right=["", *confusion.classes])
    for truth, row in enumerate(confusion.counts):
        cells = (
            Text(str(count), "dim" if count == 0 else "green" if guess == truth else "yellow")
            for guess, count in enumerate(row)
        )
        table.add_row(Text(confusion.classes[truth], "bold"), *cells)
    return table


def _search(summary: Summary) -> Parts:
    """The few best candidates. The report has them all."""
    result, metric = summary.result, summary.metric
    finalists = [c for c in result.candidates if c.fold_scores and c.n_rows == result.best.n_rows]
    one_scale = len({candidate.params.get("scale") for candidate in finalists}) == 1
    shown = [(f"{member.weight:.0%}", member.candidate) for member in result.blend]
    shown = shown or [(str(rank), each) for rank, each in enumerate(finalists[:_TOP_CANDIDATES], 1)]

    yield _prose(summary.search, heading="Search.")
    table = _table(
        left=["Weight" if result.blend else "#", "Model", "Settings"], right=[metric.heading]
    )
    for place, candidate in shown:
        settings = _settings(candidate.params, frozenset({"scale"} if one_scale else ()))
        status = f" ({candidate.status})" * (candidate.status != "scored")
        table.add_row(
            place, candidate.title, settings + status, metric.figure(candidate.score or 0)
        )
    yield table
    if result.selected_features:
        yield _prose(f"Selected: {listed(result.selected_features, _TOP_FEATURES)}")
    yield from _failures([c for c in result.candidates if c.status == "failed"])


def _failures(failed: list[Candidate]) -> Iterator[Text]:
    """One line for each reason."""
    for reason, group in groupby(sorted(failed, key=lambda c: c.reason), lambda c: c.reason):
        first, *rest = group
        others = f" and {len(rest)} more" if rest else ""
        yield Text(
            printable(f"Failed: {describe(first.title, first.params)}{others}. {reason}"), "yellow"
        )
