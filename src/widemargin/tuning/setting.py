"""One choice of preprocessing and model, and the pipeline that it stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MaxAbsScaler, StandardScaler

from widemargin.columns.encoder import TableEncoder
from widemargin.columns.selector import FeatureSelector
from widemargin.images import Deskew, GradientFeatures, VirtualSVC
from widemargin.neighbors.classifier import KNeighborsClassifier
from widemargin.neighbors.regressor import KNeighborsRegressor
from widemargin.preprocessing import RangeScaler
from widemargin.svm.classifier import SVC
from widemargin.svm.regressor import SVR
from widemargin.tuning.recipes import RECIPES, VIRTUAL, recipe_named
from widemargin.tuning.result import Family, Params

SCALERS = {"range": RangeScaler, "standard": StandardScaler, "maxabs": MaxAbsScaler, "none": None}

FAMILY_OPTIONS: dict[Family, tuple[str, ...]] = {
    "linear": ("C", "epsilon"),
    "knn": ("neighbors",),
    "poly": ("degree", "gamma", "coef0", "C", "epsilon"),
    "rbf": ("gamma", "C", "epsilon"),
    "sigmoid": ("gamma", "coef0", "C", "epsilon"),
}
"""The options that each family takes. The families are in order of simplicity."""


@dataclass(frozen=True)
class Step:
    """A step of a pipeline, as the call that makes it."""

    kind: type
    arguments: dict[str, Any]
    inner: Sequence["Step"] = ()
    """The pipeline that is the call's first argument, if it wraps one."""


@dataclass(frozen=True, kw_only=True)
class Setting:
    """The options of `widemargin train`. Those that do not apply are None."""

    family: Family
    C: float | None = None
    gamma: float | str | None = None
    degree: int | None = None
    coef0: float | None = None
    epsilon: float | None = None
    neighbors: int | None = None
    class_weight: str | None = None
    recipe: str | None = None
    virtual: str | None = None
    select: int | None = None
    scale: str
    pca: int | float | None = None
    # The rest follow from the data.
    image: tuple[int, ...] | None = None
    target_unit: float | None = None
    """The spread of the labels, in regression."""
    text: tuple[int, ...] | None = None
    """The columns of text, if the rows need encoding."""

    @property
    def params(self) -> Params:
        params: Params = {} if self.family == "knn" else {"kernel": self.family}
        params |= self._given(*(field.name for field in fields(self)[1:-3]))
        if self.image and (self.recipe or self.virtual):
            params["image"] = "x".join(map(str, self.image))
        return params

    @property
    def preprocessing(self) -> tuple[object, ...]:
        """Only settings that agree in this can share work."""
        return self.recipe, self.virtual, self.select, self.scale, self.pca

    @property
    def complexity(self) -> tuple[float, ...]:
        """Sorts the simpler of two settings first: less preprocessing, then a smoother model."""
        return (
            [None, *VIRTUAL].index(self.virtual),
            [None, *RECIPES].index(self.recipe),
            list(FAMILY_OPTIONS).index(self.family),
            self.select or float("inf"),
            self.pca or float("inf"),
            self.class_weight is not None,
            -(self.neighbors or 0),
            self.degree or 0,
            # C first: equal scores lie along C * gamma = constant, out to absurd values of both.
            self.C or 0,
            self.gamma if isinstance(self.gamma, float) else 0,
            -(self.epsilon or 0),
        )

    def steps(self, seed: int, *, probability: bool = False) -> list[Step]:
        recipe = recipe_named(self.recipe)
        shape = {"image_shape": self.image}
        steps = []
        if self.text is not None:
            steps.append(Step(TableEncoder, {"text_columns": self.text} if self.text else {}))
        if recipe.gradients is not None:
            steps.append(Step(GradientFeatures, shape | recipe.gradients))
        if self.select is not None:
            task = {"regression": True} if self.target_unit else {}
            steps.append(Step(FeatureSelector, {"k": self.select} | task))
        if scaler := SCALERS[self.scale]:
            steps.append(Step(scaler, {}))
        if self.pca is not None:
            steps.append(Step(PCA, {"n_components": self.pca, "random_state": seed}))
        final = self._final_step()
        if probability and final.kind is SVC:
            seeded = {"probability": True, "random_state": seed}
            final = replace(final, arguments=final.arguments | seeded)
        steps.append(final)
        if self.virtual:
            steps = [Step(VirtualSVC, shape | VIRTUAL[self.virtual], steps)]
        # Outside the VirtualSVC, or it would set the copies straight again.
        return steps if recipe.deskew is None else [Step(Deskew, shape | recipe.deskew), *steps]

    def _final_step(self) -> Step:
        if self.family == "knn":
            kind = KNeighborsClassifier if self.target_unit is None else KNeighborsRegressor
            return Step(kind, {"n_neighbors": self.neighbors})
        given = self._given("C", "gamma", "degree", "coef0", "epsilon", "class_weight")
        if self.target_unit is None:
            return Step(SVC, {"kernel": self.family, **given})
        # An SVR's KKT gap is in the labels' unit, so its tolerance must be too.
        tol = float(f"{self.target_unit / 1000:.3g}")
        return Step(SVR, {"kernel": self.family, **given, "tol": tol})

    def _given(self, *names: str) -> Params:
        return {name: value for name in names if (value := getattr(self, name)) is not None}


def assemble(steps: Sequence[Step], threads: int | None = None, max_iter: int = -1) -> Pipeline:
    """The pipeline, in which each step has those of the limits that it takes."""
    limits = {"n_jobs": threads, "max_iter": max_iter}
    estimators = []
    for step in steps:
        wrapped = [assemble(step.inner, threads, max_iter)] if step.inner else []
        estimator = step.kind(*wrapped, **step.arguments)
        taken = limits.keys() & estimator.get_params(deep=False).keys()
        estimators.append(estimator.set_params(**{name: limits[name] for name in taken}))
    return make_pipeline(*estimators)


def fitted_steps(model: Any) -> Iterator[Any]:
    """The estimators in a fitted model, in order. A wrapper comes before what it holds."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough"):
                yield from fitted_steps(step)
        return
    yield model
    if isinstance(model, VirtualSVC):
        yield from fitted_steps(model.estimator_)
