"""`widemargin demo`."""

from pathlib import Path
from typing import Annotated

import typer

from widemargin.cli import options
from widemargin.cli.destination import TUNE_FILES, check_output_folder

_LOADING = """\
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

X, y = load_digits(return_X_y=True)
X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state={seed})"""


def demo(
    context: typer.Context,
    out: Annotated[
        Path | None,
        typer.Option("--out", metavar="DIR", help="A folder for the model and the report."),
    ] = None,
    threads: options.Threads = None,
    memory: options.Memory = None,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Tune on scikit-learn's bundled digits.

    A quarter of the 1,797 images is held out as the test set. Nothing is downloaded.
    """
    from sklearn.datasets import load_digits
    from sklearn.model_selection import train_test_split

    from widemargin.cli.tune_run import Origin, checkpoint_in, run_and_present
    from widemargin.data.pictures.layout import framed
    from widemargin.data.records import Layout
    from widemargin.engine.memory import limited_to
    from widemargin.tuning.choices import Choices
    from widemargin.tuning.features import TrainingRows
    from widemargin.tuning.plan import Validation, check_test_set, plan_job
    from widemargin.tuning.problem import pose_problem
    from widemargin.tuning.resources import Resources

    if out is not None:
        check_output_folder(out, TUNE_FILES, inputs=())
    X, y = load_digits(return_X_y=True)
    X, X_test, y, y_test = train_test_split(X, y, stratify=y, random_state=seed)
    problem = pose_problem(TrainingRows(X), y, Choices.parse(), "The digits")
    test_set = check_test_set(problem, X_test, y_test, "The held-out digits")
    context.with_resource(limited_to(memory))
    job = plan_job(problem, test_set, Validation(seed=seed), Resources(threads, checkpoint_in(out)))
    layout = framed(Layout(n_features=X.shape[1]), X, (8, 8), fit=None)
    origin = Origin(context.obj, _LOADING.format(seed=seed), layout)
    run_and_present(job, origin, out, as_json=as_json)
    if out is None and not as_json:
        print("\nAdd --out DIR to keep the model and its report.")
