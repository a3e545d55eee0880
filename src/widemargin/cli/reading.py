"""Read a command's data files, and say what was decided about them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from widemargin.cli.startup import end_start_up
from widemargin.cli.terminal import print_message, progress_bar
from widemargin.data.batches import text_batches
from widemargin.data.dataset import contents, read_file
from widemargin.data.fields import Overrides
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import holds_pictures, open_source

_COLUMNS = ("groups", "weights", "ignore", "categorical", "numeric", "text", "date", "missing")


class DataFile:
    """A file, and the flags that say how to read it. A training file may have a `test` file."""

    def __init__(
        self, path: Path, labels: Path | None = None, test: Path | None = None, **flags: Any
    ) -> None:
        end_start_up()
        self._path, self._test, self._told = path, test, set[str]()
        whole = ("sheet", "transpose", "encoding", *("image", "picture_fit") * path.is_dir())
        self._given = {name: flags[name] for name in (*_COLUMNS, *whole) if flags.get(name)}
        self._named = list(dict.fromkeys(flags.get("label_column") or ()))
        columns = Overrides.of(label=self._named, **{name: flags.get(name) for name in _COLUMNS})
        own = {name: value for name, value in self._given.items() if name in whole}
        self._options = ReadOptions(columns, labels, test_names=self._test_names, **own)

    def arguments(self, data: Dataset) -> dict[str, object]:
        """Those with which `read_dataset` gives the same data, less its defaults."""
        named, labels = self._named, self._options.labels
        by_test = self._test and not labels and data.layout.label_name
        label = named[0] if len(named) == 1 else named or by_test
        given = {"labels": labels and str(labels), "label_column": label, **self._given}
        return {n: v for n, v in given.items() if v and (n, v) != ("encoding", "utf-8")}

    def read(self, like: Layout | None = None) -> Dataset:
        with progress_bar() as show:
            show(f"Reading {self._path.name}", None)
            data = read_file(self._path, replace(self._options, like=like))
        return self._noted(data)

    def batches(self, like: Layout) -> Iterator[Dataset]:
        """The rows of a file to predict. Those of a long text file come a part at a time."""
        path, options, batch = self._path, replace(self._options, like=like, picture_fit=None), None
        if path.is_file() and not (options.labels or options.transpose or holds_pictures(path)):
            for batch in text_batches(path, options):
                yield self._noted(batch)
        if batch is None:
            yield self._noted(read_file(path, options))

    def _test_names(self) -> list[str] | None:
        if not (self._test and self._test.is_file()) or holds_pictures(self._test):
            return None
        source = open_source(self._test, self._options.encoding)
        found = contents(source, ReadOptions(transpose=self._options.transpose))
        return None if isinstance(found, Dataset) else found.names

    def _noted(self, data: Dataset) -> Dataset:
        for note in (each for each in data.notes if each not in self._told):
            print_message("Note", f"{self._path.name}: {note}")
        self._told.update(data.notes)
        return data
