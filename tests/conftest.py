import os
from pathlib import Path

import pytest
from hypothesis import settings
from shell import ours  # noqa: F401

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_dir():
    """The folder of public data sets. CI may not skip for lack of it."""
    folder = os.environ.get("WIDEMARGIN_TEST_DATA")
    if not folder:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("set WIDEMARGIN_TEST_DATA to the folder of public data sets")
    return Path(folder).resolve()
