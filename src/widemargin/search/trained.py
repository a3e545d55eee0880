"""A candidate's final estimator after shared work on one fold."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.utils import _safe_indexing

from widemargin.engine.scaled import ScaledBytes
from widemargin.search.stages import Fold, Stage


@dataclass(frozen=True, eq=False)
class Trained:
    responses: Mapping[str, NDArray[Any]]
    """What its methods, such as `predict`, give for the fold's scored rows."""
    margins: NDArray[Any] | None
    """How sure each of those predictions is."""
    estimator: Callable[[], Any]
    """Makes the fitted estimator itself, for scorers that need more than the responses."""
    seconds: float
    converged: bool = True


Result = tuple[int, Fold, Trained | Exception]
"""With the estimator's position among those that were given."""


def fit_plainly(estimator: Any, stage: Stage, fold: Fold) -> Any:
    weights = stage.sample_weight
    prefix = f"{estimator.steps[-1][0]}__" if hasattr(estimator, "steps") else ""
    options = {} if weights is None else {f"{prefix}sample_weight": weights[fold.train]}
    is_scaled = isinstance(stage.X, ScaledBytes)
    X = stage.X[fold.train] if is_scaled else _safe_indexing(stage.X, fold.train)
    return clone(estimator).fit(X, stage.y[fold.train], **options)
