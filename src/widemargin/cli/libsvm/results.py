"""What several of LIBSVM's tools show."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from widemargin.cli.progress import progress_bar
from widemargin.engine.watch import reporting


@contextmanager
def watched(stage: str, quiet: bool) -> Iterator[None]:
    """Show the engine's progress in this block, on a terminal."""
    if quiet:
        yield
        return
    with progress_bar() as show, reporting(partial(show, stage)):
        yield


def noise_lines(sigma: str) -> str:
    return (
        "Prob. model for test data: target value = predicted value + z,\n"
        f"z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma={sigma}"
    )
