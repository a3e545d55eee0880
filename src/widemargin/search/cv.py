"""scikit-learn's searches, with the work shared among candidates and folds."""

import warnings
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from copy import copy
from dataclasses import KW_ONLY, dataclass
from os import PathLike
from time import perf_counter
from typing import Any, Self

import numpy as np
from sklearn import get_config, model_selection
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics._scorer import _MultimetricScorer, _PassthroughScorer
from sklearn.model_selection._search import BaseSearchCV
from sklearn.model_selection._validation import _warn_or_raise_about_fit_failures
from sklearn.utils import check_random_state, get_tags, indexable
from sklearn.utils.validation import _check_sample_weight

from widemargin.engine.tasks import shown
from widemargin.search.checkpoint import Checkpoint
from widemargin.search.connection import cluster_of, refit_trainer
from widemargin.search.evaluator import OWN_SCORE, Evaluator
from widemargin.search.outcome import Outcome
from widemargin.search.preprocessor import split_pipeline
from widemargin.search.sharing import sharing_of


@dataclass(repr=False, eq=False)
class _SharedSearch(BaseSearchCV):
    """A subclass has `_settings`, which gives each candidate's parameters."""

    estimator: BaseEstimator
    _: KW_ONLY
    scoring: Any = None
    n_jobs: int | None = None
    refit: bool | str | Callable[..., int] = True
    cv: Any = None
    verbose: int = 0
    pre_dispatch: int | str = "2*n_jobs"
    error_score: float | str = np.nan
    return_train_score: bool = False
    checkpoint: str | PathLike[str] | None = None
    client: Any = None

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Cross-validate every candidate, and refit the best.

        `params` may hold `groups` for the splitter and `sample_weight` for the final estimator,
        which in a Pipeline takes that step's prefix. With any others, no work is shared.
        """
        self._validate_params()
        generator = check_random_state(getattr(self, "random_state", None))
        before_drawing = generator.get_state()
        settings = list(self._settings())
        candidates = [clone(self.estimator).set_params(**clone(s, safe=False)) for s in settings]
        fit_params = {name: value for name, value in params.items() if name != "groups"}
        finals = [split_pipeline(candidate)[1] for candidate in candidates]
        can_evaluate = self._can_evaluate(candidates, y, fit_params)
        if self.checkpoint is None and self.client is None:
            if not (can_evaluate and all(map(sharing_of, finals))):
                generator.set_state(before_drawing)  # scikit-learn draws the settings again.
                super().fit(X, y, **params)
                return self
        elif not can_evaluate:
            raise ValueError(
                "checkpoint and client need a flat y, rows of features and not a precomputed "
                "matrix, and no fit parameter but groups and sample_weight (under metadata "
                "routing, only groups). Leave them out."
            )

        X, y = indexable(X, y)
        evaluator = self._evaluator(X, y, params, finals)
        title = f"{len(candidates)} candidates, {self.n_splits_} folds"
        with shown(title, self.verbose), evaluator.checkpoint or nullcontext(), evaluator:
            outcomes = [outcome for row in evaluator.evaluate(candidates) for outcome in row]
        if (checkpoint := evaluator.checkpoint) and checkpoint.remark:
            warnings.warn(checkpoint.remark, stacklevel=2)
        self._report_trouble(outcomes)
        self._tabulate(settings, outcomes)
        if not self.refit:
            return self

        best, final = candidates[self.best_index_], finals[self.best_index_]
        start, own = perf_counter(), {"n_jobs": final.n_jobs} if sharing_of(final) else {}
        final.set_params(**dict.fromkeys(own, self._threads(final)))
        if own and (trainer := refit_trainer(evaluator.cluster, len(evaluator.y))):
            self.best_estimator_ = evaluator.preprocessor.refit(best, trainer=trainer)
        else:
            self.best_estimator_ = best.fit(X, y, **fit_params)
        split_pipeline(self.best_estimator_)[1].set_params(**own)
        self.refit_time_ = perf_counter() - start
        if hasattr(self.best_estimator_, "feature_names_in_"):
            self.feature_names_in_ = self.best_estimator_.feature_names_in_
        return self

    def __sklearn_clone__(self) -> Self:
        twin: Self = BaseSearchCV.__sklearn_clone__(copy(self))
        twin.client = self.client
        return twin

    def __getstate__(self) -> dict[str, object]:
        """A connection cannot be copied or pickled."""
        return {**super().__getstate__(), "client": None}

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

    def _threads(self, final: BaseEstimator) -> int | None:
        return getattr(final, "n_jobs", None) if self.n_jobs is None else self.n_jobs

    def _evaluator(
        self, X: Any, y: Any, params: dict[str, Any], finals: Sequence[BaseEstimator]
    ) -> Evaluator:
        """Within the tightest memory budget of any candidate."""
        splitter = model_selection.check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        if not (splits := list(splitter.split(X, y, params.get("groups")))):
            raise ValueError("No fits were performed. Was the CV iterator empty?")
        scorer, _ = self._get_scorers()
        are_named = isinstance(scorer, _MultimetricScorer)
        scorers = scorer._scorers if are_named else {"score": scorer}
        self.n_splits_, self.scorer_ = len(splits), scorers if are_named else scorer
        weights: Any = next((value for name, value in params.items() if name != "groups"), None)
        if weights is not None:
            weights = _check_sample_weight(weights, y, dtype=float, allow_all_zero_weights=True)
        weighted = []
        if params.get("sample_weight") is not None and self._check_scorers_accept_sample_weight():
            weighted = [n for n in scorers if not are_named or scorers[n]._accept_sample_weight()]
        own = [name for name, each in scorers.items() if isinstance(each, _PassthroughScorer)]
        sizes = [getattr(final, "cache_size", "auto") for final in finals]
        return Evaluator(
            X,
            y,
            splits,
            scorers=scorers | dict.fromkeys(own, OWN_SCORE),
            sample_weight=weights,
            score_weights=dict.fromkeys(weighted, weights),
            train_scores=self.return_train_score,
            n_jobs=self._threads(finals[0]),
            cache_size=min((size for size in sizes if not isinstance(size, str)), default="auto"),
            checkpoint=None if self.checkpoint is None else Checkpoint(self.checkpoint),
            cluster=cluster_of(self.client),
        )

    def _report_trouble(self, outcomes: Sequence[Outcome]) -> None:
        errors = [error for each in outcomes if (error := each.error or each.score_error)]
        if self.error_score == "raise" and errors:
            raise errors[0]
        fits = [{"fit_error": each.error and _cause(each.error)} for each in outcomes]
        _warn_or_raise_about_fit_failures(fits, self.error_score)
        if causes := [_cause(each.score_error) for each in outcomes if each.score_error]:
            warnings.warn(
                f"Scoring failed for {len(causes)} fits. Their scores are set to "
                f"{self.error_score}.\n{''.join(dict.fromkeys(causes))}",
                stacklevel=3,
            )
        if stopped := sum(not outcome.converged for outcome in outcomes):
            warnings.warn(
                f"The solver stopped at its step limit in {stopped} of {len(outcomes)} fits. "
                "Consider scaling the features, or a smaller C.",
                ConvergenceWarning,
                stacklevel=3,
            )

    def _tabulate(self, settings: list[dict[str, object]], outcomes: Sequence[Outcome]) -> None:
        # A single callable may return several scores, whose names only the outcomes tell.
        found = [name for outcome in outcomes for name in outcome.test_scores] or ["score"]
        are_named = isinstance(self.scorer_, dict)
        failed = dict.fromkeys(self.scorer_ if are_named else found, self.error_score)
        self.multimetric_ = are_named or list(failed) != ["score"]
        if self.multimetric_:
            self._check_refit_for_multimetric(failed)
        records = [
            vars(each) | {key: failed | vars(each)[key] for key in ("test_scores", "train_scores")}
            for each in outcomes
        ]
        self.cv_results_ = results = self._format_results(settings, self.n_splits_, records)
        if self.refit or not self.multimetric_:
            metric = self.refit if self.multimetric_ else "score"
            self.best_index_ = self._select_best_index(self.refit, metric, results)
            self.best_params_ = results["params"][self.best_index_]
            if not callable(self.refit):
                self.best_score_ = results[f"mean_test_{metric}"][self.best_index_]


@dataclass(repr=False, eq=False)
class GridSearchCV(_SharedSearch, model_selection.GridSearchCV):
    """Cross-validate every combination of the given values, and refit the best.

    Parameters and attributes are those of `sklearn.model_selection.GridSearchCV`. For widemargin's
    SVMs, ridge and k-NN, alone or at the end of a Pipeline, candidates share their dot products,
    each C starts from the one before, and one neighbour search scores every k. Every fit is still
    exact. Any other estimator goes through scikit-learn's own search.

    `n_jobs=None` uses the cores that the process may use. The times in `cv_results_` are each
    fit's own part of the shared work.

    Parameters
    ----------
    checkpoint : str or path, optional
        A file that records each finished result. The same search goes on from it.
    client : dask.distributed.Client, optional
        Runs the search on that cluster.
    """

    param_grid: Any

    def _settings(self) -> Any:
        return model_selection.ParameterGrid(self.param_grid)


@dataclass(repr=False, eq=False)
class RandomizedSearchCV(_SharedSearch, model_selection.RandomizedSearchCV):
    """Cross-validate a random sample of settings, and refit the best.

    Parameters and attributes are those of `sklearn.model_selection.RandomizedSearchCV`. Work is
    shared as in `GridSearchCV`, and `checkpoint` and `client` mean the same. To go on from a
    checkpoint, give a `random_state`, so that the same settings are drawn.
    """

    param_distributions: Any
    _: KW_ONLY
    n_iter: int = 10
    random_state: int | np.random.RandomState | None = None

    def _settings(self) -> Any:
        return model_selection.ParameterSampler(
            self.param_distributions, self.n_iter, random_state=self.random_state
        )


def _cause(error: Exception) -> str:
    return f"{type(error).__name__}: {error}\n"
