"""The transformers in an ONNX graph. Each function follows its original in `columns/`."""

from collections.abc import Iterator, Sequence

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.decomposition import PCA

from widemargin.columns import warps
from widemargin.columns.dates import DAY, YEAR_DAYS, DateFeatures, subtracted_pairs
from widemargin.columns.encoder import TableEncoder, places
from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.columns.metric import MetricLearner
from widemargin.columns.selector import FeatureSelector
from widemargin.columns.text import TextEncoder
from widemargin.data.fields import Kind
from widemargin.data.phrases import listed
from widemargin.errors import UnexportableError
from widemargin.export.graph import Value, hstack
from widemargin.export.inputs import Features, filled, level_codes
from widemargin.export.parts import SCALERS, scaler_ranges
from widemargin.model.steps import principal_axes


def transformed(step: BaseEstimator, x: Features) -> Value:
    """What the step's `transform` gives."""
    match step:
        case TextEncoder(schema_=schema):
            names = [schema.feature_titles[at] for at in schema.columns_of(Kind.TEXT)]
            raise UnexportableError(
                f"it reads free text in {listed(names)}, which has no ONNX form. "
                "Tune again with --ignore to leave it out, or predict with widemargin."
            )
        case TableEncoder():
            return _encoded(step, x)
        case FeatureSelector():
            return x.matrix.take(step.get_support(indices=True), 1)
        case _ if isinstance(step, SCALERS):
            return _scaled(step, x.matrix)
        case PCA():
            return (x.matrix - step.mean_.astype(float)) @ principal_axes(step)
        case MetricLearner():
            points = _warped(step, _compressed(step._bins, x.matrix.take(step.columns_, 1)))
            return points if step._mixing is None else points @ points.graph.dense(step._mixing)
    raise UnexportableError(
        f"its step {step!r} has no ONNX form. Train without that step, or apply it yourself and "
        "export a model that is fitted to its output."
    )


def _encoded(encoder: TableEncoder, x: Features) -> Value:
    schema, positions = encoder.schema_, encoder.schema_.columns_of(Kind.CATEGORY)
    if (len(positions), len(schema.columns_of(Kind.DATE))) != (len(x.categories), len(x.dates)):
        raise UnexportableError("its encoders disagree about the kinds of its columns.")
    categories = (field for field in schema.features if field.kind is Kind.CATEGORY)
    fields = dict(zip(positions, categories, strict=True))
    codes = dict(zip(fields, map(level_codes, x.categories, fields.values()), strict=True))

    def looked_up(column: int, names: Sequence[str]) -> Value:
        """`places` for each row."""
        known = places(fields[column], np.arange(len(fields[column].levels) + 1), names)
        return codes[column].look_up(np.append(known, -1))

    blocks, categorical = [], encoder._category_columns()
    if len(encoder.means_):
        dates = _date_features(encoder._dates, x.dates, bool(getattr(encoder, "trends", True)))
        numbers = hstack(*filter(None, [x.numbers, *dates]))
        blocks.append(filled(numbers, encoder.means_))
    for column, names in zip(categorical, encoder.categories_, strict=True):
        is_level = looked_up(column, names).unsqueeze(1) == np.arange(len(names))
        blocks.append(is_level.astype(float))
    if isinstance(encoder, KernelEncoder):
        if len(encoder._gapped):
            blocks.append(np.isnan(numbers.take(encoder._gapped, 1)).astype(float))
        for at, means in zip(encoder._many, encoder._means, strict=True):
            table = np.pad(means.values, ((0, 1), (0, 0)))
            blocks.append(looked_up(categorical[at], means.levels).look_up(table))
        if encoder.id_column is not None:
            blocks.append(looked_up(encoder.id_column, encoder._ids).unsqueeze(1).astype(float))
    return hstack(*blocks)


def _date_features(features: DateFeatures, dates: Sequence[Value], trends: bool) -> Iterator[Value]:
    def circle(value: Value, period: float) -> list[Value]:
        angle = value * (2 * np.pi / period)
        return [np.sin(angle), np.sin(angle + np.pi / 2)]  # onnxruntime 1.19 has no float64 Cos.

    day = float(DAY)
    for seconds, (first, last), cycles in zip(dates, features.spans, features.cycles, strict=True):
        (has_hours, has_weeks, has_years), days = cycles, np.floor(seconds / day)
        # Clipping need not keep a NaN, so the gaps are added back.
        yield (seconds.clip(first, last) + (seconds - seconds) - first) * (trends / day)
        if has_hours:
            yield from circle(seconds - days * day, day)
        if has_weeks:
            weekday = days + 3.0 - np.floor((days + 3.0) / 7.0) * 7.0
            yield from (*circle(weekday, 7.0), np.floor(weekday / 5.0))
        if has_years:
            yield from circle(days, YEAR_DAYS)
    for a, b in subtracted_pairs(len(dates)):
        yield (dates[b] - dates[a]) / day


def _scaled(scaler: BaseEstimator, x: Value) -> Value:
    ranges = scaler_ranges(scaler)
    origin, factor, low, high = np.zeros((4, scaler.n_features_in_))
    origin[ranges.columns] = ranges.minima
    factor[ranges.columns] = (ranges.upper - ranges.lower) / (ranges.maxima - ranges.minima)
    low[ranges.columns], high[ranges.columns] = ranges.lower, ranges.upper
    values = (x - origin) * factor + low
    return values.clip(low, high) if getattr(scaler, "clip", False) else values


def _compressed(bins: warps.Bins, x: Value) -> Value:
    """The inverse hyperbolic sine is written out, since onnxruntime has it only in float32."""
    z = (x - bins.centres) / (bins.spreads * warps.LINEAR_RANGE)
    size = np.minimum(abs(z), warps.FARTHEST / warps.LINEAR_RANGE)
    return np.sign(z) * np.log(size + np.sqrt(size * size + 1.0)) * warps.LINEAR_RANGE


def _warped(learner: MetricLearner, x: Value) -> Value:
    """The sum over a column's bins of each one's rise, times the share of it that x has passed."""
    widths, starts = learner._bins.widths.T, learner._bins.edges.T[:-1]
    number, last = np.arange(len(widths))[:, None], np.sum(widths[1:] > 0, axis=0)
    least = np.where(number == 0, -warps.REACH, np.zeros(widths.shape))
    most = (number <= last) + warps.REACH * (number == last)

    def warp(block: Value) -> Value:
        shares = ((block.unsqueeze(1) - starts) / np.where(widths, widths, 1)).clip(least, most)
        return (shares * x.graph.dense(learner._rises.T)).sum(1)

    return x.graph.in_blocks(warp, x, widths.size)
