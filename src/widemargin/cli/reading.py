"""Read a command's data files, and say what was decided about them."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_message
from widemargin.io.dataset import Dataset, Layout, read_dataset, read_like


@dataclass(frozen=True)
class DataFile:
    path: Path
    labels: Path | None = None
    label_column: str | None = None
    ignore: Sequence[str] | None = None
    encoding: str = "utf-8"
    transpose: bool = False

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `read_dataset` that differ from its defaults."""
        options = {
            "labels": self.labels and str(self.labels),
            "label_column": self.label_column,
            "ignore": self.ignore or None,
            "encoding": None if self.encoding == "utf-8" else self.encoding,
            "transpose": self.transpose or None,
        }
        return {name: value for name, value in options.items() if value is not None}

    def read(self, like: Layout | None = None) -> Dataset:
        with progress_bar() as show:
            show(f"Reading {self.path.name}", None)
            if like is None:
                data = read_dataset(self.path, **self.options)
            else:
                data = read_like(self.path, like, **self.options)
        for note in data.notes:
            print_message("Note", f"{self.path.name}: {note}")
        return data
