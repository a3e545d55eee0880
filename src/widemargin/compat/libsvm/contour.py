"""svm-grid's contour plot."""

from typing import BinaryIO

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from widemargin.compat.libsvm.formats.model import REGRESSORS
from widemargin.compat.libsvm.grid import Point, Rates, best_point


def draw_contours(
    rates: Rates,
    log2c: list[float],
    log2g: list[float],
    formulation: str,
    title: str,
    png: BinaryIO,
) -> None:
    """The colours cover the better half of the grid, where the choice is made."""
    is_error = formulation in REGRESSORS
    grid = np.ma.masked_invalid([[rates.get(Point(c, g), np.nan) for c in log2c] for g in log2g])
    best = best_point(rates, formulation)
    ends = sorted([rates[best], float(np.median(list(rates.values())))])
    if ends[0] == ends[1]:
        ends = [min(rates.values()), max(rates.values())]

    figure = Figure(figsize=(7, 5.25), dpi=130, layout="constrained")
    axes = figure.subplots()
    bands = axes.contourf(
        log2c,
        log2g,
        grid,
        levels=MaxNLocator(10).tick_values(*ends) if ends[0] < ends[1] else ends[0] + np.r_[-1, 1],
        cmap="viridis_r" if is_error else "viridis",
        extend="max" if is_error else "min",
    )
    axes.plot(*np.meshgrid(log2c, log2g), ".", color="white", markersize=2)
    marker = np.array(best)
    axes.plot(*marker, "*", color="crimson", markeredgecolor="white", markersize=16, clip_on=False)
    measure = "mean squared error" if is_error else "accuracy (%)"
    figure.colorbar(bands, label=f"Cross-validated {measure}")
    axes.set(xlabel="log2(C)", ylabel="log2(gamma)")
    cost, gamma = 2.0**marker
    result = f"{rates[best]:g}{'' if is_error else '%'}"
    axes.set_title(f"{title}\nBest: {result} at C = {cost:g}, gamma = {gamma:g}", parse_math=False)
    figure.savefig(png, format="png")
