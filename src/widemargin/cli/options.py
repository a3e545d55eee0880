"""Options that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from widemargin.errors import InputError
from widemargin.tuning.options import OPTIONS, Option, parse_bytes

Command = TypeVar("Command", bound=Callable[..., None])


def _flag(name: str, *, as_list: bool = False, **settings: Any) -> Any:
    option = OPTIONS[name]
    default = f" [default: {option.unnamed}]" if option.unnamed and not as_list else ""
    default = " May be repeated." if option.type == list[str] else default
    metavar = "LIST" if as_list else option.metavar or None
    shows_default = option.type is not bool
    return typer.Option(
        option.flag,
        metavar=metavar,
        help=option.help + default,
        show_default=shows_default,
        **settings,
    )


def with_table_options(command: Command) -> Command:
    """Give a command a flag for each of its rows in the table. It receives them as `**given`."""

    def parameter(option: Option) -> inspect.Parameter:
        as_list = option.group == "model" and command.__name__ == "tune"
        kind: Any = (list[str] if as_list else option.type) | None
        flagged: Any = Annotated[kind, _flag(option.name, as_list=as_list)]
        default = False if option.type is bool else option.default
        return inspect.Parameter(option.name, keyword, default=default, annotation=flagged)

    keyword = inspect.Parameter.KEYWORD_ONLY
    *own, _ = inspect.signature(command).parameters.values()
    added = [parameter(each) for each in OPTIONS.values() if command.__name__ in each.commands]
    parameters = sorted([*added, *own], key=lambda each: each.kind)
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


def as_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The flags' values as `tune()` would get them."""

    def converted(option: Option, value: Any) -> Any:
        if option.group == "model" and isinstance(value, list):
            return [item for text in value for item in text.split(",")] or None
        return not value if option.default is True else value

    return {name: converted(OPTIONS[name], value) for name, value in given.items()}


def _bytes(text: str) -> float:
    try:
        return parse_bytes(text)
    except InputError as error:
        raise typer.BadParameter(str(error)) from None


Threads = Annotated[int | None, _flag("threads", min=1)]
Memory = Annotated[float | None, _flag("memory", parser=_bytes)]
"""In bytes."""
Seed = Annotated[int, _flag("seed", min=0, max=2**32 - 1)]
LabelColumn = Annotated[list[str] | None, _flag("label_column")]
Ignore = Annotated[list[str] | None, _flag("ignore")]
Encoding = Annotated[str, _flag("encoding")]
Transpose = Annotated[bool, _flag("transpose")]
PictureFit = Annotated[str | None, _flag("picture_fit")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of the table.")]

TrainFile = Annotated[
    Path,
    typer.Argument(
        metavar="TRAIN",
        help="Labelled rows: a table (CSV, .xlsx, Parquet, JSON Lines or ARFF), LIBSVM text, IDX "
        "or NumPy, compressed or not. Or a folder with a subfolder of pictures for each class.",
    ),
]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A .wm file from tune or train.")]
TrainLabels = Annotated[
    Path | None,
    typer.Option("--train-labels", metavar="FILE", help="A separate file of training labels."),
]
TestLabels = Annotated[
    Path | None,
    typer.Option("--test-labels", metavar="FILE", help="A separate file of test labels."),
]
