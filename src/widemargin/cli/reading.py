"""Read a command's data files, and say what was decided about them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_message
from widemargin.engine.rows import is_sparse
from widemargin.io.dataset import Dataset, Layout, read_dataset, read_like
from widemargin.io.pictures.layout import framed, parse_fit
from widemargin.tuning.choices import Choices
from widemargin.tuning.image_shape import guess_image_shape
from widemargin.tuning.problem import Problem, pose_problem


@dataclass(frozen=True)
class DataFile:
    path: Path
    labels: Path | None = None
    label_column: str | None = None
    ignore: Sequence[str] | None = None
    encoding: str = "utf-8"
    transpose: bool = False
    image: tuple[int, ...] | None = None
    picture_fit: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `read_dataset` that differ from its defaults."""
        options: dict[str, Any] = {
            "labels": self.labels and str(self.labels),
            "label_column": self.label_column,
            "ignore": self.ignore or None,
            "encoding": None if self.encoding == "utf-8" else self.encoding,
            "transpose": self.transpose or None,
        }
        if self.path.is_dir():
            options |= {"image": self.image, "picture_fit": self.picture_fit}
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

    def pose(self, choices: Choices, task: str | None) -> tuple[Dataset, Problem]:
        """Read training data. Its layout can then read pictures, if its rows are images."""
        parse_fit(self.picture_fit)
        data = self.read()
        image = data.layout.image_shape if self.path.is_dir() else self.image
        problem = pose_problem(data.X, data.y, choices, str(self.path), task=task, image=image)
        shape = image or data.layout.image_shape or guess_image_shape(problem.X)
        shape = None if is_sparse(problem.X) else shape
        return replace(
            data, layout=framed(data.layout, problem.X, shape, self.picture_fit)
        ), problem
