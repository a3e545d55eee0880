"""Arrays from untrusted bytes."""

import io
import math
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray


def parse_npy(data: bytes) -> NDArray[Any]:
    """The array in .npy bytes. Raises ValueError, before allocating, if the header lies."""
    file = io.BytesIO(data)
    try:
        first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if first_version else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(file)
    except (SyntaxError, TokenError, TypeError) as error:
        raise ValueError("its header cannot be read") from error
    if dtype.kind not in "biufSU" or dtype.itemsize == 0:
        raise ValueError(f"it holds values of type {dtype}, which are not plain numbers or text")
    stated, present = math.prod(shape) * dtype.itemsize, len(data) - file.tell()
    if stated != present or min(shape, default=0) < 0:
        raise ValueError(f"its header claims {stated:,} bytes of data, but {present:,} follow")
    array = np.frombuffer(data, dtype, offset=file.tell())
    array = array.reshape(shape, order="F" if fortran_order else "C")
    return array.astype(dtype.newbyteorder("="))
