"""Fits and scores candidates on splits, and shares all the work that it honestly can.

The checkpoint and the cluster take it in tasks: one split, and the candidates along one family's
path, such as the values of C. A task is recorded whole, since each C starts from the one before.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from copy import copy
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from itertools import chain, product
from numbers import Real
from time import perf_counter
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import _safe_indexing, get_tags, indexable

from widemargin.data.grouping import grouped
from widemargin.engine.rows import Floats, Indices
from widemargin.engine.tasks import Map, portion
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.fingerprint import fingerprint, identity
from widemargin.search.outcome import FoldFit, Keep, Outcome
from widemargin.search.preprocessor import Fold, Preprocessor, per_fold, split_pipeline, with_fitted
from widemargin.search.sharing import attempted, batch_of, sharing_of
from widemargin.validation.metrics import METRICS, Metric
from widemargin.validation.scorers import replayed

if TYPE_CHECKING:
    from widemargin.search.cluster import Cluster

Candidates = Sequence[BaseEstimator]
Task = tuple[tuple[int, ...], int]
"""The numbers of a path's candidates, and a split."""
Found = Iterator[tuple[tuple[int, int], Outcome]]
"""A candidate's number and a split, with their outcome."""

OWN_SCORE = "score"
"""As a scorer, the estimator's method of that name."""

# Fits times squared rows, from which a store for each split is a small price for recording sooner.
_LONG_WORK = 1e10
# Rows times classes, past which keeping each candidate's pairwise values takes too much room.
_MOST_PAIRWISE_VALUES = 2**20


