"""Estimators that hold others: blends, and a regressor of a transformed target."""

from widemargin.ensemble.blend import BlendClassifier, BlendRegressor
from widemargin.ensemble.target import TransformedTarget

__all__ = ["BlendClassifier", "BlendRegressor", "TransformedTarget"]
