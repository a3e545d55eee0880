"""A result in plain words, which the report, the notebook and the terminal all use."""

from collections.abc import Iterator
from statistics import fmean

import numpy as np

from widemargin.data.grouping import grouped
from widemargin.data.phrases import counted, quoted
from widemargin.explanation.effects import WordEffect
from widemargin.explanation.importance import ColumnImportance
from widemargin.report.confusion import FEWEST_ROWS, Calibration, ClassScore, Confusion
from widemargin.report.notation import duration, percent
from widemargin.tuning.result import Evaluation, Residuals, TuneResult
from widemargin.validation.metrics import METRICS, metric_named, quantity
from widemargin.validation.scores import Ranking

_RARE = 0.4
"""Of the mean size of a class: a fifth of the rows, if there are two."""
_BLIND_TO_RARE_CLASSES = ("accuracy", "f1_weighted", "log_loss")
_MOST_NAMED_CLASSES, _LEADING_COLUMNS = 4, 6
_IMAGE_SETTINGS = ("recipe", "virtual")
_MEANINGS = {
    "accuracy": "is the share of rows that get the right answer",
    "balanced_accuracy": "is the share of right answers, with each class counting equally",
    "f1": "nears 1 only if few rows are missed and few are false alarms",
    "f1_macro": "nears 1 only if each class is seldom missed and seldom wrongly claimed",
    "f1_weighted": "nears 1 only if the common classes are seldom missed or wrongly claimed",
    "roc_auc": "says how well the two classes are told apart: 0.5 is guessing, and 1 is perfect",
    "average_precision": "is the share of flags that are right, averaged over the thresholds",
    "log_loss": "says how far the probabilities are from what happened: 0 is perfect",
    "cost": "is the mean cost of the mistakes for each row: 0 is perfect",
    "r2": "is the share of the variation that the model accounts for: 1 is perfect",
    "rmse": "is the typical error, with large ones counting most: 0 is perfect",
    "mae": "is the mean size of the error: 0 is perfect",
}
_GUESSES = {
    "the largest class": ("accuracy", "balanced_accuracy", "roc_auc", "average_precision"),
    "the positive class": ("f1",),
    "the classes' shares": ("log_loss",),
    "the cheapest class": ("cost",),
    "the mean": ("r2", "rmse"),
    "the median": ("mae",),
}


