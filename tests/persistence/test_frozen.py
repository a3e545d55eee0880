"""Files of each format version must load, and give the same results, for ever.

Never write these files again. A new kind of model adds its own.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from saved_models import QUERIES

from widemargin import load_model

FILES = sorted(Path(__file__).parent.glob("version-*/*.wm"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_frozen_file_gives_its_recorded_results(responses, path):
    found = responses(load_model(path), QUERIES)
    for method, expected in json.loads(path.with_suffix(".json").read_text()).items():
        # Image features are float32.
        np.testing.assert_allclose(found[method], expected, 1e-4, 1e-4, err_msg=method)
