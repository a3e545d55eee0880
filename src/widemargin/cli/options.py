"""How options become a command's flags, and the parameters that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from widemargin.tuning.options import OPTIONS, Option


def command(*own: click.Parameter) -> Callable[[Callable[..., None]], click.Command]:
    """The function takes its context, these parameters, and those that the table has for it."""

    def decorate(function: Callable[..., None]) -> click.Command:
        name = function.__name__
        rows = (_flag_of(each, name) for each in OPTIONS.values() if name in each.commands)
        return click.command(params=[*own, *rows])(click.pass_context(function))

    return decorate


def flag(usage: str, text: str, type: Any = Path, name: str = "", **settings: Any) -> click.Option:
    """`usage` is such as "--out FILE", or "--json" for a switch."""
    typed, _, metavar = usage.partition(" ")
    takes = {"type": type, "metavar": metavar, "show_default": True}
    settings |= takes if metavar else {"is_flag": True}
    return click.Option([typed, name] if name else [typed], help=text, **settings)


def _flag_of(option: Option, command: str) -> click.Option:
    """It gives the value that `tune()` would get."""
    is_list = option.group == "model" and command == "tune"
    repeats, text = is_list or option.type == list[str], option.help

    def converted(_: click.Context, __: click.Parameter, value: Any) -> Any:
        if repeats:
            return (",".join(value).split(",") if is_list else list(value)) if value else None
        return not value if option.default is True else value

    if not is_list and (repeats or option.unnamed):
        text += f" [default: {option.unnamed}]" if option.unnamed else " May be repeated."
    usage = f"{option.flag} {'LIST' if is_list else option.metavar}"
    settings = {} if option.default is None or not option.metavar else {"default": option.default}
    kind = str if repeats else option.type
    return flag(usage, text, kind, option.name, multiple=repeats, callback=converted, **settings)


def _model_file(_: click.Context, __: click.Parameter, path: Path) -> Path:
    return path / "model.wm" if path.is_dir() else path


MODEL_FILE = click.Argument(["model"], type=Path, callback=_model_file)
TRAIN_FILE = click.Argument(["train"], type=Path)
TRAIN_LABELS = flag("--train-labels FILE", "A file of training labels.")
TEST_LABELS = flag("--test-labels FILE", "A separate file of test labels.")
JSON = flag("--json", "Print one JSON object instead of the table.", name="as_json")
