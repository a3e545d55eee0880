"""Times widemargin beside its peers, and prints Markdown tables. Run it on an idle machine."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from chart import draw
from claims import CLAIMS, print_claims
from contenders import OURS
from race import Outcome, race
from tables import describe_machine, print_header, print_row
from timing import compile_bytecode
from workloads import EVERYDAY, HEADLINE

_COLUMNS = (
    "Workload", "Ours (s)", "Fastest peer (s)", "Ratio", "Spread", "Target", "With AVX2",
    "Its target", "Peak MB", "Score (%)", "KKT gap",
)  # fmt: skip


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="workloads or claims to run; the default is all")
    parser.add_argument("--quick", action="store_true", help="a few workloads, once each")
    parser.add_argument("--all-peers", action="store_true", help="run the slow peers too")
    parser.add_argument("--chart", type=Path, help="draw the headline ratios to this file")
    options = parser.parse_args()

    def is_wanted(name: str, group: str, is_quick: bool = False) -> bool:
        if options.names:
            return name in options.names or group in options.names
        return is_quick or not options.quick

    compile_bytecode()
    describe_machine()
    for group, workloads in [("headline", HEADLINE), ("everyday", EVERYDAY)]:
        repeats = 3 if group == "headline" and not options.quick else 1
        outcomes = print_outcomes(
            outcome
            for workload in workloads
            if is_wanted(workload.name, group, workload.is_quick)
            for outcome in race(
                workload, repeats=repeats, all_peers=options.all_peers, avx2=repeats > 1
            )
        )
        if options.chart and group == "headline":
            draw(outcomes, options.chart)

    print_claims([measure for measure in CLAIMS if is_wanted(measure.__name__, "claims")])


def print_outcomes(outcomes: Iterable[Outcome]) -> list[Outcome]:
    printed: list[Outcome] = []
    for outcome in outcomes:
        if not printed:
            print_header(_COLUMNS)
        print_row(cells(outcome))
        printed.append(outcome)
    return printed


def _against(ratio: float, target: float | None) -> str:
    return "" if target is None else f"{target:g}{' MISSED' * (ratio < target)}"


def cells(outcome: Outcome) -> list[str]:
    peer, avx2 = outcome.peer, "widemargin (AVX2)"
    runs = [outcome.first_runs.get(library) for library in (OURS, peer)]
    bound = "" if outcome.seconds[peer] else "over "
    return [
        outcome.name,
        f"{outcome.time(OURS):.3g}",
        f"{bound}{outcome.time(peer):.3g} ({peer})",
        f"{bound}{outcome.ratio():.3g}",
        "{:.3g} to {:.3g}".format(*outcome.spread()),
        _against(outcome.ratio(), outcome.target),
        f"{bound}{outcome.ratio(avx2):.3g}" if avx2 in outcome.seconds else "",
        _against(outcome.ratio(avx2), outcome.avx2_target) if avx2 in outcome.seconds else "",
        " / ".join(f"{run.megabytes:,.0f}" for run in runs if run),
        " / ".join(f"{100 * run.score:.2f}" for run in runs if run),
        " / ".join(f"{run.gap:.2g}" for run in runs if run and run.gap is not None),
    ]


if __name__ == "__main__":
    main()
