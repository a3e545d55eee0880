"""Views of a table: ways from its cells to rows whose distances suit a kernel."""

from collections.abc import Callable

from sklearn.base import BaseEstimator

from widemargin.tuning.traits import Traits

VIEWS: dict[str, Callable[[Traits, int], list[BaseEstimator]]] = {}
"""Each takes the seed, and gives transformers that stand in for the encoder and the scale.

Behind a view, alpha is a multiple of the `alpha_` that its last step has learnt.
"""
