"""The data formats. Each is a reader here, and a line in the tables of `dataset.py`."""
