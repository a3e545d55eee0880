"""Reading a table and writing its predictions loads only what the file needs."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

SLOW = {"pandas", "sklearn", "scipy.sparse", "scipy.ndimage", "PIL", "babel", "python_calamine"}
SLOW |= {"pyarrow.compute", "pyarrow.parquet"}
SCRIPT = """
import sys
import widemargin.data.pictures.framing
from widemargin import read_dataset
from widemargin.data.predictions import Predictions, write_predictions
write_predictions([Predictions({"prediction": read_dataset(sys.argv[1]).y[:2]})], sys.stderr)
print(*sys.modules)
"""


@pytest.mark.parametrize(
    ("name", "height"), [("short.csv.gz", 300), ("long.csv", 20_000), ("typed.parquet", 300)]
)
def test_no_slow_library_is_loaded(tmp_path, name, height):
    rows, path = np.arange(height), tmp_path / name
    frame = pd.DataFrame({"size": np.where(rows % 9, rows / 7, np.nan), "member": rows % 3 == 0})
    frame = frame.assign(seen=rows.astype("M8[D]"), label=pd.Categorical(rows % 2))
    frame.to_parquet(path) if path.suffix == ".parquet" else frame.to_csv(path, na_rep="NA")
    done = subprocess.run([sys.executable, "-c", SCRIPT, path], capture_output=True, check=True)
    loaded = set(done.stdout.decode().split())
    assert not SLOW & loaded
    assert ("pyarrow" in loaded) == (name != "short.csv.gz")
