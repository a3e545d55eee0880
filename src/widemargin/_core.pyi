from collections.abc import Callable, Sequence
from enum import Enum
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

_Floats: TypeAlias = NDArray[np.float64]
_Indices: TypeAlias = NDArray[np.int32]
_Longs: TypeAlias = NDArray[np.int64]
_Progress: TypeAlias = Callable[[float], None] | None

def instruction_sets() -> list[str]: ...
def instruction_set() -> str: ...
def select_instruction_set(name: str, /) -> None: ...

class Matrix:
    @staticmethod
    def dense(values: NDArray[np.uint8 | np.float32 | np.float64]) -> Matrix: ...
    @staticmethod
    def scaled(values: NDArray[np.uint8], terms: _Floats) -> Matrix: ...
    @staticmethod
    def sparse(starts: _Longs, columns: _Indices, values: _Floats, width: int) -> Matrix: ...
    def encoding(self, distance: Quantity = ...) -> tuple[str, int]: ...

class Quantity(Enum):
    dot = 0
    sqeuclidean = 1
    manhattan = 2
    chi2 = 3
    chebyshev = 4
    given = 5

class Gram: ...

class HostGram(Gram):
    def __init__(self, rows: Matrix, weights: _Floats | None) -> None: ...
    @staticmethod
    def codings() -> int: ...

class PrecomputedGram(Gram):
    def __init__(self, values: Matrix) -> None: ...

def nearest(
    references: Gram, queries: Matrix, k: int, distance: Quantity, threads: int, progress: _Progress
) -> tuple[_Floats, _Longs]: ...
def within(
    references: Gram,
    queries: Matrix,
    radius: float,
    distance: Quantity,
    threads: int,
    progress: _Progress,
) -> tuple[_Longs, _Floats, _Longs]: ...

class Kernel:
    quantity: Quantity
    def __init__(self, name: str, gamma: float, coef0: float, degree: int) -> None: ...

def kernel_matrix(
    gram: Gram, kernel: Kernel, columns: Matrix | None, out: NDArray[np.floating], threads: int
) -> None: ...

class Warp:
    def __init__(
        self,
        centres: NDArray[np.floating],
        spreads: NDArray[np.floating],
        edges: NDArray[np.floating],
        rises: NDArray[np.floating],
        mixing: NDArray[np.floating] | None,
        range: float,
        farthest: float,
        reach: float,
    ) -> None: ...
    def __call__(self, x: NDArray[np.floating]) -> NDArray[np.float64]: ...

class RidgeBatch:
    def __init__(self, size: int, width: int, bins: int, outputs: int, is_smooth: bool) -> None: ...
    def forward(
        self,
        bins: NDArray[np.uint8],
        fractions: NDArray[np.floating],
        targets: NDArray[np.float32],
        groups: NDArray[np.int32],
        rows: NDArray[np.int32],
        rises: NDArray[np.floating],
        mixing: NDArray[np.floating] | None,
        noise: NDArray[np.floating],
        between: float,
    ) -> NDArray[np.float32]: ...
    def backward(
        self, slopes: NDArray[np.floating] | None
    ) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float64], float]: ...

class DenseExpansion:
    def __init__(
        self,
        kernel: Kernel,
        vectors: NDArray[np.floating],
        coef: NDArray[np.floating],
        intercepts: NDArray[np.floating],
    ) -> None: ...
    def evaluate(self, queries: NDArray[np.floating], threads: int) -> NDArray[np.float64]: ...

class Expansion:
    def __init__(
        self,
        gram: Gram,
        kernel: Kernel,
        starts: NDArray[np.integer],
        functions: NDArray[np.integer],
        coef: _Floats,
        intercepts: _Floats,
        threads: int,
    ) -> None: ...
    def evaluate(self, queries: Matrix, threads: int, progress: _Progress) -> _Floats: ...

class Formulation(Enum):
    c_svc = 0
    nu_svc = 1
    one_class = 2
    epsilon_svr = 3
    nu_svr = 4

class Status(Enum):
    converged = 0
    unconverged = 1
    overflow = 2

class Path:
    def __init__(
        self,
        kernel: Kernel,
        formulation: Formulation,
        costs: Sequence[float],
        nu: float,
        epsilon: float,
        tolerance: float,
        most_steps: int,
        certifies: bool,
        is_convex: bool,
        weights: _Floats,
        held_out: _Indices,
        votes: bool,
        start: Matrix | None,
        follows: bool,
    ) -> None: ...

class Fit:
    status: Status
    seconds: float
    support: _Indices
    coef: _Floats
    intercepts: _Floats
    gaps: _Floats
    steps: _Longs
    decisions: _Floats
    votes: tuple[_Indices, _Floats]

def train(
    gram: Gram,
    classes: _Indices,
    class_count: int,
    targets: _Floats,
    paths: Sequence[Path],
    budget_bytes: int,
    threads: int,
    progress: _Progress,
) -> list[Fit]: ...
def vote(
    expansion: Expansion, n_support: _Indices, queries: Matrix, threads: int, progress: _Progress
) -> tuple[_Indices, _Floats]: ...

class LinearRows:
    def __init__(
        self,
        starts: _Longs,
        columns: _Indices,
        values: NDArray[np.float32],
        precise_values: _Floats,
        width: int,
    ) -> None: ...

def descend(
    rows: LinearRows,
    bias: float,
    labels: _Floats,
    weights: _Floats,
    positives: _Floats,
    positive_factors: _Floats,
    is_squared: bool,
    epsilon: float,
    costs: _Floats,
    tolerance: float,
    most_epochs: int,
    seed: int,
    scored: LinearRows | None,
    threads: int,
    progress: _Progress,
) -> tuple[_Floats, _Floats, _Indices]: ...
