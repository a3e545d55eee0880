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
    def encoding(self) -> tuple[str, int]: ...

class Metric(Enum):
    euclidean = 0
    manhattan = 1

def nearest(
    references: Matrix, queries: Matrix, k: int, metric: Metric, threads: int, progress: _Progress
) -> tuple[_Floats, _Longs]: ...
def within(
    references: Matrix,
    queries: Matrix,
    radius: float,
    metric: Metric,
    threads: int,
    progress: _Progress,
) -> tuple[_Longs, _Floats, _Longs]: ...

class KernelKind(Enum):
    linear = 0
    poly = 1
    rbf = 2
    sigmoid = 3
    precomputed = 4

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

class Kernel:
    def __init__(self, kind: KernelKind, gamma: float, coef0: float, degree: int) -> None: ...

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
    starts: _Longs
    pairs: _Indices
    coef: _Floats
    intercepts: _Floats
    gaps: _Floats
    steps: _Longs
    duels: _Floats
    verdicts: tuple[_Indices, _Floats]

def train(
    rows: Matrix,
    classes: _Indices,
    class_count: int,
    targets: _Floats,
    paths: Sequence[Path],
    budget_bytes: int,
    threads: int,
    progress: _Progress,
) -> list[Fit]: ...

class Functions:
    def __init__(
        self,
        kernel: Kernel,
        support_vectors: Matrix,
        class_count: int,
        starts: _Longs,
        pairs: _Indices,
        coef: _Floats,
        intercepts: _Floats,
    ) -> None: ...
    def decide(self, queries: Matrix, threads: int, progress: _Progress) -> _Floats: ...
    def vote(
        self, queries: Matrix, threads: int, progress: _Progress
    ) -> tuple[_Indices, _Floats]: ...
