import shutil

import pytest


@pytest.fixture
def public(ours, data_dir):
    """Copy the small public data sets into the working folder."""
    names = "heart_scale housing_scale iris.scale iris.scale.precomputed svmguide1 svmguide1.t"
    for name in names.split():
        shutil.copyfile(data_dir / "libsvm" / name, name)
