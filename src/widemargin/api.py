"""`tune`: the main job as a Python function."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from contextlib import nullcontext
from dataclasses import replace
from os import PathLike
from typing import Any

from numpy.typing import ArrayLike

from widemargin.data.fields import Overrides
from widemargin.data.in_memory import later_data, training_data
from widemargin.engine.resources import limited_to, resident_bytes
from widemargin.errors import InputError
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.connection import cluster_of
from widemargin.tuning import result
from widemargin.tuning.clock import Clock
from widemargin.tuning.options import USUAL_FOLDS, Options, is_none
from widemargin.tuning.run import Job

Weighting = str | Mapping[Any, float]


class _Presentable:
    def write_report(self: Any, path: str | PathLike[str]) -> None:
        """Write the result as one self-contained HTML file."""
        from widemargin.report.tune import write_tune_report

        write_tune_report(self, path)

    def _repr_html_(self: Any) -> str:
        from widemargin.report.tune import render_tune_summary

        return render_tune_summary(self)


class TuneResult(result.TuneResult, _Presentable):
    """The outcome of `tune`, which can also present itself."""


class TargetsResult(result.TargetsResult, _Presentable):
    """The same for several targets."""


def tune(
    X: Any,
    y: ArrayLike | None = None,
    *,
    test: tuple[Any, ArrayLike] | None = None,
    task: str | None = None,
    categorical: Iterable[str | int] = (),
    numeric: Iterable[str | int] = (),
    text: Iterable[str | int] = (),
    date: Iterable[str | int] = (),
    missing: Iterable[str | float] = (),
    folds: int = USUAL_FOLDS,
    repeats: int = 1,
    cv: Any = None,
    groups: ArrayLike | None = None,
    order: str | int | ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    holdout: float | None = None,
    nested: bool = False,
    metric: str | Callable[..., float] | None = None,
    target_recall: float | None = None,
    target_precision: float | None = None,
    costs: Mapping[Any, float] | str | None = None,
    positive: object = None,
    time: float | str | None = None,
    blend: bool = True,
    compact: bool = False,
    family: str | Iterable[str] | None = None,
    kernel: str | Iterable[str] | None = None,
    C: float | Iterable[float] | None = None,
    alpha: float | Iterable[float] | None = None,
    gamma: float | str | Iterable[float | str] | None = None,
    degree: int | Iterable[int] | None = None,
    coef0: float | Iterable[float] | None = None,
    epsilon: float | Iterable[float] | None = None,
    neighbors: int | Iterable[int] | None = None,
    class_weight: Weighting | Iterable[Weighting | None] | None = None,
    select: int | Iterable[int | None] | None = None,
    scale: str | Iterable[str] | None = None,
    pca: float | Iterable[float | None] | None = None,
    view: str | Iterable[str | None] | None = None,
    target: str | Iterable[str | None] | None = None,
    image: tuple[int, ...] | str | None = None,
    recipe: str | Iterable[str | None] | None = None,
    virtual: str | Iterable[str | None] | None = None,
    threads: int | None = None,
    memory: str | None = None,
    checkpoint: str | PathLike[str] | None = None,
    client: Any = None,
    seed: int = 0,
) -> TuneResult | Any:
    """Choose a classifier or a regressor by cross-validation, and refit it on all rows.

    With no options, a table gets a blend of kernel models with learnt column weights. Other data,
    such as images and sparse rows, gets a search of SVMs and k-NN over ranges that follow from it.
    Encoding, column weights, selection, scaling and PCA are fitted inside each fold.

    Parameters
    ----------
    X : array, data frame or sparse matrix of shape (n_samples, n_features)
        A pandas, Polars or Arrow table is read as a file is: each column's kind is inferred, ids
        are left out, and missing cells are filled. The model matches later frames by name.
        A list or Series of strings is one column. A `Dataset` brings its own labels.
    y : array or frame of shape (n_samples,) or (n_samples, n_targets)
        The classes, as numbers or text, or the values to predict. Rows without one are left out.
    test : (X, y), optional
        Rows to score the refitted model on. They play no part in the choice.
    task : {"classification", "regression"}, optional
        The default is regression if y has more than 10 distinct numbers that are no class codes.
    categorical, numeric, text, date : iterable of str or int
        Columns, by name or by position from 1, to read as categories, numbers, free text or dates.
    missing : iterable of str or float
        Further marks for a missing cell or label, such as -999.
    folds : int
        The number of folds, stratified by class. There are fewer when a class has fewer rows,
        and unless you name their number, for a large table.
    repeats : int
        How many times to shuffle the rows into folds.
    cv : splitter or list of (train, validate) pairs, optional
        Your own splits, in place of `folds` and `repeats`.
    groups : array of shape (n_samples,) or "none", optional
        Rows of one group, such as a patient's, stay on one side of every split. By default,
        the groups are those of an id that repeats, or else of copies.
    order : str, int or array of shape (n_samples,), optional
        A column of dates or numbers, by name or by position from 1, or such a value for each row.
        Each fold then validates on rows that come after all those that it trains on. By default
        a date is the order, if the test rows come later or the labels drift. "none" shuffles.
    sample_weight : array of shape (n_samples,), optional
        Each row's weight in the fits and in the scores. k-NN takes none, and is left out.
    holdout : float, optional
        The fraction of the rows to set aside as the test set.
    nested : bool
        Whether to score the whole search by an outer cross-validation, as `nested_score`.
    metric : str or scorer, optional
        For classes "accuracy" (the default), "balanced_accuracy", "f1", "f1_macro", "f1_weighted",
        "roc_auc", "average_precision" or "log_loss". For regression "r2" (the default), "rmse" or
        "mae". Or a scorer from scikit-learn's `make_scorer` or `get_scorer`. Where a class is rare,
        the default is its F1, or of more classes "f1_macro".
    target_recall, target_precision : float, optional
        Of two classes, set the threshold so that this share of the positive rows is found, or this
        share of the flagged rows is positive. The default metric is then "roc_auc".
    costs : dict, optional
        Decide for the least cost, given that of missing a row of each class, as {"yes": 5}. Any
        other class has the cost 1. The default metric is then "cost", the mean for a row.
    positive : label, optional
        Of two classes, the one to find. The default is the rarer, or for "f1" the last.
    time : float or str, optional
        End within so many seconds, or a time such as "5m", with the best model so far.
    blend : bool
        Whether a table's model may be a blend of its candidates.
    compact : bool
        Whether a table's model must be small and hold no training row, at some cost in accuracy.
    family : {"svm", "ridge", "linear", "knn", "table"} or a list, optional
        The families to search.
    kernel, C, alpha, gamma, degree, coef0, epsilon, neighbors : a value or a list, optional
        Each replaces that option's default range. Only the families that take the named
        options are tried.
    class_weight : "balanced" or dict, optional
        Weigh an SVM's classes inversely to their sizes, or by label, as {"yes": 5}.
    select : int or a list, optional
        The number of features to keep, by their F statistic against the labels.
    scale : {"range", "robust", "standard", "maxabs", "none"} or a list, optional
        The default is "range", "robust" if a column has far outliers, or "maxabs" for wide data
        that is nearly all zeros.
    pca : int, float or a list, optional
        A number of components, or below 1 a share of the variance.
    view : str or a list, optional
        An encoding of a table with learnt column weights, in place of `scale`.
    target : {"log", "sqrt", "none"} or a list, optional
        The scale on which to fit a skewed label. Predictions are in the label's own unit.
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
        With `model`, `best_params`, `blend`, `cv_score`, `test_score`, `test_interval`,
        `nested_score`, `known_groups_score`, `decision`, `coverage`, `reference`, `candidates`,
        `notes` and `write_report`. The model has `predict_interval` for values, and `predict_set`
        for classes. With several targets, `targets` has one such result for each, by its name.
    """
    options = Options.parse({name: it for name, it in locals().items() if name not in ("X", "y")})
    clock = Clock(None, options.time)
    if test is not None and not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test is not a pair. Give test=(X_test, y_test), or (X_test, None).")
    groups = None if is_none(groups) else groups
    for keyword, given in {"y": y, "groups": groups, "sample_weight": sample_weight}.items():
        if isinstance(given, str):
            remedy = f"Give {keyword}=X[{given!r}], and leave that column out of X."
            raise InputError(f"{keyword} takes a value for each row, not a name. {remedy}")
    record = None if checkpoint is None else Checkpoint(checkpoint)
    options = replace(options, checkpoint=record, cluster=cluster_of(client))
    limit = options.memory and resident_bytes() + options.memory
    kinds = {"categorical": categorical, "numeric": numeric, "text": text, "date": date}
    overrides = Overrides.of(**kinds, missing=missing)
    data = training_data(X, y, overrides, groups, sample_weight)
    test_data = None if test is None else later_data(*test, data, overrides.missing)
    with limited_to(limit):
        job = Job(data, options, test_data)
        for caution in job.cautions:
            warnings.warn(str(caution), stacklevel=2)
        with record or nullcontext():
            found = job.run(clock)
    for later in filter(None, [*found.warnings, record.remark if record else ""]):
        if later not in job.cautions:
            warnings.warn(later, stacklevel=2)
    if isinstance(found, result.TargetsResult):
        targets: dict[str, Any] = {n: TuneResult(**vars(r)) for n, r in found.targets.items()}
        return TargetsResult(found.model, targets, found.python)
    if isinstance(name := getattr(y, "name", None), str):
        found = replace(found, label_name=name)
    return TuneResult(**vars(found))
