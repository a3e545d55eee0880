"""How options become a command's flags, and the arguments that several commands share."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from widemargin.tuning.options import OPTIONS, Option

Command = TypeVar("Command", bound=Callable[..., None])


def flag(usage: str, text: str) -> Any:
    """`usage` is such as "--out FILE"."""
    name, _, metavar = usage.partition(" ")
    return typer.Option(name, metavar=metavar or None, help=text, show_default=bool(metavar))


def with_flags(*own: Option) -> Callable[[Command], Command]:
    """Give a command's `**flags` these options, and those that the table has for it."""

    def decorate(command: Command) -> Command:
        *declared, _ = inspect.signature(command).parameters.values()
        rows = (each for each in OPTIONS.values() if command.__name__ in each.commands)
        added = [_parameter(each, command.__name__) for each in (*own, *rows)]
        parameters = sorted([*added, *declared], key=lambda each: each.kind)
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {each.name: each.annotation for each in parameters}
        return command

    return decorate


def _parameter(option: Option, command: str) -> inspect.Parameter:
    kind, metavar, text = option.type, option.metavar, option.help
    if option.group == "model" and command == "tune":
        kind, metavar = list[str], "LIST"
    elif kind == list[str] or option.unnamed:
        text += f" [default: {option.unnamed}]" if option.unnamed else " May be repeated."
    hint: Any = Annotated[kind | None, flag(f"{option.flag} {metavar}", text)]
    default, keyword = False if kind is bool else option.default, inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(option.name, keyword, default=default, annotation=hint)


def as_keywords(given: dict[str, Any]) -> dict[str, Any]:
    """The flags' values as `tune()` would get them."""

    def converted(option: Option, value: Any) -> Any:
        if option.group == "model" and isinstance(value, list):
            return [item for text in value for item in text.split(",")] or None
        return not value if option.default is True else value

    return {name: converted(OPTIONS[name], value) for name, value in given.items()}


def _model_file(path: Path) -> Path:
    return path / "model.wm" if path.is_dir() else path


_MODEL = "A .wm file from tune or train, or the folder that tune wrote."
_ROWS = (
    "Labelled rows: a table (CSV, .xlsx, Parquet, JSON Lines or ARFF), LIBSVM text, IDX or NumPy, "
    "compressed or not. Or a folder with a subfolder of pictures for each class."
)
TrainFile = Annotated[Path, typer.Argument(metavar="TRAIN", help=_ROWS)]
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help=_MODEL, callback=_model_file)]
TrainLabels = Annotated[Path | None, flag("--train-labels FILE", "A file of training labels.")]
TestLabels = Annotated[Path | None, flag("--test-labels FILE", "A separate file of test labels.")]
Json = Annotated[bool, flag("--json", "Print one JSON object instead of the table.")]
