"""Folds, metrics, calibration and intervals. Importing any of it loads no scikit-learn."""
