"""`explain`: each row's score, taken apart by column."""

from collections import defaultdict
from collections.abc import Mapping
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils.validation import check_is_fitted

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.frames import TableLike
from widemargin.data.pictures.ink import full_shape
from widemargin.engine.rows import Rows, dense, is_sparse
from widemargin.errors import InputError
from widemargin.explanation.game import Attribution, Game
from widemargin.explanation.players import Indices
from widemargin.explanation.result import Explanation, Word
from widemargin.explanation.table import terms_of
from widemargin.explanation.words import split_words, text_columns
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import class_scores, each_transformed, transformed
from widemargin.model.structure import Model
from widemargin.model.vectorizers import takes_documents

_USUAL_ORDERS, _USUAL_SIMILAR = 16, 3


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    image: tuple[int, ...] | None = None,
    n_orders: int = _USUAL_ORDERS,
    n_similar: int = _USUAL_SIMILAR,
) -> Explanation:
    """Split each row's score into a base and one contribution for each of its columns.

    The contributions are Shapley values. A column that is left out takes its values from the
    background, independently of the other columns. A word or a sparse entry is simply removed.

    Parameters
    ----------
    model : fitted estimator or Pipeline
        A classifier or a regressor, such as the `model` of `tune` or one from `load_model`.
    X : array, data frame or sparse matrix
        Rows as the model's `predict` takes them.
    background : rows like X, optional
        The default is the training rows that the model holds, or else a blank row.
    image : tuple of int, optional
        The shape of a row, for `heat_maps`, if the model does not know it.
    n_orders : int
        How many orders of the columns an estimate rests on. Exact values need none.
    n_similar : int
        How many similar training rows to find.

    Returns
    -------
    Explanation
    """
    explainer = Explainer(model, background=background, image=image, n_orders=n_orders)
    return explainer.explain(X, n_similar)


