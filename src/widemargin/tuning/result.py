"""What a run of `tune` found, as plain data, and as the record in `results.json`."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, is_dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from widemargin import __version__
from widemargin.explanation.importance import Importance
from widemargin.explanation.sweep import Sweep
from widemargin.model.pipeline import TunedPipeline
from widemargin.tuning.families import MODELS
from widemargin.tuning.options import Value
from widemargin.validation.scores import Ranking
from widemargin.validation.task import Counts

Status = Literal["scored", "unconverged", "dropped", "failed"]
Params = dict[str, Value]
Source = Literal["cross-validation", "test", "holdout"]

FORMAT_VERSION = 1
"""Of `results.json`. Raised only when a key goes or changes its meaning."""


def title_of(family: str) -> str:
    others = {"table": "Table model", "reference": "Linear model"}
    return others.get(family) or MODELS[family].title


@dataclass(frozen=True)
class Candidate:
    """One setting and its cross-validated scores."""

    family: str
    """A key of `families.MODELS`, "table" or "reference"."""
    params: Params
    """Keyed by the option names of `widemargin train`."""
    fold_scores: tuple[float, ...]
    """Empty when the candidate was dropped or failed."""
    n_rows: int
    """The rows it was scored on: fewer than all when it went no further than a coarse stage."""
    seconds: float
    """Its share of the time of the candidates that were scored with it."""
    status: Status = "scored"
    reason: str = ""
    """Why the status is not "scored"."""
    score: float | None = field(init=False)
    """The mean over folds."""
    spread: float | None = field(init=False)
    """The standard deviation over folds."""

    def __post_init__(self) -> None:
        # Fields and not properties, so that a data frame of candidates has them.
        for name, summarise in (("score", np.mean), ("spread", np.std)):
            value = float(summarise(self.fold_scores)) if self.fold_scores else None
            object.__setattr__(self, name, value)

    @property
    def title(self) -> str:
        return title_of(self.family)


@dataclass(frozen=True)
class Member:
    """One model of a blend."""

    candidate: Candidate
    weight: float
    """Its share. Those of a blend sum to 1."""


@dataclass(frozen=True)
class Mistake:
    """A row that the best model got wrong."""

    row: int
    """Its position in the test data, or else in the training data, from 0."""
    label: str
    predicted: str
    features: NDArray[Any] | None
    """The row before scaling. None for wide sparse data."""


@dataclass(frozen=True)
class Evaluation:
    """The best model's classes, set against labels that it was not fitted on."""

    source: Source
    classes: tuple[str, ...]
    confusion: NDArray[np.int64]
    """Counts, with true classes as rows and predicted classes as columns."""
    mistakes: tuple[Mistake, ...]
    """The most confident mistakes, worst first."""
    ranking: Ranking | None = None
    truth: NDArray[np.intp] | None = None
    """Each row's true class, as a position in `classes`."""
    probabilities: NDArray[np.float64] | None = None
    """Of those rows, with a column for each of the model's classes. None where an SVM votes."""


@dataclass(frozen=True)
class Residuals:
    """The best model's values, set against labels that it was not fitted on."""

    source: Source
    truth: NDArray[np.float64]
    predicted: NDArray[np.float64]
    scores: dict[str, float | None]
    """R², RMSE and MAE over all these rows at once. A single row has no R²."""
    mistakes: tuple[Mistake, ...]
    """The largest errors, worst first."""


@dataclass(frozen=True)
class Decision:
    """How the model turns its probabilities into a label."""

    aim: str = ""
    """What the rule was chosen for, such as "a recall of 0.8". Empty for the most likely class."""
    positive: str | None = None
    threshold: float | None = None
    """Of two classes, a row is `positive` where its probability of that is at least this."""
    costs: dict[str, float] | None = None
    """Of missing a row of each class."""
    validated: Counts | None = None
    """Each fold is decided by a threshold that was chosen on the others."""
    tested: Counts | None = None
    table: tuple[Counts, ...] = ()
    """Out of fold, at rising thresholds. The model's own is among them, and was chosen on them."""


@dataclass(frozen=True)
class Coverage:
    """How the conformal intervals or sets did on the test rows."""

    level: float
    share: float
    """Of the rows whose true label they hold."""
    size: float
    """An interval's mean width, or the mean number of classes in a set."""
    n_rows: int


