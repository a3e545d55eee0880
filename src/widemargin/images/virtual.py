"""VirtualSVC: teach an SVM an invariance by distorting its support vectors."""

from dataclasses import KW_ONLY, dataclass
from numbers import Real
from typing import Annotated, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone, is_classifier
from sklearn.pipeline import Pipeline
from sklearn.utils._param_validation import HasMethods, Interval
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight, validate_data

from widemargin.data.pictures.ink import Ink
from widemargin.estimator import Estimator, Flag, NonNegative
from widemargin.images.base import Images, as_images, checked_shape, map_batches
from widemargin.images.warp import distortions
from widemargin.state import State, checked_classes


class VirtualSVC(ClassifierMixin, MetaEstimatorMixin, Estimator):
    """Fit an SVM, add distorted copies of its support vectors to the rows, and fit it again.

    The copies are made in `fit`, from the rows given to it, so in cross-validation they come from
    the training fold alone. Each copy has one distortion.

    Parameters
    ----------
    estimator : SVC, or a Pipeline that ends in one
        It is given the distorted images, so a Pipeline extracts its features from those. Put
        `Deskew` before the VirtualSVC and not in here, where it would undo the shifts.
    image_shape : tuple of int
        (height, width) or (height, width, channels). A row is an image flattened in C order.
    shifts : float, default=1
        Make every shift by whole pixels that is no longer than this: 1 makes 4 copies, 1.5 makes
        8, and 2 makes 12.
    rotation : float, default=0
        Make two copies that are turned by this many degrees, one each way.
    scaling : float, default=0
        Make two copies, one larger and one smaller by the factor 1 + scaling.
    thicken : bool, default=False
        Make a copy whose lines are about one pixel wider.
    one_vs_rest : bool, default=False
        Fit one machine for each class against the others, each with copies of its own support
        vectors, and predict the class with the largest value. `decision_function` then has one
        column for each class. With two classes it changes nothing.

    Attributes
    ----------
    estimator_ : estimator
        The second fit, which makes the predictions. With `one_vs_rest`, it holds one for each
        class in `machines`.
    n_virtual_ : int
        The number of copies that were added, over all machines.
    classes_ : ndarray of shape (n_classes,)
    """

    estimator: Annotated[BaseEstimator, HasMethods(["fit"])]
    image_shape: Annotated[tuple[int, ...], "array-like"]
    _: KW_ONLY
    shifts: NonNegative = 1
    rotation: Annotated[float, Interval(Real, 0, 180, closed="both")] = 0
    scaling: NonNegative = 0
    thicken: Flag = False
    one_vs_rest: Flag = False
    _fitted_attribute = "estimator_"

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit twice. A copy has the label and the weight of its original."""
        self._start_fit()
        rows, labels = validate_data(self, X, y)
        images = as_images(rows, self.image_shape)
        self._check_choices(images.shape[1:3])
        weights = None if sample_weight is None else _check_sample_weight(sample_weight, rows)
        check_classification_targets(labels)
        is_split = self.one_vs_rest and len(np.unique(labels)) > 2
        fit = self._fit_each_class if is_split else self._fit_twice
        self.n_virtual_ = 0
        self.estimator_: BaseEstimator = fit(clone(self.estimator), images, labels, weights)
        return self

    def predict(self, X: ArrayLike) -> NDArray[np.generic]:
        """The class of each image."""
        return self._ask("predict", X)

    def decision_function(self, X: ArrayLike) -> NDArray[np.float64]:
        """The second fit's decision values."""
        return self._ask("decision_function", X)

    @available_if(lambda own: hasattr(getattr(own, "estimator_", own.estimator), "predict_proba"))
    def predict_proba(self, X: ArrayLike) -> NDArray[np.float64]:
        """The probability of each class, if the SVM has `probability=True`."""
        return self._ask("predict_proba", X)

    @property
    def classes_(self) -> NDArray[np.generic]:
        """The labels, in order."""
        return np.asarray(self.estimator_.classes_)

    def _ask(self, method: str, X: ArrayLike) -> NDArray[Any]:
        rows = self._queries(X)
        return np.asarray(getattr(self.estimator_, method)(rows))

    def _fit_twice(self, model: BaseEstimator, images: Images, y: Any, weights: Any) -> Any:
        """The second fit. Its copies are counted in `n_virtual_`."""
        ink = Ink.of(images)
        changes = distortions(ink, self.shifts, self.rotation, self.scaling, self.thicken)
        first = _fitted(clone(model), images, y, weights)
        if not changes:
            return first
        support = np.sort(_last_step(first)[1].support_)
        copies = (map_batches(change, images[support], n_jobs=1) for change in changes)
        origin = np.concatenate([np.arange(len(images)), np.tile(support, len(changes))])
        self.n_virtual_ += len(origin) - len(images)
        weights = None if weights is None else weights[origin]
        _, svm = _last_step(model := clone(model))
        if hasattr(svm, "predict_proba"):
            svm._origins = origin
        return _fitted(model, np.concatenate([images, *copies]), y[origin], weights)

    def _fit_each_class(self, model: BaseEstimator, images: Images, y: Any, weights: Any) -> Any:
        """`_fit_twice` for each class against the rest."""
        _, svm = _last_step(model)
        if svm.class_weight is not None and hasattr(svm, "C"):  # NuSVC ignores it.
            by_class = compute_sample_weight(svm.class_weight, y).clip(min=0)
            weights = by_class if weights is None else by_class * weights
        # It names classes that a binary machine never sees, so the rows carry it instead.
        svm.class_weight = None
        classes = np.unique(y)
        weighted = classes if weights is None else y[weights > 0]
        if not len(weighted):
            raise ValueError("No row has a positive weight. Check sample_weight and class_weight.")
        machines = [
            self._fit_twice(model, images, y == label, weights) if label in weighted else None
            for label in classes
        ]
        return OneVsRest(classes, machines)

    def _check_choices(self, sides: tuple[int, ...]) -> None:
        _, svm = _last_step(self.estimator)
        if not (is_classifier(svm) and hasattr(svm, "decision_function_shape")):
            raise ValueError(
                f"estimator must be an SVC, or a Pipeline that ends in one. Got {svm!r}, which "
                "has no support vectors of classes to distort."
            )
        if svm.kernel == "precomputed":
            raise ValueError("A precomputed kernel has no values for new images. Name a kernel.")
        if self.shifts >= max(sides):
            raise ValueError(
                f"shifts={self.shifts} would move an image out of its frame. Give 1 or 2 pixels."
            )

    def _fitted_state(self) -> State:
        model, state = self.estimator_, super()._fitted_state() | {"n_virtual": self.n_virtual_}
        if isinstance(model, OneVsRest):
            return state | {"classes": model.classes_, "machines": model.machines}
        return state | {"estimator": model}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        checked_shape(self.image_shape, width := self.n_features_in_)
        if "machines" in state:
            model = OneVsRest(checked_classes(state), list(state["machines"]))
            fits = model.by_column().values()
            is_sound = len(model.classes_) == len(model.machines) and len(fits) > 1
            is_sound &= all(_classifies(fit, width) and len(fit.classes_) == 2 for fit in fits)
        else:
            model = state["estimator"]
            is_sound = _classifies(model, width)
        if not is_sound:
            raise ValueError("its VirtualSVC holds no classifier that was fitted to its images")
        self.estimator_, self.n_virtual_ = model, int(state["n_virtual"])


