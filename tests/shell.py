"""Runs our commands in this process or in another, and LIBSVM's own programs beside them."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from multiprocessing import forkserver
from pathlib import Path
from tempfile import TemporaryDirectory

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


@cache
def fork_server():
    """A source of new processes that have done the imports, which take each of them seconds."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["distributed", "pytest", "widemargin.api", "widemargin.cli.tune"]
    )
    forkserver.ensure_running()
    return context


def python(script, *arguments):
    """As `python -c SCRIPT ARGUMENTS`, but with widemargin and its libraries already imported."""
    with TemporaryDirectory() as folder:
        outputs = Path(folder, "out"), Path(folder, "err")
        process = fork_server().Process(target=_execute, args=(script, arguments, outputs))
        process.start()
        process.join()
        return Run(process.exitcode, *(path.read_text() for path in outputs))


def _execute(script, arguments, outputs):
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT), descriptor)
    sys.argv = ["-c", *map(str, arguments)]
    exec(script, {})


@pytest.fixture(scope="module")
def forked_workers():
    """Dask starts its workers from that server too."""
    import dask

    fork_server()
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        yield
