"""Read a command's data files, and say what was decided about them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from widemargin.cli.progress import progress_bar
from widemargin.cli.terminal import print_message
from widemargin.data.batches import text_batches
from widemargin.data.dataset import contents, read_file
from widemargin.data.fields import Overrides
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import holds_pictures, open_source

_COLUMNS = ("groups", "weights", "ignore", "categorical", "numeric", "text", "date", "missing")


@dataclass(frozen=True)
class DataFile:
    """A file, and the options that say how to read it."""

    path: Path
    labels: Path | None = None
    label_column: Sequence[str] | None = None
    ignore: Sequence[str] | None = None
    encoding: str = "utf-8"
    transpose: bool = False
    image: tuple[int, ...] | None = None
    picture_fit: str | None = None
    groups: str | None = None
    categorical: Sequence[str] | None = None
    numeric: Sequence[str] | None = None
    text: Sequence[str] | None = None
    date: Sequence[str] | None = None
    missing: Sequence[str] | None = None
    weights: str | None = None
    sheet: str | None = None
    test: Path | None = None
    """The file that goes with this training file."""

    def options(self, data: Dataset) -> dict[str, object]:
        """The arguments with which `read_dataset` gives the same data, less its defaults."""
        named = list(dict.fromkeys(self.label_column or ()))
        by_test = self.test and not self.labels and data.layout.label_name
        options: dict[str, object] = {
            "labels": self.labels and str(self.labels),
            "label_column": named[0] if len(named) == 1 else named or by_test,
            **{name: getattr(self, name) for name in (*_COLUMNS, "sheet", "transpose")},
            "encoding": self.encoding != "utf-8" and self.encoding,
        }
        if self.path.is_dir():
            options |= {"image": self.image, "picture_fit": self.picture_fit}
        return {name: value for name, value in options.items() if value}

    def _read_options(self, like: Layout | None) -> ReadOptions:
        is_folder = like is None and self.path.is_dir()
        columns = {name: getattr(self, name) for name in _COLUMNS}
        return ReadOptions(
            columns=Overrides.of(label=self.label_column, **columns),
            labels=self.labels,
            encoding=self.encoding,
            sheet=self.sheet,
            transpose=self.transpose,
            image=self.image if is_folder else None,
            picture_fit=self.picture_fit if is_folder else None,
            like=like,
            test_names=self._test_names,
        )

    def _test_names(self) -> list[str] | None:
        if not (self.test and self.test.is_file()) or holds_pictures(self.test):
            return None
        found = contents(
            open_source(self.test, self.encoding), ReadOptions(transpose=self.transpose)
        )
        return None if isinstance(found, Dataset) else found.names

    def read(self, like: Layout | None = None) -> Dataset:
        with progress_bar() as show:
            show(f"Reading {self.path.name}", None)
            data = read_file(self.path, self._read_options(like))
        self._tell(data.notes)
        return data

    def batches(self, like: Layout) -> Iterator[Dataset]:
        """The rows of a file to predict. Those of a long text file come a part at a time."""
        told: set[str] = set()
        is_whole, options = True, self._read_options(like)
        if self.path.is_file() and not (self.labels or self.transpose or holds_pictures(self.path)):
            for batch in text_batches(self.path, options):
                self._tell(note for note in batch.notes if note not in told)
                told.update(batch.notes)
                is_whole = False
                yield batch
        if is_whole:
            whole = read_file(self.path, options)
            self._tell(whole.notes)
            yield whole

    def _tell(self, notes: Iterable[str]) -> None:
        for note in notes:
            print_message("Note", f"{self.path.name}: {note}")
