"""Cuts a search into tasks, skips those in the checkpoint, and runs the rest here or on a cluster.

A task is one split and the candidates along one family's path, such as the values of C, which share
most of their work. It is recorded whole, since each C starts from the one before.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from sklearn.base import BaseEstimator

from widemargin.engine.watch import portion
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.evaluator import Evaluator
from widemargin.search.fingerprint import fingerprint
from widemargin.search.outcome import Keep, Outcome
from widemargin.search.preprocessor import split_pipeline
from widemargin.search.sharing import sharing_of
from widemargin.search.sharing.base import Limits

if TYPE_CHECKING:
    from widemargin.search.cluster import Cluster, Holding

# Fits times squared rows, from which a store for each split is a small price for recording sooner.
_LONG_WORK = 1e10


@dataclass(frozen=True)
class _Task:
    numbers: tuple[int, ...]
    split: int


class Dispatcher(ExitStack):
    """A cluster keeps the evaluator's data until the `with` block ends."""

    def __init__(
        self, evaluator: Evaluator, checkpoint: Checkpoint | None, cluster: Cluster | None
    ) -> None:
        super().__init__()
        self._evaluator, self._checkpoint, self._cluster = evaluator, checkpoint, cluster

    def evaluate(
        self, candidates: Sequence[BaseEstimator], *, keep: Keep = Keep.NOTHING
    ) -> list[list[Outcome]]:
        """As `Evaluator.evaluate`."""
        checkpoint, splits = self._checkpoint, range(self._evaluator.n_splits)
        if checkpoint is None and self._cluster is None:
            return self._evaluator.evaluate(candidates, keep=keep)
        paths = _paths(candidates)
        tasks = [_Task(numbers, split) for split in splits for numbers in paths]
        found: dict[_Task, list[Outcome]] = {}
        keys = {}
        if checkpoint:
            settings = {path: fingerprint([candidates[n] for n in path]) for path in paths}
            level = keep.name if keep > Keep.PREDICTIONS else bool(keep)
            for task in tasks:
                parts = [self._split_keys[task.split], settings[task.numbers], level]
                keys[task] = fingerprint(parts)
                if outcomes := checkpoint.find(keys[task], len(task.numbers)):
                    found[task] = outcomes

        run = self._run_there if self._cluster else self._run_here
        left = [task for task in tasks if task not in found]
        for task, outcomes in run(candidates, left, keep) if left else ():
            found[task] = outcomes
            if checkpoint:
                checkpoint.record(keys[task], outcomes)
        places = {number: (path, at) for path in paths for at, number in enumerate(path)}
        return [
            [found[_Task(path, split)][at] for split in splits]
            for path, at in map(places.__getitem__, range(len(candidates)))
        ]

    @cached_property
    def _split_keys(self) -> list[str]:
        evaluator, inputs = self._evaluator, fingerprint(self._evaluator.inputs)
        return [fingerprint([inputs, evaluator.split(n)]) for n in range(evaluator.n_splits)]

    @cached_property
    def _holding(self) -> Holding:
        assert self._cluster is not None
        return self.enter_context(self._cluster.holding(self._evaluator))

    def _run_here(
        self, candidates: Sequence[BaseEstimator], tasks: Sequence[_Task], keep: Keep
    ) -> Iterator[tuple[_Task, list[Outcome]]]:
        by_split = defaultdict(list)
        for task in tasks:
            by_split[task.split].append(task.numbers)
        # Splits that lack the same paths run together, to share their preprocessing.
        together = defaultdict(list)
        for split, paths in by_split.items():
            together[tuple(paths)].append(split)

        is_long = len(candidates) * len(by_split) * self._evaluator.n_rows**2 > _LONG_WORK
        for done, (lacking, splits) in enumerate(together.items()):
            path_of = {number: path for path in lacking for number in path}
            numbers = sorted(path_of)
            partial: dict[_Task, dict[int, Outcome]] = defaultdict(dict)
            with portion(done / len(together), 1 / len(together)):
                chosen = [candidates[number] for number in numbers]
                results = self._evaluator.run(chosen, splits, keep, split_by_split=is_long)
                for at, split, outcome in results:
                    task = _Task(path_of[numbers[at]], split)
                    partial[task][numbers[at]] = outcome
                    if len(partial[task]) == len(task.numbers):
                        yield task, [partial[task][number] for number in task.numbers]

    def _run_there(
        self, candidates: Sequence[BaseEstimator], tasks: Sequence[_Task], keep: Keep
    ) -> Iterator[tuple[_Task, list[Outcome]]]:
        # Long tasks should not come last. Grids rise, and a larger gamma or degree fits slower.
        tasks = sorted(tasks, key=lambda task: task.numbers, reverse=True)
        jobs = [_Job([candidates[n] for n in task.numbers], task.split, keep) for task in tasks]
        for number, outcomes in self._holding.map(_run_job, jobs):
            yield tasks[number], outcomes


def _paths(candidates: Sequence[BaseEstimator]) -> list[tuple[int, ...]]:
    paths: dict[str | int, list[int]] = defaultdict(list)
    for number, candidate in enumerate(candidates):
        sharing = sharing_of(split_pipeline(candidate)[1])
        paths[fingerprint(candidate, [sharing.path]) if sharing else number].append(number)
    return list(map(tuple, paths.values()))


@dataclass(eq=False)
class _Job:
    candidates: list[BaseEstimator]
    split: int
    keep: Keep


def _run_job(evaluator: Evaluator, job: _Job, cache_size: float | str) -> list[Outcome]:
    """Each of a worker's threads takes a job of its own."""
    asked = evaluator.limits.cache_size
    own = evaluator.within(Limits(1, cache_size if asked == "auto" else asked))
    found = {at: outcome for at, _, outcome in own.run(job.candidates, [job.split], job.keep)}
    return [found[at] for at in range(len(found))]
