"""Which rows train and which validate. No group is ever on both sides."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np

from widemargin.engine.rows import Indices
from widemargin.errors import InputError

Split = tuple[Indices, Indices]
"""The rows that train, and the rows that validate."""

_HOLD_OUT_DRAWS, _DRAWN_ROWS = 100, 2_000_000
_MANY_GROUPS = 500
"""So many balance the classes well if they are simply dealt out, which takes far less time."""


@dataclass(frozen=True)
class Folds:
    """Folds that keep the classes' proportions, or an order. In regression all codes are 0."""

    count: int
    seed: int
    repeats: int = 1
    needs_every_class: bool = False
    """Whether the metric is undefined on a fold that lacks one."""
    given: Sequence[Split] = ()
    """The user's own splits, as rows of the user's data."""

    def split(
        self, codes: Indices, groups: Indices | None = None, order: Indices | None = None
    ) -> list[Split]:
        """The folds of each repeat in turn."""
        if order is not None:
            return ordered_splits(order, self.count)
        random, rows = np.random.RandomState(self.seed), np.arange(len(codes))
        repeats = [self._once(codes, groups, random) for _ in range(self.repeats)]
        return [(np.delete(rows, part), part) for parts in repeats for part in parts]

    def suit(self, codes: Indices, groups: Indices | None, order: Indices | None) -> bool:
        """Whether whole groups, or the order, make folds that can all be fitted and scored."""
        most = len(codes) if groups is None else len(np.unique(groups))
        if order is None and min(most, np.bincount(codes).max()) < self.count:
            return False
        return self.can_score(self.split(codes, groups, order), codes)

    def can_score(self, splits: Sequence[Split], codes: Indices) -> bool:
        """Each side needs two values, and the training side two classes."""
        labels, least = codes, len(np.unique(codes)) if self.needs_every_class else 1
        if not codes.any():
            labels, least = np.arange(len(codes)), 2
        return len(splits) >= self.count and all(
            len(np.unique(labels[train])) >= 2 and len(np.unique(labels[validate])) >= least
            for train, validate in splits
        )

    def _once(self, codes: Indices, groups: Indices | None, random: Any) -> list[Indices]:
        """The rows that each fold validates on."""
        if not codes.any():
            units = np.arange(len(codes)) if groups is None else groups
            dealt = np.array_split(random.permutation(np.unique(units)), self.count)
            return [np.flatnonzero(np.isin(units, own)) for own in dealt]
        if groups is None:
            return _stratified(codes, self.count, random)
        _, firsts, places, _ = np.unique_all(groups)
        if len(firsts) > _MANY_GROUPS:
            seed, numbers = random.randint(2**31), np.arange(len(firsts))
            dealt = dealt_folds(codes[firsts], numbers, seed, self.count)
            return [np.flatnonzero(np.isin(places, own)) for own in dealt]
        from sklearn.model_selection import StratifiedGroupKFold

        splitter = StratifiedGroupKFold(self.count, shuffle=True, random_state=random)
        with warnings.catch_warnings(action="ignore"):  # `plan_folds` speaks of rare classes.
            return [held for _, held in splitter.split(codes, codes, groups)]


def _stratified(codes: Indices, count: int, random: np.random.RandomState) -> list[Indices]:
    """The folds of `StratifiedKFold`, which takes a tenth of a second to import.

    A class's only row always trains: held out, it could leave a fold with a single class.
    """
    folds, start = np.full(len(codes), -1), 0
    for code in codes[np.sort(np.unique(codes, return_index=True)[1])]:
        if len(rows := np.flatnonzero(codes == code)) > 1:
            turns = np.arange(start, start := start + len(rows)) % count
            folds[rows] = random.permutation(np.sort(turns))
    return [np.flatnonzero(folds == fold) for fold in range(count)]


def ordered_splits(order: Indices, count: int, share: float = 0.5) -> list[Split]:
    """The latest share of the rows in up to `count` runs. Each trains on all that precedes it.

    Rows with equal `order` stay together.
    """
    ranked = np.sort(order)
    places = np.linspace(1 - share, 1, count, endpoint=False) * len(order)
    starts = np.unique(ranked[places.round().astype(int).clip(max=len(order) - 1)])
    # If the first moment has over half of the rows, the next one starts the validation.
    starts = starts[starts > ranked[0]] if starts[-1] > ranked[0] else np.unique(ranked)[1:2]
    return [
        (np.flatnonzero(order < start), np.flatnonzero((start <= order) & (order < end)))
        for start, end in pairwise([*starts, np.inf])
    ]


