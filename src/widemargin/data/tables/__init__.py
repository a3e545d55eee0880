"""Labelled tables: text to a grid of cells, a role for each column, then a dataset."""
