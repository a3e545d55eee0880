"""One small fitted model for each class that a model file can hold."""

import warnings
from functools import cache

import numpy as np
from problems import targets_for
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

import widemargin as wm
from widemargin.images import Deskew, EqualLength, GradientFeatures, VirtualSVC
from widemargin.model.blend import BlendClassifier, BlendRegressor
from widemargin.model.pipeline import TunedPipeline
from widemargin.model.target import TransformedTarget
from widemargin.ridge.table import TableClassifier, TableRegressor

SHAPE = (6, 6)
# Bytes with no pattern, from arithmetic that no release of NumPy will change.
PIXELS = (np.arange(20 * 36).reshape(20, 36) ** 3 % 251).astype(np.uint8)
ROWS, QUERIES, CLASSES = PIXELS[:15], PIXELS[15:], np.arange(15) % 3

MODELS = {
    "svc": wm.SVC(probability=True, random_state=0, class_weight={0: 2}),
    "nu-svc": wm.NuSVC(kernel="poly", degree=2, coef0=1),
    "svr": wm.SVR(kernel="linear", C=np.inf),
    "nu-svr": wm.NuSVR(kernel="sigmoid", gamma=1e-6),
    "one-class": wm.OneClassSVM(),
    "neighbors-classifier": wm.KNeighborsClassifier(4, tie_break="nearest"),
    "neighbors-regressor": wm.KNeighborsRegressor(3, weights="distance", metric="cosine"),
    "nearest-neighbors": wm.NearestNeighbors(n_neighbors=2, p=1),
    "range-scaler": wm.RangeScaler((0, 2)),
    "table": make_pipeline(wm.TableEncoder((0, 2)), wm.FeatureSelector(20), wm.SVC()),
    "text": make_pipeline(wm.TextEncoder((0, 1)), wm.SVC()),
    "text-and-columns": make_pipeline(wm.TextEncoder((0,), other_columns=True), wm.SVC()),
    "learnt-metric": make_pipeline(wm.KernelEncoder(), wm.MetricLearner(n_steps=2), wm.SVC()),
    "standard-pca": make_pipeline(StandardScaler(), PCA(3, whiten=True), wm.SVC()),
    "max-abs": make_pipeline(MaxAbsScaler(), "passthrough", wm.SVR()),
    "image-features": make_pipeline(Deskew(SHAPE), GradientFeatures(SHAPE, cells=2), wm.SVC()),
    "virtual-svc": VirtualSVC(make_pipeline(wm.SVC()), SHAPE),
    "one-vs-rest": make_pipeline(EqualLength(SHAPE), VirtualSVC(wm.SVC(), SHAPE, one_vs_rest=True)),
    "ridge": wm.KernelRidge(kernel="laplacian", gamma=1e-4, fit_intercept=True),
    "ridge-classifier": wm.KernelRidgeClassifier(kernel="matern", gamma=1e-6),
    "linear-svc": make_pipeline(wm.RangeScaler(), wm.LinearSVC()),
    "linear-svr": make_pipeline(wm.RangeScaler(), wm.LinearSVR(C=0.1)),
    "table-regressor": make_pipeline(
        wm.KernelEncoder((0,), regression=True, id_column=0),
        TableRegressor(linear=True, has_ids=True),
    ),
    "table-classifier": BlendClassifier(
        [TableClassifier(kernel="matern")], [2], [0, 1, 0], power=0.5, biases=[0, 0, 1]
    ),
    "blend-classifier": BlendClassifier([wm.SVC(), wm.KNeighborsClassifier()], [2, 1], [0, 1, 0]),
    "blend-regressor": BlendRegressor([wm.SVR(), TransformedTarget(wm.SVR(), "log", -999)], [1, 2]),
    "tuned-costs": TunedPipeline([("knn", wm.KNeighborsClassifier())], costs=[1, 3, 1]),
}
# Only `tune` gives a model the errors for its intervals and sets.
TUNED = {
    "tuned-threshold": (CLASSES == 0, {"C": 1, "target_recall": 0.8}),
    "tuned-vote": (CLASSES, {"C": 1}),
    "tuned-values": (CLASSES**2 / 4, {"alpha": 1, "task": "regression"}),
}


@cache
def fitted(name):
    if name in MODELS:
        return MODELS[name].fit(ROWS, targets_for(MODELS[name], ROWS, CLASSES))
    y, options = TUNED[name]
    with warnings.catch_warnings(action="ignore"):
        return wm.tune(ROWS, y, kernel="rbf", gamma="scale", folds=3, **options).model
