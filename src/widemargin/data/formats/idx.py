"""IDX, the format of MNIST: two zero bytes, a type, a rank, the sizes, then big-endian values."""

import math
import re
import struct
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.data.formats import IDX_START
from widemargin.data.formats.dense import array_dataset
from widemargin.data.records import Dataset, ReadOptions
from widemargin.data.source import Source, open_source
from widemargin.errors import InputError

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}
_PACKED = re.compile(r"\.(gz|bz2|xz|zip)$")


def read(source: Source, options: ReadOptions) -> Dataset:
    samples = parse_idx(source)
    if options.labels or options.labels_only:
        return array_dataset(source, options, samples)
    beside = _labels_beside(source.path)
    if beside is None:
        return array_dataset(source, options, samples, notes=("No labels lie beside the images.",))
    labels = parse_idx(open_source(beside))
    return array_dataset(source, options, samples, labels, (f"The labels are in {beside.name}.",))


def parse_idx(source: Source) -> NDArray[Any]:
    """The array in an IDX file."""
    data = source.data
    if not IDX_START.match(data) or len(data) < (start := 4 + 4 * data[3]):
        raise InputError(f"{source}: has no whole IDX header. Download or copy it again.")
    shape = struct.unpack_from(f">{data[3]}I", data, 4)
    dtype = np.dtype(_TYPES[data[2]])
    stated, present = math.prod(shape) * dtype.itemsize, len(data) - start
    if stated != present or stated == 0:
        raise InputError(
            f"{source}: the IDX header claims {' x '.join(map(str, shape))} values, or "
            f"{stated:,} bytes, and {present:,} bytes follow it. The file is truncated or "
            "damaged: download or copy it again."
        )
    return np.frombuffer(data, dtype, offset=start).reshape(shape).astype(dtype.newbyteorder("="))


def _labels_beside(images: Path) -> Path | None:
    """train-labels-idx1-ubyte for train-images-idx3-ubyte, each compressed or not."""
    before, found, after = _PACKED.sub("", images.name).rpartition("images")
    name = before + "labels" + re.sub(r"idx\d", "idx1", after)
    paths = (images.with_name(name + suffix) for suffix in ("", ".gz", ".bz2", ".xz", ".zip"))
    return next((path for path in paths if found and path.is_file()), None)
