"""One choice of preprocessing and model, and the pipeline that it stands for."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.preprocessing import RangeScaler
from widemargin.svm.classifier import SVC
from widemargin.tuning.result import Family, Params

SCALERS = {"range": RangeScaler, "standard": StandardScaler, "maxabs": MaxAbsScaler, "none": None}

FAMILY_OPTIONS: dict[Family, tuple[str, ...]] = {
    "linear": ("C",),
    "knn": ("neighbors",),
    "poly": ("degree", "gamma", "coef0", "C"),
    "rbf": ("gamma", "C"),
    "sigmoid": ("gamma", "coef0", "C"),
}
"""The options that each family takes. The families are in order of simplicity."""


@dataclass(frozen=True)
class Resources:
    """What a job may use. Neither changes its result."""

    threads: int | None = None
    megabytes: float | None = None

    @property
    def cache_size(self) -> float | Literal["auto"]:
        return self.megabytes or "auto"


@dataclass(frozen=True)
class Step:
    """A step of a pipeline, as the call that makes it."""

    kind: type
    arguments: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The options of `widemargin train`. Those that the family does not take are None."""

    family: Family
    C: float | None = None
    gamma: float | str | None = None
    degree: int | None = None
    coef0: float | None = None
    neighbors: int | None = None
    class_weight: str | None = None
    scale: str
    pca: int | float | None = None

    @property
    def params(self) -> Params:
        kernel: Params = {} if self.family == "knn" else {"kernel": self.family}
        return kernel | self._given(*(field.name for field in fields(self)[1:]))

    @property
    def complexity(self) -> tuple[float, ...]:
        """Sorts the simpler of two settings first: fewer components, then a smoother boundary."""
        return (
            list(FAMILY_OPTIONS).index(self.family),
            self.pca or float("inf"),
            -(self.neighbors or 0),
            self.degree or 0,
            self.gamma if isinstance(self.gamma, float) else 0,
            self.C or 0,
        )

    def steps(self, seed: int) -> list[Step]:
        steps = []
        if scaler := SCALERS[self.scale]:
            steps.append(Step(scaler, {}))
        if self.pca is not None:
            steps.append(Step(PCA, {"n_components": self.pca, "random_state": seed}))
        if self.family == "knn":
            return [*steps, Step(KNeighborsClassifier, {"n_neighbors": self.neighbors})]
        arguments = self._given("C", "gamma", "degree", "coef0", "class_weight")
        return [*steps, Step(SVC, {"kernel": self.family, **arguments})]

    def pipeline(self, seed: int, resources: Resources, max_iter: int = -1) -> Pipeline:
        pipeline = make_pipeline(*(step.kind(**step.arguments) for step in self.steps(seed)))
        pipeline[-1].set_params(n_jobs=resources.threads)
        if self.family != "knn":
            pipeline[-1].set_params(cache_size=resources.cache_size, max_iter=max_iter)
        return pipeline

    def _given(self, *names: str) -> Params:
        return {name: value for name in names if (value := getattr(self, name)) is not None}
