"""The model that `tune` returns: a pipeline that reads rows as in training, and has a rule that
turns its scores into answers."""

import warnings
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import asdict, replace
from itertools import pairwise
from numbers import Real
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import ArrayLike, NDArray
from sklearn import base
from sklearn.base import BaseEstimator, clone, is_classifier, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.metaestimators import available_if

from widemargin.data.fields import Kind, Schema
from widemargin.data.frames import TableLike, apply_schema
from widemargin.data.summary import Novelties
from widemargin.data.table import Table
from widemargin.engine.rows import Floats, Rows, dense, is_sparse
from widemargin.errors import InputError
from widemargin.model.blend import BlendClassifier
from widemargin.model.steps import class_scores, fitted_steps, takes_documents, transformed
from widemargin.model.structure import Model
from widemargin.ridge.table import TableMachine
from widemargin.state import State, checked
from widemargin.validation.conformal import Conformal, Predictive
from widemargin.validation.spread import Spread
from widemargin.validation.task import Rule, logarithms

_MOST_SPREAD_COLUMNS = 1000

WHERE_ERRORS_ARE_KEPT = (
    "unless time runs out, one of two classes has a single row, or rows times classes pass 2^20"
)


def _last_step_has(method: str) -> Any:
    return available_if(lambda model: hasattr(model.steps[-1][1], method))


def _under_the_schema(name: str) -> Any:
    """Pipeline's method of this name, given rows that have been read as in training."""

    def method(self: "TunedPipeline", X: TableLike, **params: object) -> Any:
        inherited: Callable[..., Any] = getattr(super(TunedPipeline, self), name)
        return inherited(self._rows(X), **params)

    method.__name__, method.__doc__ = name, getattr(Pipeline, name).__doc__
    return available_if(lambda self: hasattr(super(TunedPipeline, self), name))(method)


