"""Each parser of ours as a function of bytes, with sound inputs to start from.

A target raises InputError for input that it refuses. Any other exception is a fault.
"""

import gzip
import io
import sqlite3
import struct
import warnings
import zipfile
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import numpy as np
from saved_models import QUERIES

from widemargin import load_model
from widemargin.compat.grid import read_log
from widemargin.compat.model import read_libsvm_model
from widemargin.compat.predict import predict
from widemargin.compat.scale import read_ranges, scaled_lines
from widemargin.compat.text import read_examples
from widemargin.data.batches import text_batches
from widemargin.data.dataset import read_dataset, read_file
from widemargin.data.fields import Overrides
from widemargin.data.frames import apply_schema, infer_table
from widemargin.data.predictions import like_sample, write_csv
from widemargin.data.records import ReadOptions
from widemargin.errors import InputError
from widemargin.search.checkpoint import Checkpoint

TABLE = b'id,a,b,kind,label\n1,1.5,2,red,"x y"\n2,3,?,blue,z\n3,5,6,red,z\n'
DRESSED = b"a;b;kind;label\n1.234,5 %;31.01.2024;TRUE;$1\n-2 %;01.02.2024 18:00;false;$2\n"
ROWS = b"+1 1:0.5 3:2\n-1 2:-1 # remark\n"
# A zip's checksums would turn nearly every change away, so its members are joined by this instead.
SEAM = b"\n--\n"
_SPARSE_MEMBERS = ("format", "shape", "data", "indices", "indptr")
_CHECKPOINTS = [path.read_bytes() for path in sorted(Path(__file__).parents[1].glob("search/*.db"))]


def _saved(content, path):
    path.write_bytes(content)
    return path


@cache
def _layout(content, folder):
    return read_dataset(_saved(content, folder / "sound")).layout


def _as_data(path, *sound_files):
    for sound in sound_files:
        with suppress(InputError):
            read_file(path, ReadOptions(like=(layout := _layout(sound, path.parent))))
            list(text_batches(path, ReadOptions(like=layout)))
    data = read_dataset(path)
    assert data.y is None or len(data.y) == data.X.shape[0]


def table(path):
    with suppress(InputError):
        read_dataset(path, transpose=True)
    with suppress(InputError):
        predictions = [({"prediction": np.array(["z", "x", "z"])}, None)]
        write_csv(like_sample(predictions, path, "utf-8"), io.StringIO())
    _as_data(path, TABLE, DRESSED)


def records(path):
    """JSON Lines and ARFF."""
    _as_data(path, TABLE, DRESSED)


def cells(path):
    """The lines of the input as one column, under each kind and in a later table."""
    column = path.read_bytes().decode(errors="replace").split("\n")
    rows = np.array([[cell, "1"] for cell in column], object)
    for option in ("categorical", "numeric", "text", "date"):
        with suppress(InputError):
            table, _ = infer_table(rows, Overrides.of(**{option: 1}))
            np.asarray(apply_schema(rows[::-1], table.schema))
    assert len(np.asarray(infer_table(rows, Overrides())[0])) == len(column)


def sparse_matrix(path):
    members = zip(_SPARSE_MEMBERS, path.read_bytes().split(SEAM), strict=False)
    with zipfile.ZipFile(path, "w") as archive:
        for name, member in members:
            archive.writestr(f"{name}.npy", member)
    X = read_dataset(path).X
    assert X.shape[0] > 0


def libsvm_text(path):
    with suppress(InputError):
        read_examples(path)
    _as_data(path, ROWS)


def arrays(path):
    with suppress(InputError):
        read_dataset(path, label_column=1)
    _as_data(path, b"1,2,3,0\n4,5,6,1\n")


def model(path):
    if not (content := path.read_bytes()).startswith(b"PK"):
        manifest, *members = content.split(SEAM)
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("widemargin.json", manifest)
            for number, member in enumerate(members):
                archive.writestr(f"arrays/{number}.npy", member)
    loaded = load_model(path)
    for method in ("predict", "predict_proba", "decision_function", "transform", "kneighbors"):
        # A parameter may be sound by itself, and be refused only when it is used.
        with suppress(ValueError, TypeError):
            getattr(loaded, method, len)(QUERIES)


def libsvm_model(path):
    loaded = read_libsvm_model(path)
    rows = read_examples(_saved(b"1 0:1 1:0.5 2:1 3:2\n", path.with_name("rows")))
    try:
        predict(loaded, rows, probability=bool(loaded.calibration))
    except ValueError as error:
        if "overflows" not in str(error):
            raise


def ranges(path):
    list(scaled_lines(read_examples(_saved(ROWS, path.with_name("rows"))), read_ranges(path)))


def grid_log(path):
    read_log(path, "cg")


