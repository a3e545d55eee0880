"""Set `widemargin tune` beside hand-made pipelines for text and for dates.

    python benchmarks/bench_text_and_dates.py [NAME ...]

Text is scored by accuracy, beside TF-IDF and a search of LinearSVC. Dated tables are scored by
RMSE, beside LightGBM with each time's hour, weekday and day of the year, and the gap between two
times. Each contender runs in its own process. The exit status is 1 if a target is missed.
"""

import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from bench_tables import WIDEMARGIN, measured

TEXT = ("banking77", "sms")
DATED = {"taxis": ("pickup", "dropoff"), "air": ("time",)}
OPTIONS = {"air": ("--order", "time")}


def text_baseline(X: pd.DataFrame, y: pd.Series, X_test: pd.DataFrame) -> object:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.model_selection import GridSearchCV
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.svm import LinearSVC

    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    runs = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2, sublinear_tf=True)
    search = GridSearchCV(LinearSVC(), {"C": [0.1, 0.3, 1, 3]}, cv=3)
    return make_pipeline(make_union(words, runs), search).fit(X.text, y).predict(X_test.text)


def dated_baseline(X: pd.DataFrame, y: pd.Series, X_test: pd.DataFrame, name: str) -> object:
    from lightgbm import LGBMRegressor

    both = pd.concat([X, X_test], ignore_index=True)
    times = [pd.to_datetime(both.pop(column)) for column in DATED[name]]
    both = both.astype(dict.fromkeys(both.select_dtypes(exclude="number"), "category"))
    for at, moments in enumerate(times):
        for part in ("hour", "day_of_week", "day_of_year"):
            both[f"{part}{at}"] = getattr(moments.dt, part)
    if len(times) == 2:
        both["gap"] = (times[1] - times[0]).dt.total_seconds()
    return LGBMRegressor(n_jobs=1, verbose=-1).fit(both[: len(X)], y).predict(both[len(X) :])


def write_baseline(name: str, train: str, test: str, out: str) -> None:
    known, X_test = pd.read_csv(train), pd.read_csv(test).iloc[:, :-1]
    data = known.iloc[:, :-1], known.iloc[:, -1], X_test
    predictions = text_baseline(*data) if name in TEXT else dated_baseline(*data, name)
    pd.DataFrame({"prediction": predictions}).to_csv(Path(out, "predictions.csv"), index=False)
    print("{}")  # `measured` expects JSON.


def run(name: str, test: Path, *command: object) -> tuple[float, float, float]:
    """The score, wall seconds and processor seconds of a command that ends in its folder."""
    with tempfile.TemporaryDirectory() as out:
        start = time.perf_counter()
        _, seconds, _ = measured(*command, out)
        wall = time.perf_counter() - start
        found = pd.read_csv(Path(out, "predictions.csv")).prediction
    truth = pd.read_csv(test).iloc[:, -1]
    score = 100 * (found == truth).mean() if name in TEXT else ((found - truth) ** 2).mean() ** 0.5
    return float(score), wall, seconds


def main(names: list[str]) -> int:
    import data
    from tables import print_header, print_row

    costs = [f"{who} {what} (s)" for who in ("Baseline's", "Our") for what in ("wall", "CPU")]
    print_header(["File", "Score", "Baseline's", "Ours", *costs, "Target"])
    missed = False
    for name in names or [*TEXT, *DATED]:
        folder = data.folder() / ("text" if name in TEXT else "dated")
        train, test = (folder / f"{name}.{part}.csv.gz" for part in ("train", "test"))
        peer = run(name, test, sys.executable, __file__, "--baseline", name, train, test)
        options = ("--test", test, "--json", *OPTIONS.get(name, ()), "--out")
        ours = run(name, test, WIDEMARGIN, "tune", train, *options)
        is_met = ours[0] >= peer[0] - 0.2 if name in TEXT else ours[0] <= peer[0]
        is_met &= name != "banking77" or ours[1] <= peer[1]
        missed |= not is_met
        figures = f"{peer[0]:.2f}", f"{ours[0]:.2f}", *(f"{s:.1f}" for s in (*peer[1:], *ours[1:]))
        score = "accuracy (%)" if name in TEXT else "RMSE"
        print_row([name, score, *figures, "met" if is_met else "MISSED"])
    return int(missed)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--baseline"]:
        write_baseline(*sys.argv[2:])
    else:
        sys.exit(main(sys.argv[1:]))
