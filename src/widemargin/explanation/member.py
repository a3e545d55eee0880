"""One model of a blend, or a whole model that is no blend, and its Shapley values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline

from widemargin.data.frames import TableLike
from widemargin.engine.rows import Rows, canonical, dense, is_sparse, stored_like
from widemargin.errors import InputError
from widemargin.explanation.exact import has_exact_values, product_values, sparse_product_values
from widemargin.explanation.functions import functions_of
from widemargin.explanation.players import Floats, Indices, Players, patches
from widemargin.explanation.sampled import Walks
from widemargin.explanation.steps import split_steps, trace_sources
from widemargin.explanation.words import AsRows, word_values
from widemargin.images import VirtualSVC
from widemargin.model.target import TransformedTarget

_MOST_BACKGROUND_ROWS = 64
_MOST_PATCHES_ACROSS = 10
_WRAPPERS = (TransformedTarget, VirtualSVC)


@dataclass(frozen=True, eq=False)
class Game:
    """What is the same for all the members of a model."""

    columns: Sequence[int]
    """The column of each input, since a column of vectors has many."""
    image: tuple[int, ...] | None
    background: TableLike | None
    n_orders: int


@dataclass(frozen=True, eq=False)
class Attribution:
    score: Floats
    base: Floats
    columns: Rows
    """[row][column]"""
    terms: Rows | None = None
    """[row][feature], if the features are sparse."""

    def __mul__(self, factors: Floats) -> "Attribution":
        scale = sparse.diags_array(factors).tocsr()
        terms = None if self.terms is None else scale @ self.terms
        return Attribution(factors * self.score, factors * self.base, scale @ self.columns, terms)

    @staticmethod
    def joined(batches: Sequence["Attribution"]) -> "Attribution":
        score, base, columns, terms = zip(*(vars(batch).values() for batch in batches), strict=True)
        stack = partial(sparse.vstack, format="csr")
        if terms[0] is None:
            return Attribution(np.concatenate(score), np.concatenate(base), np.vstack(columns))
        return Attribution(
            np.concatenate(score), np.concatenate(base), stack(columns), stack(terms)
        )


class Member:
    """Its game is played on the features that the columnwise steps give."""

    def __init__(self, parts: Sequence[BaseEstimator], game: Game) -> None:
        """`parts` are as `flattened` gives them."""
        *steps, final = (part for part in parts if not isinstance(part, _WRAPPERS))
        self._target = next((part for part in parts if isinstance(part, TransformedTarget)), None)
        self._holds_copies = any(isinstance(part, VirtualSVC) for part in parts)
        self._columnwise, self._mixing = split_steps(steps)
        self.functions, self._game = functions_of(final), game
        self._sources = trace_sources(self._columnwise, game.columns)

    def features(self, X: TableLike) -> Rows:
        rows = _through(self._columnwise, X)
        if is_sparse(rows):
            rows = canonical(sparse.csr_array(rows, dtype=np.float64))
        else:
            try:
                rows = np.asarray(rows, np.float64)
            except (TypeError, ValueError) as error:
                step = type((*self._mixing, self.functions.estimator)[0]).__name__
                raise InputError(
                    f"The model cannot be explained: its {step} takes cells that are no numbers, "
                    "and its outputs cannot be traced to columns. Put a TableEncoder before it."
                ) from error
        vectors = self.functions.vectors
        return rows if vectors is None or self._mixing else stored_like(rows, vectors)

    def values(self, features: Rows) -> Floats:
        """[row][function]"""
        return self.functions(_through(self._mixing, features))

    def nearest(self, features: Rows, count: int) -> Indices:
        if self._holds_copies:
            return np.empty((features.shape[0], 0), np.intp)
        return self.functions.nearest(_through(self._mixing, features), count)

    def is_exact(self, features: Rows) -> bool:
        has_formula = self._linear_weights is not None or self._is_product
        are_columns = is_sparse(features) or self._players.are_columns
        return has_formula and are_columns and self._target is None

    def attribute(self, features: Rows, values: Floats, weights: Floats) -> Attribution:
        """For each row, the sum of its functions under its weights."""
        score = np.vecdot(values, weights)
        if is_sparse(features):
            entries, base = self._sparse_values(features, weights)
            terms = sparse.csr_array((entries, features.indices, features.indptr), features.shape)
            players = self._players
            found = Attribution(score, base, terms @ players.features.T @ players.shares, terms)
        else:
            by_player, base = self._dense_values(features, weights)
            found = Attribution(score, base, by_player @ self._players.shares)
        return found if self._target is None else _in_own_unit(found, self._target)

    def word_values(
        self, terms: Rows, column: int, texts: Sequence[str], as_rows: AsRows
    ) -> list[Floats]:
        """Of one column of free text, from the `terms` of its rows' attribution."""
        is_own = np.array([sources == (column,) for sources in self._sources])
        own = sparse.csr_array(terms @ sparse.diags_array(1.0 * is_own))
        return word_values(texts, own, lambda runs: self.features(as_rows(runs)))

    def _dense_values(self, X: Floats, weights: Floats) -> tuple[Floats, Floats]:
        functions, players, background = self.functions, self._players, self._background
        if self._linear_weights is not None:
            mean = background.mean(axis=0, keepdims=True)
            by_feature = (X - mean) * dense(self._linear_weights @ weights.T).T
            return by_feature @ players.features.T, weights @ self.values(mean)[0]
        if self._is_product and functions.kernel:
            if len(background) > _MOST_BACKGROUND_ROWS:
                background = players.draw(background, _MOST_BACKGROUND_ROWS)
            coef, vectors = (functions.coef @ weights.T).T, functions.vectors
            found, empty = product_values(functions.kernel, vectors, coef, X, background, players)
            return found, empty + weights @ functions.intercept
        found = np.array([self._walks.values(x) @ own for x, own in zip(X, weights, strict=True)])
        return found, weights @ self._walks.base

    def _sparse_values(self, X: Rows, weights: Floats) -> tuple[Floats, Floats]:
        """Each stored entry is a player, and is zero when it is absent."""
        functions = self.functions
        if self._linear_weights is None and self._is_product and functions.kernel:
            coef = (functions.coef @ weights.T).T
            found, empty = sparse_product_values(functions.kernel, functions.vectors, coef, X)
            return found, empty + weights @ functions.intercept
        found, base = np.zeros(X.nnz), weights @ self.values(sparse.csr_array((1, X.shape[1])))[0]
        for at, own in enumerate(weights):
            entries = slice(X.indptr[at], X.indptr[at + 1])
            x, places = X.data[entries], X.indices[entries]
            if self._linear_weights is not None:
                found[entries] = x * (self._linear_weights[places] @ own)
            elif len(x):
                evaluate = partial(self._values_at, places, X.shape[1])
                starts = np.zeros((self._game.n_orders // 2, len(x)))
                found[entries] = Walks(evaluate, starts, np.arange(len(x))).values(x) @ own
        return found, base

    def _values_at(self, places: Indices, width: int, entries: Floats) -> Floats:
        """Of sparse rows, given only their entries at some places."""
        narrow = sparse.csr_array(entries)
        parts = narrow.data, places[narrow.indices], narrow.indptr
        return self.values(sparse.csr_array(parts, (len(entries), width)))

    @cached_property
    def _is_product(self) -> bool:
        kernel = self.functions.kernel
        return not self._mixing and kernel is not None and has_exact_values(kernel)

    @cached_property
    def _linear_weights(self) -> Rows | None:
        if not all(isinstance(step, PCA) for step in self._mixing):
            return None
        if (weights := self.functions.linear_weights()) is None:
            return None
        for pca in reversed(self._mixing):
            deviations = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(1)
            weights = pca.components_.T / deviations.clip(min=np.finfo(float).eps) @ weights
        return sparse.csr_array(weights) if is_sparse(weights) else weights

    @cached_property
    def _players(self) -> Players:
        sources, image = self._sources, self._game.image
        if image and self._linear_weights is None and not self._is_product:
            patch = patches(image, _MOST_PATCHES_ACROSS)
            pixels = [tuple(np.flatnonzero(patch == each).tolist()) for each in np.unique(patch)]
            sources = [pixels[patch[first]] for first, *_ in sources]
        return Players.of(sources, self._game.columns[-1] + 1)

    @cached_property
    def _background(self) -> Floats:
        """The user's, or the rows that the estimator holds, or else one blank row."""
        if self._game.background is not None:
            return np.asarray(dense(self.features(self._game.background)))
        rows = self.functions.vectors
        can_go_back = all(hasattr(step, "inverse_transform") for step in self._mixing)
        if rows is not None and rows.shape[0] and can_go_back:
            for step in reversed(self._mixing):
                rows = step.inverse_transform(rows)
            return np.asarray(dense(rows))
        ink = getattr(self._mixing[0], "_ink", None) if self._mixing else None
        return np.resize(np.array(ink.background if ink else 0.0, float), (1, len(self._sources)))

    @cached_property
    def _walks(self) -> Walks:
        n_orders = self._game.n_orders
        return Walks.from_background(self.values, self._background, self._players, n_orders)


def flattened(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """As `fitted_steps`, but it opens only the wrappers whose effect is known."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from flattened(step)
        return
    yield model
    if isinstance(model, _WRAPPERS):
        yield from flattened(model.estimator_)


def _through(steps: Sequence[Any], X: TableLike) -> Any:
    return reduce(lambda rows, step: step.transform(rows), steps, X)


def _in_own_unit(found: Attribution, target: TransformedTarget) -> Attribution:
    """From the scale of the fit to that of the labels, with each column keeping its share."""
    score, base = (target._scale.backward(v, target._range) for v in (found.score, found.base))
    gaps = found.score - found.base
    scaled = found * np.divide(score - base, gaps, out=np.zeros(len(gaps)), where=gaps != 0)
    return Attribution(score, base, scaled.columns, scaled.terms)
