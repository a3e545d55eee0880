"""Cuts a search into tasks, skips those in the checkpoint, and runs the rest here or on a cluster.

A task is one split and the candidates along one family's path, such as the values of C, which share
most of their work. It is recorded whole, since each C starts from the one before.
"""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cache, cached_property
from itertools import chain, product
from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator

from widemargin.data.grouping import grouped
from widemargin.engine.tasks import Map, portion
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.evaluator import Evaluator, Found
from widemargin.search.fingerprint import fingerprint
from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import split_pipeline
from widemargin.search.sharing import sharing_of
from widemargin.search.sharing.fits import Batch

if TYPE_CHECKING:
    from widemargin.search.cluster import Cluster

Task = tuple[tuple[int, ...], int]
"""The numbers of a path's candidates, and a split."""

# Fits times squared rows, from which a store for each split is a small price for recording sooner.
_LONG_WORK = 1e10


class Dispatcher(ExitStack):
    """A cluster keeps the evaluator's data until the `with` block ends."""

    def __init__(
        self, evaluator: Evaluator, checkpoint: Checkpoint | None, cluster: "Cluster | None"
    ) -> None:
        super().__init__()
        self.evaluator, self._checkpoint, self._cluster = evaluator, checkpoint, cluster

    def evaluate(
        self, candidates: Sequence[BaseEstimator], *, keep: Keep = Keep.NOTHING
    ) -> list[list[Outcome]]:
        """As `Evaluator.evaluate`."""
        checkpoint, splits = self._checkpoint, range(len(self.evaluator.splits))
        if checkpoint is None and self._cluster is None:
            return self.evaluator.evaluate(candidates, keep=keep)
        numbers = range(len(candidates))
        paths = [*map(tuple, grouped(numbers, lambda n: _path_key(candidates[n]) or n).values())]
        settings = cache(lambda path: fingerprint([candidates[number] for number in path]))

        def key(path: tuple[int, ...], split: int) -> str:
            level = keep.name if keep > Keep.PREDICTIONS else bool(keep)
            return fingerprint([self._split_keys[split], settings(path), level])

        found: dict[tuple[int, int], Outcome] = {}
        left: list[Task] = []
        for split, path in product(splits, paths):
            if checkpoint and (outcomes := checkpoint.find(key(path, split), len(path))):
                found.update(zip(product(path, [split]), outcomes, strict=True))
            else:
                left.append((path, split))
        path_of = {number: path for path in paths for number in path}
        run = self._run_there if self._cluster and left else self._run_here
        for (number, split), outcome in run(candidates, left, keep):
            found[number, split], path = outcome, path_of[number]
            if checkpoint and all((n, split) in found for n in path):
                checkpoint.record(key(path, split), [found[n, split] for n in path])
        return [[found[number, split] for split in splits] for number in numbers]

    @cached_property
    def _split_keys(self) -> list[str]:
        inputs = fingerprint(self.evaluator.inputs)
        return [fingerprint([inputs, split]) for split in self.evaluator.splits]

    @cached_property
    def _map(self) -> Map:
        assert self._cluster is not None
        return self.enter_context(self._cluster.holding(self.evaluator))

    def _run_here(
        self, candidates: Sequence[BaseEstimator], tasks: list[Task], keep: Keep
    ) -> Iterator[Found]:
        by_split = grouped(tasks, lambda task: task[1])
        is_long = len(candidates) * len(by_split) * self.evaluator.n_rows**2 > _LONG_WORK
        # Splits that lack the same paths run together, to share their preprocessing.
        together = grouped(by_split, lambda split: tuple(path for path, _ in by_split[split]))
        for done, (paths, splits) in enumerate(together.items()):
            chosen = {number: candidates[number] for number in sorted(chain(*paths))}
            with portion(done / len(together), 1 / len(together)):
                yield from self.evaluator.run(chosen, splits, keep, split_by_split=is_long)

    def _run_there(
        self, candidates: Sequence[BaseEstimator], tasks: list[Task], keep: Keep
    ) -> Iterator[Found]:
        # Long tasks should not come last. Grids rise, and a larger gamma or degree fits slower.
        tasks = sorted(tasks, key=lambda task: task[0], reverse=True)
        jobs = [({n: candidates[n] for n in path}, split, keep) for path, split in tasks]
        return chain.from_iterable(self._map(_run_task, jobs))


def _path_key(candidate: BaseEstimator) -> str | None:
    sharing = sharing_of(split_pipeline(candidate)[1])
    return fingerprint(candidate, [sharing.path]) if sharing else None


def _run_task(
    evaluator: Evaluator, candidates: Batch, split: int, keep: Keep, cache_size: float | str
) -> list[Found]:
    """Each of a worker's threads takes a task of its own."""
    return list(evaluator.for_one_thread(cache_size).run(candidates, [split], keep))
