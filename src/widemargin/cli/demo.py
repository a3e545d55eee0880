"""`widemargin demo`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from widemargin.cli.destination import check_output_folder, tune_files
from widemargin.cli.tune import run_and_present
from widemargin.data.records import Dataset, Layout
from widemargin.engine.resources import limited_to
from widemargin.tuning.options import Options

_LOADING = """\
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state={seed})"""


def demo(context: click.Context, out: Path | None, as_json: bool, **flags: Any) -> None:
    asked = Options.parse(flags)
    if out is not None:
        check_output_folder(out, tune_files(predicts=True), inputs=())
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=asked.seed)
    layout = Layout(n_features=X.shape[1], image_shape=(8, 8))
    data = Dataset(X, y, layout, source="The digits")
    test = Dataset(X_test, y_test, layout, source="The held-out digits")
    context.with_resource(limited_to(asked.memory))
    asked = replace(asked, command=context.obj, loading=_LOADING.format(seed=asked.seed))
    run_and_present(data, asked, test, out, as_json=as_json)
    if out is None and not as_json:
        print("\nAdd --out DIR to keep the model and its report.")
