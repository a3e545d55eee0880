"""A result in plain words, which the report, the notebook and the terminal all use."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from widemargin.data.phrases import quoted
from widemargin.explanation.effects import Effect, WordEffect
from widemargin.explanation.importance import ColumnImportance
from widemargin.report.notation import counted, duration, folds_text, percent
from widemargin.tuning.result import Evaluation, Residuals, TuneResult
from widemargin.validation.metrics import Metric, metric_named, quantity

_FEW_CANDIDATES = 8
"""Choosing among so few hardly flatters the score. Empirical."""
_MOST_NAMED_CLASSES = 4
_LEADING_COLUMNS = 6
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


@dataclass(frozen=True)
class Score:
    name: str
    value: str
    detail: str


@dataclass(frozen=True)
class Summary:
    result: TuneResult

    @cached_property
    def metric(self) -> Metric:
        return metric_named(self.result.metric)

    @property
    def label(self) -> str:
        return self.result.label_name or "the label"

    @property
    def headline(self) -> str:
        return f"Predicting {self.label}: {self.scores[0].value} {self.metric.title}"

    @property
    def subject(self) -> str:
        """Such as `Churn (No or Yes) from 19 columns, learnt from 3,000 rows`."""
        result, evaluation = self.result, self.result.evaluation
        classes = list(evaluation.classes) if isinstance(evaluation, Evaluation) else []
        kinds = f" ({len(classes):,} classes)" if classes else ""
        if 1 < len(classes) <= _MOST_NAMED_CLASSES:
            kinds = f" ({', '.join(classes[:-1])} or {classes[-1]})"
        inputs = counted(result.n_features, "column")
        if result.image_shape:
            inputs = f"images of {result.image_shape[0]} by {result.image_shape[1]} pixels"
        return f"{self.label}{kinds} from {inputs}, learnt from {counted(result.n_samples, 'row')}"

    @property
    def meaning(self) -> str:
        """Of the metric. Empty for the user's own."""
        title, meaning = self.metric.title, _MEANINGS.get(self.metric.name)
        return f"{title[:1].upper()}{title[1:]} {meaning}." if meaning else ""

    @property
    def search(self) -> str:
        """Such as `RBF SVM, the best of 40 candidates, in 9.1 s.`"""
        result = self.result
        model = f"{result.best.title}, the best of"
        model = f"A blend of {len(result.blend)} models, from" if result.blend else model
        time = duration(sum(result.timings.values()))
        return f"{model} {counted(len(result.candidates), 'candidate')}, in {time}."

    @property
    def is_optimistic(self) -> bool:
        return len(self.result.candidates) > _FEW_CANDIDATES

    @property
    def unseen_rows(self) -> str:
        """Those of the evaluation."""
        evaluation = self.result.evaluation
        count = (
            evaluation.confusion.sum()
            if isinstance(evaluation, Evaluation)
            else len(evaluation.truth)
        )
        if evaluation.source == "cross-validation":
            return f"{counted(int(count), 'row')}, each predicted by a model that had not seen it"
        return f"{counted(int(count), f'{evaluation.source} row')} that the model never saw"

    @cached_property
    def scores(self) -> list[Score]:
        """The most trustworthy first, and then those to compare them with."""
        return [*self._own_scores(), *self._baselines()]

    def _own_scores(self) -> Iterator[Score]:
        result, metric = self.result, self.metric
        if result.test_score is not None:
            ends = result.test_interval
            interval = f"; 95% interval {metric.span(ends)}" if ends else ""
            name = result.evaluation.source.capitalize()
            yield Score(name, metric.text(result.test_score), f"on {self.unseen_rows}{interval}")
        if result.nested_score is not None:
            spread = metric.figure(result.nested_spread or 0)
            detail = f"± {spread}, from repeating the whole search without each part of the rows"
            yield Score("Nested", metric.text(result.nested_score), detail)
        scores, folds = result.fold_scores, folds_text(result.folds, result.repeats)
        folds = f"{len(scores)} of {folds}" if len(scores) < result.folds else folds
        spread = f"± {metric.figure(float(np.std(scores)))} over" if len(scores) > 1 else "on"
        optimism = "; optimistic, as the best of many" * self.is_optimistic
        n_scored = result.candidates[0].n_rows
        sample = f"{n_scored:,} of " * (n_scored < result.n_samples)
        detail = f"{spread} {folds} of {sample}the training rows{optimism}"
        yield Score("Cross-validated", metric.text(result.cv_score), detail)

    def _baselines(self) -> Iterator[Score]:
        result, metric = self.result, self.metric
        if (linear := result.reference) and linear.score is not None:
            sample = f" on {counted(linear.n_rows, 'row')}" * (linear.n_rows < result.n_samples)
            detail = f"a simple rival, cross-validated{sample}"
            yield Score("Linear model", metric.text(linear.score), detail)
        guess = "classes' shares" if metric.reads == "probabilities" else "largest class"
        guess = "cheapest class" if metric.name == "cost" else guess
        guess = "mean" if result.task == "regression" else guess
        yield Score("Baseline", metric.text(result.baseline), f"always guessing the {guess}")

    @property
    def typical_error(self) -> str:
        evaluation = self.result.evaluation
        if not isinstance(evaluation, Residuals):
            return ""
        half, most = np.quantile(np.abs(evaluation.truth - evaluation.predicted), [0.5, 0.9])
        return (
            f"Half of the predictions are within {quantity(half)} of the truth, "
            f"and nine in ten within {quantity(most)}."
        )

    @property
    def rule(self) -> str:
        """How probabilities become answers. Empty where that is simply the likeliest class."""
        if (decision := self.result.decision) is None:
            return ""
        aim = f" That was chosen for {decision.aim}." if decision.aim else ""
        if decision.positive is not None:
            return (
                f"The model answers {quoted(decision.positive)} where that has a probability of "
                f"{decision.threshold:.3g} or more.{aim}"
            )
        return f"The model weighs each class's probability by the cost of missing it.{aim}" * bool(
            aim
        )

    @property
    def rule_outcome(self) -> str:
        decision = self.result.decision
        if decision is None or (counts := decision.tested or decision.validated) is None:
            return ""
        where = (
            f"Among the {self.result.evaluation.source} rows"
            if decision.tested
            else "In cross-validation"
        )
        found, positive = counts.found, quoted(str(decision.positive))
        return (
            f"{where} it finds {found:,} of the {found + counts.missed:,} rows of {positive} "
            f"(recall {percent(counts.recall)}), and {found:,} of the {counts.flagged:,} that it "
            f"flags are right (precision {percent(counts.precision)})."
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
    def leading_columns(self) -> list[ColumnImportance]:
        columns = self.result.importance.columns if self.result.importance else ()
        return [column for column in columns if column.is_clear][:_LEADING_COLUMNS]

    def share_of_importance(self, importance: float) -> float:
        """Of that of all the columns."""
        columns = self.result.importance.columns if self.result.importance else ()
        return max(importance, 0) / (sum(max(c.importance, 0) for c in columns) or 1)

    def prediction(self, value: float) -> str:
        """A mean prediction: a value, or a probability."""
        return quantity(value) if self.result.task == "regression" else percent(value)

    @property
    def mean_prediction(self) -> str:
        """What `action` states."""
        if self.result.task == "regression":
            return "Mean prediction"
        positive = self.result.positive
        return f"Mean probability of {'a class' if positive is None else quoted(positive)}"

    def change(self, word: WordEffect) -> str:
        if word.target is None:
            return f"{'adds' if word.change > 0 else 'takes off'} {quantity(abs(word.change))}"
        verb, factor = "raises" if word.change > 0 else "lowers", np.exp(abs(word.change))
        return f"{verb} the odds of {quoted(word.target)} {factor:,.1f}-fold"

    def action(self, column: ColumnImportance) -> str:
        """Such as `41% at 1, 12% at 72`."""
        if column.words:
            return "above all the words " + ", ".join(each.word for each in column.words[:5])
        return "" if column.effect is None else self._extremes(column.effect)

    def _extremes(self, effect: Effect) -> str:
        ends = int(np.argmax(effect.predictions)), int(np.argmin(effect.predictions))
        places, joint = (sorted(ends), "at") if effect.is_ordered else (ends, "for")
        parts = (
            f"{self.prediction(effect.predictions[at])} {joint} {effect.values[at]}"
            for at in places
        )
        is_said = effect.target is None or effect.target == self.result.positive
        return ("" if is_said else f"{effect.target}: ") + ", ".join(parts)
