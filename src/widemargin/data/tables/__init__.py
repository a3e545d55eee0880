"""Labelled tables: text to a raw of cells, a role for each column, then a dataset."""
