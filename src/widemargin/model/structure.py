"""A fitted model taken apart, for those who explain, export, describe or store it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator

from widemargin.data.fields import Field, Schema
from widemargin.engine.expansion import Expansion
from widemargin.engine.kernel import Kernel
from widemargin.engine.rows import Floats, dense
from widemargin.linear.base import LinearMachine
from widemargin.model.blend import Blend
from widemargin.model.steps import fitted_steps, is_wrapper, takes_documents
from widemargin.model.target import TransformedTarget
from widemargin.svm.base import SupportVectorMachine
from widemargin.validation.task import Rule


@dataclass(frozen=True, eq=False)
class Model:
    """A row is read by the `schema`, and passes the `steps` to the `estimator`. If that is a blend,
    its scores are the weighted sum of its `members`, each a Model itself, plus `intercepts`. The
    `links` then bring a value back to the labels' unit, and the `rule` picks a class."""

    fitted: Any
    """The pipeline or estimator that it was read from."""
    parts: tuple[Any, ...]
    """All estimators from the row onwards. A wrapper comes before what it holds."""
    weight: float = 1.0

    @classmethod
    def of(cls, fitted: BaseEstimator, before: Sequence[Any] = (), weight: float = 1.0) -> Self:
        """A member comes after the steps that stand `before` its blend."""
        return cls(fitted, (*before, *fitted_steps(fitted)), weight)

    @property
    def steps(self) -> list[Any]:
        return [part for part in self.parts[:-1] if not is_wrapper(part)]

    @property
    def estimator(self) -> Any:
        return self.parts[-1]

    @cached_property
    def expansion(self) -> Expansion | None:
        """The estimator's decision values or predictions, if they are a sum of kernel values."""
        from sklearn.linear_model._base import LinearClassifierMixin, LinearModel  # It is slow.

        estimator = self.estimator
        if isinstance(estimator, SupportVectorMachine) and not callable(estimator.kernel):
            return estimator._fitted_machine()._expansion
        if not isinstance(estimator, LinearMachine | LinearClassifierMixin | LinearModel):
            return getattr(estimator, "_expansion", None)
        return linear_expansion(np.atleast_2d(dense(estimator.coef_)), estimator.intercept_)

    @cached_property
    def members(self) -> list["Model"]:
        if hasattr(self.fitted, "targets"):
            return list(map(Model.of, self.fitted.targets.values()))
        if not isinstance(blend := self.estimator, Blend):
            return []
        pairs = zip(blend.estimators_, blend.weights, strict=True)
        return [Model.of(member, self.steps, float(weight)) for member, weight in pairs]

    @property
    def intercepts(self) -> Floats:
        """Of a blend: one for each class, or one for its value."""
        blend = self.estimator
        return np.array(blend.intercepts if hasattr(blend, "classes_") else blend.intercept, float)

    @property
    def links(self) -> list[TransformedTarget]:
        """In the order in which they apply."""
        return [part for part in reversed(self.parts) if isinstance(part, TransformedTarget)]

    @property
    def rule(self) -> Rule | None:
        return getattr(self.fitted, "rule", None)

    @property
    def holds_copies(self) -> bool:
        """Whether the estimator was fitted to distorted images too."""
        return sum(map(is_wrapper, self.parts)) > len(self.links)

    def leaves(self) -> Iterator["Model"]:
        """The members at any depth that are no blends, or else itself."""
        for member in self.members:
            yield from member.leaves()
        if not self.members:
            yield self

    @property
    def schema(self) -> Schema | None:
        """That of its training table or of its encoder, or else the names that it was fitted to."""
        firsts = [(*leaf.steps, leaf.estimator)[0] for leaf in self.leaves()]
        for each in (self.fitted, *firsts):
            if isinstance(schema := getattr(each, "schema_", None), Schema):
                return schema
        names = getattr(self.parts[0], "feature_names_in_", None)
        return None if names is None else Schema(tuple(Field(str(name)) for name in names))

    @property
    def n_features(self) -> int:
        """An encoder that was fitted to a frame counts the frame's ids among its input."""
        if takes_documents(first := self.parts[0]):
            return 1
        return int(first.schema_.n_features if hasattr(first, "schema_") else first.n_features_in_)

    @property
    def common_levels(self) -> set[str]:
        """The categories that so many training rows had that a file may spell them out."""
        parts = {id(part): part for leaf in self.leaves() for part in leaf.parts}
        return {level for part in parts.values() for level in getattr(part, "_common_levels", ())}


def linear_expansion(weights: Floats, intercept: Any) -> Expansion:
    """Each function has one vector: its weights."""
    count = len(weights)
    return Expansion(Kernel("linear"), weights, np.eye(count), np.zeros(count) + intercept)
