"""svm-grid's contour plot."""

from itertools import product
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_PAGE = (910, 680)
_LEFT, _TOP, _RIGHT, _BOTTOM = 80, 80, 770, 610
_BANDS = np.linspace((240, 244, 250), (30, 90, 170), 10).astype(np.uint8)
"""Their colours, from the worst rates to the best."""
_MOST_TICKS = 16


def draw_contours(
    rates: dict[Any, float], best: Any, columns: list[float], rows: list[float], title: str
) -> Image.Image:
    """`rates` are by (log2 C, log2 gamma). The colours cover the better half of the grid."""
    values = np.array(list(rates.values()))
    worst = max(values, key=lambda rate: abs(rate - rates[best]))
    floor = worst if np.median(values) == rates[best] else np.median(values)
    span = rates[best] - floor
    grid = np.array([[rates.get((c, g), worst) for c in columns] for g in rows])
    # Shares of the way to the best rate, interpolated between the points and cut into bands.
    shares = (grid - floor) / span if span else np.ones_like(grid)
    coarse = Image.fromarray(shares.clip(-1, 1).astype(np.float32))
    fine = np.asarray(coarse.resize((_RIGHT - _LEFT, _BOTTOM - _TOP), Image.Resampling.BILINEAR))
    bands = (fine * len(_BANDS)).astype(int).clip(0, len(_BANDS) - 1)

    page = Image.new("RGB", _PAGE, "white")
    page.paste(Image.fromarray(_BANDS[bands]), (_LEFT, _TOP))
    draw, font = ImageDraw.Draw(page), ImageFont.load_default(15)

    def write(text: str, x: float, y: float, anchor: str) -> None:
        draw.text((x, y), text, "black", font, anchor)

    xs, ys = _centres(columns, _LEFT, _RIGHT), _centres(rows, _TOP, _BOTTOM)
    for c in columns[:: 1 + len(columns) // _MOST_TICKS]:
        write(f"{c:g}", xs[c], _BOTTOM + 8, "mt")
    for g in rows[:: 1 + len(rows) // _MOST_TICKS]:
        write(f"{g:g}", _LEFT - 8, ys[g], "rm")
    write("log2(C)", (_LEFT + _RIGHT) / 2, _BOTTOM + 36, "mt")
    write("log2(gamma)", 10, _TOP - 8, "ls")
    for (c, x), (g, y) in product(xs.items(), ys.items()):
        if (c, g) in rates:
            radius, colour = (7, "crimson") if (c, g) == best else (2, "black")
            draw.ellipse((x - radius, y - radius, x + radius, y + radius), colour, "white")
    for band in range(len(_BANDS) if span else 0):
        x, y = _RIGHT + 16, _TOP + 28 * (len(_BANDS) - 1 - band)
        draw.rectangle((x, y, x + 20, y + 28), tuple(_BANDS[band].tolist()))
        write(f"{floor + span * (band + 1) / len(_BANDS):.5g}", x + 28, y, "lm")

    cost, gamma = 2.0 ** np.array(best)
    write(title, _PAGE[0] / 2, 16, "mt")
    write(f"Best: {rates[best]:g} at C = {cost:g}, gamma = {gamma:g}", _PAGE[0] / 2, 40, "mt")
    return page


def _centres(values: list[float], start: int, end: int) -> dict[float, float]:
    return {x: start + (end - start) * (at + 0.5) / len(values) for at, x in enumerate(values)}
