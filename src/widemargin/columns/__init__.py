"""Transformers that decide which columns a model sees."""