@dataclass(eq=False, repr=False)
class Evaluator(ExitStack):
    """Cross-validates on fixed rows and splits. Nothing fitted ever sees its validation rows."""

    X: Any
    y: Any
    splits: Sequence[Sequence[Any]]
    _: KW_ONLY
    scorers: Mapping[str, Any] = field(default_factory=lambda: {"accuracy": METRICS["accuracy"]})
    """scikit-learn's, or metrics. Those need classes to be codes from 0, except for accuracy."""
    score_weights: Mapping[str, Floats] = field(default_factory=dict)
    """For the scorers that it names."""
    sample_weight: Floats | None = None
    """For each final estimator, and if `weighs_steps` for a learnt metric too."""
    weighs_steps: bool = False
    train_scores: bool = False
    n_jobs: int | None = None
    cache_size: float | str = "auto"
    checkpoint: Checkpoint | None = None
    cluster: "Cluster | None" = None
    """It keeps the rows until the evaluator's `with` block ends."""

    def __post_init__(self) -> None:
        super().__init__()
        self.X, labels = indexable(self.X, self.y)
        y, rows = np.asarray(labels), np.arange(len(labels))
        self.y, self._classes = labels if hasattr(labels, "iloc") else y, np.unique(y)
        self.splits = [[rows[np.asarray(side)] for side in split] for split in self.splits]
        self.preprocessor = Preprocessor(self.X, y, self.sample_weight, self.weighs_steps)
        self._folds = [
            Fold(number, train, np.union1d(test, train if self.train_scores else test))
            for number, (train, test) in enumerate(self.splits)
        ]

    def evaluate(self, candidates: Candidates, keep: Keep = Keep.NOTHING) -> list[list[Outcome]]:
        """The outcomes, as [candidate][split]. A fit that fails spares the others."""
        numbers, splits = range(len(candidates)), range(len(self.splits))
        checkpoint, found, owed = self.checkpoint, dict[tuple[int, int], Outcome](), list[Task]()
        paths = _paths(candidates) if checkpoint or self.cluster else [tuple(numbers)]
        keys = self._keys(candidates, paths, keep) if checkpoint else {}
        for split, path in product(splits, paths):
            if checkpoint and (outcomes := checkpoint.find(keys[path, split], len(path))):
                found.update(zip(product(path, [split]), outcomes, strict=True))
            else:
                owed.append((path, split))
        path_of = {number: path for path in paths for number in path}
        run = self._run_there if self.cluster else self.run
        for (number, split), outcome in run(candidates, owed, keep) if owed else ():
            found[number, split], path = outcome, path_of[number]
            if checkpoint and all((n, split) in found for n in path):
                checkpoint.record(keys[path, split], [found[n, split] for n in path])
        return [[found[number, split] for split in splits] for number in numbers]

    def run(self, candidates: Candidates, tasks: list[Task], keep: Keep) -> Found:
        """Each outcome as soon as it is known, on this machine."""
        cells = sorted((number, split) for path, split in tasks for number in path)
        folds, parts = dict[int, list[Fold]](), {}
        for number, own in grouped(cells, lambda cell: cell[0]).items():
            try:
                parts[number] = self._parts(candidates[number])
                folds[number] = [self._folds[split] for _, split in own]
            except ValueError as error:
                yield from dict.fromkeys(own, Outcome(error=error)).items()

        done, is_long = 0, self.checkpoint and len(cells) * len(self.y) ** 2 > _LONG_WORK
        for numbers in grouped(parts, lambda n: (identity(parts[n][0]), *folds[n])).values():
            batches = grouped(numbers, lambda n: batch_of(parts[n][1]))
            for stage, alike in self.preprocessor.stages(parts[numbers[0]][0], folds[numbers[0]]):
                if isinstance(stage, Exception):
                    failed = product(numbers, [fold.number for fold in alike])
                    yield from dict.fromkeys(failed, Outcome(error=stage)).items()
                    continue
                together = [[fold] for fold in alike] if is_long else [alike]
                for some, ((fitter, _), batch) in product(together, batches.items()):
                    fits = [FoldFit(n, parts[n][1], stage, fold) for fold in some for n in batch]
                    with portion(done / len(cells), len(fits) / len(cells)):
                        found = {
                            (fit.number, fit.fold.number): self._outcome(candidates, fit, keep)
                            for fit in attempted(fitter, fits)
                        }
                    yield from found.items()
                    done += len(fits)

    def _parts(self, candidate: BaseEstimator) -> tuple[Any, BaseEstimator]:
        """Its steps, and a final estimator within the search's limits. Others are fitted whole."""
        steps, final = split_pipeline(candidate)
        if not sharing_of(final):
            return (), candidate
        copy(final).set_params(**dict.fromkeys(per_fold(final), 1.0))._validate_params()
        final, limits = copy(final), {"n_jobs": self.n_jobs, "cache_size": self.cache_size}
        vars(final).update({name: limits[name] for name in limits.keys() & vars(final)})
        return steps, final

    def _outcome(self, candidates: Candidates, fit: FoldFit, keep: Keep) -> Outcome:
        if fit.error:
            return Outcome(error=fit.error)
        if fit.responses and fit.stage.n_classes < len(self._classes):  # They lack some columns.
            labels = {name: own for name, own in fit.responses.items() if name == "predict"}
            fit = replace(fit, responses=labels, pairwise=None)
        (train, test), errors = self.splits[fit.fold.number], list[Exception]()
        start, scored = perf_counter(), self._folds[fit.fold.number].scored

        def scores(rows: Indices) -> dict[str, float]:
            found, part = dict[str, float](), (rows, scored.searchsorted(rows))
            for name in self.scorers:
                try:
                    found |= _by_name(name, self._score(name, candidates[fit.number], fit, *part))
                except Exception as error:
                    errors.append(error)
            return found

        test_scores, score_time = scores(test), perf_counter() - start
        kept: dict[str, Any] = {}
        try:
            if keep >= Keep.PREDICTIONS:
                kept |= {"predictions": fit.predictions, "margins": fit.margins}
                if fit.pairwise and len(self.y) * len(self._classes) <= _MOST_PAIRWISE_VALUES:
                    kept["pairwise"] = fit.pairwise().astype(np.float32)
            if keep >= Keep.CLASS_SCORES:
                kept["class_scores"] = fit.class_scores(self._classes)
        except Exception as error:
            return Outcome(error=error)
        return Outcome(
            test_scores,
            scores(train) if self.train_scores else {},
            **{n: own[scored.searchsorted(test)] for n, own in kept.items() if own is not None},
            fit_time=fit.seconds,
            score_time=score_time,
            converged=fit.converged,
            score_error=next(iter(errors), None),
        )

    def _score(
        self, name: str, candidate: BaseEstimator, fit: FoldFit, rows: Indices, places: Indices
    ) -> Any:
        """From the fit's responses, which have the rows in these places, if they are enough."""
        scorer, truth = self.scorers[name], _safe_indexing(self.y, rows)
        weights = self.score_weights[name][rows] if name in self.score_weights else None
        if scorer == OWN_SCORE and "predict" in fit.responses:
            scorer = METRICS["accuracy" if is_classifier(fit.unfitted) else "r2"]
        if isinstance(scorer, Metric):
            ranks = scorer.reads == "decisions"
            response = fit.class_scores(self._classes)[:, 1] if ranks else fit.predictions
            return scorer.score(np.asarray(truth), response[places], weights)
        options = {} if weights is None else {"sample_weight": weights}
        # Only a scorer from `make_scorer` says which methods it calls.
        methods = np.ravel(getattr(scorer, "_response_method", ())).tolist()
        if (method := next((m for m in methods if hasattr(fit.unfitted, m)), "")) in fit.responses:
            answer, tags = fit.responses[method][places], get_tags(fit.unfitted)
            return scorer(replayed(method, answer, self._classes, tags), None, truth, **options)
        model, X = fit.estimator, _safe_indexing(self.X, rows)
        if sharing_of(fit.unfitted):
            model = with_fitted(candidate, fit.stage.steps, model)
        score: Callable[..., Any] = model.score if scorer == OWN_SCORE else partial(scorer, model)
        return score(X, truth, **options)

    def _keys(self, candidates: Candidates, paths: list[Any], keep: Keep) -> dict[Task, str]:
        """Each task's digest of all that its outcomes depend on."""
        settings = {path: fingerprint([candidates[number] for number in path]) for path in paths}
        level = keep.name if keep > Keep.PREDICTIONS else bool(keep)
        tasks = product(paths, enumerate(self._split_keys))
        return {(path, at): fingerprint([key, settings[path], level]) for path, (at, key) in tasks}

    @cached_property
    def _split_keys(self) -> list[str]:
        rows = self.X, np.asarray(self.y), self.sample_weight
        inputs = fingerprint([*rows, self.scorers, self.score_weights, self.train_scores])
        return [fingerprint([inputs, split]) for split in self.splits]

    def _run_there(self, candidates: Candidates, tasks: list[Task], keep: Keep) -> Found:
        # Long tasks should not come last. Grids rise, and a larger gamma or degree fits slower.
        tasks = sorted(tasks, key=lambda task: task[0], reverse=True)
        jobs = [([candidates[number] for number in path], split, keep) for path, split in tasks]
        cells = [(number, split) for path, split in tasks for number in path]
        return zip(cells, chain.from_iterable(self._map(Evaluator._run_task, jobs)), strict=True)

    @cached_property
    def _map(self) -> Map:
        assert self.cluster is not None
        local = replace(self, checkpoint=None, cluster=None)
        return self.enter_context(self.cluster.holding(local))

    def _run_task(self, path: Candidates, split: int, keep: Keep, cache_size: Any) -> list[Outcome]:
        """On one of a worker's threads. A cache size of the search's goes before the worker's."""
        cache_size = cache_size if self.cache_size == "auto" else self.cache_size
        own = replace(self, splits=[self.splits[split]], n_jobs=1, cache_size=cache_size)
        return [outcome for [outcome] in own.evaluate(path, keep)]


def _paths(candidates: Candidates) -> list[tuple[int, ...]]:
    def key(number: int) -> str | int:
        sharing = sharing_of(split_pipeline(candidates[number])[1])
        return fingerprint(candidates[number], [sharing.path]) if sharing else number

    return list(map(tuple, grouped(range(len(candidates)), key).values()))


def _by_name(name: str, result: Any) -> dict[str, float]:
    """A scorer returns one number, or several by name."""
    scores = {}
    for key, value in (result if isinstance(result, Mapping) else {name: result}).items():
        number = value.item() if getattr(value, "size", None) == 1 else value
        if not isinstance(number, Real):
            raise ValueError(f"A scorer must return a number, and {key!r} gave {value!r}.")
        scores[key] = float(number)
    return scores
