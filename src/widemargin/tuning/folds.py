"""Which rows train and which validate."""

from dataclasses import dataclass
from numbers import Integral

import numpy as np
from sklearn.model_selection import KFold, StratifiedKFold

from widemargin.errors import InputError
from widemargin.search.stages import Indices
from widemargin.tuning.labels import Classes, Labels, Targets


@dataclass(frozen=True)
class Folds:
    """Shuffled folds, each of which validates every class of two rows or more."""

    count: int
    seed: int
    cautions: tuple[str, ...] = ()

    def split(self, codes: Indices) -> list[tuple[Indices, Indices]]:
        if not codes.any():
            return list(KFold(self.count, shuffle=True, random_state=self.seed).split(codes))
        # A class's only row always trains: held out, it could leave a fold with a single class.
        alone = np.bincount(codes)[codes] == 1
        rest = np.flatnonzero(~alone)
        splitter = StratifiedKFold(self.count, shuffle=True, random_state=self.seed)
        return [
            (np.union1d(rest[train], np.flatnonzero(alone)), rest[validate])
            for train, validate in splitter.split(rest, codes[rest])
        ]


def plan_folds(labels: Labels, asked: int, seed: int, source: str) -> Folds:
    """Take as many of the folds asked for as the rows allow."""
    if not isinstance(asked, Integral) or asked < 2:
        raise InputError(f"folds cannot be {asked!r}. Give a whole number from 2.")
    if not isinstance(seed, Integral) or not 0 <= seed < 2**32:
        raise InputError(f"seed cannot be {seed!r}. Give a whole number from 0 to {2**32 - 1}.")
    if isinstance(labels, Targets):
        return _plain_folds(len(labels.y), int(asked), int(seed), source)
    return _stratified_folds(labels, int(asked), int(seed), source)


def _plain_folds(n_rows: int, asked: int, seed: int, source: str) -> Folds:
    """R² needs two rows in each fold."""
    if (count := min(asked, n_rows // 2)) < 2:
        raise InputError(f"{source} has {n_rows} rows, too few to cross-validate. Give 4 or more.")
    caution = f"There are only {n_rows:,} rows, so there are {count:,} folds instead of {asked:,}."
    return Folds(count, seed, (caution,) if count < asked else ())


def _stratified_folds(classes: Classes, asked: int, seed: int, source: str) -> Folds:
    sizes = classes.sizes
    if sizes.max() == 1:
        raise InputError(
            f"{source} has a single row of each class, so none can be held out. Add more rows."
        )
    smallest = int(np.argmin(np.where(sizes > 1, sizes, np.inf)))
    count = int(min(asked, sizes[smallest]))

    facts = []
    if count < asked:
        facts.append(
            f"Class {classes.names[smallest]!r} has only {count} rows, "
            f"so there are {count} folds instead of {asked}."
        )
    if len(alone := np.flatnonzero(sizes == 1)):
        others = f", like {len(alone) - 1} more," if len(alone) > 1 else ""
        facts.append(
            f"Class {classes.names[alone[0]]!r}{others} has a single row, which trains in every "
            "fold and is never scored."
        )
    return Folds(count, seed, (" ".join(facts),) if facts else ())


def stratified_sample(codes: Indices, size: int, at_least: int, seed: int) -> Indices:
    """About `size` rows in the classes' proportions, with `at_least` of each that has so many."""
    generator = np.random.default_rng(seed)
    sample = []
    for code in range(codes.max() + 1):
        rows = np.flatnonzero(codes == code)
        share = round(size * len(rows) / len(codes))
        sample.append(generator.permutation(rows)[: max(share, at_least)])
    return np.sort(np.concatenate(sample))