@dataclass(frozen=True)
class TuneResult:
    """The outcome of `tune`."""

    model: TunedPipeline
    """The best candidate or blend, refitted on all rows, with its preprocessing."""
    candidates: tuple[Candidate, ...]
    """Every candidate, best first."""
    metric: str
    folds: int
    fold_scores: tuple[float, ...]
    """Those of the whole model, calibration and rule included."""
    n_samples: int
    n_features: int
    baseline: float
    """The score of the best guess that ignores the features, such as the largest class."""
    evaluation: Evaluation | Residuals
    timings: dict[str, float]
    """Seconds for each stage, in order."""
    image_shape: tuple[int, ...] | None
    """Height, width and perhaps channels, when the rows are images."""
    python: str
    """Python lines that fit the best model."""
    command: str | None = None
    """The shell command that repeats the run, when it came from one."""
    notes: tuple[str, ...] = ()
    """Decisions and warnings that the user should see."""
    repeats: int = 1
    test_score: float | None = None
    test_interval: tuple[float, float] | None = None
    """The 95% confidence interval of the test score."""
    nested_scores: tuple[float, ...] = ()
    """The score of the whole search on each outer fold, if that was asked for."""
    selected_features: tuple[str, ...] = ()
    """Those that the model selects, best first."""
    blend: tuple[Member, ...] = ()
    """The members, heaviest first, if the model is a blend."""
    reference: Candidate | None = None
    """A regularised linear model."""
    warnings: tuple[str, ...] = ()
    """Those of the notes that cast doubt on the scores."""
    decision: Decision | None = None
    """None in regression."""
    coverage: Coverage | None = None
    importance: Importance | None = None
    """Of the columns, on held-out rows. None if those are too few, or time ran out."""
    sweep: Sweep | None = None
    """In regression, made-up rows along the most important column, for the report."""
    label_name: str | None = None
    feature_names: tuple[str, ...] = ()
    """Empty for a bare matrix."""
    id_column: str | None = None
    """The id whose rows were kept together, if that was inferred."""
    known_groups_score: float | None = None
    """The cross-validated score for rows whose id the model has met, if new rows may be such."""
    predictions: NDArray[Any] | None = None
    """For the test rows, if there are any."""

    @property
    def best(self) -> Candidate:
        """The winner, or a blend's heaviest member."""
        return self.blend[0].candidate if self.blend else self.candidates[0]

    @property
    def task(self) -> str:
        return "regression" if isinstance(self.evaluation, Residuals) else "classification"

    @property
    def positive(self) -> str | None:
        """Of two classes, the one that the threshold is for."""
        return self.decision.positive if self.decision else None

    @property
    def best_params(self) -> Params:
        return self.best.params

    @property
    def cv_score(self) -> float:
        """The model's own, less the luck of its choice where that is notable."""
        return float(np.mean(self.fold_scores))

    @property
    def nested_score(self) -> float | None:
        return float(np.mean(self.nested_scores)) if self.nested_scores else None

    def __repr__(self) -> str:
        return (
            f"TuneResult(best_params={self.best_params}, metric={self.metric!r}, "
            f"cv_score={self.cv_score:.4g}, {len(self.candidates)} candidates)"
        )


@dataclass(frozen=True)
class TargetsResult:
    """The outcome of `tune` for several targets. Its scores are the means of theirs."""

    model: TunedPipeline
    targets: dict[str, TuneResult]
    """Each one's own result, by its name."""
    python: str

    @property
    def best_params(self) -> dict[str, Params]:
        return {name: each.best_params for name, each in self.targets.items()}

    @property
    def cv_score(self) -> float:
        return float(np.mean([each.cv_score for each in self.targets.values()]))

    @property
    def test_score(self) -> float | None:
        scores = [each.test_score for each in self.targets.values()]
        return None if None in scores else float(np.mean(np.array(scores)))

    @property
    def notes(self) -> tuple[str, ...]:
        return by_name({name: each.notes for name, each in self.targets.items()})

    @property
    def warnings(self) -> tuple[str, ...]:
        return by_name({name: each.warnings for name, each in self.targets.items()})

    def __repr__(self) -> str:
        return f"TargetsResult(targets={list(self.targets)}, cv_score={self.cv_score:.4g})"


Result = TuneResult | TargetsResult


def targets_of(result: Result) -> dict[str, TuneResult]:
    """By name. That of a lone target is empty."""
    return result.targets if isinstance(result, TargetsResult) else {"": result}


def by_name(notes: Mapping[str, Sequence[str]]) -> tuple[str, ...]:
    """A note that all the targets have comes once. Any other follows its target's name."""
    named = (
        note if all(note in each for each in notes.values()) else type(note)(f"{name}: {note}")
        for name, own in notes.items()
        for note in own
    )
    return tuple(dict.fromkeys(named))


def summary(result: Result) -> dict[str, Any]:
    if isinstance(result, TargetsResult):
        targets = {name: summary(each) for name, each in result.targets.items()}
        return {"cv_score": result.cv_score, "test_score": result.test_score, "targets": targets}
    return {
        "best_params": result.best_params,
        "blend": [{"weight": m.weight, "params": m.candidate.params} for m in result.blend],
        **_attributes(result, "task positive"),
        "threshold": result.decision and result.decision.threshold,
        **_attributes(result, "metric cv_score test_score test_interval nested_score"),
        **_attributes(result, "id_column known_groups_score baseline"),
        "linear_reference": result.reference and result.reference.score,
        **_attributes(result, "folds repeats n_samples n_features"),
    }


def full_record(result: Result) -> dict[str, Any]:
    record = {"format_version": FORMAT_VERSION, "written_by": __version__, **summary(result)}
    if isinstance(result, TargetsResult):
        return record | {"targets": {name: full_record(r) for name, r in result.targets.items()}}
    found, more = result.evaluation, getattr(result.evaluation, "scores", {})
    if isinstance(found, Evaluation):
        more = _attributes(found, "classes confusion")
        more |= _attributes(found.ranking, "roc_auc average_precision") if found.ranking else {}
    mistakes = [_attributes(mistake, "row label predicted") for mistake in found.mistakes]
    return record | {
        **_attributes(result, "fold_scores decision coverage nested_scores selected_features"),
        **_attributes(result, "importance command python notes warnings timings"),
        "evaluation": {"source": found.source, **more, "mistakes": mistakes},
        "candidates": list(map(_plain, result.candidates)),
    }


def _attributes(owner: object, names: str) -> dict[str, Any]:
    return {name: _plain(getattr(owner, name)) for name in names.split()}


def _plain(value: Any) -> Any:
    """As JSON can hold it."""
    if is_dataclass(value) and not isinstance(value, type):
        return {name: _plain(own) for name, own in asdict(value).items()}
    return value.tolist() if isinstance(value, np.ndarray) else value
