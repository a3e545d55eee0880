"""What the estimators share: declared parameters, checks of their input, and stored state."""

import inspect
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_array, compute_class_weight
from sklearn.utils._param_validation import Interval, StrOptions
from sklearn.utils.validation import check_is_fitted, validate_data

from widemargin.engine.machine import winners
from widemargin.engine.rows import DTYPES, Floats, Rows
from widemargin.state import State, checked_classes, class_codes, restore_input

POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
COUNT = Interval(Integral, 1, None, closed="left")

Flag = Annotated[bool, "boolean"]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, NON_NEGATIVE]
Count = Annotated[int, COUNT]
Positions = Annotated[Sequence[int], tuple, list]
Threads = Annotated[int | None, Integral, None]
Verbose = Annotated[bool | int, "verbose"]
Seed = Annotated[int | np.random.RandomState | None, "random_state"]
ClassWeight = Annotated[dict[Any, float] | str | None, StrOptions({"balanced"}), dict, None]

ENGINE_ROWS = {"dtype": DTYPES, "order": "C", "accept_sparse": "csr"}
"""The options under which `validate_data` gives rows that the engine reads as they are."""
_MOST_GLANCED_ROWS = 1000


@dataclass_transform(eq_default=False)
class Estimator(BaseEstimator):
    """A subclass declares each parameter once, as a field `Annotated` with its constraints.

    That makes it a dataclass. Its parameters are keywords, but for any before a `KW_ONLY`.
    """

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {}
    _needs_labels: ClassVar[bool] = False
    _fitted_attribute: ClassVar[str] = "n_features_in_"
    """What a fit sets last, so that one that failed does not count."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        hints = inspect.get_annotations(cls)
        if own := {name: hint for name, hint in hints.items() if hasattr(hint, "__metadata__")}:
            constraints = {name: list(hint.__metadata__) for name, hint in own.items()}
            cls._parameter_constraints = cls._parameter_constraints | constraints
            # The plain type is what `help` shows.
            cls.__annotations__ = hints | {name: hint.__origin__ for name, hint in own.items()}
            dataclass(cls, kw_only=KW_ONLY not in hints.values(), repr=False, eq=False)

    def _start_fit(self, *derived: str) -> None:
        """Forget the last fit, so that one that fails leaves no mixture of two models."""
        self._validate_params()
        for name in (self._fitted_attribute, *derived):
            self.__dict__.pop(name, None)

    def _check_fitted(self) -> None:
        # scikit-learn's own check builds the tags, which takes as long as a small prediction.
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)

    def _input_options(self) -> dict[str, Any]:
        """For `validate_data`."""
        return {}

    def _queries(self, X: ArrayLike) -> Rows:
        """scikit-learn's checks of later rows, which take longer than one row's prediction does.

        What an earlier step hands on, a finite matrix of float64, is passed at a glance.
        """
        self._check_fitted()
        if (
            type(X) is np.ndarray
            and (X.dtype, X.shape[1:]) == (np.float64, (self.n_features_in_,))
            and "feature_names_in_" not in vars(self)
            and 0 < len(X) <= _MOST_GLANCED_ROWS
            and X.flags.c_contiguous
            and np.isfinite(X).all()
        ):
            return X
        return validate_data(self, X, reset=False, **self._input_options())

    def _fitted_state(self) -> State:
        names = getattr(self, "feature_names_in_", None)
        return {"n_features": self.n_features_in_, "feature_names": names}

    def _restore(self, state: State) -> None:
        restore_input(self, state)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required |= self._needs_labels
        tags.input_tags.sparse = "accept_sparse" in self._input_options()
        tags.input_tags.pairwise = "precomputed" in map(vars(self).get, ("kernel", "metric"))
        return tags


class KernelMachine(Estimator):
    """What SVMs and ridge share: the engine computes their kernel, on the rows as they are."""

    coef0: Annotated[float, Interval(Real, None, None, closed="neither")] = 0.0
    cache_size: Annotated[float | str, StrOptions({"auto"}), POSITIVE] = "auto"
    n_jobs: Threads = None

    def _input_options(self) -> dict[str, Any]:
        return ENGINE_ROWS


class Classifier(ClassifierMixin, Estimator):
    """It has two classes or more, which its state holds."""

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {"classes": self.classes_}

    def _restore(self, state: State) -> None:
        self.classes_ = checked_classes(state)
        if len(self.classes_) < 2:
            raise ValueError("it has fewer than two classes")
        super()._restore(state)


class AgainstTheRest(Classifier):
    """It has a function for each class against the rest, whose values `_decide` gives."""

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The class with the highest decision value."""
        places = winners(self.decision_function(X))
        return np.asarray(self.classes_[places])

    def decision_function(self, X: ArrayLike) -> Floats:
        """A column for each class. With two classes, one value, positive for the second."""
        values: Floats = self._decide(self._queries(X))
        return values.ravel() if len(self.classes_) == 2 else values

    def _learn_classes(self, y: NDArray[Any], weights: Floats) -> tuple[NDArray[np.intp], Floats]:
        """Each row's place among the classes, and each class's factor from `class_weight`."""
        self.classes_, codes = class_codes(y)
        options = {"classes": self.classes_, "y": y, "sample_weight": weights}
        with np.errstate(divide="ignore"):  # No factor balances a class whose rows weigh nothing.
            factors = compute_class_weight(self.class_weight, **options)
        factors[np.bincount(codes, weights) == 0] = 1
        if not ((factors >= 0) & (factors < np.inf)).all():
            raise ValueError(
                f"class_weight must be finite and at least 0, not {self.class_weight}."
            )
        return codes, factors


def as_targets(y: ArrayLike) -> Floats:
    """A regression's targets, which must be finite numbers."""
    return np.asarray(check_array(y, dtype=np.float64, order="C", ensure_2d=False, input_name="y"))


def check_square(X: Rows) -> None:
    if (shape := X.shape)[0] != shape[1]:
        raise ValueError(f"Precomputed matrix must be square, and this is {shape}.")
