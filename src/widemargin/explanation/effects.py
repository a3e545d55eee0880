"""How a column acts: the mean prediction as its value changes, or as a word is taken out."""

import re
from dataclasses import dataclass

import numpy as np
from scipy.special import logit
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.sparsefuncs import mean_variance_axis

from widemargin.data.fields import Field
from widemargin.data.levels import FEWEST_IN_THE_CLEAR
from widemargin.data.table import Table
from widemargin.engine.rows import Rows, is_sparse
from widemargin.explanation.held_out import HeldOut
from widemargin.explanation.players import Floats, Indices
from widemargin.explanation.value_grids import ValueGrid, value_grids

_LEAST_PROBABILITY = 1e-9
_TRIED_WORDS, _TEXTS_FOR_A_WORD, _KEPT_WORDS = 40, 8, 12


@dataclass(frozen=True)
class Effect:
    """Partial dependence: the same rows are predicted with each of some values in the column."""

    values: tuple[str, ...]
    predictions: tuple[float, ...]
    """The mean predicted value, or the mean probability of `target`."""
    target: str | None
    """The positive class, or of many the one whose probability moves most."""
    is_ordered: bool
    """Whether the values are rising numbers or times. If not, the highest prediction is first."""


@dataclass(frozen=True)
class WordEffect:
    word: str
    change: float
    """What it adds where it occurs: to the predicted value, or to the log-odds of `target`."""
    target: str | None


def value_effects(held: HeldOut, fields: dict[int, Field], n_rows: int) -> dict[int, Effect]:
    """For those of some columns that hold numbers, categories or dates."""
    # Evenly spaced in their answers, so that the mean answer of so few is about that of all.
    order = np.lexsort((held.own_answers.max(axis=1), held.own_answers.argmax(axis=1)))
    rows = order[(2 * np.arange(n_rows) + 1) * len(order) // (2 * n_rows)]
    grids = [
        (at, grid)
        for at, field in fields.items()
        for grid in value_grids(held, rows, at, field)
        if len(grid.rows) > 1
    ]
    answers = held.answers(part for _, grid in grids for part in grid.rows.values())
    effects = [
        (at, _effect(held, grid, np.array([next(answers).mean(axis=0) for _ in grid.rows])))
        for at, grid in grids
    ]
    # Of a column's several grids, the one that moves the answer most comes last, and stays.
    return dict(sorted(effects, key=lambda pair: np.ptp(pair[1].predictions)))


def _effect(held: HeldOut, grid: ValueGrid, means: Floats) -> Effect:
    output, target = _target(held, np.ptp(means, axis=0))
    pairs = list(zip(grid.rows, means[:, output].tolist(), strict=True))
    pairs = pairs if grid.is_ordered else sorted(pairs, key=lambda pair: -pair[1])
    values, predictions = zip(*pairs, strict=True)
    return Effect(values, predictions, target, grid.is_ordered)


def word_effects(held: HeldOut, column: int) -> tuple[WordEffect, ...]:
    """Of the words that go most with the predictions, those whose removal changes them most."""
    texts, counter = (
        held.X.columns[column],
        CountVectorizer(binary=True, min_df=FEWEST_IN_THE_CLEAR),
    )
    try:
        counts = counter.fit(sorted(set(texts))).transform(texts).tocsc()
    except ValueError:  # No word is in so many distinct texts.
        return ()
    tried = shortlist(held, counts, _TRIED_WORDS)
    words = counter.get_feature_names_out()[tried].tolist()
    rows = [counts[:, [at]].indices[:_TEXTS_FOR_A_WORD] for at in tried]
    parts = [_without(word, held.X[own], column) for word, own in zip(words, rows, strict=True)]
    effects = []
    for word, own, answers in zip(words, rows, held.answers(parts), strict=True):
        both = np.array([held.own_answers[own], answers])
        output, target = _target(held, np.mean(both[0] - both[1], axis=0))
        # Most texts leave no doubt with any one word gone, so their probabilities hardly move.
        both = (
            logit(both.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)) if held.classes else both
        )
        effects.append(WordEffect(word, float(np.mean(both[0] - both[1], axis=0)[output]), target))
    return tuple(sorted(effects, key=lambda effect: -abs(effect.change))[:_KEPT_WORDS])


def shortlist(held: HeldOut, X: Rows, count: int) -> Indices:
    """The features of X that correlate most with the model's answers. The labels have no say."""
    rows = X.astype(np.float64) if is_sparse(X) else X - X.mean(axis=0, dtype=np.float64)
    variances = mean_variance_axis(rows, axis=0)[1] if is_sparse(X) else rows.var(axis=0)
    covariances = rows.T @ (held.own_answers - held.own_answers.mean(axis=0))
    scores = np.sum(covariances**2, axis=1) / np.where(variances > 0, variances, np.inf)
    return np.argsort(-scores, kind="stable")[:count]


def _target(held: HeldOut, movements: Floats) -> tuple[int, str | None]:
    output = int(movements.argmax()) if held.positive is None else held.positive
    return output, held.classes[output] if held.classes else None


def _without(word: str, table: Table, column: int) -> Table:
    pattern, cells = re.compile(rf"\b{re.escape(word)}\b", re.IGNORECASE), list(table.columns)
    cells[column] = np.array([pattern.sub("", text) for text in cells[column]], object)
    return Table(table.schema, tuple(cells))
