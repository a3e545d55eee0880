"""Grams, kernels and fitted machines as plain data, with the calls to the core. No scikit-learn."""
