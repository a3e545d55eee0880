"""Files of format version 1 must load, and give the same results, for ever.

Never write the files in version-1/ again. A new kind of model adds its own.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from saved_models import MODELS, QUERIES

from widemargin import load_model

FOLDER = Path(__file__).parent / "version-1"


@pytest.mark.parametrize("name", MODELS)
def test_a_frozen_file_gives_its_recorded_results(responses, name):
    found = responses(load_model(FOLDER / f"{name}.wm"), QUERIES)
    for method, expected in json.loads((FOLDER / f"{name}.json").read_text()).items():
        # Image features are float32.
        np.testing.assert_allclose(found[method], expected, 1e-4, 1e-4, err_msg=method)
