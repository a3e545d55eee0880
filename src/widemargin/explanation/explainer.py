"""`explain`: each row's score, taken apart by column."""

from collections.abc import Callable
from functools import partial, reduce
from math import prod
from operator import add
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
from widemargin.engine.rows import Floats, Indices, dense, is_sparse
from widemargin.errors import InputError
from widemargin.explanation.game import Attribution, Game
from widemargin.explanation.result import Explanation, Word
from widemargin.explanation.terms import terms_of
from widemargin.explanation.words import Words
from widemargin.model.blend import BlendClassifier
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.steps import class_scores, each_transformed, takes_documents, transformed
from widemargin.model.structure import Model
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.formulas import linked

_USUAL_ORDERS, _USUAL_SIMILAR = 16, 3


def explain(
    model: Any,
    X: Any,
    *,
    background: Any = None,
    image: tuple[int, ...] | None = None,
    n_orders: int = _USUAL_ORDERS,
    n_similar: int = _USUAL_SIMILAR,
) -> Explanation | Any:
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
        For a model of several targets, a dict of them by name.
    """
    for name, count, least in (("n_orders", n_orders, 2), ("n_similar", n_similar, 0)):
        if not isinstance(count, int | np.integer) or count < least:
            raise InputError(f"{name} is {count!r}. Give a whole number of at least {least}.")
    if hasattr(model, "targets"):
        each = partial(explain, background=background, image=image, n_orders=n_orders)
        return {name: each(own, X, n_similar=n_similar) for name, own in model.targets.items()}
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
        self._model = Model.of(_predictor(model))
        leaves = list(self._model.leaves())
        first = (*leaves[0].steps, leaves[0].estimator)[0]
        self._takes_documents = takes_documents(first)
        schema = Schema((Field("text", Kind.TEXT),)) if self._takes_documents else schema
        schema = schema or self._model.schema or Schema.of_numbers(self._model.n_features)
        self._schema, self._columns = schema, tuple(map(schema.title, schema.feature_positions))
        columns = [at for at, field in enumerate(schema.features) for _ in range(field.size)]
        has_vectors = len(self._columns) < len(columns)
        self._image = None if has_vectors else _image_shape(image, first, len(columns))
        given = None if background is None else self._read(background)[0]
        total = sum(abs(leaf.weight) for leaf in leaves) or 1
        self._games: dict[Game, Model] = {}
        for seed, leaf in enumerate(leaves):
            # Members walk different orders, so their errors partly cancel, and each needs fewer.
            n_walks = max(round(n_orders // 2 * (abs(leaf.weight) / total) ** 0.5), 1)
            for term in terms_of(leaf):
                self._games[Game(term, columns, self._image, given, n_walks, seed)] = leaf

    @config_context(transform_output="default")
    def explain(self, X: TableLike, n_similar: int = _USUAL_SIMILAR) -> Explanation:
        model, games, schema = self._model, self._games, self._schema
        rows, predicted = self._read(X)
        contrast = self._contrast(rows, predicted)
        outputs = each_transformed(rows, [game.columnwise for game in games])
        features = {game: game.features(next(outputs)) for game in games}
        has_terms = any(map(is_sparse, features.values()))
        texts = [at for at, f in enumerate(schema.features) if f.kind is Kind.TEXT and has_terms]
        words = Words(rows, texts, None if self._takes_documents else schema)

        def attribution(part: Model) -> Attribution:
            """The sum of its members' or of its own terms', in its labels' unit, weighted."""
            own = [game for game, leaf in games.items() if leaf is part]
            terms = [g.attribute(features[g], contrast, words, part is not model) for g in own]
            terms += map(attribution, part.members)
            ends, by_column, by_word = (reduce(add, each) for each in zip(*terms, strict=True))
            ends = ends + _constant(part, contrast)
            for link in _links(part, contrast):  # A column keeps its share of what goes in.
                gaps, ends = ends[0] - ends[1], link(ends)
                factors = (ends[0] - ends[1]) / np.where(gaps, gaps, np.inf)
                by_column = sparse.diags_array(factors).tocsr() @ by_column
                by_word = by_word * factors[words.rows]
            # Of two classes, an inner blend's class scores are its decision value and its negative.
            is_doubled = part is not model and part.members and part.intercepts.size == 2
            weight = part.weight * (2 if is_doubled else 1)
            return weight * ends, weight * by_column, weight * by_word

        (score, base), contributions, by_word = attribution(model)
        listed: list[list[Word]] = [[] for _ in predicted]
        for at, value in enumerate(by_word.tolist()):
            column = self._columns[words.columns[at]]
            listed[words.rows[at]].append(Word(column, words.matches[at][0], value))
        favoured, rival = model.fitted.classes_[contrast.T] if contrast.size else (None, None)
        holder = max(games, key=lambda g: (len(g.term.positions) > 0, abs(games[g].weight)))
        similar = holder.nearest(features[holder], n_similar)
        fitted_rows = getattr(model.fitted, "training_rows_", None)
        return Explanation(
            self._columns,
            (sparse.csr_array if is_sparse(rows) else dense)(contributions),
            score,
            base,
            favoured,
            rival,
            _is_linear(model, contrast) and all(map(Game.is_exact, games, features.values())),
            similar if fitted_rows is None else fitted_rows[similar],
            tuple(map(tuple, listed)) if texts else None,
            self._image,
        )

    def _read(self, X: TableLike) -> tuple[TableLike, NDArray[Any]]:
        """The rows for the first step, and their predictions, which also checks them."""
        fitted = self._model.fitted
        rows = fitted._rows(X) if isinstance(fitted, TunedPipeline) else X
        if np.size(predicted := fitted.predict(rows)) != len(predicted):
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
        is_by_pair = getattr(model.estimator, "decision_function_shape", None) == "ovo"
        if is_by_pair and not isinstance(model.estimator, SupportVectorMachine):
            raise InputError('The model scores class pairs. Set decision_function_shape="ovr".')
        scores = class_scores(model.estimator, transformed(rows, model.steps))
        is_predicted = predicted[:, None] == classes
        rivals = np.where(is_predicted, -np.inf, scores).argmax(axis=1)
        return np.column_stack([is_predicted.argmax(axis=1), rivals])


