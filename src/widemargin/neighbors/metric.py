"""From an estimator's `metric`, `p` and `metric_params` to the index that serves them."""

import warnings
from math import inf
from typing import Any

import numpy as np

from widemargin.engine.nearest import METRICS, Index, ScanIndex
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


def effective_metric(
    name: Any, p: float | None, given: dict[str, Any] | None
) -> tuple[Any, dict[str, Any]]:
    """What scikit-learn calls so, and its parameters. `name` may be a function or an object."""
    parameters = dict(given or {})
    if "p" in parameters and p not in (None, parameters["p"]):
        message = f"Parameter p is found in metric_params, so p={p} is ignored. Give p=None."
        warnings.warn(message, SyntaxWarning, stacklevel=4)
    if name != "minkowski":
        return name, parameters
    p, weights = parameters.pop("p", p), parameters.pop("w", None)
    if p is None:
        raise ValueError("The minkowski metric needs a power. Give p=2 for Euclidean distance.")
    if weights is None and p in _POWERS.values():
        return next(key for key, power in _POWERS.items() if power == p), parameters
    return name, parameters | {"p": p, "w": weights}


def index_for(references: Rows, name: Any, given: dict[str, Any]) -> Index:
    # First, the spellings that only scikit-learn's trees know.
    parameters = {key: value for key, value in given.items() if key != "w" or value is not None}
    if name == "pyfunc" and "func" in parameters:
        name = parameters.pop("func")
    if name == "mahalanobis" and "V" in parameters:
        parameters.setdefault("VI", np.linalg.inv(parameters.pop("V")))
    name = _SYNONYMS.get(name, name) if isinstance(name, str) else name

    is_plain = isinstance(name, str) and not parameters
    if is_plain and name in METRICS and not (name == "chebyshev" and is_sparse(references)):
        return fastest(ScanIndex(references, name), _POWERS[name])
    references = written_out(references)
    if is_plain and name in _ANGLES:
        return _ANGLES[name](references)

    from widemargin.neighbors.pairwise import PairwiseIndex, PrecomputedIndex

    if name == "precomputed":
        return PrecomputedIndex(references)
    index = PairwiseIndex(references, name, parameters)
    if name == "minkowski" and parameters.keys() == {"p"} and parameters["p"] >= 1:
        return fastest(index, parameters["p"])
    return index
