"""Check that the search of `tune` gives up no accuracy for its speed.

Its cross-validated accuracy is set beside the best of LIBSVM's default grid of 110 RBF settings,
on the same folds and behind the same scaling. It may fall short by half a point, or by two rows
where that is more. The exit status is 1 if it falls further.

    python benchmarks/tune_quality.py FOLDER [NAME ...]

FOLDER holds the files of the LIBSVM data collection.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline

from widemargin import SVC, RangeScaler, read_dataset, tune
from widemargin.search.evaluator import Evaluator

DATA_SETS = ["heart_scale", "svmguide3", "svmguide1", "dna.scale", "letter.scale"]
GRID = [(2.0**c, 2.0**g) for c in range(-5, 16, 2) for g in range(3, -16, -2)]
FOLDS = 5


def best_of_grid(X, y, seed):
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(X, y))
    candidates = [make_pipeline(RangeScaler(), SVC(C=C, gamma=gamma)) for C, gamma in GRID]
    return max(
        np.mean([outcome.test_scores["accuracy"] for outcome in outcomes])
        for outcomes in Evaluator(X, y, splits).evaluate(candidates)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=DATA_SETS)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()

    print("| Data set | tune (%) | Grid (%) | Allowed gap | tune (s) | Grid (s) | Result |")
    print("|---|---|---|---|---|---|---|")
    all_met = True
    for name in arguments.names:
        data = read_dataset(arguments.folder / name)
        X, y = data.X.toarray(), data.y
        start = time.perf_counter()
        options = {"folds": FOLDS, "groups": "none", "metric": "accuracy", "scale": "range"}
        ours = tune(X, y, family=["svm", "knn"], seed=arguments.seed, **options).best.score
        middle = time.perf_counter()
        grid = best_of_grid(X, y, arguments.seed)
        end = time.perf_counter()
        allowed = max(0.005, 2 / len(y))
        met = ours >= grid - allowed - 1e-12
        all_met &= met
        print(
            f"| {name} | {100 * ours:.2f} | {100 * grid:.2f} | {100 * allowed:.2f} "
            f"| {middle - start:.1f} | {end - middle:.1f} | {'met' if met else 'MISSED'} |",
            flush=True,
        )
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
