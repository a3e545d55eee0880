"""From an estimator's `metric`, `p` and `metric_params` to the index that serves them."""

import warnings
from dataclasses import dataclass
from math import inf
from typing import Any, Self

import numpy as np

from widemargin.engine.nearest import METRICS, ScanIndex
from widemargin.engine.neighborhoods import Index
from widemargin.engine.rows import Rows, is_sparse, written_out
from widemargin.engine.sphere import CosineIndex, HaversineIndex
from widemargin.engine.tree import fastest

_SYNONYMS = {
    "cityblock": "manhattan",
    "infinity": "chebyshev",
    "l1": "manhattan",
    "l2": "euclidean",
    "p": "minkowski",
}
_POWERS = {"manhattan": 1, "euclidean": 2, "chebyshev": inf}
_ANGLES = {"cosine": CosineIndex, "haversine": HaversineIndex}


@dataclass(frozen=True, eq=False)
class Metric:
    """What scikit-learn calls the effective metric and its parameters."""

    name: Any
    """A string, a function of two rows, or one of scikit-learn's `DistanceMetric` objects."""
    parameters: dict[str, Any]

    @classmethod
    def of(cls, name: Any, p: float | None, given: dict[str, Any] | None) -> Self:
        parameters = dict(given or {})
        if "p" in parameters and p not in (None, parameters["p"]):
            message = f"Parameter p is found in metric_params, so p={p} is ignored. Give p=None."
            warnings.warn(message, SyntaxWarning, stacklevel=4)
        if name != "minkowski":
            return cls(name, parameters)
        p, weights = parameters.pop("p", p), parameters.pop("w", None)
        if p is None:
            raise ValueError("The minkowski metric needs a power. Give p=2 for Euclidean distance.")
        if weights is None and p in _POWERS.values():
            return cls(next(key for key, power in _POWERS.items() if power == p), parameters)
        return cls(name, parameters | {"p": p, "w": weights})

    def index(self, references: Rows) -> Index:
        name, parameters = self._plainest()
        is_native = isinstance(name, str) and name in METRICS and not parameters
        if is_native and not (name == "chebyshev" and is_sparse(references)):
            return fastest(ScanIndex(references, name), _POWERS[name])
        references = written_out(references)
        if isinstance(name, str) and name in _ANGLES and not parameters:
            return _ANGLES[name](references)

        from widemargin.neighbors.pairwise import PairwiseIndex, PrecomputedIndex

        if name == "precomputed":
            return PrecomputedIndex(references)
        index = PairwiseIndex(references, name, parameters)
        if name == "minkowski" and parameters.keys() == {"p"} and parameters["p"] >= 1:
            return fastest(index, parameters["p"])
        return index

    def _plainest(self) -> tuple[Any, dict[str, Any]]:
        """The metric without the spellings that only scikit-learn's trees know."""
        parameters = dict(self.parameters)
        if "w" in parameters and parameters["w"] is None:
            del parameters["w"]
        if self.name == "pyfunc" and "func" in parameters:
            return parameters.pop("func"), parameters
        if self.name == "mahalanobis" and "V" in parameters:
            parameters.setdefault("VI", np.linalg.inv(parameters.pop("V")))
        name = _SYNONYMS.get(self.name, self.name) if isinstance(self.name, str) else self.name
        return name, parameters
