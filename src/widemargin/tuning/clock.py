"""The progress of a whole run, and the time that it has left.

Work is counted in `fit_work`. The time of a unit is measured as the run goes on, and only
`--time` lets it change a decision.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from time import perf_counter

from widemargin.engine.tasks import reporting

ShowProgress = Callable[[str, float | None], None]
"""Takes a stage's name, and the finished fraction of the run."""

# All empirical.
_OVERHEAD_ROWS = 3000
_HOPELESS = 3
"""A stage that dwarfs all before it is not started if it needs this many times the time left."""


def fit_work(n_rows: int, n_fits: float = 1) -> float:
    return n_fits * n_rows * (n_rows + _OVERHEAD_ROWS)


class OutOfTime(BaseException):
    """Like KeyboardInterrupt, it must pass the handlers that let one candidate fail alone."""


class Clock:
    def __init__(
        self, show: ShowProgress | None, limit: float | None = None, start: float | None = None
    ) -> None:
        """`limit` is in seconds from `start`, a reading of `perf_counter`."""
        self.is_limited = limit is not None
        self.prefix = ""
        """Goes before each stage's name."""
        self.searches_to_come = 0
        self.timings: dict[str, float] = {}
        """Seconds for each part of the run, in order."""
        self.show, self._start = show, perf_counter()
        self._budget = (limit or math.inf) - (0 if start is None else self._start - start)
        self._done = self._expected = self._shown = self._seconds = 0.0

    def left(self, share: float = 1) -> float:
        """The seconds until this share has passed of the time that was left when it was made."""
        return share * self._budget - (perf_counter() - self._start)

    def share(self, n_parts: int, name: str) -> "Clock":
        """For the next of so many parts that are still to run, and that have a name each."""
        limit, show = max(self.left(), 1e-3) / n_parts if self.is_limited else None, self.show
        return Clock(show and (lambda title, done: show(f"{name}: {title}", done)), limit)

    def expect(self, work: float) -> None:
        """Say how much work this search and its refit will take."""
        self._expected = self._done + work * (1 + self.searches_to_come)

    @contextmanager
    def timing(self, part: str) -> Iterator[None]:
        start = perf_counter()
        yield
        self.timings[part] = perf_counter() - start

    @contextmanager
    def stage(self, title: str, work: float = 0, *, until: float | None = None) -> Iterator[None]:
        """Raises OutOfTime once the share `until` of the time has passed."""
        start, seconds = perf_counter(), work * self._seconds / (self._done or 1)
        if until is not None and work > 10 * self._done and seconds > _HOPELESS * self.left(until):
            raise OutOfTime
        total = max(self._expected, 1.05 * (self._done + work), 1)

        def report(fraction: float) -> None:
            if until is not None and self.left(until) <= 0:
                raise OutOfTime
            # A long fit reports little until it ends, so the time that has passed counts too.
            by_time = 0.9 * math.tanh((perf_counter() - start) / seconds) if seconds else 0
            self._shown = max(self._shown, (self._done + work * max(fraction, by_time)) / total)
            if self.show:
                self.show(self.prefix + title, self._shown)

        report(0)
        with reporting(report):
            yield
        self._done += work
        self._seconds += perf_counter() - start if work else 0
