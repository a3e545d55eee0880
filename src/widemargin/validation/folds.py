"""Which rows train and which validate. No group is ever on both sides."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from widemargin.errors import InputError

Indices = NDArray[np.intp]
Split = tuple[Indices, Indices]
"""The rows that train, and the rows that validate."""

_HOLD_OUT_DRAWS, _DRAWN_ROWS = 100, 2_000_000
_MANY_GROUPS = 500
"""So many balance the classes well if they are simply dealt out, which takes far less time."""


@dataclass(frozen=True)
class Folds:
    """Shuffled folds that keep the classes' proportions. In regression all codes are 0."""

    count: int
    seed: int
    repeats: int = 1
    needs_every_class: bool = False
    """Whether the metric is undefined on a fold that lacks one."""
    given: Sequence[Split] = ()
    """The user's own splits, as rows of the user's data."""

    def split(self, codes: Indices, groups: Indices | None = None) -> list[Split]:
        """The folds of each repeat in turn."""
        random = np.random.RandomState(self.seed)
        return [split for _ in range(self.repeats) for split in self._once(codes, groups, random)]

    def suit(self, codes: Indices, groups: Indices) -> bool:
        """Whether whole groups make folds that can all be fitted and scored."""
        if len(np.unique(groups)) < self.count or np.bincount(codes).max() < self.count:
            return False
        splits = self.split(codes, groups)
        has_spread = codes.any() or all(len(validate) >= 2 for _, validate in splits)
        return bool(has_spread) and can_be_scored(
            splits, codes, needs_every_class=self.needs_every_class
        )

    def _once(
        self, codes: Indices, groups: Indices | None, random: np.random.RandomState
    ) -> list[Split]:
        from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

        options = {"n_splits": self.count, "shuffle": True, "random_state": random}
        if groups is not None and codes.any():
            _, firsts, places, _ = np.unique_all(groups)
            if len(firsts) > _MANY_GROUPS:
                seed, numbers = random.randint(2**31), np.arange(len(firsts))
                held = (
                    np.isin(places, f)
                    for f in dealt_folds(codes[firsts], numbers, seed, self.count)
                )
                return [(np.flatnonzero(~rows), np.flatnonzero(rows)) for rows in held]
        if groups is not None:
            splitter = (StratifiedGroupKFold if codes.any() else GroupKFold)(**options)
            with warnings.catch_warnings(action="ignore"):  # `plan_folds` speaks of rare classes.
                return list(splitter.split(codes, codes, groups))
        if not codes.any():
            return list(KFold(**options).split(codes))
        # A class's only row always trains: held out, it could leave a fold with a single class.
        alone = np.bincount(codes)[codes] == 1
        rest = np.flatnonzero(~alone)
        with warnings.catch_warnings(action="ignore"):
            return [
                (np.union1d(rest[train], np.flatnonzero(alone)), rest[validate])
                for train, validate in StratifiedKFold(**options).split(rest, codes[rest])
            ]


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


def plan_ordered_folds(
    asked: Folds, codes: Indices, order: Indices, source: str
) -> tuple[Folds, list[str]]:
    """As `plan_folds`, for `ordered_splits`."""
    for count in range(min(asked.count, len(np.unique(order)) - 1), 0, -1):
        splits = ordered_splits(order, count)
        has_spread = codes.any() or all(min(map(len, split)) >= 2 for split in splits)
        is_sound = can_be_scored(splits, codes, needs_every_class=asked.needs_every_class)
        if len(splits) == count and has_spread and is_sound:
            return _fewer(asked, count, "The order of the rows allows no more")
    raise InputError(
        f"{source} cannot be validated in order: its earlier and its later rows each need two "
        "rows or more, and the classes that the metric compares. Check which column has the order."
    )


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
    return splits


def can_be_scored(splits: Sequence[Split], codes: Indices, *, needs_every_class: bool) -> bool:
    n_classes = len(np.unique(codes))
    return all(
        len(np.unique(codes[train])) >= min(n_classes, 2)
        and len(np.unique(codes[validate])) >= (n_classes if needs_every_class else 1)
        for train, validate in splits
    )


