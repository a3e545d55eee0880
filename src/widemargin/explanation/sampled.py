"""Estimates of the Shapley values of any functions, from a sample of orders of the players.

A walk starts at a background row, and takes on another row's values one player at a time. Each step
is that player's gain, so the gains sum to the difference between the two rows' values. Each order
is also walked in reverse, which settles every interaction of two players exactly.
"""

from collections.abc import Callable, Iterator

import numpy as np
from sklearn.utils import gen_batches

from widemargin.engine.rows import Floats, Indices
from widemargin.explanation.players import Players

Evaluate = Callable[[Floats], Floats]
"""From rows to [row][function]."""

_BLOCK_VALUES = 2**21
_CENTRING_ROUNDS = 32
"""Empirical. Centring costs as much as explaining this many rows."""


class Walks:
    """They are the same for every row, so a row gets the same values in any batch."""

    def __init__(self, evaluate: Evaluate, starts: Floats, players: Indices, seed: int) -> None:
        """`players` has each feature's."""
        self._evaluate = evaluate
        self._starts, self._start_values = (np.r_[a, a] for a in (starts, evaluate(starts)))
        size = len(starts), players.max() + 1
        orders = np.random.default_rng(seed).random(size).argsort(axis=1)
        self._orders = np.r_[orders, orders[:, ::-1]]
        self._arrivals = self._orders.argsort(axis=1)[:, players]
        self._bias = np.zeros((size[1], self._start_values.shape[1]))

    def centre(self, background: Floats, players: Players, seed: int) -> None:
        """So few starts stand for the background only roughly, and bias every row alike.

        True values average zero over the background, so the estimates' average there is that bias.
        """
        ends = players.draw(background, len(self._starts) * _CENTRING_ROUNDS, seed)
        self._bias = np.mean([*self.values(ends.reshape(-1, *self._starts.shape))], axis=0)

    @property
    def base(self) -> Floats:
        """For each function."""
        return np.asarray(self._start_values.mean(axis=0) + self._bias.sum(axis=0))

    def values(self, ends: Floats) -> Iterator[Floats]:
        """[player][function] for each row. `ends` is [row][walk][feature], or [row][1][feature]."""
        size = self._orders.size * max(ends.shape[2], self._bias.shape[1])
        for at in gen_batches(len(ends), 1 + _BLOCK_VALUES // size):
            own = np.broadcast_to(ends[at], (len(ends[at]), *self._starts.shape))
            yield from self._gains(own) / len(self._starts) - self._bias

    def _gains(self, ends: Floats) -> Floats:
        """[row][player][function], summed over the walks."""
        starts, arrivals = self._starts, self._arrivals
        # A player whose value the start has already gains nothing.
        is_new = np.zeros((len(ends), *self._orders.shape), bool)
        rows, walks, features = np.nonzero(starts != ends)
        is_new[rows, walks, arrivals[walks, features]] = True
        rows, walks, steps = np.nonzero(is_new)

        def reached(at: slice) -> Floats:
            own = walks[at]
            return np.where(arrivals[own] <= steps[at, None], ends[rows[at], own], starts[own])

        totals = np.zeros((len(ends), *self._bias.shape))
        if len(walks):
            blocks = gen_batches(len(walks), 1 + _BLOCK_VALUES // starts.shape[1])
            after = np.concatenate([self._evaluate(reached(at)) for at in blocks])
            is_first = np.diff(rows * len(starts) + walks, prepend=-1)[:, None] > 0
            gains = after - np.where(is_first, self._start_values[walks], np.roll(after, 1, axis=0))
            np.add.at(totals, (rows, self._orders[walks, steps]), gains)
        return totals
