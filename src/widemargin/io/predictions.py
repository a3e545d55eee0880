"""Write predictions as CSV."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, TextIO

from numpy.typing import NDArray

from widemargin.io.records import RowIds


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for the rows of a file."""

    labels: NDArray[Any]
    ids: RowIds | None = None
    probabilities: NDArray[Any] | None = None
    """One column for each of `classes`."""
    classes: NDArray[Any] | None = None


def write_predictions(
    predictions: Predictions,
    destination: str | PathLike[str] | TextIO,
    *,
    kaggle: bool = False,
    like: str | PathLike[str] | None = None,
    encoding: str = "utf-8",
) -> None:
    """Write CSV to a stream, or to a file that appears whole or not at all.

    The columns are the ids if any, `prediction`, and the probabilities if any. `kaggle` gives
    `ImageId,Label`. `like` names a sample submission, in `encoding`, whose columns to follow.
    """
    raise NotImplementedError
