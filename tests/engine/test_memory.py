import subprocess
import sys

import psutil
import pytest

from widemargin.engine import resources

MB = 2**20

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="these limits are Linux's")


@pytest.mark.parametrize(
    ("membership", "folder", "setting", "unlimited"),
    [
        ("0::/slurm/job_7/step_0", "", "memory.max", "max"),
        (
            "4:memory:/slurm/job_7/step_0\n0::/",
            "memory",
            "memory.limit_in_bytes",
            str(2**63 - 4096),
        ),
    ],
    ids=["v2", "v1"],
)
def test_a_limit_on_an_enclosing_cgroup_bounds_the_budget(
    tmp_path, monkeypatch, membership, folder, setting, unlimited
):
    step = tmp_path / folder / "slurm/job_7/step_0"
    step.mkdir(parents=True)
    (step / setting).write_text(f"{unlimited}\n")
    (step.parent / setting).write_text(f"{resources.resident_bytes() + 400 * MB}\n")
    (tmp_path / "cgroup").write_text(f"1:cpu:/\n{membership}\n")
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    assert resources.cache_bytes("auto") == pytest.approx(200 * MB, rel=0.1)


@pytest.mark.parametrize(
    ("membership", "folder", "files", "prefix"),
    [
        ("0::/", "", ("max", "current"), ""),
        ("4:memory:/", "memory", ("limit_in_bytes", "usage_in_bytes"), "total_"),
    ],
    ids=["v2", "v1"],
)
def test_a_containers_other_processes_count_and_its_cached_files_do_not(
    tmp_path, monkeypatch, membership, folder, files, prefix
):
    (group := tmp_path / folder).mkdir(exist_ok=True)
    for name, size in zip(files, (9000, 8900), strict=True):
        (group / f"memory.{name}").write_text(f"{size * MB}\n")
    sizes = {"anon": 8600, "active_file": 100, "inactive_file": 200}
    (group / "memory.stat").write_text("".join(f"{prefix}{k} {v * MB}\n" for k, v in sizes.items()))
    (tmp_path / "cgroup").write_text(f"{membership}\n")
    monkeypatch.setattr(resources, "_MEMBERSHIP", tmp_path / "cgroup")
    monkeypatch.setattr(resources, "_CGROUPS", tmp_path)
    assert resources.cache_bytes("auto") == 200 * MB


def test_a_limit_on_address_space_bounds_the_budget():
    process = psutil.Process()
    before = process.rlimit(psutil.RLIMIT_AS)
    process.rlimit(psutil.RLIMIT_AS, (process.memory_info().vms + 400 * MB, before[1]))
    try:
        budget = resources.cache_bytes("auto")
    finally:
        process.rlimit(psutil.RLIMIT_AS, before)
    assert budget == pytest.approx(200 * MB, rel=0.1)


def test_a_process_that_ends_with_a_live_model_says_nothing():
    program = """
import gc, numpy
from widemargin.engine.gram import Gram
cycle = [Gram(numpy.eye(3)).native()]
cycle.append(cycle)
gc.freeze()
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, check=True)
    assert done.stderr == b""