@dataclass(repr=False, eq=False)
class OneVsRest(ClassifierMixin, BaseEstimator):
    """`machines[k]` tells `classes_[k]` (True) from the rest. It is None for a class left out."""

    classes_: NDArray[np.generic]
    machines: list[BaseEstimator]

    def predict(self, X: NDArray[np.number]) -> NDArray[np.generic]:
        return np.asarray(self.classes_[self.decision_function(X).argmax(axis=1)])

    def decision_function(self, X: NDArray[np.number]) -> NDArray[np.float64]:
        values = np.full((len(X), len(self.classes_)), -np.inf)
        for column, machine in self.by_column().items():
            values[:, column] = machine.decision_function(X)
        return values

    @available_if(lambda self: all(hasattr(m, "predict_proba") for m in self.by_column().values()))
    def predict_proba(self, X: NDArray[np.number]) -> NDArray[np.float64]:
        shares = np.zeros((len(X), len(self.classes_)))
        for column, machine in self.by_column().items():
            shares[:, column] = machine.predict_proba(X)[:, 1]
        return np.asarray(shares / shares.sum(axis=1, keepdims=True))

    def by_column(self) -> dict[int, BaseEstimator]:
        return {k: machine for k, machine in enumerate(self.machines) if machine is not None}


def _classifies(model: BaseEstimator, width: int) -> bool:
    return hasattr(model, "classes_") and getattr(model, "n_features_in_", width) == width


def _last_step(estimator: BaseEstimator) -> tuple[str, BaseEstimator]:
    """The prefix that routes a parameter to the final estimator, and that estimator."""
    prefix = ""
    while isinstance(estimator, Pipeline):
        name, estimator = estimator.steps[-1]
        prefix += f"{name}__"
    return prefix, estimator


def _fitted(model: BaseEstimator, images: Images, y: Any, weights: Any) -> BaseEstimator:
    routed = {} if weights is None else {f"{_last_step(model)[0]}sample_weight": weights}
    return model.fit(images.reshape(len(images), -1), y, **routed)
