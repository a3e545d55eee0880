"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from widemargin.errors import InputError
from widemargin.tuning.memory import parse_bytes


def _bytes(text: str) -> float:
    try:
        return parse_bytes(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


Threads = Annotated[
    int | None,
    typer.Option("--threads", min=1, metavar="N", help="Threads to use. [default: every core]"),
]
Memory = Annotated[
    float | None,
    typer.Option(
        "--memory",
        parser=_bytes,
        metavar="SIZE",
        help="Memory for the whole command, such as 2GB. [default: a share of what is free]",
    ),
]
"""In bytes."""
Seed = Annotated[
    int, typer.Option("--seed", min=0, max=2**32 - 1, metavar="N", help="Seed of every shuffle.")
]
Scheduler = Annotated[
    str | None,
    typer.Option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster."),
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the table.")]

TrainFile = Annotated[
    Path,
    typer.Argument(
        metavar="TRAIN",
        help="Labelled rows: CSV, LIBSVM text, IDX or NumPy, compressed or not. Or a folder with a "
        "subfolder of pictures for each class.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A .wm file from tune or train.")]
LabelColumn = Annotated[
    str | None,
    typer.Option(
        "--label-column", metavar="COLUMN", help="The label's column, by name or position from 1."
    ),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COLUMN", help="A column to leave out. May be repeated."),
]
TrainLabels = Annotated[
    Path | None,
    typer.Option("--train-labels", metavar="FILE", help="A separate file of training labels."),
]
TestLabels = Annotated[
    Path | None,
    typer.Option("--test-labels", metavar="FILE", help="A separate file of test labels."),
]
Encoding = Annotated[
    str, typer.Option("--encoding", metavar="NAME", help="The encoding of text files.")
]
Transpose = Annotated[bool, typer.Option("--transpose", help="Read each column as a sample.")]

Task = Annotated[
    str | None,
    typer.Option(
        "--task", metavar="NAME", help="classification or regression. [default: from the labels]"
    ),
]
Image = Annotated[
    str | None,
    typer.Option(
        "--image", metavar="HxW[xC]", help="Rows are images of this shape, such as 28x28."
    ),
]
PictureFit = Annotated[
    str | None,
    typer.Option(
        "--picture-fit",
        metavar="NAME",
        help="How a picture file is fitted to the training images: centre or resize. "
        "[default: centre if those are centred on a plain background]",
    ),
]
RECIPES = "deskew, gradients, deskew+gradients, scattering, deskew+scattering or none."