def checkpoint(path):
    """A whole file, or else the columns of a record of version 1, which has no checksum."""
    if not (content := path.read_bytes()).startswith(b"SQLite"):
        columns = [*content.split(SEAM), None, None][:3]
        with closing(sqlite3.connect(_saved(_CHECKPOINTS[0], path))) as database, database:
            database.execute("UPDATE outcomes SET facts = ?, predictions = ?, margins = ?", columns)
    with Checkpoint(path) as opened:
        found = opened.find(task := _frozen_task(path.parent), 2)
        if found is not None:
            opened.record(task, found)
            assert repr(opened.find(task, 2)) == repr(found)


@cache
def _frozen_task(folder):
    with closing(sqlite3.connect(_saved(_CHECKPOINTS[0], folder / "sound.db"))) as database:
        return database.execute("SELECT task FROM outcomes").fetchone()[0]


def _npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _model_seeds():
    paths = sorted((Path(__file__).parents[1] / "model").glob("version-*/*.wm"))
    yield paths[0].read_bytes()
    for path in paths:
        with zipfile.ZipFile(path) as archive:
            yield SEAM.join(map(archive.read, archive.namelist()))


def _libsvm_model_seeds():
    three = (
        "nr_class 3\ntotal_sv 3\nrho 1 0 -1\nlabel 1 2 3\nprobA -1 -1 -2\nprobB 0 0 1\nnr_sv 1 1 1"
    )
    one = "nr_class 2\ntotal_sv 1\nrho 0.5"
    for text in [
        f"c_svc\nkernel_type rbf\ngamma 0.5\n{three}\nSV\n1 1 1:1\n-1 1 2:1\n-1 -1 3:0.5",
        f"nu_svc\nkernel_type precomputed\n{three}\nSV\n1 1 0:1\n-1 1 0:2\n-1 -1 0:3",
        f"nu_svr\nkernel_type polynomial\ndegree 3\ngamma 1\ncoef0 1\n{one}\nprobA 2\nSV\n1 1:1",
        f"one_class\nkernel_type linear\n{one}\nprob_density_marks{' 1' * 10}\nSV\n1 2:1",
    ]:
        yield f"svm_type {text}\n".encode()


SEEDS = {
    table: [
        TABLE,
        b"Title\n\na;b;y\ncm;-;-\n1,5;2%;0\n3,25;4%;1\n",
        b"# a b\n1 2\n3 4\n",
        b"Row,Label\n1,z\n2,z\n3,z\n",
        gzip.compress(TABLE, mtime=0),
        DRESSED,
        b'a\tb\ty\n1\t"x\t0\n2\t\ty\t1\n3\tz\t\nTotal\t\t1\n(3 rows)\n',
        "'a','y'\n1,'é'\n2,'x'\n".encode("utf-16"),
    ],
    records: [
        b'{"a": 1.5, "b": [1, 2], "kind": true, "label": "x"}\n{"a": null, "label": "z"}\n',
        b'[{"a": "$1", "b": {"c": 1}, "label": 1}, {"a": 2, "label": 0}]',
        b"% x\n@relation r\n@attribute 'a' real\n@attribute y {p,q}\n@data\n1,'p'\n?,q\n",
    ],
    cells: [
        b"1,234.5\n($7)\nNA\n-3e2",
        "1.234,5 kg\n\u22122 kg".encode(),
        b"2024-02-29T18:30:00.5+05:30\n2024-03\n20240301",
        b"Fri, Mar 1st, 2024 6:30 pm\n13/01/24\n18.00.00",
    ],
    sparse_matrix: [
        SEAM.join(map(_npy, map(np.array, (b"csr", [2, 3], [1.5, 2.0], [2, 0], [0, 1, 2]))))
    ],
    libsvm_text: [ROWS, b"2.5 0:1 7:1e-3\n1\n"],
    arrays: [
        struct.pack(">4B2I", 0, 0, 8, 2, 2, 3) + bytes(6),
        struct.pack(">4B3I3f", 0, 0, 13, 3, 1, 1, 3, 1, 2, 3),
        _npy(np.eye(3)),
        _npy(np.arange(12, dtype=">i2").reshape(2, 2, 3).T),
    ],
    model: list(_model_seeds()),
    libsvm_model: list(_libsvm_model_seeds()),
    ranges: [b"y\n0 1\n-1 1\nx\n-1 1\n1 0 2\n3 -1 5\n", b"x\n0 1\n2 -4 4\n"],
    grid_log: [b"log2c=5 log2g=-7.5 rate=96.5\n"],
    checkpoint: [
        *_CHECKPOINTS,
        b'{"test_scores": {"score": 0.5}, "train_scores": {}, "fit_time": 1, "score_time": 1, '
        b'"converged": true}' + SEAM + _npy(np.arange(3)),
    ],
}
TARGETS = {target.__name__: target for target in SEEDS}


def is_accepted(target, content, folder):
    with warnings.catch_warnings(action="ignore"), suppress(InputError):
        target(_saved(content, folder / "input"))
        return True
    return False
