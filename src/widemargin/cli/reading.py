"""Read a command's data files, and say what was decided about them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_message
from widemargin.engine.rows import is_sparse
from widemargin.io.batches import text_batches
from widemargin.io.dataset import read_dataset, read_like
from widemargin.io.pictures import holds_pictures
from widemargin.io.pictures.layout import framed, parse_fit
from widemargin.io.records import Dataset, Layout, Request
from widemargin.schema.fields import Overrides
from widemargin.tuning.choices import Choices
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
    groups: str | None = None

    @property
    def options(self) -> dict[str, Any]:
        """The arguments of `read_dataset` that differ from its defaults."""
        options: dict[str, Any] = {
            "labels": self.labels and str(self.labels),
            "label_column": self.label_column,
            "ignore": self.ignore or None,
            "groups": self.groups,
            "encoding": None if self.encoding == "utf-8" else self.encoding,
            "transpose": self.transpose or None,
        }
        if self.path.is_dir():
            options |= {"image": self.image, "picture_fit": self.picture_fit}
        return {name: value for name, value in options.items() if value is not None}

    @property
    def _request(self) -> Request:
        columns = Overrides.of(label=self.label_column, ignore=self.ignore)
        return Request(columns=columns, transpose=self.transpose)

    def read(self, like: Layout | None = None) -> Dataset:
        with progress_bar() as show:
            show(f"Reading {self.path.name}", None)
            if like is None:
                data = read_dataset(self.path, **self.options)
            else:
                data = read_like(self.path, like, self._request, self.labels, self.encoding)
        self._tell(data.notes)
        return data

    def batches(self, like: Layout) -> Iterator[Dataset]:
        """The rows of a file to predict. Those of a long text file come a part at a time."""
        told: set[str] = set()
        is_whole = True
        if self.path.is_file() and not (self.labels or self.transpose or holds_pictures(self.path)):
            request = replace(self._request, like=like)
            for batch in text_batches(self.path, request, like, self.encoding):
                self._tell(note for note in batch.notes if note not in told)
                told.update(batch.notes)
                is_whole = False
                yield batch
        if is_whole:
            whole = read_like(self.path, like, self._request, self.labels, self.encoding)
            self._tell(whole.notes)
            yield whole

    def _tell(self, notes: Iterable[str]) -> None:
        for note in notes:
            print_message("Note", f"{self.path.name}: {note}")

    def pose(self, choices: Choices, task: str | None) -> tuple[Dataset, Problem]:
        """Read training data. Its layout can then read pictures, if its rows are images."""
        parse_fit(self.picture_fit)
        data = self.read()
        image = data.layout.image_shape if self.path.is_dir() else self.image
        problem = pose_problem(
            data.X,
            data.y,
            choices,
            str(self.path),
            task=task,
            image=image,
            groups=data.groups,
            title=data.layout.feature_title,
        )
        shape = image or data.layout.image_shape or problem.apparent_image()
        shape = None if is_sparse(problem.X) else shape
        layout = framed(data.layout, problem.X, shape, self.picture_fit)
        return replace(data, layout=replace(layout, means=problem.means)), problem
