"""Results as tables for the terminal."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np
from rich import box
from rich.cells import cell_len
from rich.console import RenderableType
from rich.table import Table
from rich.text import Text

from widemargin.cli.terminal import console, print_message, printable
from widemargin.data.grouping import grouped
from widemargin.data.phrases import counted, listed
from widemargin.report.notation import percent, scores_text, setting, settings
from widemargin.report.summary import Summary
from widemargin.tuning.result import Params, Residuals, TuneResult

_TOP_CANDIDATES, _TOP_MIX_UPS, _TOP_FEATURES = 3, 5, 10
_THRESHOLDS = (0.05, 0.1, 0.3, 0.5, 0.7, 0.9)

Parts = Iterator[RenderableType]


def describe(title: str, params: Params) -> str:
    """Such as `RBF SVM, C=8 gamma=0.125 scale=range`."""
    return f"{title}, {' '.join(settings(params, '='))}"


def table(sides: str, headings: Sequence[str], rows: Iterable[Sequence[str | Text]]) -> Table:
    """`sides` has < for each column that is set left, and > for each that is set right."""
    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for side, heading in zip(sides, map(printable, headings), strict=True):
        made.add_column(Text(heading), justify="left" if side == "<" else "right", overflow="fold")
    for row in rows:
        made.add_row(*(cell if isinstance(cell, Text) else printable(cell) for cell in row))
    return made


def print_facts(facts: Mapping[str, str]) -> None:
    """Print names and values in two columns. Long values are left whole, for copying."""
    out, width = console(), max(map(len, facts)) + 2
    for name, value in facts.items():
        out.print(Text.assemble((name.ljust(width), "cyan"), printable(value)), soft_wrap=True)


def print_result(result: TuneResult, warnings: Sequence[str]) -> None:
    """One target's result, in the report's order. The warnings go to standard error."""
    out, summary = console(), Summary(result)
    for section in (_scores, _columns, _thresholds, _certainty, _mistakes, _search):
        if parts := list(section(summary)):
            for part in ("", *parts):
                out.print(part)
        for warning in warnings if section is _scores else ():
            print_message("Warning", warning)


def _prose(heading: str, *sentences: str) -> Text:
    text = printable(" ".join(filter(None, sentences)))
    return Text.assemble((printable(heading), "bold"), " " * bool(heading and text), text)


def _scores(summary: Summary) -> Parts:
    yield _prose(summary.headline)
    yield _prose("", f"A model of {summary.subject}.", summary.meaning)
    grid = Table.grid(padding=(0, 2))
    for name, value, detail in summary.scores:
        grid.add_row(Text(name, "cyan"), Text(value, "bold", justify="right"), printable(detail))
    yield grid


def _columns(summary: Summary) -> Parts:
    if rows := summary.leading_columns:
        effects = summary.mean_prediction * any(column.effect for column in summary.columns)
        yield table("<><", ["Columns that matter", "Importance", effects], rows)


def _thresholds(summary: Summary) -> Parts:
    if summary.rule:
        yield _prose("Decision.", summary.rule)
    if (decision := summary.result.decision) and decision.table:
        yield "At other thresholds, in cross-validation:"
        rows = (
            (
                "> " * (each.threshold == decision.threshold) + setting(each.threshold),
                *(f"{count:,}" for count in (each.found, each.missed, each.false_alarms)),
                *map(percent, (each.recall, each.precision)),
            )
            for each in decision.table
            if each.threshold in (decision.threshold, *_THRESHOLDS)
        )
        headings = "Threshold", "Found", "Missed", "False alarms", "Recall", "Precision"
        yield table(">>>>>>", headings, rows)


def _certainty(summary: Summary) -> Parts:
    if summary.calibration:
        yield _prose("Calibration.", summary.calibration.verdict)
    elif summary.coverage:
        yield _prose("Uncertainty.", summary.coverage)


def _mistakes(summary: Summary) -> Parts:
    if isinstance(evaluation := summary.result.evaluation, Residuals):
        yield _prose("Errors.", f"{scores_text(evaluation.scores)} on {summary.unseen_rows}.")
    if not (confusion := summary.confusion):
        return
    errors = f"{counted(confusion.n_errors, 'error')} in {counted(confusion.n_rows, 'row')}."
    names = [printable(name) for name in confusion.classes]
    widths = np.maximum([*map(cell_len, names)], len(str(confusion.counts.max())))
    if confusion.fits_a_table and np.sum(widths + 2) + widths.max() <= console().width:
        yield _prose("Confusion matrix.", errors, "True down, predicted across:")
        styles = np.where(confusion.counts, np.where(np.eye(len(names)), "green", "yellow"), "dim")
        rows = (
            [Text(name, "bold"), *map(Text, map(str, counts), own)]
            for name, counts, own in zip(names, confusion.counts, styles.tolist(), strict=True)
        )
        yield table(">" * (len(names) + 1), ["", *names], rows)
        return
    yield _prose("Mistakes.", errors, "Commonest confusions:" * bool(confusion.n_errors))
    if mix_ups := [(*pair, f"{count:,}") for *pair, count in confusion.mix_ups()[:_TOP_MIX_UPS]]:
        yield table("<<>", ["True", "Predicted", "Rows"], mix_ups)


def _search(summary: Summary) -> Parts:
    """The few best candidates. The report has them all."""
    result, metric = summary.result, summary.metric
    finalists = [each for each in summary.scored if each.n_rows == result.best.n_rows]
    scales = {candidate.params.get("scale") for candidate in finalists}
    shown = [(f"{member.weight:.0%}", member.candidate) for member in result.blend]
    shown = shown or [(str(rank), each) for rank, each in enumerate(finalists[:_TOP_CANDIDATES], 1)]
    rows = []
    for place, each in shown:
        own = {name: v for name, v in each.params.items() if name != "scale" or len(scales) > 1}
        text = " ".join(settings(own, "=")) + f" ({each.status})" * (each.status != "scored")
        rows.append((place, each.title, text, metric.figure(each.score or 0)))
    yield _prose("Search.", summary.search)
    headings = "Weight" if result.blend else "#", "Model", "Settings", metric.heading
    yield table("<<<>", headings, rows)
    if result.selected_features:
        yield _prose("", f"Selected: {listed(result.selected_features, _TOP_FEATURES)}")
    failed = (each for each in result.candidates if each.status == "failed")
    for reason, (first, *rest) in grouped(failed, lambda each: each.reason).items():
        others = f" and {len(rest)} more" * bool(rest)
        yield _prose("Failed:", f"{describe(first.title, first.params)}{others}.", reason)
