"""Fitted models in the formats of other programs.

To export a new kind of step, register its converter in `transformers.py`.
"""