def _constant(part: Model, contrast: Indices) -> Any:
    """What a blend adds to each row's score, besides its members'."""
    if not (part.members and contrast.size):
        return part.intercepts if part.members else 0
    offsets = part.estimator.offsets
    return (part.intercepts + (0 if offsets is None else offsets))[contrast] @ [1, -1]


def _links(part: Model, contrast: Indices) -> list[Callable[[Floats], Floats]]:
    """From the sum of its members or terms to the labels' unit, or to two classes' log-odds."""
    if not (isinstance(blend := part.estimator, BlendClassifier) and blend.power):
        return [link.inverse for link in part.links]

    def log_odds(gaps: Floats) -> Floats:
        signs = contrast @ [1, -1]
        sums = part.intercepts.mean() + (signs * gaps)[..., None] * [-0.5, 0.5]
        return np.asarray(signs * (linked(sums, blend.power, blend.biases) @ [-1, 1]))

    return [log_odds] * (len(blend.classes_) == 2)


def _is_linear(model: Model, contrast: Indices) -> bool:
    """Whether it is a plain sum of its leaves."""
    return not _links(model, contrast) and all(_is_linear(m, contrast) for m in model.members)


def _predictor(model: Any) -> Any:
    """A search stands for the model that it found."""
    if not isinstance(model, BaseEstimator) or not (is_classifier(model) or is_regressor(model)):
        raise InputError(
            f"A {type(model).__name__} cannot be explained. Give a fitted classifier or regressor, "
            "such as the model of a result of tune."
        )
    check_is_fitted(model)
    return _predictor(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _image_shape(given: Any, first: BaseEstimator, width: int) -> tuple[int, ...] | None:
    shape = getattr(first, "image_shape", None) if given is None else given
    if shape is not None and prod(full_shape(shape)) != width:
        raise InputError(f"An image of shape {shape} does not have the model's {width:,} columns.")
    return None if shape is None else tuple(shape)
