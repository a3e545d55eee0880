"""`widemargin predict`."""

import sys
from collections import deque
from pathlib import Path
from typing import Any

from widemargin.cli.destination import PREDICTIONS, STANDARD_OUTPUT, check_output_file, head_of
from widemargin.cli.predict_run import Predictor
from widemargin.cli.reading import DataFile
from widemargin.cli.terminal import print_json, printable, progress_bar, stdout_as_file
from widemargin.data.phrases import counted
from widemargin.data.pictures.framing import refitted
from widemargin.data.predictions import follows_sample, write_predictions
from widemargin.errors import InputError
from widemargin.model.file import read_model
from widemargin.tuning.options import Options

_OTHER_FORMATS = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".jsonl", ".npy", ".gz", ".zip")


def predict(
    _: object, model: Path, data: list[Path], test_labels: Path | None, as_json: bool, **flags: Any
) -> None:
    out, kaggle, like = flags["out"], flags["kaggle"], flags["like"]
    if kaggle and like:
        raise InputError("--kaggle and --like each choose the columns. Give one or the other.")
    for name in filter(flags.get, ("explain", "interval", "std", "quantile")) if like else ():
        raise InputError(f"--like chooses the columns, so --{name} adds none. Leave one out.")
    if test_labels and len(data) > 1:
        raise InputError("--test-labels belongs to one data file. Predict the files one by one.")
    if like and not like.exists():
        raise InputError(f"{like}: no such file. Give --like the path of a sample submission.")
    if out == STANDARD_OUTPUT and as_json:
        raise InputError("--json and --out - both take standard output. Give --out a file.")
    if out and out.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{out}: predictions are written as CSV. Give --out a .csv file.")
    out = None if out == STANDARD_OUTPUT else out
    Options.parse(flags)

    stored = read_model(model)
    layout = refitted(stored.layout, flags["picture_fit"])
    if out:
        is_submission = like and head_of(out) and follows_sample(out, like, flags["encoding"])
        inputs = model, *data, like, test_labels
        check_output_file(out, inputs, None if is_submission else PREDICTIONS)
        if head_of(out).partition(b",")[0] in map(str.encode, layout.feature_names or ()):
            raise InputError(f"{out} holds rows of data, and would be lost. Choose another --out.")
    if stored.targets and (kaggle or like):
        raise InputError(f"{model} has several targets, but --kaggle and --like write only one.")
    predictor, warnings = Predictor(stored, model, flags), list[str]()

    parts = (part for path in data for part in DataFile(path, test_labels, **flags).batches(layout))
    # A bar would garble the rows that go to the same terminal.
    with progress_bar(hidden=not (out or as_json) and sys.stdout.isatty()) as show:
        batches = predictor.batches(parts, str(data[0]) if len(data) == 1 else "The data", show)
        if out or not as_json:
            form = {name: flags[name] for name in ("kaggle", "like", "encoding", "verbatim")}
            warnings = write_predictions(batches, out or stdout_as_file(), **form)
        else:
            deque(batches, maxlen=0)

    predictor.tell(warnings)
    if as_json:
        print_json(predictor.summary())
        return
    # Without --out, standard output holds the CSV and nothing else.
    for line in predictor.lines():
        print(printable(line), file=sys.stdout if out else sys.stderr)
    if out:
        print(printable(f"Wrote {counted(predictor.n_rows, 'prediction')} to {out}"))
