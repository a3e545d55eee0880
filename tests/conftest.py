import gc
import os
from functools import cache
from pathlib import Path

import pytest
from hypothesis import settings
from shell import forked_workers, ours  # noqa: F401
from sklearn.base import BaseEstimator

from widemargin import _core

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

# It reads signatures that never change, and small tests would spend much of their time on that.
BaseEstimator._get_param_names = classmethod(cache(BaseEstimator._get_param_names.__func__))


def pytest_itemcollected(item):
    if "browser" in item.fixturenames:
        item.add_marker("slow")


def pytest_collection_finish():
    """Spare the garbage collector the imported modules and the collected tests."""
    gc.freeze()
    gc.set_threshold(10_000)


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets. CI may not skip for lack of it."""
    folder = os.environ.get("WIDEMARGIN_TEST_DATA")
    if not folder:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set WIDEMARGIN_TEST_DATA to the folder of public data sets")
    return Path(folder).resolve()


@pytest.fixture(params=_core.instruction_sets())
def instruction_set(request):
    """Run a test once with each instruction set that this processor has."""
    usual = _core.instruction_set()
    _core.select_instruction_set(request.param)
    yield request.param
    _core.select_instruction_set(usual)
