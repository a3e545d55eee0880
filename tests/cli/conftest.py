import json
from dataclasses import dataclass
from pathlib import Path

import pytest
from sklearn.datasets import load_iris

from widemargin.cli import main


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Run a command in a folder that holds the irises as train.csv, test.csv and new.csv."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "80")
    iris = load_iris()
    rows = [",".join(map(str, row)) for row in iris.data]
    labelled = [f"{row},{iris.target_names[c]}" for row, c in zip(rows, iris.target, strict=True)]
    Path("train.csv").write_text("\n".join(["a,b,c,d,label", *labelled[::2]]))
    Path("test.csv").write_text("\n".join(["a,b,c,d,label", *labelled[1::2]]))
    Path("new.csv").write_text("\n".join(["a,b,c,d", *rows[1::2]]))

    def run(line, *more):
        status = main([*line.split(), *map(str, more)])
        return Run(status, *capsys.readouterr())

    return run
