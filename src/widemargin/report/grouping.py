"""Candidates in groups. Those come in the order of their first members: best first."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from widemargin.data.phrases import counted
from widemargin.report.notation import settings
from widemargin.tuning.result import Candidate

Key = TypeVar("Key", bound=Hashable)


def grouped(
    candidates: Iterable[Candidate], key: Callable[[Candidate], Key]
) -> dict[Key, list[Candidate]]:
    groups: dict[Key, list[Candidate]] = {}
    for candidate in candidates:
        groups.setdefault(key(candidate), []).append(candidate)
    return groups


def by_other_settings(
    candidates: Iterable[Candidate], *axes: str
) -> dict[tuple[str, ...], list[Candidate]]:
    """Keyed by the settings off some axes, as text."""
    groups = grouped(candidates, lambda c: tuple(i for i in c.params.items() if i[0] not in axes))
    return {tuple(settings(dict(key))): group for key, group in groups.items()}


def rows_used(n_rows: int, n_samples: int) -> str:
    return f"{'all' if n_rows == n_samples else 'a sample of'} {counted(n_rows, 'row')}"
