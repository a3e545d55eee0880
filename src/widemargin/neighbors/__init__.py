"""Exact nearest neighbours as scikit-learn estimators."""
