"""Whatever is done to a file, reading it gives a sound dataset or an InputError."""

import gzip
import io
import random
import struct

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from later_files import read_like
from scipy import sparse

from widemargin.data.dataset import read_dataset
from widemargin.errors import InputError

PIECES = [*(bytes([byte]) for byte in b',;\t "\n\r:#.-e09a\0\xff'), b"nan", b"", b"9" * 30]


def samples():
    np.save(array := io.BytesIO(), np.eye(3))
    np.savez(arrays := io.BytesIO(), X=np.eye(3), y=["a", "b", "a"])
    sparse.save_npz(matrix := io.BytesIO(), sparse.eye_array(3).tocsr())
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
        "sparse": matrix.getvalue(),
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


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("csv", "webencodings.decode"),
        ("parquet", "pyarrow.parquet.ParquetFile"),
        ("sparse", "scipy.sparse.load_npz"),
        ("xlsx", "widemargin.data.formats.workbook._formula_notes"),
    ],
)
def test_a_library_that_is_called_wrongly_is_not_blamed_on_the_file(
    save, monkeypatch, name, function
):
    monkeypatch.setattr(function, lambda: None)
    with pytest.raises(TypeError):
        read_dataset(save(SAMPLES[name]))


def test_a_parquet_file_whose_pandas_metadata_has_another_form(save):
    table = pa.table({"a": [1, 2], "y": [0, 1]}).replace_schema_metadata({"pandas": "[1]"})
    pa.parquet.write_table(table, file := io.BytesIO())
    assert read_dataset(save(file.getvalue())).y.tolist() == [0, 1]
