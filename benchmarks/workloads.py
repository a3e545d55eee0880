"""What is raced, and against whom."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import data
import numpy as np


@dataclass(frozen=True)
class Workload:
    name: str
    load: Callable[[], data.Split]
    settings: dict[str, Any]
    targets: dict[str, float] = field(default_factory=lambda: {"fit": 1, "predict": 1})
    """The least ratio that is aimed for: in "fit", "predict" or "both"."""
    avx2_targets: dict[str, float] = field(default_factory=dict, kw_only=True)
    """The same when we are held to AVX2, and the peer is not."""
    kind: str = "svc"
    rivals: tuple[str, ...] = ("intelex", "scikit-learn")
    """The peers that could be the fastest. The others run only when asked."""
    is_quick: bool = False


def _images(name: str, load: Any, settings: Any, targets: Any, **options: Any) -> Workload:
    return Workload(name, load, settings, targets, **({"rivals": ("intelex",)} | options))


def _table(name: str, settings: Any, target: float, **options: Any) -> Workload:
    load = partial(data.table, name)
    return Workload(name.partition(".")[0], load, settings, {"fit": target}, **options)


STUDY = {"C": 10, "gamma": 0.007}
_ALL = ("intelex", "scikit-learn", "LIBSVM")

_DIGITS = {"C": 10, "gamma": 0.02}
_NEIGHBORS = {"kind": "knn", "rivals": ("intelex", "FAISS")}

HEADLINE = [
    _images(
        "study",
        data.study,
        STUDY,
        {"fit": 35, "predict": 30},
        avx2_targets={"fit": 22, "predict": 15},
        is_quick=True,
    ),
    _images("MNIST", data.images, _DIGITS, {"fit": 35}, avx2_targets={"fit": 22}),
    _images(
        "Fashion-MNIST",
        partial(data.images, data.FASHION),
        {"C": 10, "gamma": 0.01},
        {"fit": 20},
        avx2_targets={"fit": 15},
    ),
    Workload(
        "MNIST k-NN",
        data.images,
        {"n_neighbors": 3},
        {"both": 15},
        avx2_targets={"both": 15},
        is_quick=True,
        **_NEIGHBORS,
    ),
    _images(
        "noisy MNIST",
        data.noisy_images,
        _DIGITS,
        {"fit": 12, "predict": 10},
        avx2_targets={"fit": 8, "predict": 7},
    ),
    Workload("embeddings", data.embeddings, {"C": 10}, {"fit": 8, "predict": 10}),
    Workload("embeddings k-NN", data.embeddings, {"n_neighbors": 5}, {"both": 4}, **_NEIGHBORS),
    _table("a9a", {"C": 1, "gamma": 0.05}, 18, rivals=("intelex",), is_quick=True),
    _table("w8a", {"C": 8, "gamma": 0.05}, 13, rivals=("intelex",)),
    _table("letter.scale", {"C": 16, "gamma": 4}, 18, rivals=_ALL, is_quick=True),
    _table("ijcnn1.val", {"C": 32, "gamma": 2}, 2, rivals=_ALL, is_quick=True),
    Workload("ijcnn1 SVR", partial(data.table, "ijcnn1.val"), {"gamma": 2}, {"fit": 7}, "svr"),
    Workload(
        "sector",
        partial(data.table, "sector.scale.bz2", dense=False),
        {"C": 10, "gamma": 0.1},
        {"fit": 8},
        rivals=("intelex",),
    ),
    Workload("1,000 classes", data.many_classes, {"gamma": 0.06}, {"fit": 5}, rivals=_ALL[1:]),
    _table("iris.scale", {}, 1, is_quick=True),
]


def _everyday(name: str, dtype: type) -> Workload:
    def load() -> data.Split:
        return data.table(name, scaled=name.startswith("svmguide")).as_type(dtype)

    is_large = name in ("a9a", "w8a")
    return Workload(
        f"{name.partition('.')[0]}, {dtype.__name__}",
        load,
        {},
        kind="svr" if name == "housing_scale" else "svc",
        rivals=("intelex",) if is_large else ("intelex", "scikit-learn"),
    )


_TABLES = [
    "iris.scale",
    "heart_scale",
    "svmguide1",
    "svmguide2",
    "svmguide3",
    "dna.scale",
    "housing_scale",
    "letter.scale",
    "ijcnn1.val",
    "a9a",
    "w8a",
]

EVERYDAY = [
    *(_everyday(name, dtype) for name in _TABLES for dtype in (np.float32, np.float64)),
    _images(
        "noisy MNIST, float64",
        lambda: data.noisy_images().head(10_000).as_type(np.float64),
        {},
        {"fit": 1, "predict": 1},
    ),
]
"""Every table at the libraries' default settings."""
