"""Read a CSV of a million rows with text columns, beside pandas.read_csv.

    python benchmarks/reading.py [ROWS]

Each reader runs in a process of its own, three times, and its best run counts. The times leave
out the imports. The memory is the process's peak, imports included.
"""

import json
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

READERS = {
    "pandas.read_csv": ("import pandas", "pandas.read_csv(path)"),
    "read_dataset": (
        "import widemargin.data.dataset, widemargin.data.formats.delimited",
        "widemargin.read_dataset(path)",
    ),
}
WRITE = """
import sys, numpy as np, pandas as pd
rng, n = np.random.default_rng(0), int(sys.argv[2])
pd.DataFrame({
    "id": np.arange(n),
    "age": rng.integers(18, 90, n),
    "income": rng.lognormal(10, 1, n).round(2),
    "score": np.where(rng.random(n) < 0.05, np.nan, rng.normal(size=n).round(4)),
    "visits": rng.poisson(3, n),
    "job": rng.choice(["clerk", "nurse", "engineer", "farmer", "self-employed", ""], n),
    "town": rng.choice([f"Town {number}" for number in range(500)], n),
    "member": rng.random(n) < 0.3,
    "joined": np.datetime64("2015-01-01") + rng.integers(0, 3000, n),
    "label": rng.choice(["stays", "leaves"], n),
}).to_csv(sys.argv[1], index=False)
"""
MEASURE = """
import resource, sys, time
{}
path, wall, cpu = sys.argv[1], time.perf_counter(), time.process_time()
table = {}
unit = 2**20 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / unit
print([time.perf_counter() - wall, time.process_time() - cpu, peak])
"""


def python(script, *arguments):
    command = [sys.executable, "-c", script, *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout


def main(n_rows=1_000_000):
    with TemporaryDirectory() as folder:
        python(WRITE, path := Path(folder, "table.csv"), n_rows)
        print(f"{n_rows:,} rows, {path.stat().st_size / 2**20:.0f} MiB")
        best = {}
        for name, lines in READERS.items():
            runs = [json.loads(python(MEASURE.format(*lines), path)) for _ in range(3)]
            best[name] = [min(figures) for figures in zip(*runs, strict=True)]
    best["ratio"] = [ours / theirs for theirs, ours in zip(*best.values(), strict=True)]
    print(f"{'':16}{'wall s':>10}{'CPU s':>10}{'peak MiB':>10}")
    for name, figures in best.items():
        print(f"{name:16}" + "".join(f"{figure:10.2f}" for figure in figures))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