def given_splits(cv: Any, codes: Indices, groups: Indices | None) -> list[Split]:
    """The splits of a scikit-learn splitter, or of a list of (train, validate) pairs."""
    rows = np.arange(len(codes))
    try:
        pairs = cv.split(rows[:, None], codes, groups) if hasattr(cv, "get_n_splits") else cv
        splits = [(rows[np.asarray(train)], rows[np.asarray(other)]) for train, other in pairs]
    except (IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"cv cannot split these {len(rows):,} rows: {str(error).rstrip('.')}. Give a "
            "scikit-learn splitter, or a list of (train, validate) pairs of row numbers."
        ) from error
    if not splits or any(np.isin(validate, train).any() for train, validate in splits):
        raise InputError("cv must give at least one split, and no row on both sides of one.")
    if sum(len(other) for _, other in splits) < 2 or not all(np.ptp(codes[t]) for t, _ in splits):
        raise InputError("cv must validate two rows or more, and always train on different labels.")
    return splits


def plan_folds(
    asked: Folds,
    codes: Indices,
    classes: Sequence[str],
    groups: Indices | None,
    source: str,
    order: Indices | None = None,
) -> tuple[Folds, list[str]]:
    """As many of the folds asked for as the rows allow, and what the user should hear of them.

    `classes` has the name of each code, and is empty in regression.
    """
    sizes, fate = np.bincount(codes), ""  # That of a class whose size is 1.

    def most(limit: int, least: int) -> int:
        counts = range(min(asked.count, limit), least - 1, -1)
        return next((n for n in counts if replace(asked, count=n).suit(codes, groups, order)), 0)

    if order is not None:
        count, reason = most(len(np.unique(order)) - 1, 1), "The order of the rows allows no more"
        refusal = (
            "cannot be validated in order: its earlier and its later rows each need two rows or "
            "more, and the classes that the metric compares. Check which column has the order."
        )
    elif groups is not None:
        n_groups = len(np.unique(groups))
        count, reason = most(n_groups, 2), f"The {n_groups:,} groups allow no more"
        refusal = (
            f"has too few groups to cross-validate: it has {n_groups:,}, and each class needs two "
            "or more. Add groups, or check which column holds them."
        )
        sizes = np.bincount(np.unique(groups * len(sizes) + codes) % len(sizes))
        fate = "lies in a single group, so it counts as wrong whenever that is held out."
    elif classes:
        smallest = int(np.argmin(np.where(sizes > 1, sizes, np.inf)))
        count = int(min(asked.count, sizes[smallest]))
        reason = f"Class {classes[smallest]!r} has only {count} rows"
        refusal = (
            "has a single row of each class, so none can be held out. Add more rows, or for a "
            "quantity give --task regression."
        )
        fate = "has a single row, which trains in every fold and is never scored."
    else:  # R² needs two rows in each fold.
        count, reason = min(asked.count, len(codes) // 2), f"There are only {len(codes):,} rows"
        refusal = f"has {len(codes)} rows, too few to cross-validate. Give 4 or more."
    if count < 1 + (order is None):
        raise InputError(f"{source} {refusal}")
    facts = [f"{reason}, so there are {count:,} folds instead of {asked.count:,}."]
    facts *= count < asked.count
    if classes and fate and len(alone := np.flatnonzero(sizes == 1)):
        others = f", like {len(alone) - 1} more," if len(alone) > 1 else ""
        facts.append(f"Class {classes[alone[0]]!r}{others} {fate}")
    return replace(asked, count=count), facts


def dealt_folds(codes: Indices, rows: Indices, seed: int, count: int) -> list[Indices]:
    """Shuffle some rows, and deal each class's out in turn. It allows any number of folds."""
    rows = np.random.default_rng(seed).permutation(rows)
    rows = rows[np.argsort(codes[rows], kind="stable")]
    return [rows[fold::count] for fold in range(count)]


def hold_out(codes: Indices, groups: Indices | None, share: float, seed: int) -> Split:
    """Set about this share of each class aside. Without groups, each keeps two rows to train on."""
    sizes, everything = np.bincount(codes), np.arange(len(codes))
    if groups is None:
        held = _sample(codes, np.minimum(np.rint(share * sizes), sizes - 2).clip(min=0), seed)
    else:
        names, random = np.unique(groups), np.random.RandomState(seed)
        size = int(np.clip(round(share * len(names)), 1, len(names) - 1))
        n_draws = min(_HOLD_OUT_DRAWS, 1 + _DRAWN_ROWS // len(codes))
        chosen = (random.permutation(names)[:size] for _ in range(n_draws))
        draws = [np.flatnonzero(np.isin(groups, own)) for own in chosen]
        shares = np.array([np.bincount(codes[rows], None, len(sizes)) for rows in draws]) / sizes
        held = draws[np.abs(shares - share).sum(axis=1).argmin()]
    return np.setdiff1d(everything, held), held


def stratified_sample(codes: Indices, size: int, at_least: int, seed: int) -> Indices:
    """About `size` rows in the classes' proportions, with `at_least` of each that has so many."""
    return _sample(codes, np.rint(size * np.bincount(codes) / len(codes)).clip(min=at_least), seed)


def _sample(codes: Indices, counts: Indices, seed: int) -> Indices:
    shuffled = np.random.default_rng(seed).permutation
    parts = [shuffled(np.flatnonzero(codes == code))[: int(n)] for code, n in enumerate(counts)]
    return np.sort(np.concatenate(parts))
