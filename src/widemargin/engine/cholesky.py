"""Cholesky's method, in place and without the GIL.

SciPy's wrappers of LAPACK hold the GIL, so threads would factorise their matrices one at a time.
These are the same routines, as SciPy exports them to Cython.
"""

import ctypes
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[np.floating[Any]]
"""Square and C-contiguous, of float32 or float64. Its upper triangle is LAPACK's lower, which is
the quicker to factorise."""


def factorise(matrix: Matrix) -> bool:
    """Overwrite the upper triangle with R, where R'R is the matrix. False if there is none."""
    return _lapack("potrf", matrix, len(matrix), matrix, len(matrix)) == 0


def solve(factor: Matrix, columns: Matrix) -> Matrix:
    """The solution of the factorised system for each column."""
    solved, size = np.array(columns, factor.dtype, order="F"), len(factor)
    for side in (b"N", b"T"):  # potrs would pack the whole factor, even for one column.
        _lapack("trtrs", factor, side, b"N", size, solved.shape[1], factor, size, solved, size)
    return solved


def inverse_factor(factor: Matrix) -> Matrix:
    """W, such that WW' is the inverse of the matrix that was factorised."""
    inverse = np.triu(factor)
    _lapack("trtri", inverse, b"N", len(inverse), inverse, len(inverse))
    return inverse


def _lapack(name: str, matrix: Matrix, *arguments: bytes | int | Matrix) -> int:
    assert matrix.flags.c_contiguous
    status = ctypes.c_int()
    pointers = (
        ctypes.byref(ctypes.c_int(each)) if isinstance(each, int) else getattr(each, "ctypes", each)
        for each in arguments
    )
    prefix = {"f": "s", "d": "d"}[matrix.dtype.char]
    if len(matrix):
        _routine(prefix + name, len(arguments) + 2)(b"L", *pointers, ctypes.byref(status))
    return status.value


@cache
def _routine(name: str, n_arguments: int) -> Callable[..., None]:
    from scipy.linalg import cython_lapack

    capsule, python = cython_lapack.__pyx_capi__[name], ctypes.pythonapi  # type: ignore[literal-required]
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", python))
    pointer_of = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    address = pointer_of(("PyCapsule_GetPointer", python))(capsule, name_of(capsule))
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)
