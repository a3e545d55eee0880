"""Exact kernel SVMs and nearest neighbours, tuned by cross-validation.

The names in ``__all__`` are the public interface. Every submodule is private.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from widemargin.api import tune
    from widemargin.columns.encoder import TableEncoder
    from widemargin.columns.kernel_encoder import KernelEncoder
    from widemargin.columns.metric import MetricLearner
    from widemargin.columns.selector import FeatureSelector
    from widemargin.columns.text import TextEncoder
    from widemargin.data.dataset import Dataset, read_dataset
    from widemargin.engine.config import show_config
    from widemargin.explanation.explainer import explain
    from widemargin.linear.classifier import LinearSVC
    from widemargin.linear.regressor import LinearSVR
    from widemargin.model.file import load_model, save_model
    from widemargin.neighbors.classifier import KNeighborsClassifier
    from widemargin.neighbors.regressor import KNeighborsRegressor
    from widemargin.neighbors.unsupervised import NearestNeighbors
    from widemargin.preprocessing import RangeScaler
    from widemargin.ridge.classifier import KernelRidgeClassifier
    from widemargin.ridge.regressor import KernelRidge
    from widemargin.search.cv import GridSearchCV, RandomizedSearchCV
    from widemargin.svm.classifier import SVC, NuSVC
    from widemargin.svm.novelty import OneClassSVM
    from widemargin.svm.regressor import SVR, NuSVR
    from widemargin.tuned import TunedClassifier, TunedRegressor

__version__ = "0.1.0"

__all__ = [
    "SVC",
    "SVR",
    "Dataset",
    "FeatureSelector",
    "GridSearchCV",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "KernelEncoder",
    "KernelRidge",
    "KernelRidgeClassifier",
    "LinearSVC",
    "LinearSVR",
    "MetricLearner",
    "NearestNeighbors",
    "NuSVC",
    "NuSVR",
    "OneClassSVM",
    "RandomizedSearchCV",
    "RangeScaler",
    "TableEncoder",
    "TextEncoder",
    "TunedClassifier",
    "TunedRegressor",
    "explain",
    "load_model",
    "read_dataset",
    "save_model",
    "show_config",
    "tune",
]

# Importing scikit-learn takes a second, so each name is imported on first use.
_HOMES = {
    "Dataset": "data.dataset",
    "FeatureSelector": "columns.selector",
    "GridSearchCV": "search.cv",
    "KNeighborsClassifier": "neighbors.classifier",
    "KNeighborsRegressor": "neighbors.regressor",
    "KernelRidge": "ridge.regressor",
    "KernelRidgeClassifier": "ridge.classifier",
    "LinearSVC": "linear.classifier",
    "LinearSVR": "linear.regressor",
    "KernelEncoder": "columns.kernel_encoder",
    "MetricLearner": "columns.metric",
    "NearestNeighbors": "neighbors.unsupervised",
    "NuSVC": "svm.classifier",
    "NuSVR": "svm.regressor",
    "OneClassSVM": "svm.novelty",
    "RandomizedSearchCV": "search.cv",
    "RangeScaler": "preprocessing",
    "SVC": "svm.classifier",
    "SVR": "svm.regressor",
    "TableEncoder": "columns.encoder",
    "TextEncoder": "columns.text",
    "TunedClassifier": "tuned",
    "TunedRegressor": "tuned",
    "explain": "explanation.explainer",
    "load_model": "model.file",
    "read_dataset": "data.dataset",
    "save_model": "model.file",
    "show_config": "engine.config",
    "tune": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
