"""`tune`: the main job as a Python function."""

import warnings
from collections.abc import Iterable
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike

from widemargin.errors import InputError
from widemargin.tuning.choices import Choices
from widemargin.tuning.image_shape import parse_image_shape
from widemargin.tuning.memory import megabytes
from widemargin.tuning.problem import pose_problem
from widemargin.tuning.result import TuneResult
from widemargin.tuning.run import check_test_set, plan_job
from widemargin.tuning.setting import Resources


def tune(
    X: Any,
    y: ArrayLike,
    *,
    test: tuple[Any, ArrayLike] | None = None,
    task: str | None = None,
    folds: int = 5,
    metric: str | None = None,
    kernel: str | Iterable[str] | None = None,
    C: float | Iterable[float] | None = None,
    gamma: float | str | Iterable[float | str] | None = None,
    degree: int | Iterable[int] | None = None,
    coef0: float | Iterable[float] | None = None,
    epsilon: float | Iterable[float] | None = None,
    neighbors: int | Iterable[int] | None = None,
    class_weight: str | Iterable[str | None] | None = None,
    scale: str | Iterable[str] | None = None,
    pca: float | Iterable[float | None] | None = None,
    image: tuple[int, ...] | str | None = None,
    recipe: str | Iterable[str | None] | None = None,
    virtual: str | Iterable[str | None] | None = None,
    threads: int | None = None,
    memory: str | None = None,
    seed: int = 0,
) -> TuneResult:
    """Choose a classifier or a regressor by cross-validation, and refit it on all rows.

    With no options it tries linear, polynomial and RBF SVMs and k-NN over ranges that follow from
    the data. Scaling and PCA are fitted inside each fold.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_samples, n_features)
    y : array of shape (n_samples,)
        The classes, as numbers or text, or the values to predict.
    test : (X, y), optional
        Rows to score the refitted model on. They play no part in the choice.
    task : {"classification", "regression"}, optional
        The default is regression if y has more than 20 distinct values, not all of them whole.
    folds : int
        The number of folds, stratified by class. There are fewer when a class has fewer rows.
    metric : str, optional
        For classes "accuracy" (the default), "balanced_accuracy", "f1", "f1_macro", "f1_weighted"
        or "roc_auc". For regression "r2" (the default), "rmse" or "mae".
    kernel, C, gamma, degree, coef0, epsilon, neighbors : a value or a list, optional
        Each replaces that option's default range. Only the families that take the named
        options are tried.
    class_weight : "balanced", optional
        Weigh an SVM's classes inversely to their sizes.
    scale : {"range", "standard", "maxabs", "none"} or a list, optional
        The default is "range", or "maxabs" for wide data that is nearly all zeros.
    pca : int, float or a list, optional
        A number of components, or below 1 a share of the variance.
    image : tuple of int or str, optional
        The shape of a row, as (28, 28) or "32x32x3". It adds the image recipes to the candidates.
    recipe : str or a list, optional
        The recipes to try: "none", "deskew", "gradients", "deskew+gradients", "scattering" or
        "deskew+scattering". The default is all.
    virtual : {"none", "shift", "turn"} or a list, optional
        The copies of the support vectors to train on. By default, one kind is tried on the
        best candidate, where that is affordable.
    threads : int, optional
        The default is every core that the process may use.
    memory : str, optional
        The memory for dot products, such as "2GB".
    seed : int
        Seeds the folds, the coarse stage's sample and PCA.

    Returns
    -------
    TuneResult
        With `model`, `best_params`, `cv_score`, `test_score`, `candidates` and `write_report`.
    """
    choices = Choices.parse(
        kernel=kernel,
        C=C,
        gamma=gamma,
        degree=degree,
        coef0=coef0,
        epsilon=epsilon,
        neighbors=neighbors,
        class_weight=class_weight,
        scale=scale,
        pca=pca,
        recipe=recipe,
        virtual=virtual,
    )
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise InputError(f"threads cannot be {threads!r}. Give a whole number from 1.")
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test is not a pair. Give it as test=(X_test, y_test).")
    resources = Resources(threads, None if memory is None else megabytes(str(memory)))
    shape = parse_image_shape(image)
    problem = pose_problem(X, y, choices, "The training data", task=task, image=shape)
    test_set = None
    if test is not None:
        test_set = check_test_set(problem, _in_order_of(X, test[0]), test[1], "The test data")
    job = plan_job(problem, test_set, folds=folds, metric=metric, seed=seed, resources=resources)
    for caution in job.cautions:
        warnings.warn(caution, stacklevel=2)
    return job.run(lambda stage, fraction: None)[0]


def _in_order_of(training: Any, test: Any) -> Any:
    """Match the columns of two data frames by name."""
    if not (hasattr(training, "columns") and hasattr(test, "columns")):
        return test
    if missing := [name for name in training.columns if name not in test.columns]:
        raise InputError(f"The test data lacks the training column {missing[0]!r}. Add it.")
    return test[list(training.columns)]
