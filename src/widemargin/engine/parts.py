"""A fitted scaler and SVM as plain data, which LIBSVM's files can hold."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from widemargin.engine.machine import Machine
from widemargin.engine.probability import Sigmoids
from widemargin.engine.rows import Floats
from widemargin.errors import InputError


class UnexportableError(InputError):
    """A format cannot hold this model. The message goes on from the file's name."""


@dataclass(frozen=True, eq=False)
class Ranges:
    """Takes each column's minimum to `lower` and its maximum to `upper`, and other columns to 0."""

    lower: float
    upper: float
    columns: NDArray[np.intp]
    """Rising."""
    minima: Floats
    maxima: Floats
    clips: bool = False
    """Whether values are then held between the two."""


@dataclass(frozen=True, eq=False)
class Parts:
    ranges: Ranges | None
    """How a row is scaled before the machine sees it."""
    formulation: str
    machine: Machine
    classes: NDArray[np.generic]
    """Empty unless this is a classifier."""
    sigmoids: Sigmoids | None
