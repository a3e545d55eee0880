"""Whatever is done to a file, reading it gives a sound dataset or an InputError."""

import gzip
import io
import random
import struct

import numpy as np
import pandas as pd
import pytest

from widemargin.errors import InputError
from widemargin.io.dataset import read_dataset, read_like

PIECES = [*(bytes([byte]) for byte in b',;\t "\n\r:#.-e09a\0\xff'), b"nan", b"", b"9" * 30]


def samples():
    np.save(array := io.BytesIO(), np.eye(3))
    np.savez(arrays := io.BytesIO(), X=np.eye(3), y=["a", "b", "a"])
    frame = pd.DataFrame({"a": [1.5, 2], "y": ["p", "q"]})
    frame.to_excel(book := io.BytesIO(), index=False)
    return {
        "csv": b'id,a,b,label\n1,1.5,2,"x y"\n2,3,4,z\n3,5,6,z\n',
        "semicolons": b"Title\n1,5;2;0\n3,25;4;1\n",
        "spaces": b"# a b\n1 2\n3 4\n",
        "libsvm": b"+1 1:0.5 3:2\n-1 2:-1\n",
        "gzip": gzip.compress(b"1,2\n3,4\n", mtime=0),
        "idx": struct.pack(">4B2I", 0, 0, 8, 2, 2, 3) + bytes(6),
        "npy": array.getvalue(),
        "npz": arrays.getvalue(),
        "parquet": frame.to_parquet(),
        "xlsx": book.getvalue(),
    }


SAMPLES = samples()


def damage(data, generator):
    for _ in range(generator.randint(1, 4)):
        at, piece = generator.randrange(len(data) + 1), generator.choice(PIECES)
        data = data[:at] + piece + data[at + generator.choice([0, len(piece), len(piece), 7]) :]
    return data


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_files(save, name):
    generator = random.Random(0)
    layout = read_dataset(save(SAMPLES[name])).layout
    for attempt in range(150):
        path = save(damage(SAMPLES[name], generator))
        try:
            if attempt % 3:
                dataset = read_dataset(path, transpose=attempt % 9 == 1)
            else:
                dataset = read_like(path, layout)
        except InputError as error:
            message = str(error)
        else:
            assert dataset.X.dtype == object or not np.isinf(dataset.X.max())
            assert dataset.y is None or len(dataset.y) == dataset.X.shape[0]
            continue
        assert message.startswith(str(path))
