"""Files of each format version must load, and give the same results, for ever.

Never write these files again. A new kind of model adds its own.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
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


def test_a_frozen_schema_settles_the_spelling_of_a_later_table(ours):
    """Alone, that table shows neither its decimal mark nor its dates' order."""
    folder = Path(__file__).parent / "version-2" / "schema"
    shutil.copytree(folder, ".", dirs_exist_ok=True)
    ours("predict model.wm later.csv --out again.csv")
    pd.testing.assert_frame_equal(
        pd.read_csv("again.csv"), pd.read_csv("predictions.csv"), atol=1e-3
    )