class TunedPipeline(Pipeline):
    """A Pipeline that matches a table's columns by name, takes its labels from its probabilities,
    and knows how far it errs. A clone, or a new fit, forgets the table and the errors.

    Parameters
    ----------
    steps : list of (name, estimator)
    positive : label, optional
        Of two classes, the one that `threshold` is for. The default is the second.
    threshold : float, optional
        A row is positive where its probability of that is at least this.
    costs : list of float, optional
        Of missing a row of each class. The label has the largest probability times cost.
    floor : float, optional
        No value is predicted below it.

    Attributes
    ----------
    conformal_ : Conformal or None
        The errors in the folds of `tune`, for intervals and sets.
    training_rows_ : ndarray or None
        Where the rows that it was fitted to are in the data of `tune`, if they are only some.
    """

    conformal_: Conformal | None = None
    training_rows_: NDArray[np.intp] | None = None
    schema_: Schema | None = None
    feature_means_: tuple[float, ...] | None = None
    """What fills a gap, if no step does."""
    _was_plain = False

    decision_function = _under_the_schema("decision_function")
    score_samples = _under_the_schema("score_samples")
    transform = _under_the_schema("transform")

    def __init__(
        self,
        steps: list[tuple[str, Any]],
        *,
        positive: object = None,
        threshold: float | None = None,
        costs: Sequence[float] | None = None,
        floor: float | None = None,
        transform_input: list[str] | None = None,
        memory: object = None,
        verbose: bool = False,
    ) -> None:
        super().__init__(steps, transform_input=transform_input, memory=memory, verbose=verbose)
        self.positive, self.threshold, self.costs, self.floor = positive, threshold, costs, floor

    @classmethod
    def around(cls, model: BaseEstimator) -> "TunedPipeline":
        """Any fitted model, so that it can be given a rule. Its steps are not copied."""
        pipeline = model if isinstance(model, Pipeline) else Pipeline([("model", model)])
        ruled = copy(model) if isinstance(model, cls) else cls(**pipeline.get_params(deep=False))
        ruled._was_plain = False
        return ruled

    def fit(self, X: TableLike, y: ArrayLike | None = None, **params: object) -> Self:
        """Fit the steps. The rule stays as it was given."""
        self.conformal_ = self.training_rows_ = self.schema_ = self.feature_means_ = None
        super().fit(X, y, **params)
        return self

    @property
    def is_plain(self) -> bool:
        """Whether it only reads tables for a plain Pipeline, as which it answers and is stored."""
        has_rule = any(it is not None for it in (self.threshold, self.costs, self.floor))
        return self._was_plain and not has_rule

    @property
    def rule(self) -> Rule | None:
        """None where the last step's own label stands."""
        if self.threshold is None and self.costs is None:
            return None
        classes = (last := self.steps[-1][1]).classes_.tolist()
        if not hasattr(last, "predict_proba"):
            raise InputError("A threshold or costs need a model that has probabilities.")
        if self.threshold is None:
            costs = np.array(self.costs, float)
            if costs.shape != (len(classes),) or not np.all(np.isfinite(costs) & (costs > 0)):
                raise InputError(f"costs must be {len(classes)} finite numbers above 0.")
            return Rule(costs=tuple(costs.tolist()))
        if len(classes) != 2 or self.costs is not None:
            raise InputError("A threshold needs a model of two classes, and no costs.")
        if not (isinstance(self.threshold, Real) and 0 <= self.threshold <= 1):
            raise InputError(f"threshold cannot be {self.threshold!r}. Give a number from 0 to 1.")
        if self.positive not in (None, *classes):
            raise InputError(f"positive cannot be {self.positive!r}. Give one of {classes}.")
        positive = 1 if self.positive is None else classes.index(self.positive)
        return Rule(positive, float(self.threshold))

    @property
    def votes(self) -> bool:
        """Whether the label is an SVM's vote, which its probabilities play no part in."""
        return self.rule is None and self._ends_in_svm

    @property
    def follows_vote(self) -> bool:
        """Whether the voted class gets the largest probability. Class weights may overrule that."""
        *_, svm = fitted_steps(self)
        return self.votes and not self.is_plain and not getattr(svm, "class_weight", None)

    @property
    def _ends_in_svm(self) -> bool:
        return hasattr(self[-1], "decision_function") and not isinstance(self[-1], BlendClassifier)

    @_last_step_has("predict")
    def predict(self, X: TableLike, return_std: bool = False, **params: object) -> Any:
        """Each row's label by the rule, or its value.

        With `return_std`, the values and the standard deviations of their errors.
        """
        if return_std and not self.is_plain:
            predictive = self.predictive(X)
            return predictive.predicted, predictive.std
        params |= {"return_std": True} if return_std else {}
        features, last = self._features(X), self.steps[-1][1]
        if rule := self.rule:
            return np.asarray(last.classes_[rule.decide(last.predict_proba(features))])
        answers: NDArray[Any] = last.predict(features, **params)
        return answers if self.floor is None else np.maximum(answers, self.floor)

    @_last_step_has("predict_proba")
    def predict_proba(self, X: TableLike) -> Floats:
        """One column for each class."""
        probabilities: Floats = self[-1].predict_proba(features := self._features(X))
        if self.follows_vote:
            # Coupled probabilities can put the two leaders of a close vote in the other order.
            rows = np.arange(len(probabilities))[:, None]
            leaders = np.column_stack([self._codes(features), probabilities.argmax(axis=1)])
            probabilities[rows, leaders] = probabilities[rows, leaders[:, ::-1]]
        return probabilities

    @_last_step_has("predict_proba")
    def predict_log_proba(self, X: TableLike) -> Floats:
        """The logarithm of `predict_proba`."""
        return logarithms(self.predict_proba(X))

    @available_if(is_regressor)
    def predict_interval(self, X: TableLike, level: float = 0.9) -> Floats:
        """A low and a high end for each row. They hold the value of this share of new rows."""
        return self.predictive(X).intervals(level)

    @available_if(is_regressor)
    def predict_quantiles(self, X: TableLike, levels: Sequence[float]) -> Floats:
        """A column for each level: the value that this share of such rows lies below."""
        return self.predictive(X).quantiles(np.ravel(levels).tolist())

    @available_if(is_classifier)
    def predict_set(self, X: TableLike, level: float = 0.9) -> NDArray[np.bool]:
        """Whether each class is in each row's set, which holds the class of this share of rows."""
        conformal, features, last = self._conformal(), self._features(X), self[-1]
        # The folds of a vote among more classes leave decision values, but no probabilities.
        by_pairs = self._ends_in_svm and len(self.classes_) > 2
        scores = class_scores(last, features) if by_pairs else last.predict_proba(features)
        rule = None if by_pairs else self.rule
        return conformal.sets(scores, rule.decide(scores) if rule else self._codes(features), level)

    @_last_step_has("score")
    def score(self, X: TableLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy or the R² of `predict`."""
        mixin = base.ClassifierMixin if is_classifier(self) else base.RegressorMixin
        return float(mixin.score(self, X, y, sample_weight))

    @property
    def feature_names_in_(self) -> Any:
        """The names of the training table's columns."""
        if self.schema_ and self.schema_.has_names:
            return np.array(self.schema_.feature_titles, object)
        return super().feature_names_in_

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> Any:
        """The names of the last step's outputs."""
        if input_features is None and not hasattr(self[0], "schema_"):
            input_features = getattr(self, "feature_names_in_", None)
        return super().get_feature_names_out(input_features)

    def _read(self, X: TableLike) -> Any:
        """As in training, with their gaps."""
        schema = self.schema_
        if schema is None or is_sparse(X) or schema.takes_as_it_is(X):
            return X
        table = apply_schema(X, schema)
        if table is not X and len(table) > 1:
            (novelties := Novelties(schema)).add(table)
            for warning in novelties.warnings():
                warnings.warn(warning, stacklevel=4)
        return table

    def _rows(self, X: TableLike) -> Any:
        """As the first step takes them."""
        if self.schema_ is None or is_sparse(X):
            return X
        rows, first = model_rows(self._read(X), self.feature_means_), self.steps[0][1]
        needs_names = hasattr(first, "feature_names_in_") and not hasattr(first, "schema_")
        if needs_names and not isinstance(X, np.ndarray | Table):
            return pa.table(list(np.asarray(rows).T), list(first.feature_names_in_))
        return rows

    def _features(self, X: TableLike) -> Any:
        """As the last step takes them."""
        return transformed(self._rows(X), (step for _, step in self.steps[:-1]))

    def _codes(self, features: Any) -> NDArray[np.intp]:
        if (rule := self.rule) is None:
            return np.asarray(self.classes_.searchsorted(self[-1].predict(features)))
        return rule.decide(self[-1].predict_proba(features))

    def predictive(self, X: TableLike, predicted: Floats | None = None) -> Predictive:
        """The distribution of each row's value. It takes the first member that has a variance."""
        conformal, model, variance = self._conformal(), Model.of(self), None
        if is_classifier(self):
            raise InputError("return_std is for values. For classes, use predict_proba.")
        rows = self._read(X)
        predicted = self.predict(rows) if predicted is None else predicted
        if self.schema_ is None and model.schema and not is_sparse(rows):
            rows = apply_schema(rows, model.schema)
        for leaf in model.leaves():
            if isinstance(machine := leaf.estimator, TableMachine) and machine.kernel:
                features = transformed(self._rows(rows), leaf.steps)
                variance = machine.variance(np.asarray(features, np.float64))
                break
        floor = -np.inf if self.floor is None else self.floor
        return Predictive(conformal, predicted, plain_columns(rows)[0], variance, floor)

    def _conformal(self) -> Conformal:
        if self.conformal_ is None:
            raise InputError(
                "This model has no errors from folds, which intervals and sets are made of. A new "
                f"fit forgets them, and tune keeps them {WHERE_ERRORS_ARE_KEPT}."
            )
        return self.conformal_

    def _fitted_state(self) -> State:
        conformal = self.conformal_ and asdict(self.conformal_)
        return {"conformal": conformal, "training_rows": self.training_rows_}

    def _restore(self, state: State) -> None:
        if self.memory is not None:
            raise ValueError("its pipeline would open files")
        if (self.rule and not is_classifier(self)) or not np.isfinite(self.floor or 0):
            raise ValueError("its rule does not fit its task")
        if state["training_rows"] is not None:
            self.training_rows_ = checked(state, "training_rows", (None,), "i")
        if state["conformal"] is not None:
            self.conformal_ = _restored_conformal(state["conformal"])
            if is_classifier(self) == bool(len(self.conformal_.centres)):
                raise ValueError("its conformal errors do not fit its task")

    def __getitem__(self, index: int | str | slice) -> Any:
        part = super().__getitem__(index)
        if isinstance(index, slice):
            part._was_plain = self.is_plain
            if part.steps[:1] == self.steps[:1]:
                part.schema_, part.feature_means_ = self.schema_, self.feature_means_
        return part

    def __sklearn_clone__(self) -> Pipeline:
        if self.is_plain:
            return clone(self._plain())
        return type(self)(**clone(self.get_params(deep=False), safe=False))

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return str(BaseEstimator.__repr__(self._plain() if self.is_plain else self, N_CHAR_MAX))

    def _plain(self) -> Pipeline:
        return Pipeline(self.steps, memory=self.memory, verbose=self.verbose)


def remembering(model: Any, schema: Schema | None, means: tuple[float, ...] | None) -> Any:
    """A fitted model that takes rows as it did in training, whatever scikit-learn is set to."""
    for name, own in getattr(model, "targets", {}).items():
        model.targets[name] = remembering(own, schema, means)
    for leaf in Model.of(model).leaves():
        for step, follower in pairwise([*leaf.steps, leaf.estimator]):
            takes_arrays = not hasattr(follower, "feature_names_in_")
            if takes_arrays and hasattr(step, "set_output") and not takes_documents(step):
                step.set_output(transform="default")
    if schema is None or not isinstance(model, Pipeline):
        return model
    if hasattr(model[0], "schema_") and not schema.has_names:
        return model
    reader = TunedPipeline.around(model)
    reader.schema_, reader.feature_means_ = schema, means
    reader._was_plain = getattr(model, "is_plain", True)
    return reader


def model_rows(rows: Table | Rows, means: Sequence[float] | None) -> Table | Rows:
    """Rows as a model's first step takes them. It has `means` if it has no encoder."""
    if isinstance(rows, Table) and rows.schema.is_numeric:
        rows = np.asarray(rows)
    if means and isinstance(rows, np.ndarray) and rows.size and np.isnan(rows.min()):
        return np.where(np.isnan(rows), np.array(means, rows.dtype), rows)
    return rows


def plain_columns(rows: Table | Rows) -> tuple[Floats, list[bool]]:
    """The columns as `Spread` takes them, and whether each has levels. Wide rows give none."""
    if isinstance(rows, Table) and not rows.schema.is_numeric:
        items = [(f.kind, c) for f, c in rows.items() if c.ndim == 1 and f.kind is not Kind.TEXT]
        columns = [np.where(c < 0, np.nan, c) if kind is Kind.CATEGORY else c for kind, c in items]
        are_levels = [kind is Kind.CATEGORY for kind, _ in items]
        return np.column_stack([np.empty((len(rows), 0)), *columns]), are_levels
    n_rows, width = np.shape(rows)
    if width > _MOST_SPREAD_COLUMNS:
        return np.empty((n_rows, 0)), []
    return np.asarray(dense(rows), np.float64), [False] * width


def _restored_conformal(state: State) -> Conformal:
    errors, centres = (checked(state, key, (None,)) for key in ("errors", "centres"))
    if not len(errors):
        raise ValueError("it has no conformal errors")
    conformal = Conformal(errors, centres, checked(state, "scales", centres.shape))
    if (spread := state.get("spread")) is None:
        return conformal
    columns, width = checked(spread, "columns", (None,), "i"), len(spread["low"])
    if not np.isin(columns, range(width)).all():
        raise ValueError("its errors depend on columns that it does not have")
    curves = (checked(spread, key, (len(columns), None)) for key in ("centres", "scales"))
    names = "low", "high", "units", "effects", "had_gaps"
    limits = (checked(spread, key, (width,), "fb") for key in names)
    residuals = checked(state, "residuals", errors.shape)
    return replace(conformal, residuals=residuals, spread=Spread(columns, *curves, *limits))
