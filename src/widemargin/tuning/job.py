"""`tune`: the main job as a Python function."""

import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from widemargin.engine.memory import limited_to, resident_bytes
from widemargin.errors import InputError
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.connection import cluster_of
from widemargin.tuning.choices import Choices
from widemargin.tuning.image_shape import parse_image_shape
from widemargin.tuning.memory import parse_bytes
from widemargin.tuning.plan import Validation, check_test_set, plan_job
from widemargin.tuning.problem import numbered, pose_problem
from widemargin.tuning.resources import Resources
from widemargin.tuning.result import TuneResult


def tune(
    X: Any,
    y: ArrayLike,
    *,
    test: tuple[Any, ArrayLike] | None = None,
    task: str | None = None,
    folds: int = 5,
    repeats: int = 1,
    groups: ArrayLike | None = None,
    holdout: float | None = None,
    nested: bool = False,
    metric: str | None = None,
    kernel: str | Iterable[str] | None = None,
    C: float | Iterable[float] | None = None,
    gamma: float | str | Iterable[float | str] | None = None,
    degree: int | Iterable[int] | None = None,
    coef0: float | Iterable[float] | None = None,
    epsilon: float | Iterable[float] | None = None,
    neighbors: int | Iterable[int] | None = None,
    class_weight: str | Iterable[str | None] | None = None,
    select: int | Iterable[int | None] | None = None,
    scale: str | Iterable[str] | None = None,
    pca: float | Iterable[float | None] | None = None,
    image: tuple[int, ...] | str | None = None,
    recipe: str | Iterable[str | None] | None = None,
    virtual: str | Iterable[str | None] | None = None,
    threads: int | None = None,
    memory: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    client: Any = None,
    seed: int = 0,
) -> TuneResult:
    """Choose a classifier or a regressor by cross-validation, and refit it on all rows.

    With no options it tries linear, polynomial and RBF SVMs and k-NN over ranges that follow from
    the data. Encoding, selection, scaling and PCA are fitted inside each fold.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_samples, n_features)
        Columns of text are one-hot encoded, and missing cells (NaN or None) are filled.
    y : array of shape (n_samples,)
        The classes, as numbers or text, or the values to predict.
    test : (X, y), optional
        Rows to score the refitted model on. They play no part in the choice.
    task : {"classification", "regression"}, optional
        The default is regression if y has more than 20 distinct values, not all of them whole.
    folds : int
        The number of folds, stratified by class. There are fewer when a class has fewer rows.
    repeats : int
        How many times to shuffle the rows into folds.
    groups : array of shape (n_samples,), optional
        Rows of one group, such as a patient's, stay on one side of every split.
    holdout : float, optional
        The fraction of the rows to set aside as the test set.
    nested : bool
        Whether to score the whole search by an outer cross-validation, as `nested_score`.
    metric : str, optional
        For classes "accuracy" (the default), "balanced_accuracy", "f1", "f1_macro", "f1_weighted"
        or "roc_auc". For regression "r2" (the default), "rmse" or "mae".
    kernel, C, gamma, degree, coef0, epsilon, neighbors : a value or a list, optional
        Each replaces that option's default range. Only the families that take the named
        options are tried.
    class_weight : "balanced", optional
        Weigh an SVM's classes inversely to their sizes.
    select : int or a list, optional
        The number of features to keep, by their F statistic against the labels.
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
        How far the process may grow, such as "2GB".
    checkpoint : str or path, optional
        A file that records each finished result. The same call goes on from it.
    client : dask.distributed.Client, optional
        Runs the search on that cluster.
    seed : int
        Seeds the folds, the coarse stage's sample and PCA.

    Returns
    -------
    TuneResult
        With `model`, `best_params`, `cv_score`, `test_score`, `test_interval`, `nested_score`,
        `candidates`, `notes` and `write_report`.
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
        select=select,
        scale=scale,
        pca=pca,
        recipe=recipe,
        virtual=virtual,
    )
    if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
        raise InputError(f"threads cannot be {threads!r}. Give a whole number from 1.")
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test is not a pair. Give it as test=(X_test, y_test).")
    limit = None if memory is None else resident_bytes() + parse_bytes(str(memory))
    record = None if checkpoint is None else Checkpoint(checkpoint)
    resources = Resources(threads, record, cluster_of(client))
    validation = Validation(
        metric=metric, folds=folds, repeats=repeats, holdout=holdout, nested=nested, seed=seed
    )
    names = list(getattr(X, "columns", ()))
    problem = pose_problem(
        X,
        y,
        choices,
        "The training data",
        task=task,
        image=parse_image_shape(image),
        groups=groups,
        title=(lambda feature: str(names[feature])) if names else numbered,
    )
    test_set = None
    if test is not None:
        test_set = check_test_set(problem, _in_order_of(X, test[0]), test[1], "The test data")
    with limited_to(limit):
        job = plan_job(problem, test_set, validation, resources)
        for caution in job.cautions:
            warnings.warn(caution, stacklevel=2)
        with record or nullcontext():
            result, _ = job.run(lambda stage, fraction: None)
    if record and record.remark:
        warnings.warn(record.remark, stacklevel=2)
    if names and all(isinstance(name, str) for name in names):
        # As if fitted to the frame itself, so that other columns are refused and never misread.
        result.model[0].feature_names_in_ = np.array(names, object)
    return result


def _in_order_of(training: Any, test: Any) -> Any:
    """Match the columns of two data frames by name."""
    if not (hasattr(training, "columns") and hasattr(test, "columns")):
        return test
    if missing := [name for name in training.columns if name not in test.columns]:
        raise InputError(f"The test data lacks the training column {missing[0]!r}. Add it.")
    return test[list(training.columns)]
