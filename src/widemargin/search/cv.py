"""scikit-learn's searches, with the work shared among candidates and folds."""

import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from os import PathLike
from time import perf_counter
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics._scorer import _MultimetricScorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.validation import _check_sample_weight

from widemargin.engine.watch import shown
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.connection import cluster_of, refit_trainer
from widemargin.search.dispatch import Dispatcher
from widemargin.search.evaluator import Evaluator
from widemargin.search.outcome import Outcome
from widemargin.search.preprocessor import split_pipeline
from widemargin.search.sharing import sharing_of
from widemargin.state import keep_parameters

if TYPE_CHECKING:
    from widemargin.search.cluster import Cluster


class _SharedSearch(BaseSearchCV):
    checkpoint: str | PathLike[str] | None
    client: Any

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cross-validate every candidate, and refit the best.

        `params` may hold `groups` for the splitter and `sample_weight` for the final estimator,
        which in a Pipeline takes that step's prefix. With any others, no work is shared.
        """
        self._validate_params()
        generator = check_random_state(getattr(self, "random_state", None))
        before_drawing = generator.get_state()
        settings = self._settings()
        candidates = [clone(self.estimator).set_params(**clone(s, safe=False)) for s in settings]
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        is_dispatched = self.checkpoint is not None or self.client is not None
        if is_dispatched and not self._can_evaluate(candidates, y, fit_params):
            raise ValueError(
                "checkpoint and client need a flat y, rows of features and not a precomputed "
                "matrix, and no fit parameter but groups and sample_weight (under metadata "
                "routing, only groups). Leave them out."
            )
        if not is_dispatched and not self._can_share(candidates, y, fit_params):
            generator.set_state(before_drawing)  # scikit-learn draws the settings again.
            super().fit(X, y, **params)
            return self

        X, y = indexable(X, y)
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = list(splitter.split(X, y, params.get("groups")))
        if not splits:
            raise ValueError("No fits were performed. Was the CV iterator empty?")
        scorer, _ = self._get_scorers()
        are_named = isinstance(scorer, _MultimetricScorer)
        scorers = scorer._scorers if are_named else {"score": scorer}
        evaluator = Evaluator(
            X,
            y,
            splits,
            scorers=scorers,
            sample_weight=next((_weights(value, y) for value in fit_params.values()), None),
            score_weights=self._score_weights(scorers, params.get("sample_weight"), y),
            train_scores=self.return_train_score,
            **self._resources(candidates),
        )
        title = f"{len(candidates)} candidates, {len(splits)} folds"
        cluster = cluster_of(self.client)
        with shown(title) if self.verbose else nullcontext():
            outcomes = self._dispatch(evaluator, candidates, cluster)
        self._report_trouble(outcomes)

        # A single callable may return several scores, whose names only the outcomes tell.
        found = dict.fromkeys(name for outcome in outcomes for name in outcome.test_scores)
        names = list(scorers if are_named or not found else found)
        records = [self._record(outcome, names) for outcome in outcomes]
        self.n_splits_ = len(splits)
        self.multimetric_ = are_named or names != ["score"]
        if self.multimetric_:
            self._check_refit_for_multimetric(dict.fromkeys(names))
        self.scorer_ = scorers if are_named else scorer
        self.cv_results_ = self._format_results(settings, len(splits), records)
        self._choose(self.refit if self.multimetric_ else "score")
        if self.refit:
            self._refit(candidates[self.best_index_], X, y, fit_params, evaluator, cluster)
        return self

    def __sklearn_clone__(self) -> Self:
        twin: Self = BaseSearchCV.__sklearn_clone__(copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, object]:
        """A connection cannot be copied or pickled."""
        return {**super().__getstate__(), "client": None}

    def _dispatch(
        self, evaluator: Evaluator, candidates: Sequence[BaseEstimator], cluster: "Cluster | None"
    ) -> list[Outcome]:
        with (
            nullcontext() if self.checkpoint is None else Checkpoint(self.checkpoint) as checkpoint,
            Dispatcher(evaluator, checkpoint, cluster) as dispatcher,
        ):
            outcomes = dispatcher.evaluate(candidates)
        if checkpoint and checkpoint.remark:
            warnings.warn(checkpoint.remark, stacklevel=3)
        return [outcome for row in outcomes for outcome in row]

    def _settings(self) -> list[dict[str, object]]:
        raise NotImplementedError

    def _can_share(
        self, candidates: Sequence[BaseEstimator], y: Any, fit_params: dict[str, object]
    ) -> bool:
        finals = (split_pipeline(candidate)[1] for candidate in candidates)
        return all(map(sharing_of, finals)) and self._can_evaluate(candidates, y, fit_params)

    def _can_evaluate(
        self, candidates: Sequence[BaseEstimator], y: Any, fit_params: dict[str, object]
    ) -> bool:
        steps = getattr(self.estimator, "steps", None)
        weight_name = f"{steps[-1][0]}__sample_weight" if steps else "sample_weight"
        return (
            len(candidates) > 0
            and not any(get_tags(candidate).input_tags.pairwise for candidate in candidates)
            and np.asarray(y).ndim == 1
            and fit_params.keys() <= {weight_name}
            # Routing may send the weights to other steps than the last.
            and not (fit_params and get_config()["enable_metadata_routing"])
            and not getattr(self, "_skl_callbacks", None)
        )

    def _resources(self, candidates: Sequence[BaseEstimator]) -> dict[str, Any]:
        """The search's own threads or else the estimator's, and the tightest memory budget."""
        finals = [split_pipeline(candidate)[1] for candidate in candidates]
        sizes = [getattr(final, "cache_size", "auto") for final in finals]
        return {
            "n_jobs": getattr(finals[0], "n_jobs", None) if self.n_jobs is None else self.n_jobs,
            "cache_size": min(
                (size for size in sizes if not isinstance(size, str)), default="auto"
            ),
        }

    def _score_weights(self, scorers: dict[str, Any], given: Any, y: Any) -> dict[str, Any]:
        if given is None or not self._check_scorers_accept_sample_weight():
            return {}
        return {
            name: _weights(given, y)
            for name, scorer in scorers.items()
            if len(scorers) == 1 or scorer._accept_sample_weight()
        }

    def _report_trouble(self, outcomes: Sequence[Outcome]) -> None:
        fit_errors = [outcome.error for outcome in outcomes if outcome.error]
        score_errors = [outcome.score_error for outcome in outcomes if outcome.score_error]
        if self.error_score == "raise" and (fit_errors or score_errors):
            raise (fit_errors + score_errors)[0]
        if len(fit_errors) == len(outcomes):
            raise ValueError(f"All the {len(outcomes)} fits failed.\n{_causes(fit_errors)}")

        def warn(category: type[Warning], message: str) -> None:
            warnings.warn(message, category, stacklevel=4)

        fate = f"Their scores are set to {self.error_score}."
        if fit_errors:
            count = f"{len(fit_errors)} fits failed out of a total of {len(outcomes)}."
            warn(FitFailedWarning, f"{count} {fate}\n{_causes(fit_errors)}")
        if score_errors:
            count = f"Scoring failed for {len(score_errors)} fits."
            warn(UserWarning, f"{count} {fate}\n{_causes(score_errors)}")
        if stopped := sum(not outcome.converged for outcome in outcomes):
            warn(
                ConvergenceWarning,
                f"The solver stopped at its step limit in {stopped} of {len(outcomes)} fits. "
                "Consider scaling the features, or a smaller C.",
            )

    def _record(self, outcome: Outcome, names: Sequence[str]) -> dict[str, object]:
        """An outcome as scikit-learn tabulates it."""
        failed = dict.fromkeys(names, self.error_score)
        return {
            "fit_time": outcome.fit_time,
            "score_time": outcome.score_time,
            "test_scores": failed | outcome.test_scores,
            "train_scores": failed | outcome.train_scores,
        }

    def _choose(self, metric: str | Callable[..., int] | bool) -> None:
        if self.multimetric_ and not self.refit:
            return
        self.best_index_ = self._select_best_index(self.refit, metric, self.cv_results_)
        self.best_params_ = self.cv_results_["params"][self.best_index_]
        if not callable(self.refit):
            self.best_score_ = self.cv_results_[f"mean_test_{metric}"][self.best_index_]

    def _refit(
        self,
        best: BaseEstimator,
        X: Any,
        y: Any,
        fit_params: dict[str, object],
        evaluator: Evaluator,
        cluster: "Cluster | None",
    ) -> None:
        start, final = perf_counter(), split_pipeline(best)[1]
        own = {"n_jobs": final.n_jobs} if sharing_of(final) else {}
        final.set_params(**dict.fromkeys(own, self._resources([best])["n_jobs"]))
        if own and (trainer := refit_trainer(cluster, evaluator.n_rows)):
            self.best_estimator_ = best = evaluator.preprocessor.refit(best, trainer=trainer)
        else:
            self.best_estimator_ = best.fit(X, y, **fit_params)
        split_pipeline(best)[1].set_params(**own)
        self.refit_time_ = perf_counter() - start
        if hasattr(best, "feature_names_in_"):
            self.feature_names_in_ = best.feature_names_in_


class GridSearchCV(_SharedSearch, model_selection.GridSearchCV):
    """Cross-validate every combination of the given values, and refit the best.

    Parameters and attributes are those of `sklearn.model_selection.GridSearchCV`. For widemargin's
    SVMs and k-NN classifier, alone or at the end of a Pipeline, candidates share their dot
    products, each C starts from the one before, and one neighbour search scores every k. Every
    fit is still exact. Any other estimator goes through scikit-learn's own search.

    `n_jobs=None` uses the cores that the process may use. The times in `cv_results_` are each
    fit's own part of the shared work.

    Parameters
    ----------
    checkpoint : str or path, optional
        A file that records each finished result. The same search goes on from it.
    client : dask.distributed.Client, optional
        Runs the search on that cluster.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        param_grid: Any,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[..., int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        checkpoint: str | PathLike[str] | None = None,
        client: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _settings(self) -> list[dict[str, object]]:
        return list(model_selection.ParameterGrid(self.param_grid))


class RandomizedSearchCV(_SharedSearch, model_selection.RandomizedSearchCV):
    """Cross-validate a random sample of settings, and refit the best.

    Parameters and attributes are those of `sklearn.model_selection.RandomizedSearchCV`. Work is
    shared as in `GridSearchCV`, and `checkpoint` and `client` mean the same. To go on from a
    checkpoint, give a `random_state`, so that the same settings are drawn.
    """

    def __init__(
        self,
        estimator: BaseEstimator,
        param_distributions: Any,
        *,
        n_iter: int = 10,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: bool | str | Callable[..., int] = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        random_state: int | np.random.RandomState | None = None,
        error_score: float | str = np.nan,
        return_train_score: bool = False,
        checkpoint: str | PathLike[str] | None = None,
        client: Any = None,
    ) -> None:
        keep_parameters(self, locals())

    def _settings(self) -> list[dict[str, object]]:
        sampler = model_selection.ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )
        return list(sampler)


def _weights(given: Any, y: Any) -> Any:
    if given is None:
        return None
    return _check_sample_weight(given, y, dtype=np.float64, allow_all_zero_weights=True)


def _causes(errors: Sequence[Exception]) -> str:
    causes = Counter(f"{type(error).__name__}: {error}" for error in errors)
    return "\n".join(f"{count} of them: {cause}" for cause, count in causes.items())
