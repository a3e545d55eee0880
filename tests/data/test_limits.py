"""In a process that may take only 2 GB, input past a limit is refused, and wide data is tuned."""

import gzip
import json
import struct

import pytest
from shell import python

from widemargin.data.limits import MAX_CLASSES, MIB

pytestmark = pytest.mark.slow

FILES = {
    "an index of 2^40": (lambda: f"1 1:1\n2 {2**40}:1\n", "limit"),
    "a terabyte of IDX": (lambda: struct.pack(">4B3I", 0, 0, 8, 3, 2**20, 1024, 1024), "header"),
    "a bomb": (lambda: gzip.compress(b"0" * (16 * MIB)) * 6400, "limit on decompressed size"),
    "an endless line": (lambda: b"a,b\n" + b"1," * (33 * MIB), "64 MiB"),
    "too many classes": (
        lambda: "a,label\n" + "".join(f"{i % 3},c{i // 3}\n" for i in range(3 * MAX_CLASSES + 3)),
        "4,096",
    ),
}


CAPPED = """
import resource, sys
from widemargin.cli import main

resource.setrlimit(resource.RLIMIT_DATA, (2**31, 2**31))
sys.exit(main())
"""


def capped_tune(*words):
    return python(CAPPED, "tune", "--threads", "2", *words)


@pytest.mark.parametrize("name", FILES)
def test_refusal(save, tmp_path, name):
    content, cause = FILES[name]
    done = capped_tune(save(content()), "--out", tmp_path / "run")
    assert (done.status, cause in done.err) == (2, True), done.err


def test_wide_data_stays_sparse(save, tmp_path):
    """Written out, these rows would take 8 GB."""
    rows = (f"{i % 2} {1 + i % 2}:1 {3 + i}:0.5 {1000 * (i + 2)}:0.5\n" for i in range(1000))
    path, setting = save("".join(rows)), ["--kernel", "linear", "--C", "1"]
    done = capped_tune(path, *setting, "--folds", "2", "--out", tmp_path / "run", "--json")
    assert "stays sparse" in done.err
    assert json.loads(done.out)["cv_score"] > 0.7
