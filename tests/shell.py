"""Runs our commands in this process, and LIBSVM's own programs beside them."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from widemargin.cli import main


@dataclass(frozen=True)
class Run:
    status: int
    out: str
    err: str


def original(name):
    """The path of one of LIBSVM's programs, and never that of a link to ours."""
    for folder in os.get_exec_path():
        path = shutil.which(name, path=folder)
        if path and Path(path).resolve().stem != "widemargin":
            return path
    stop = pytest.fail if os.environ.get("CI") else pytest.skip
    return stop(f"install LIBSVM's {name}, which is in Debian's libsvm-tools")


def theirs(line, status=0):
    name, *arguments = line.split()
    done = subprocess.run([original(name), *arguments], capture_output=True, text=True, check=False)
    assert done.returncode == status, done.stderr
    return Run(done.returncode, done.stdout, done.stderr)


@pytest.fixture
def ours(capsys, tmp_path, monkeypatch):
    """Run a command in an empty folder, and check its exit status."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        capsys.readouterr()
        result = Run(main(line.split()), *capsys.readouterr())
        assert result.status == status, result.err
        return result

    return run
