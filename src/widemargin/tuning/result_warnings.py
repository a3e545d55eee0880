"""Warnings about a finished result."""

from collections.abc import Iterator

import numpy as np

from widemargin.tuning.result import TuneResult
from widemargin.validation.metrics import Metric

# Empirical: a smaller fall is of little consequence, however certain it is.
_NOTABLE_FALL = 0.03


def result_warnings(result: TuneResult, metric: Metric) -> Iterator[str]:
    scores, better = result.fold_scores, -1 if metric.is_loss else 1
    # Twice the standard error of the mean over the folds.
    noise = (
        2 * np.std(scores, ddof=1) / np.sqrt(min(len(scores), result.folds)) if scores[1:] else 0
    )
    validated = f"{metric.text(result.cv_score)} {metric.title}"
    if better * (result.cv_score - result.baseline) <= noise:
        yield (
            f"The best model is not clearly better than one that ignores the features: {validated} "
            f"against {metric.text(result.baseline)}. The features may say little about the label."
        )
    if result.test_score is not None and result.test_interval:
        most_hopeful = max(better * end for end in result.test_interval)
        fall = metric.merit(result.cv_score) - metric.merit(result.test_score)
        if better * result.cv_score - noise > most_hopeful and fall > _NOTABLE_FALL:
            yield (
                f"The {result.evaluation.source} score, {metric.text(result.test_score)}, is far "
                f"worse than the cross-validated {validated}. Those rows may differ from the "
                "training rows, or related training rows may need --groups to stay in one fold."
            )
