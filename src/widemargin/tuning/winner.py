"""The model that a search ends with: its best setting, or a blend where that scores better."""

from dataclasses import dataclass

import numpy as np

from widemargin.tuning.problem import Problem
from widemargin.tuning.result import Member
from widemargin.tuning.setting import Setting
from widemargin.tuning.trials import Trials
from widemargin.validation.out_of_fold import OutOfFold
from widemargin.validation.stacking import Stack, cross_fit_stack, fit_stack

_MOST_MEMBERS = 8


@dataclass(frozen=True, eq=False)
class Winner:
    settings: tuple[Setting, ...]
    stack: Stack | None
    """With a weight for each setting. None for one model that needs no calibrating."""
    members: tuple[Member, ...]
    """Of a blend, heaviest first."""
    fold_scores: tuple[float, ...]
    out_of_fold: OutOfFold
    scored_on: Problem


def choose_winner(trials: Trials) -> Winner:
    scheme, metric, best = trials.scheme, trials.scheme.metric, trials.best()
    leaders = (t for t in trials.by_setting.values() if t.out_of_fold and t.candidate.fold_scores)
    few = sorted(leaders, key=lambda trial: trial.rank)[:_MOST_MEMBERS]
    responses = [trial.out_of_fold for trial in few if trial.out_of_fold]
    if scheme.blends and len((stack := fit_stack(responses, metric)).members) > 1:
        blended = cross_fit_stack(responses, metric)
        if scheme.merit(scores := blended.fold_scores(metric)) > best.merit:
            chosen = [few[position] for position in stack.members]
            members = tuple(
                Member(chosen[at].candidate, float(stack.shares[at]))
                for at in np.argsort(-stack.shares, kind="stable")
            )
            settings = tuple(trial.setting for trial in chosen)
            return Winner(settings, stack, members, scores, blended, trials.problem)
    own, scores = responses[:1], best.candidate.fold_scores
    if not best.is_stacked:
        return Winner((best.setting,), None, (), scores, own[0], trials.problem)
    stack, calibrated = fit_stack(own, metric), cross_fit_stack(own, metric)
    return Winner((best.setting,), stack, (), scores, calibrated, trials.problem)
