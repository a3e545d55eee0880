"""Fitted models in the formats of other programs.

To export a new kind of step, add its case to `transformers.py`.
"""
