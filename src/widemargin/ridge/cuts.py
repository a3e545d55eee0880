"""Points cut into cells of about equal size by a tree of cuts."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from widemargin.state import State, checked

Indices = NDArray[np.intp]
Points = NDArray[np.floating[Any]]

_USUAL_SIZE = 2 / 3
"""Of a cell, as a share of the largest. Cutting a larger one in two comes nearer to it."""

# Both empirical.
_SAMPLE_ROWS = 1000
_LEAST_SHARE = 0.15
"""Of the rows, on either side of a cut. Ties can keep a cut far from the median."""


@dataclass(frozen=True, eq=False)
class Cuts:
    """Node 0 is the root. With no node, there is one cell."""

    columns: Indices
    thresholds: NDArray[np.float64]
    children: Indices
    """[node][whether the point lies above the threshold]: a later node, or ~cell."""

    @classmethod
    def grown(
        cls, points: Points, most_rows: int, random: np.random.Generator
    ) -> tuple[Self, list[Indices]]:
        """The tree, and each cell's rows in rising order."""
        columns: list[int] = []
        thresholds: list[float] = []
        children: list[list[int]] = []
        cells: list[Indices] = []
        pending = [(np.arange(len(points)), [0], 0)]  # Rows, and the place for their node.
        while pending:
            rows, parent, side = pending.pop()
            if len(rows) <= most_rows:
                parent[side] = ~len(cells)
                cells.append(rows)
                continue
            n_cells = round(len(rows) / (_USUAL_SIZE * most_rows))
            sample = points[random.choice(rows, _SAMPLE_ROWS)]
            column, threshold = _cut(sample, n_cells // 2 / n_cells, random)
            is_above = points[rows, column] > threshold
            if not 0 < is_above.sum() < len(rows):  # The rows are alike, so half can stand for all.
                is_above, threshold = random.random(len(rows)) < 0.5, np.float64(1e38)
            parent[side] = len(columns)
            columns.append(column)
            thresholds.append(float(threshold))
            children.append(own := [0, 0])
            pending += (rows[is_above], own, 1), (rows[~is_above], own, 0)
        nodes = np.array(columns, np.intp), np.array(thresholds, float)
        return cls(*nodes, np.array(children, np.intp).reshape(-1, 2)), cells

    @classmethod
    def restored(cls, state: State, width: int) -> Self:
        """From the `vars` of one."""
        columns = checked(state, "columns", (None,), "i")
        nodes = np.arange(len(columns))
        children = checked(state, "children", (len(nodes), 2), "i")
        is_onward = np.where(children < 0, ~children <= len(nodes), children > nodes[:, None])
        is_tree = np.all(is_onward & (children < len(nodes)))
        if not (is_tree and np.isin(columns, range(width)).all()):
            raise ValueError("its cuts make no tree")
        return cls(columns, checked(state, "thresholds", columns.shape), children)

    def cell_of(self, point: Points) -> int:
        node = 0 if len(self.columns) else ~0
        while node >= 0:
            is_above = point.item(self.columns.item(node)) > self.thresholds.item(node)
            node = self.children.item(node, int(is_above))
        return ~node

    def divided(self, points: Points) -> Iterator[tuple[int, Indices]]:
        """Each cell that some of the points lie in, with their positions."""
        pending = [(0 if len(self.columns) else ~0, np.arange(len(points)))]
        while pending:
            node, rows = pending.pop()
            if node < 0:
                yield ~node, rows
                continue
            is_above = points[rows, self.columns[node]] > self.thresholds[node]
            for child, own in zip(self.children[node], (~is_above, is_above), strict=True):
                if own.any():
                    pending.append((int(child), rows[own]))


def _cut(sample: Points, share: float, random: np.random.Generator) -> tuple[int, np.float64]:
    """A column, drawn by the cube of its spread, and the gap in it nearest this quantile."""
    ordered, size = np.sort(sample, axis=0).astype(np.float64), len(sample)
    evenness = np.interp(np.arange(1, size) / size, [0, share, 1], [0, 0.5, 0])[:, None]
    balances = evenness * (np.diff(ordered, axis=0) > 1e-6 * np.abs(ordered[1:]))
    best = balances.max(axis=0)
    is_able = best >= min(_LEAST_SHARE, best.max())
    chances = is_able * ordered.std(axis=0) ** 3
    column = int(np.argmax(chances / random.exponential(size=len(chances))))
    below = balances[:, column].argmax()
    return column, ordered[below : below + 2, column].mean()