class Summary:
    """Of one target."""

    def __init__(self, result: TuneResult) -> None:
        self.result, self.metric = result, metric_named(result.metric)
        self.label = result.label_name or "the label"
        self.notes = [note for note in result.notes if note not in result.warnings]
        self.columns = result.importance.columns if result.importance else ()
        self.scored = [candidate for candidate in result.candidates if candidate.fold_scores]
        kinds = grouped(self.scored, lambda c: (c.family, *map(c.params.get, _IMAGE_SETTINGS)))
        self.best_of_each_kind = [members[0] for members in kinds.values()]
        self.scores = [(name, self.metric.text(score), on) for name, score, on in self._scores()]
        """Each one's name, its value, and what it was measured on. The most telling is first."""
        self.confusion: Confusion | None = None
        self.calibration: Calibration | None = None
        self._rare: ClassScore | None = None
        self._leading_metric = self.metric
        if isinstance(found := result.evaluation, Evaluation):
            self.confusion = Confusion(found.classes, found.confusion)
            self._lead_with_a_rare_class(self.confusion, found.ranking)
            truth, probabilities, name = found.truth, found.probabilities, result.positive
            if probabilities is not None and truth is not None and len(truth) >= FEWEST_ROWS:
                positive = None if name is None else found.classes.index(name)
                self.calibration = Calibration(probabilities, truth, positive)

    def _lead_with_a_rare_class(self, confusion: Confusion, ranking: Ranking | None) -> None:
        """If there is one, and the metric hardly counts it, a score that does comes first."""
        known = confusion.classes[: len(self.result.model.classes_)]
        met = [each for each in confusion.class_scores() if each.n_rows]
        most_rows = _RARE * confusion.n_rows / len(known)
        few = (each for each in met if each.name in known and each.n_rows <= most_rows)
        self._rare = rare = min(few, key=lambda each: each.n_rows, default=None)
        if not (rare and self.metric.name in _BLIND_TO_RARE_CLASSES):
            return
        if ranking and confusion.classes[ranking.positive] == rare.name:
            metric, score = METRICS["average_precision"], ranking.average_precision
            guess = rare.n_rows / confusion.n_rows
        else:
            metric, score = METRICS["balanced_accuracy"], fmean(each.recall or 0 for each in met)
            guess = 1 / len(met)
        detail = f"on {self.unseen_rows}; guessing gives {metric.text(guess)}"
        others = [(name, value, f"{self.metric.title}, {on}") for name, value, on in self.scores]
        self.scores = [(metric.title.capitalize(), metric.text(score), detail), *others]
        self._leading_metric = metric

    @property
    def headline(self) -> str:
        line = f"Predicting {self.label}: {self.scores[0][1]} {self._leading_metric.title}"
        if not (rare := self._rare):
            return line
        shares = f"recall {percent(rare.recall)} and precision {percent(rare.precision)}"
        return f"{line}, with {shares} for {quoted(rare.name)}"

    @property
    def subject(self) -> str:
        """Such as `Churn (No or Yes) from 19 columns, learnt from 3,000 rows`."""
        result, classes = self.result, self.confusion.classes if self.confusion else ()
        kinds = f" ({len(classes):,} classes)" if classes else ""
        if 1 < len(classes) <= _MOST_NAMED_CLASSES:
            kinds = f" ({', '.join(classes[:-1])} or {classes[-1]})"
        inputs = counted(result.n_features, "column")
        if result.image_shape:
            inputs = f"images of {result.image_shape[0]} by {result.image_shape[1]} pixels"
        return f"{self.label}{kinds} from {inputs}, learnt from {counted(result.n_samples, 'row')}"

    @property
    def meaning(self) -> str:
        """Of the leading score, unless that is the user's own."""
        title, meaning = self._leading_metric.title, _MEANINGS.get(self._leading_metric.name)
        text = f"{title[:1].upper()}{title[1:]} {meaning}." if meaning else ""
        if isinstance(found := self.result.evaluation, Residuals):
            half, most = map(quantity, np.quantile(abs(found.truth - found.predicted), [0.5, 0.9]))
            text += f" Half of the predictions are within {half} of the truth, and nine in ten"
            return f"{text} within {most}."
        if rare := self._rare:
            text += (
                f" Only {rare.n_rows:,} of the scored rows are {quoted(rare.name)}. Recall is the "
                "share of those that it finds, and precision how often that answer is right."
            )
        return text

    @property
    def search(self) -> str:
        """Such as `RBF SVM, the best of 40 candidates, in 9.1 s.`"""
        result = self.result
        model = f"{result.best.title}, the best of"
        model = f"A blend of {len(result.blend)} models, from" if result.blend else model
        time = duration(sum(result.timings.values()))
        return f"{model} {counted(len(result.candidates), 'candidate')}, in {time}."

    @property
    def unseen_rows(self) -> str:
        """Those of the evaluation."""
        found = self.result.evaluation
        count = len(found.truth) if isinstance(found, Residuals) else int(found.confusion.sum())
        if found.source == "cross-validation":
            return f"{counted(count, 'row')}, each predicted by a model that had not seen it"
        return f"{counted(count, f'{found.source} row')} that the model never saw"

    def _scores(self) -> Iterator[tuple[str, float, str]]:
        result, metric = self.result, self.metric
        if result.test_score is not None:
            ends = result.test_interval
            interval = f"; 95% interval {metric.span(ends)}" if ends else ""
            name = result.evaluation.source.capitalize()
            yield name, result.test_score, f"on {self.unseen_rows}{interval}"
        if result.nested_score is not None:
            spread = metric.figure(float(np.std(result.nested_scores)))
            detail = f"± {spread}, from repeating the whole search without each part of the rows"
            yield "Nested", result.nested_score, detail
        scores, folds = result.fold_scores, f"{result.folds:,} folds"
        folds = f"{result.repeats:,} repeats of {folds}" if result.repeats > 1 else folds
        folds = f"{len(scores)} of {folds}" if len(scores) < result.folds else folds
        spread = f"± {metric.figure(float(np.std(scores)))} over" if len(scores) > 1 else "on"
        n_scored = result.candidates[0].n_rows
        sample = f"{n_scored:,} of " * (n_scored < result.n_samples)
        detail = f"{spread} {folds} of {sample}the training rows"
        ids = result.id_column and quoted(result.id_column)
        yield "Cross-validated", result.cv_score, detail + f", for a new {ids}" * bool(ids)
        if (known := result.known_groups_score) is not None:
            yield "Known ids", known, f"cross-validated, where the model has met the row's {ids}"
        if (linear := result.reference) and linear.score is not None:
            sample = f" on {counted(linear.n_rows, 'row')}" * (linear.n_rows < result.n_samples)
            yield "Linear model", linear.score, f"a simple rival, cross-validated{sample}"
        guesses = (guess for guess, names in _GUESSES.items() if metric.name in names)
        yield "Baseline", result.baseline, f"always guessing {next(guesses, 'blindly')}"

    @property
    def rule(self) -> str:
        """How probabilities become answers. Empty where that is simply the likeliest class."""
        if (decision := self.result.decision) is None:
            return ""
        aim = f" That was chosen for {decision.aim}." if decision.aim else ""
        is_tested = decision.tested and decision.tested.recall is not None
        counts = decision.tested if is_tested else decision.validated
        if decision.positive is None or counts is None:
            return aim and f"The model weighs each class's probability by its cost if missed.{aim}"
        source, positive = self.result.evaluation.source, quoted(decision.positive)
        where = f"Among the {source} rows" if is_tested else "In cross-validation"
        return (
            f"The model answers {positive} where that has a probability of {decision.threshold:.3g}"
            f" or more.{aim} {where} it"
            f" finds {counts.found:,} of the {counts.found + counts.missed:,} rows of {positive} "
            f"(recall {percent(counts.recall)}), and {counts.found:,} of the {counts.flagged:,} "
            f"that it flags are right (precision {percent(counts.precision)})."
        )

    @property
    def coverage(self) -> str:
        if (coverage := self.result.coverage) is None:
            return ""
        held = f"of {percent(coverage.share)} of {counted(coverage.n_rows, 'unseen row')}"
        if self.result.task == "regression":
            return (
                f"The {coverage.level:.0%} intervals held the true value {held}, and were "
                f"{quantity(coverage.size)} wide on average."
            )
        return (
            f"The {coverage.level:.0%} sets of possible classes held the true class {held}, with "
            f"{coverage.size:.2f} classes in a set on average."
        )

    @property
    def leading_columns(self) -> list[tuple[str, str, str]]:
        """Each one's name, its share of the importance, and how it acts."""
        clear = [column for column in self.columns if column.is_clear][:_LEADING_COLUMNS]
        return [(c.name, percent(self.share(c.importance)), self._action(c)) for c in clear]

    def share(self, importance: float) -> float:
        """Of the importance of all the columns."""
        return max(importance, 0) / (sum(max(c.importance, 0) for c in self.columns) or 1)

    def prediction(self, value: float) -> str:
        """A mean prediction: a value, or a probability."""
        return quantity(value) if self.result.task == "regression" else percent(value)

    @property
    def mean_prediction(self) -> str:
        """The heading for how the columns act."""
        if self.result.task == "regression":
            return "Mean prediction"
        positive = self.result.positive
        return f"Mean probability of {'a class' if positive is None else quoted(positive)}"

    def change(self, word: WordEffect) -> str:
        if word.target is None:
            return f"{'adds' if word.change > 0 else 'takes off'} {quantity(abs(word.change))}"
        verb, factor = "raises" if word.change > 0 else "lowers", np.exp(abs(word.change))
        return f"{verb} the odds of {quoted(word.target)} {factor:,.1f}-fold"

    def _action(self, column: ColumnImportance) -> str:
        """Such as `41% at 1, 12% at 72`."""
        if (effect := column.effect) is None:
            words = ", ".join(each.word for each in column.words[:5])
            return words and f"above all the words {words}"
        means = effect.predictions
        ends = int(np.argmax(means)), int(np.argmin(means))
        places, joint = (sorted(ends), "at") if effect.is_ordered else (ends, "for")
        parts = (f"{self.prediction(means[at])} {joint} {effect.values[at]}" for at in places)
        is_said = effect.target in (None, self.result.positive)
        return ("" if is_said else f"{effect.target}: ") + ", ".join(parts)
