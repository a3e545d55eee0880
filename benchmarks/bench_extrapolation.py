"""Check tuned models of values on rows unlike their training rows.

    python benchmarks/bench_extrapolation.py

Intervals: each table loses the fifth of its rows that is highest in its most important number, and
the 90% intervals are tried on that fifth. Trends: a dated series loses its latest fifth, and `tune`
stands beside ridge on hand-made date features. The series are public data that statsmodels ships.
The exit status is 1 if a target is missed.
"""

import sys
import warnings
from collections.abc import Iterator

import data
import numpy as np
import pandas as pd
from bench_tables import ARENA, SMALL, Table
from sklearn.linear_model import RidgeCV
from sklearn.metrics import root_mean_squared_error
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from statsmodels import datasets
from tables import print_header, print_row

from widemargin import tune


def coverage_beyond(table: Table) -> tuple[str, float]:
    """The column, and the share of its top fifth that the intervals hold."""
    X, y = table.read("train")
    numbers = [name for name in X.select_dtypes("number") if X[name].nunique() > 5]
    ranked = (each.name for each in tune(X, y).importance.columns)
    column = next(name for name in ranked if name in numbers)
    is_top = X[column] > X[column].quantile(0.8, interpolation="lower")
    if not is_top.any():
        is_top = X[column] == X[column].max()
    low, high = tune(X[~is_top], y[~is_top]).model.predict_interval(X[is_top], 0.9).T
    return column, float(np.mean((low <= y[is_top]) & (y[is_top] <= high)))


def series() -> Iterator[tuple[str, pd.Series]]:
    """Carbon dioxide at Mauna Loa (Keeling and Whorf), and figures of the US economy (FRED)."""
    yield "co2, weekly", datasets.co2.load_pandas().data["co2"].dropna()
    economy = datasets.macrodata.load_pandas().data
    economy.index = pd.date_range("1959-01-01", periods=len(economy), freq="QS")
    for name in ("realgdp", "cpi", "pop"):
        yield f"{name}, quarterly", economy[name]


def errors_on_later_rows(values: pd.Series) -> tuple[float, float]:
    """The RMSE of ridge, and of `tune` with no option."""
    days, y, cut = values.index, values.to_numpy(), int(0.8 * len(values))
    turns = 2 * np.pi * np.outer(days.dayofyear / 365.25, [1, 2])
    by_hand = np.c_[(days - days[0]).days, np.sin(turns), np.cos(turns)]
    ridge = make_pipeline(StandardScaler(), RidgeCV()).fit(by_hand[:cut], y[:cut])
    X = pd.DataFrame({"date": days})
    ours = tune(X[:cut], y[:cut]).model.predict(X[cut:])
    theirs = ridge.predict(by_hand[cut:])
    return root_mean_squared_error(y[cut:], theirs), root_mean_squared_error(y[cut:], ours)


def main() -> int:
    warnings.simplefilter("ignore")
    print_header(["Series", "Ridge's RMSE", "Our RMSE"])
    n_lost = 0
    for name, values in series():
        theirs, ours = errors_on_later_rows(values)
        n_lost += ours > theirs
        print_row([name, f"{theirs:.4g}", f"{ours:.4g}" + ": MISSED" * (ours > theirs)])

    print_header(["Table", "Column", "Coverage of its top fifth"])
    shares = []
    for table in (Table(data.folder(), name) for name in (*SMALL, *ARENA)):
        if table.metric() == "rmse":
            column, share = coverage_beyond(table)
            shares.append(share)
            print_row([table.name, column, f"{share:.3f}"])
    is_met = np.mean(shares) >= 0.7
    print(f"\n- Mean {np.mean(shares):.3f}, at least 0.7: {'met' if is_met else 'MISSED'}")
    return int(n_lost > 0 or not is_met)


if __name__ == "__main__":
    sys.exit(main())
