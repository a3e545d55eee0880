"""Prints the benchmarks' results as Markdown."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

from widemargin import show_config


def describe_machine() -> None:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    print(f"{'processor':<16}{next(names, platform.processor())}")
    show_config()
    peers = ("scikit-learn-intelex", "libsvm-official", "faiss-cpu")
    print(f"{'peers':<16}{', '.join(f'{name} {version(name)}' for name in peers)}", flush=True)


def print_header(names: Sequence[str]) -> None:
    print()
    print_row(names)
    print_row(["---"] * len(names))


def print_row(values: Sequence[str]) -> None:
    print(f"| {' | '.join(values)} |", flush=True)
