"""Reads a test file as `predict` does."""

from widemargin.data.dataset import read_file
from widemargin.data.records import ReadOptions


def read_like(path, layout):
    return read_file(path, ReadOptions(like=layout))
