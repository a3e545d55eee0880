"""What the estimators share: each declares a parameter once, with the values that it may take."""

import inspect
from numbers import Integral, Real
from typing import Annotated, Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils._param_validation import Interval, StrOptions

POSITIVE = Interval(Real, 0, None, closed="neither")
NON_NEGATIVE = Interval(Real, 0, None, closed="left")
COUNT = Interval(Integral, 1, None, closed="left")

Flag = Annotated[bool, "boolean"]
Finite = Annotated[float, Interval(Real, None, None, closed="neither")]
Positive = Annotated[float, POSITIVE]
NonNegative = Annotated[float, NON_NEGATIVE]
Count = Annotated[int, COUNT]
Threads = Annotated[int | None, Integral, None]
CacheSize = Annotated[float | str, StrOptions({"auto"}), POSITIVE]
Verbose = Annotated[bool | int, "verbose"]
Seed = Annotated[int | np.random.RandomState | None, "random_state"]
ClassWeight = Annotated[dict[Any, float] | str | None, StrOptions({"balanced"}), dict, None]


class Estimator(BaseEstimator):
    """A subclass is a dataclass, whose fields are `Annotated` with scikit-learn's constraints."""

    _parameter_constraints: ClassVar[dict[str, list[object]]] = {}
    _fitted_attribute: ClassVar[str] = "n_features_in_"
    """What a fit sets last, so that one that failed does not count."""

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        hints, constraints = inspect.get_annotations(cls), dict(cls._parameter_constraints)
        for name, hint in hints.items():
            if hasattr(hint, "__metadata__"):
                # The plain type is what `help` shows.
                hints[name], constraints[name] = hint.__origin__, list(hint.__metadata__)
        cls.__annotations__ = hints
        if "_parameter_constraints" not in vars(cls):
            cls._parameter_constraints = constraints

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, self._fitted_attribute)
