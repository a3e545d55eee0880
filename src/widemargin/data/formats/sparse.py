"""The sparse matrices that scipy.sparse.save_npz writes. Their labels need a file of their own."""

import io
import zipfile
from typing import Any

import numpy as np
from scipy import sparse

from widemargin.data.arrays import parse_npy
from widemargin.data.limits import MAX_INDEX
from widemargin.data.records import Dataset, Layout, ReadOptions
from widemargin.data.source import UNPACKING_ERRORS, Source
from widemargin.errors import InputError, reraise_bug


def read(source: Source, options: ReadOptions) -> Dataset:
    if not options.like and options.columns.picks_columns:
        raise InputError(
            f"{source}: is a sparse matrix, whose columns are all features. Leave out the options "
            "for columns, and give the labels with --train-labels."
        )
    try:
        # SciPy trusts the sizes that a file states.
        archive = zipfile.ZipFile(io.BytesIO(source.data))
        shape = {name: parse_npy(archive.read(name)) for name in source.members}["shape.npy"]
        if shape.shape != (2,) or not all(0 < size <= MAX_INDEX for size in shape):
            raise ValueError(f"it must have from 1 to {MAX_INDEX:,} rows and columns")
        matrix: Any = sparse.load_npz(io.BytesIO(source.data))
        if hasattr(matrix, "check_format"):
            matrix.check_format(full_check=True)
        X = (matrix.T if options.transpose else matrix).tocsr().astype(np.float64)
        X.sum_duplicates()
        if not np.isfinite(X.data).all():
            raise ValueError("it holds a value that is not a finite number")
    except (*UNPACKING_ERRORS, ArithmeticError, AttributeError, LookupError, TypeError) as error:
        reraise_bug(error)
        raise InputError(
            f"{source}: cannot be read as a sparse matrix: {error}. Save it again."
        ) from error
    return Dataset(sparse.csr_array(X), None, Layout(X.shape[1]))