class Explainer:
    """Takes a model apart once, to explain any number of batches."""

    def __init__(
        self,
        model: Any,
        *,
        schema: Schema | None = None,
        background: TableLike | None = None,
        image: tuple[int, ...] | None = None,
        n_orders: int = _USUAL_ORDERS,
    ) -> None:
        _check_count("n_orders", n_orders, 2)
        self._model = parts = Model.of(_predictor(model))
        leaf = next(parts.leaves())
        self._first = (*leaf.steps, leaf.estimator)[0]
        if takes_documents(self._first):
            schema = Schema((Field("text", Kind.TEXT),))
        self._schema = schema = schema or parts.schema or Schema.of_numbers(parts.n_features)
        self._columns = tuple(map(schema.title, schema.feature_positions))
        has_vectors = len(self._columns) < schema.n_features
        self._image = None if has_vectors else _image_shape(image, self._first, len(self._columns))
        columns = [at for at, field in enumerate(schema.features) for _ in range(field.size)]
        given = None if background is None else self._read(background)[0]
        total = sum(abs(leaf.weight) for leaf in parts.leaves()) or 1
        self._games: dict[Game, Model] = {}
        for seed, leaf in enumerate(parts.leaves()):
            # Members walk different orders, so their errors partly cancel, and each needs fewer.
            own = 2 * max(round(n_orders // 2 * (abs(leaf.weight) / total) ** 0.5), 1)
            for steps, functions in terms_of(leaf):
                self._games[Game(steps, functions, columns, self._image, given, own, seed)] = leaf

    def explain(self, X: TableLike, n_similar: int = _USUAL_SIMILAR) -> Explanation:
        _check_count("n_similar", n_similar, 0)
        model, games = self._model, self._games
        with config_context(transform_output="default"):
            rows, predicted = self._read(X)
            contrast = self._contrast(rows, predicted)
            outputs = each_transformed(rows, [game.columnwise for game in games])
            features = {game: game.features(next(outputs)) for game in games}
            has_terms = any(map(is_sparse, features.values()))
            texts = list(text_columns(rows, self._schema, self._first)) if has_terms else []
            by_leaf = defaultdict(list)
            for game, leaf in games.items():
                own = game.attribute(features[game], contrast, texts, in_blend=leaf is not model)
                by_leaf[leaf].append(own)
            similar = self._similar(features, n_similar)
        words = [
            [(self._columns[c.position], word) for c in texts for word in split_words(c.texts[row])]
            for row in range(len(predicted))
        ]
        found = _combined(model, by_leaf, contrast, [*map(len, words)])
        values = iter(np.ravel(found.words).tolist())
        valued = tuple(tuple(Word(*word, next(values)) for word in own) for own in words)
        favoured, rival = model.fitted.classes_[contrast.T] if contrast.size else (None, None)
        return Explanation(
            columns=self._columns,
            contributions=(sparse.csr_array if is_sparse(rows) else dense)(found.columns),
            score=found.score,
            base=found.base,
            favoured=favoured,
            rival=rival,
            is_exact=_is_linear(model) and all(map(Game.is_exact, games, features.values())),
            similar=similar,
            words=valued if texts else None,
            image_shape=self._image,
        )

    def _read(self, X: TableLike) -> tuple[TableLike, NDArray[Any]]:
        """The rows for the first step, and their predictions, which also checks them."""
        fitted = self._model.fitted
        rows = fitted._rows(X) if isinstance(fitted, TunedPipeline) else X
        if np.ndim(predicted := fitted.predict(rows)) != 1:
            raise InputError("The model has several outputs. Fit one model to each, to explain it.")
        return rows, predicted

    def _contrast(self, rows: TableLike, predicted: NDArray[Any]) -> Indices:
        """For each row, the class that its score is for, and the one that it is against."""
        model = self._model
        if not is_classifier(model.fitted):
            return np.empty((len(predicted), 0), np.intp)
        if len(classes := model.fitted.classes_) == 2:
            positive = int(getattr(model.fitted, "positive", None) != classes[0])
            return np.tile([positive, 1 - positive], (len(predicted), 1))
        scores = class_scores(model.estimator, transformed(rows, model.steps))
        is_predicted = predicted[:, None] == classes
        rivals = np.where(is_predicted, -np.inf, scores).argmax(axis=1)
        return np.column_stack([is_predicted.argmax(axis=1), rivals])

    def _similar(self, features: Mapping[Game, Rows], count: int) -> Indices:
        """By the heaviest member that holds rows."""
        for game in sorted(features, key=lambda game: -abs(self._games[game].weight)):
            found = game.nearest(features[game], count)
            if found.size:
                break
        fitted_rows = getattr(self._model.fitted, "training_rows_", None)
        return found if fitted_rows is None else fitted_rows[found]


def _combined(
    model: Model, by_leaf: Mapping[Model, list[Attribution]], contrast: Indices, n_words: list[int]
) -> Attribution:
    if model.members:
        terms = []
        for member in model.members:
            # Of two classes, an inner blend's class scores are its decision value and its negative.
            factor = member.weight * (2 if member.members and member.intercepts.size == 2 else 1)
            terms.append([factor * part for part in _combined(member, by_leaf, contrast, n_words)])
        score, base, *others = Attribution.sum(terms)
        constant = model.intercepts
        if contrast.size:
            offsets = model.estimator.offsets
            constant = (constant + (0 if offsets is None else offsets))[contrast] @ [1, -1]
        found = Attribution(score + constant, base + constant, *others)
    else:
        found = Attribution.sum(by_leaf[model])
    for link in model.links:  # Each column keeps the share that it has on the scale of the fit.
        score, base = link.inverse(found.score), link.inverse(found.base)
        gaps = found.score - found.base
        factors = np.divide(score - base, gaps, out=np.zeros(len(gaps)), where=gaps != 0)
        columns = sparse.diags_array(factors).tocsr() @ found.columns
        found = Attribution(score, base, columns, found.words * factors.repeat(n_words))
    return found


def _is_linear(model: Model) -> bool:
    """Whether it is a plain sum of its leaves."""
    return not model.links and all(map(_is_linear, model.members))


def _predictor(model: Any) -> Any:
    """A search stands for the model that it found."""
    if not isinstance(model, BaseEstimator) or not (is_classifier(model) or is_regressor(model)):
        raise InputError(
            f"A {type(model).__name__} cannot be explained. Give a fitted classifier or regressor, "
            "such as the model of a result of tune."
        )
    check_is_fitted(model)
    return _predictor(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _image_shape(
    given: tuple[int, ...] | None, first: BaseEstimator, width: int
) -> tuple[int, ...] | None:
    shape = getattr(first, "image_shape", None) if given is None else given
    if shape is not None and prod(full_shape(shape)) != width:
        raise InputError(f"An image of shape {shape} does not have the model's {width:,} columns.")
    return None if shape is None else tuple(shape)


def _check_count(name: str, count: object, least: int) -> None:
    if not isinstance(count, int | np.integer) or count < least:
        raise InputError(f"{name} is {count!r}. Give a whole number of at least {least}.")
