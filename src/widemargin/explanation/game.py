"""The Shapley values of some steps and the functions that follow them."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils import gen_batches

from widemargin.data.frames import TableLike
from widemargin.engine.rows import Rows, canonical, dense, is_sparse, stored_like, written_out
from widemargin.errors import InputError
from widemargin.explanation.exact import has_exact_values, product_values, sparse_product_values
from widemargin.explanation.functions import Functions
from widemargin.explanation.players import Floats, Indices, Players, patches
from widemargin.explanation.sampled import Walks
from widemargin.explanation.steps import split_steps, trace_sources
from widemargin.explanation.words import TextColumn, word_values
from widemargin.model.steps import transformed

_MOST_HELD_ROWS, _MOST_BACKGROUND_ROWS = 2**14, 64
_MOST_PATCHES_ACROSS = 10
_BATCH_VALUES = 2**22


class Attribution(NamedTuple):
    """Each part of a blend's is the weighted sum of its members'."""

    score: Floats
    base: Floats
    columns: Rows
    """[row][column]"""
    words: Floats | float = 0.0
    """All the words of one row after another, if the model reads any."""

    @classmethod
    def sum(cls, terms: Iterable[Iterable[Any]]) -> "Attribution":
        return cls(*(reduce(add, parts) for parts in zip(*terms, strict=True)))


class Game:
    """It is played on the features that the `columnwise` steps give."""

    def __init__(
        self,
        steps: Sequence[Any],
        functions: Functions,
        columns: Sequence[int],
        image: tuple[int, ...] | None,
        background: TableLike | None,
        n_orders: int,
        seed: int,
    ) -> None:
        """`columns` has the column of each input, since a column of vectors has many."""
        self.columnwise, self._mixing = split_steps(steps)
        self._sources, self._n_columns = trace_sources(self.columnwise, columns), columns[-1] + 1
        self._functions, self._image, self._given_background = functions, image, background
        self._n_orders, self._seed = n_orders, seed

    def features(self, rows: TableLike) -> Rows:
        """The output of the columnwise steps, in the form that the other methods take."""
        if is_sparse(rows):
            rows = canonical(sparse.csr_array(rows, dtype=np.float64))
        else:
            try:
                rows = np.asarray(rows, np.float64)
            except (TypeError, ValueError) as error:
                step = type((*self._mixing, self._functions.estimator)[0]).__name__
                raise InputError(
                    f"The model cannot be explained: its {step} takes cells that are no numbers, "
                    "and its outputs cannot be traced to columns. Put a TableEncoder before it."
                ) from error
        vectors = self._functions.vectors
        return rows if vectors is None or self._mixing else stored_like(rows, vectors)

    def nearest(self, X: Rows, count: int) -> Indices:
        return self._functions.nearest(transformed(X, self._mixing), count)

    def is_exact(self, X: Rows) -> bool:
        has_formula = self._linear_weights is not None or self._is_product
        return has_formula and (is_sparse(X) or self._players.are_columns)

    def attribute(
        self, X: Rows, contrast: Indices, texts: Sequence[TextColumn], *, in_blend: bool
    ) -> Attribution:
        expansion, batches = self._functions.expansion, []
        solve = self._sparse_values if is_sparse(X) else self._dense_values
        # Each row has a weight for each function, and a coefficient for each vector.
        size = 1 + _BATCH_VALUES // max(1000, *expansion.coef.shape if expansion else [0])
        for at in gen_batches(X.shape[0], size):
            values = self._values(X[at])
            weights = self._functions.weights(values, contrast[at], in_blend=in_blend)
            batches.append((np.vecdot(values, weights), *solve(X[at], weights)))
        score, base, found = map(np.concatenate, zip(*batches, strict=True))
        if not is_sparse(X):
            return Attribution(score, base, found @ self._players.shares)
        terms = sparse.csr_array((found, X.indices, X.indptr), X.shape)
        columns = terms @ self._players.features.T @ self._players.shares
        by_row = zip(*(self._word_values(terms, column) for column in texts), strict=True)
        words = np.concatenate([each for row in by_row for each in row]) if texts else 0.0
        return Attribution(score, base, columns, words)

    def _word_values(self, terms: Rows, column: TextColumn) -> list[Floats]:
        is_own = np.array([sources == (column.position,) for sources in self._sources])
        own = sparse.csr_array(terms @ sparse.diags_array(1.0 * is_own))
        return word_values(column.texts, own, lambda runs: self._encoded(column.as_rows(runs)))

    def _encoded(self, rows: TableLike) -> Rows:
        return self.features(transformed(rows, self.columnwise))

    def _values(self, X: Rows) -> Floats:
        """[row][function]"""
        return self._functions(transformed(X, self._mixing))

    def _dense_values(self, X: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's base, and its values as [row][player]."""
        expansion, players, background = self._functions.expansion, self._players, self._background
        if self._linear_weights is not None:
            mean = background.mean(axis=0, keepdims=True)
            by_feature = (X - mean) * dense(self._linear_weights @ weights.T).T
            return weights @ self._values(mean)[0], by_feature @ players.features.T
        if expansion and self._is_product:
            if len(background) > _MOST_BACKGROUND_ROWS:
                background = players.draw(background, _MOST_BACKGROUND_ROWS)
            return product_values(expansion, weights, X, background, players)
        found = map(np.matmul, self._walks.values(X[:, None]), weights)
        return weights @ self._walks.base, np.array(list(found))

    def _sparse_values(self, X: Rows, weights: Floats) -> tuple[Floats, Floats]:
        """The same where each stored entry is a player, and is zero when it is absent."""
        if (expansion := self._functions.expansion) and self._is_product:
            return sparse_product_values(expansion, weights, X)
        found, base = np.zeros(X.nnz), weights @ self._values(sparse.csr_array((1, X.shape[1])))[0]
        for at, own in enumerate(weights):
            entries = slice(X.indptr[at], X.indptr[at + 1])
            x, places = X.data[entries], X.indices[entries]
            if self._linear_weights is not None:
                found[entries] = x * (self._linear_weights[places] @ own)
            elif len(x):
                evaluate = partial(self._values_at, places, X.shape[1])
                starts = np.zeros((self._n_orders // 2, len(x)))
                walks = Walks(evaluate, starts, np.arange(len(x)), self._seed)
                found[entries] = next(walks.values(x[None, None])) @ own
        return base, found

    def _values_at(self, places: Indices, width: int, entries: Floats) -> Floats:
        """Of sparse rows, given only their entries at some places."""
        narrow = sparse.csr_array(entries)
        parts = narrow.data, places[narrow.indices], narrow.indptr
        return self._values(sparse.csr_array(parts, (len(entries), width)))

    @cached_property
    def _is_product(self) -> bool:
        expansion = self._functions.expansion
        return not self._mixing and expansion is not None and has_exact_values(expansion.kernel)

    @cached_property
    def _linear_weights(self) -> Rows | None:
        """[feature][function], if the functions are linear."""
        expansion = self._functions.expansion
        is_linear = all(isinstance(step, PCA) for step in self._mixing)
        if not (is_linear and expansion and expansion.kernel.kind == "linear"):
            return None
        weights = written_out(expansion.vectors).T @ expansion.coef
        for pca in reversed(self._mixing):
            deviations = np.sqrt(pca.explained_variance_) if pca.whiten else np.ones(1)
            weights = pca.components_.T / deviations.clip(min=np.finfo(float).eps) @ weights
        return sparse.csr_array(weights) if is_sparse(weights) else weights

    @cached_property
    def _players(self) -> Players:
        sources = self._sources
        if self._image and self._linear_weights is None and not self._is_product:
            patch = patches(self._image, _MOST_PATCHES_ACROSS)
            pixels = [tuple(np.flatnonzero(patch == each).tolist()) for each in np.unique(patch)]
            sources = [pixels[patch[first]] for first, *_ in sources]
        return Players.of(sources, self._n_columns)

    @cached_property
    def _background(self) -> Floats:
        """The user's, or the rows that the estimator holds, or else one blank row."""
        if self._given_background is not None:
            return np.asarray(dense(self._encoded(self._given_background)))
        rows = self._functions.vectors
        can_go_back = all(hasattr(step, "inverse_transform") for step in self._mixing)
        if rows is not None and rows.shape[0] and can_go_back:
            rows = rows[:: 1 + rows.shape[0] // _MOST_HELD_ROWS]
            for step in reversed(self._mixing):
                rows = step.inverse_transform(rows)
            return np.asarray(dense(rows))
        ink = getattr(self._mixing[0], "_ink", None) if self._mixing else None
        return np.resize(np.array(ink.background if ink else 0.0, float), (1, len(self._sources)))

    @cached_property
    def _walks(self) -> Walks:
        return Walks.from_background(
            self._values, self._background, self._players, self._n_orders, self._seed
        )
