"""Seeded problems for the tests of the engine, the estimators and the searches."""

import gzip
from functools import cache

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor
from sklearn.datasets import load_svmlight_file

from widemargin import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from widemargin.engine import kernels

MACHINES = [SVC, NuSVC, SVR, NuSVR, OneClassSVM]
KERNELS = [name for name in kernels.KERNELS if name != "precomputed"]
SIGNED_KERNELS = [name for name in KERNELS if name != "chi2"]


def blobs(height=150, width=6, n_classes=3, seed=0, spread=1.0):
    """Overlapping classes of equal size, in a shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(height) % n_classes
    return rng.normal(size=(n_classes, width))[y] + spread * rng.normal(size=(height, width)), y


def suited_to(kernel, X):
    """The chi-squared kernel takes no negative values."""
    return abs(X) if kernel == "chi2" else X


def targets_for(model, X, classes):
    """The classes for a classifier, a noisy curve for a regressor, and otherwise None."""
    if not is_regressor(model):
        return classes if is_classifier(model) else None
    return np.sin(classes) + np.random.default_rng(0).normal(0, 0.3, X.shape[0])


def outputs(model, X):
    """The real values behind a model's predictions."""
    return model.predict(X) if is_regressor(model) else model.decision_function(X)


def wilson(right, total, z=1.959964):
    """The 95% score interval of a proportion."""
    centre, half = right + z**2 / 2, z * (right * (total - right) / total + z**2 / 4) ** 0.5
    return [(centre - half) / (total + z**2), (centre + half) / (total + z**2)]


@cache
def libsvm_set(data_dir, name):
    """A public data set, as read by scikit-learn."""
    X, y = load_svmlight_file(data_dir / "libsvm" / name)
    return X.toarray(), y


@cache
def mnist(data_dir):
    """The 10,000 test digits, as bytes."""
    images, labels = (
        np.frombuffer(gzip.decompress((data_dir / "mnist" / name).read_bytes()), np.uint8)
        for name in ("t10k-images-idx3-ubyte.gz", "t10k-labels-idx1-ubyte.gz")
    )
    return images[16:].reshape(-1, 784), labels[8:]


def _levels(rng, shape, top):
    """Whole numbers up to `top`, half of them 0. The first rows pin each column's lattice."""
    X = rng.integers(0, top + 1, shape) * (rng.random(shape) < 0.5)
    X[:3] = np.array([0, 1, top])[: len(X), None]
    return X


def _with_remainder(rng, shape):
    """Scaled bytes, beside five columns that are mostly constant and lie on no lattice."""
    others = rng.random((shape[0], 5)) * (rng.random((shape[0], 5)) < 0.1)
    others[:2] = rng.random((2, 5))[: shape[0]]
    return np.hstack([_levels(rng, shape, 255) / 255, others]) * 2 - 1


def _huge(rng, shape):
    """Too large for float32. The first rows lie too close together for any lattice."""
    X = rng.normal(size=shape)
    X[:2] = np.array([-6, -5.999])[: len(X), None]
    return X * 1e15


def _wide_sparse(rng, shape):
    height, entries = shape
    return sparse.random_array((height, 600 + 4 * entries), density=0.02, format="csr", rng=rng)


# For each of the engine's ways to hold rows, what makes rows of a given shape that suit it.
ENCODINGS = {
    "bits": lambda rng, shape: _levels(rng, shape, 1).astype(np.uint8),
    "small": lambda rng, shape: _levels(rng, shape, 127) * 0.25 - 3,
    "bytes": lambda rng, shape: _levels(rng, shape, 255).astype(np.uint8),
    "float32 bytes": lambda rng, shape: _levels(rng, shape, 255).astype(np.float32) / 255,
    "remainder": _with_remainder,
    "floats": lambda rng, shape: rng.normal(5, 1, shape),
    "doubles": _huge,
    "sparse": _wide_sparse,
}
