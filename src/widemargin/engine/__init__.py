"""Fitted machines as plain data, and the calls that fit and apply them. No scikit-learn."""
