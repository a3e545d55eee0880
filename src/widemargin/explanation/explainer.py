"""`explain`: each row's score, taken apart by column."""

from dataclasses import dataclass
from functools import partial, reduce
from math import prod
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.frames import TableLike
from widemargin.data.pictures.ink import full_shape
from widemargin.engine.rows import Rows, dense, is_sparse
from widemargin.errors import InputError
from widemargin.explanation.member import Attribution, Game, Member, flattened
from widemargin.explanation.players import Floats, Indices
from widemargin.explanation.result import Explanation, Word
from widemargin.explanation.words import split_words, text_columns
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.structure import Model
from widemargin.model.target import TransformedTarget
from widemargin.model.vectorizers import takes_documents

_USUAL_ORDERS, _USUAL_SIMILAR = 16, 3
_BATCH_VALUES = 2**22


@dataclass(frozen=True, eq=False)
class _Batch:
    members: list[Attribution]
    constant: Floats
    """What a blend adds to the weighted sum of its members."""
    contrast: Indices | None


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
        self._model = model = _predictor(model)
        *shared, final = parts = list(flattened(model))
        # Under a transformed target, a blend is no sum of its members.
        is_sum = isinstance(final, BlendClassifier | BlendRegressor) and not any(
            isinstance(part, TransformedTarget) for part in shared
        )
        self._blend = final if is_sum else None
        chains = [[*shared, *flattened(each)] for each in final.estimators_] if is_sum else [parts]
        self._weights = np.asarray(final.weights if is_sum else [1], np.float64)

        self._first = chains[0][0]
        self._schema = schema or _schema_of(model, self._first)
        fields = zip(self._schema.feature_positions, self._schema.features, strict=True)
        self._columns = tuple(self._schema.title(position) for position, _ in fields)
        has_vectors = len(self._columns) < self._schema.n_features
        self._image = None if has_vectors else _image_shape(image, self._first, len(self._columns))
        sizes = [field.size for field in self._schema.features]
        given = None if background is None else self._read(background)[0]
        game = Game(np.arange(len(sizes)).repeat(sizes).tolist(), self._image, given, n_orders)
        self._members = [Member(chain, game) for chain in chains]

    def explain(self, X: TableLike, n_similar: int = _USUAL_SIMILAR) -> Explanation:
        _check_count("n_similar", n_similar, 0)
        with config_context(transform_output="default"):
            rows, predicted = self._read(X)
            features = [member.features(rows) for member in self._members]
            batches = [
                self._attribute([each[at] for each in features], predicted[at])
                for at in gen_batches(len(predicted), self._batch_size)
            ]
            return self._joined(batches, rows, features, n_similar)

    def _read(self, X: TableLike) -> tuple[TableLike, NDArray[Any]]:
        """The rows for the first step, and their predictions, which also checks them."""
        rows = self._model._rows(X) if isinstance(self._model, TunedPipeline) else X
        if np.ndim(predicted := self._model.predict(rows)) != 1:
            raise InputError("The model has several outputs. Fit one model to each, to explain it.")
        return rows, predicted

    @property
    def _batch_size(self) -> int:
        """Each row has a weight for each function, and a coefficient for each vector."""
        sizes = (max(m.functions.coef.shape) for m in self._members if m.functions.kernel)
        return 1 + _BATCH_VALUES // max(sizes, default=_BATCH_VALUES // 1000)

    def _attribute(self, features: list[Rows], predicted: NDArray[Any]) -> _Batch:
        members = self._members
        values = [member.values(own) for member, own in zip(members, features, strict=True)]
        constant = np.full(len(predicted), float(getattr(self._blend, "intercept", 0)))
        weights, contrast = [np.ones((len(predicted), 1))] * len(members), None
        if is_classifier(self._model):
            favoured, rivals = contrast = self._contrast(values, predicted)
            constant = self._class_constants[favoured] - self._class_constants[rivals]
            weights = [
                member.functions.class_weights(own, favoured)
                - member.functions.class_weights(own, rivals)
                if self._blend
                else member.functions.contrast(own, favoured, rivals)
                for member, own in zip(members, values, strict=True)
            ]
        found = [
            member.attribute(*own) * np.full(len(predicted), weight)
            for member, weight, *own in zip(
                members, self._weights, features, values, weights, strict=True
            )
        ]
        return _Batch(found, constant, contrast)

    @property
    def _class_constants(self) -> Floats:
        terms = (getattr(self._blend, name, None) for name in ("intercepts", "offsets"))
        return sum(
            (np.array(each) for each in terms if each is not None),
            np.zeros(len(self._model.classes_)),
        )

    def _contrast(self, values: list[Floats], predicted: NDArray[Any]) -> Indices:
        """For each row, the class that its score is for, and the one that it is against."""
        classes = self._model.classes_
        if len(classes) == 2:
            positive = int(getattr(self._model, "positive", None) != classes[0])
            return np.tile([[positive], [1 - positive]], len(predicted))
        own = [m.functions.class_scores(v) for m, v in zip(self._members, values, strict=True)]
        scores = np.tensordot(self._weights, own, 1) + self._class_constants
        is_predicted = predicted[:, None] == classes
        return np.array([is_predicted.argmax(1), np.where(is_predicted, -np.inf, scores).argmax(1)])

    def _joined(
        self, batches: list[_Batch], rows: TableLike, features: list[Rows], n_similar: int
    ) -> Explanation:
        members = self._members
        found = [Attribution.joined(own) for own in zip(*(b.members for b in batches), strict=True)]
        constant = np.concatenate([batch.constant for batch in batches])
        columns = reduce(add, (each.columns for each in found))
        favoured = rival = None
        if contrasts := [batch.contrast for batch in batches if batch.contrast is not None]:
            favoured, rival = self._model.classes_[np.hstack(contrasts)]
        heaviest = np.argsort(-np.abs(self._weights), kind="stable")
        nearest = (members[at].nearest(features[at], n_similar) for at in heaviest if n_similar)
        similar = next((n for n in nearest if n.size), np.empty((len(constant), 0), np.intp))
        fitted_rows = getattr(self._model, "training_rows_", None)
        return Explanation(
            columns=self._columns,
            contributions=sparse.csr_array(columns) if is_sparse(rows) else dense(columns),
            score=constant + sum(each.score for each in found),
            base=constant + sum(each.base for each in found),
            favoured=favoured,
            rival=rival,
            is_exact=all(map(Member.is_exact, members, features)),
            similar=similar if fitted_rows is None else fitted_rows[similar],
            words=self._words(rows, found),
            image_shape=self._image,
        )

    def _words(
        self, rows: TableLike, found: list[Attribution]
    ) -> tuple[tuple[Word, ...], ...] | None:
        readers = [
            (m, f.terms) for m, f in zip(self._members, found, strict=True) if f.terms is not None
        ]
        words: list[list[Word]] = [[] for _ in found[0].score]
        columns = list(text_columns(rows, self._schema, self._first)) if readers else []
        for column, texts, as_rows in columns:
            values = [
                member.word_values(terms, column, texts, as_rows) for member, terms in readers
            ]
            for own, text, *parts in zip(words, texts, *values, strict=True):
                totals = np.sum(parts, axis=0).tolist()
                own += map(partial(Word, self._columns[column]), split_words(text), totals)
        return tuple(map(tuple, words)) if columns else None


def _predictor(model: Any) -> Any:
    """A search stands for the model that it found."""
    if not isinstance(model, BaseEstimator) or not (is_classifier(model) or is_regressor(model)):
        raise InputError(
            f"A {type(model).__name__} cannot be explained. Give a fitted classifier or regressor, "
            "such as the model of a result of tune."
        )
    check_is_fitted(model)
    return _predictor(model.best_estimator_) if hasattr(model, "best_estimator_") else model


def _schema_of(model: BaseEstimator, first: BaseEstimator) -> Schema:
    if takes_documents(first):
        return Schema((Field("text", Kind.TEXT),))
    parts = Model.of(model)
    return parts.schema or Schema.of_numbers(parts.n_features)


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