def plan_folds(
    asked: Folds, codes: Indices, classes: Sequence[str], groups: Indices | None, source: str
) -> tuple[Folds, list[str]]:
    """As many of the folds asked for as the rows allow, and what the user should hear of them.

    `classes` has the name of each code, and is empty in regression.
    """
    if groups is not None:
        return _grouped_folds(asked, codes, classes, groups, source)
    if not classes:
        return _plain_folds(asked, len(codes), source)
    return _stratified_folds(asked, np.bincount(codes), classes, source)


def _plain_folds(asked: Folds, n_rows: int, source: str) -> tuple[Folds, list[str]]:
    """R² needs two rows in each fold."""
    if (count := min(asked.count, n_rows // 2)) < 2:
        raise InputError(f"{source} has {n_rows} rows, too few to cross-validate. Give 4 or more.")
    return _fewer(asked, count, f"There are only {n_rows:,} rows")


def _stratified_folds(
    asked: Folds, sizes: Indices, classes: Sequence[str], source: str
) -> tuple[Folds, list[str]]:
    if sizes.max() == 1:
        raise InputError(
            f"{source} has a single row of each class, so none can be held out. Add more rows."
        )
    smallest = int(np.argmin(np.where(sizes > 1, sizes, np.inf)))
    count = int(min(asked.count, sizes[smallest]))
    folds, facts = _fewer(asked, count, f"Class {classes[smallest]!r} has only {count} rows")
    if len(alone := np.flatnonzero(sizes == 1)):
        facts.append(
            f"{_first_of(classes, alone)} has a single row, which trains in every fold and is "
            "never scored."
        )
    return folds, facts


def _grouped_folds(
    asked: Folds, codes: Indices, classes: Sequence[str], groups: Indices, source: str
) -> tuple[Folds, list[str]]:
    n_groups = len(np.unique(groups))
    counts = range(min(asked.count, n_groups), 1, -1)
    count = next((n for n in counts if replace(asked, count=n).suit(codes, groups)), None)
    if count is None:
        raise InputError(
            f"{source} has too few groups to cross-validate: it has {n_groups:,}, and each class "
            "needs two or more. Add groups, or check which column holds them."
        )
    folds, facts = _fewer(asked, count, f"The {n_groups:,} groups allow no more")
    spread = np.bincount(np.unique(groups * (codes.max() + 1) + codes) % (codes.max() + 1))
    if classes and len(alone := np.flatnonzero(spread == 1)):
        facts.append(
            f"{_first_of(classes, alone)} lies in a single group, so it counts as wrong whenever "
            "that is held out."
        )
    return folds, facts


def _fewer(asked: Folds, count: int, reason: str) -> tuple[Folds, list[str]]:
    fact = f"{reason}, so there are {count:,} folds instead of {asked.count:,}."
    return replace(asked, count=count), [fact] * (count < asked.count)


def _first_of(classes: Sequence[str], codes: Indices) -> str:
    others = f", like {len(codes) - 1} more," if len(codes) > 1 else ""
    return f"Class {classes[codes[0]]!r}{others}"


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
        from sklearn.model_selection import GroupShuffleSplit

        n_groups = len(np.unique(groups))
        size = int(np.clip(round(share * n_groups), 1, n_groups - 1))
        n_draws = min(_HOLD_OUT_DRAWS, 1 + _DRAWN_ROWS // len(codes))
        splitter = GroupShuffleSplit(n_draws, test_size=size, random_state=seed)
        held = min(
            (rows for _, rows in splitter.split(codes, groups=groups)),
            key=lambda rows: np.abs(
                np.bincount(codes[rows], None, len(sizes)) / sizes - share
            ).sum(),
        )
    return np.setdiff1d(everything, held), held


def stratified_sample(codes: Indices, size: int, at_least: int, seed: int) -> Indices:
    """About `size` rows in the classes' proportions, with `at_least` of each that has so many."""
    return _sample(codes, np.rint(size * np.bincount(codes) / len(codes)).clip(min=at_least), seed)


def _sample(codes: Indices, counts: Indices, seed: int) -> Indices:
    generator = np.random.default_rng(seed)
    parts = (
        generator.permutation(np.flatnonzero(codes == code))[: int(count)]
        for code, count in enumerate(counts)
    )
    return np.sort(np.concatenate(list(parts)))
