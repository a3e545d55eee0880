"""The Shapley values of one term of a model: by a formula where there is one, or else sampled."""

from collections.abc import Sequence
from functools import cached_property, partial

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.utils import gen_batches

from widemargin.data.frames import TableLike
from widemargin.engine.rows import Floats, Indices, Rows, canonical, dense, is_sparse, stored_like
from widemargin.errors import InputError
from widemargin.explanation.exact import ProductGames
from widemargin.explanation.players import Players, patches
from widemargin.explanation.sampled import Walks
from widemargin.explanation.steps import encodes_levels, framed, split_steps
from widemargin.explanation.terms import Term
from widemargin.explanation.words import Words
from widemargin.model.steps import principal_axes, transformed

_MOST_HELD_ROWS, _MOST_BACKGROUND_ROWS = 2**14, 64
_MOST_PATCHES_ACROSS = 10
_BATCH_VALUES, _WIDEST_MADE_DENSE = 2**22, 1024

Attribution = tuple[Floats, Rows, Floats]
"""The scores and the bases as two rows, the values as [row][column], and those of the words."""


class Game:
    """It is played on the features that the `columnwise` steps give."""

    def __init__(
        self,
        term: Term,
        columns: Sequence[int],
        image: tuple[int, ...] | None,
        background: TableLike | None,
        n_walks: int,
        seed: int,
    ) -> None:
        """`columns` has the column of each input, since a column of vectors has many."""
        self.columnwise, self._mixing, self._sources = split_steps(term.steps, columns)
        self.term, self._given_background = term, background
        self._n_walks, self._seed = n_walks, seed
        self._product = self._linear_weights = None
        if expansion := term.expansion:
            kernel = expansion.kernel
            if kernel.kind == "linear" and all(isinstance(step, PCA) for step in self._mixing):
                weights = expansion.vectors.T @ expansion.coef
                for pca in reversed(self._mixing):
                    weights = principal_axes(pca) @ weights
                self._linear_weights = sparse.csr_array(weights) if is_sparse(weights) else weights
                """[feature][function]"""
            elif not self._mixing and (kernel.definition.is_product or kernel.kind == "matern"):
                self._product = expansion
        self._has_formula = self._product is not None or self._linear_weights is not None
        sources = self._sources
        self._is_dense = len(sources) <= _WIDEST_MADE_DENSE and encodes_levels(self.columnwise)
        if image and not self._has_formula:
            patch = patches(image, _MOST_PATCHES_ACROSS)
            pixels = [tuple(np.flatnonzero(patch == each).tolist()) for each in np.unique(patch)]
            sources = [pixels[patch[first]] for first, *_ in sources]
        self._players = Players(sources, columns[-1] + 1)

    def features(self, rows: TableLike) -> Rows:
        """The output of the columnwise steps, in the form that the other methods take."""
        if is_sparse(rows):
            rows = canonical(sparse.csr_array(rows, dtype=np.float64))
        else:
            try:
                rows = np.asarray(rows, np.float64)
            except (TypeError, ValueError) as error:
                step = type((*self._mixing, self.term.estimator)[0]).__name__
                raise InputError(
                    f"The model cannot be explained: its {step} takes cells that are no numbers, "
                    "and its outputs cannot be traced to columns. Put a TableEncoder before it."
                ) from error
        if self._is_dense:
            return dense(rows)
        vectors = self.term.vectors
        return rows if vectors is None or self._mixing else stored_like(rows, vectors)

    def nearest(self, X: Rows, count: int) -> Indices:
        return self.term.nearest(self._mixed(X), count)

    def is_exact(self, X: Rows) -> bool:
        are_columns = self._players.shares.nnz == len(self._players)
        return self._has_formula and (is_sparse(X) or are_columns)

    def attribute(self, X: Rows, contrast: Indices, words: Words, in_blend: bool) -> Attribution:
        expansion, batches = self.term.expansion, []
        solve = self._sparse_values if is_sparse(X) else self._dense_values
        # Each row has a weight for each function, and a coefficient for each vector.
        size = 1 + _BATCH_VALUES // max(1000, *expansion.coef.shape if expansion else [0])
        for at in gen_batches(X.shape[0], size):
            values = self._values(X[at])
            weights = self.term.weights(values, contrast[at], in_blend=in_blend)
            batches.append((np.vecdot(values, weights), *solve(X[at], weights)))
        *ends, found = map(np.concatenate, zip(*batches, strict=True))
        if not is_sparse(X):
            return np.array(ends), found @ self._players.shares, np.zeros(len(words.rows))
        terms = sparse.csr_array((found, X.indices, X.indptr), X.shape)
        by_column = terms @ self._players.features.T @ self._players.shares
        return np.array(ends), by_column, words.values(terms, self._sources, self._encoded)

    def _encoded(self, rows: TableLike) -> Rows:
        return self.features(transformed(rows, self.columnwise))

    def _mixed(self, X: Rows) -> Rows:
        for step in self._mixing:
            X = step.transform(framed(step, X))
            X = X if is_sparse(X) else np.asarray(X)
        return X

    def _values(self, X: Rows) -> Floats:
        """[row][function]"""
        return self.term.values(self._mixed(X))

    def _dense_values(self, X: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Each row's base, and its values as [row][player]."""
        players, background = self._players, self._background
        if self._linear_weights is not None:
            mean = background.mean(axis=0, keepdims=True)
            by_feature = (X - mean) * dense(self._linear_weights @ weights.T).T
            return weights @ self._values(mean)[0], by_feature @ players.features.T
        if self._product:
            if len(background) > _MOST_BACKGROUND_ROWS:
                background = players.draw(background, _MOST_BACKGROUND_ROWS)
            return ProductGames(self._product, weights).values(X, background, players)
        found = map(np.matmul, self._walks.values(X[:, None]), weights)
        return weights @ self._walks.base, np.array(list(found))

    def _sparse_values(self, X: Rows, weights: Floats) -> tuple[Floats, Floats]:
        """The same where each stored entry is a player, and is zero when it is absent."""
        if self._product:
            return ProductGames(self._product, weights).sparse_values(X)
        found, base = np.zeros(X.nnz), weights @ self._values(sparse.csr_array((1, X.shape[1])))[0]
        for at, own in enumerate(weights):
            entries = slice(X.indptr[at], X.indptr[at + 1])
            x, places = X.data[entries], X.indices[entries]
            if self._linear_weights is not None:
                found[entries] = x * (self._linear_weights[places] @ own)
            elif len(x):
                evaluate = partial(self._values_at, places, X.shape[1])
                starts = np.zeros((self._n_walks, len(x)))
                walks = Walks(evaluate, starts, np.arange(len(x)), self._seed)
                found[entries] = next(walks.values(x[None, None])) @ own
        return base, found

    def _values_at(self, places: Indices, width: int, entries: Floats) -> Floats:
        """Of sparse rows, given only their entries at some places."""
        narrow = sparse.csr_array(entries)
        parts = narrow.data, places[narrow.indices], narrow.indptr
        return self._values(sparse.csr_array(parts, (len(entries), width)))

    @cached_property
    def _background(self) -> Floats:
        """The user's, or the rows that the estimator holds, or else one blank row."""
        if self._given_background is not None:
            return np.asarray(dense(self._encoded(self._given_background)))
        rows = self.term.vectors
        if rows is not None and rows.shape[0] and all(map(_has_inverse, self._mixing)):
            rows = rows[:: 1 + rows.shape[0] // _MOST_HELD_ROWS]
            for step in reversed(self._mixing):
                rows = step.inverse_transform(rows)
            return np.asarray(dense(rows))
        ink = getattr(self._mixing[0], "_ink", None) if self._mixing else None
        return np.resize(np.array(ink.background if ink else 0.0, float), (1, len(self._sources)))

    @cached_property
    def _walks(self) -> Walks:
        starts = self._players.draw(self._background, self._n_walks, self._seed)
        walks = Walks(self._values, starts, self._players.of_feature, self._seed)
        walks.centre(self._background, self._players, self._seed)
        return walks


def _has_inverse(step: object) -> bool:
    """A `FunctionTransformer` that was given none hands its rows back unchanged."""
    return hasattr(step, "inverse_transform") and bool(getattr(step, "inverse_func", True))
