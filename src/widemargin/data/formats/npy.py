"""NumPy's .npy and .npz files. Nothing in them is ever unpickled."""

import io
import zipfile
from typing import Any

from numpy.typing import NDArray

from widemargin.data.arrays import parse_npy
from widemargin.data.formats.dense import array_dataset
from widemargin.data.phrases import listed, quoted
from widemargin.data.records import Dataset, ReadOptions
from widemargin.data.source import UNPACKING_ERRORS, Source
from widemargin.errors import InputError

_SAMPLE_NAMES = ("x", "data", "features", "images", "arr_0")
_LABEL_NAMES = ("y", "label", "labels", "target", "targets", "class", "arr_1")


def read(source: Source, options: ReadOptions) -> Dataset:
    if not source.members:
        return array_dataset(source, options, _load(source))

    # A file may hold a split: x_train and y_train, x_test and y_test.
    suffixes = ("", "_test" if options.like else "_train")
    members = {name.removesuffix(".npy").lower(): name for name in source.members}
    for suffix in suffixes:
        samples, labels = (
            next((members[name + suffix] for name in names if name + suffix in members), None)
            for names in (_SAMPLE_NAMES, _LABEL_NAMES)
        )
        if samples:
            break
    else:
        raise InputError(
            f"{source}: it is not clear which of the arrays {listed(list(members))} holds the "
            "samples. Save them with numpy.savez(path, X=..., y=...)."
        )
    note = f"The samples are the array {quoted(samples.removesuffix('.npy'))}"
    if labels is None or options.labels:
        return array_dataset(source, options, _load(source, samples), notes=(f"{note}.",))
    note += f", and the labels are {quoted(labels.removesuffix('.npy'))}."
    return array_dataset(source, options, _load(source, samples), _load(source, labels), (note,))


def _load(source: Source, member: str | None = None) -> NDArray[Any]:
    try:
        if member is None:
            return parse_npy(source.data)
        return parse_npy(zipfile.ZipFile(io.BytesIO(source.data)).read(member))
    except UNPACKING_ERRORS as error:
        which = "the array" if member is None else quoted(member)
        raise InputError(
            f"{source}: {which} cannot be read: {error}. Save it again as an array of numbers, "
            "or of str for text labels."
        ) from error
