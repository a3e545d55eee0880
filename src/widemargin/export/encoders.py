"""The table encoders in an ONNX graph. Each function follows its original in `columns/`."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin.columns.dates import DAY, YEAR_DAYS, DateFeatures, subtracted_pairs
from widemargin.columns.encoder import TableEncoder, places
from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.data.fields import Kind
from widemargin.errors import UnexportableError
from widemargin.export.inputs import Features, filled, level_codes
from widemargin.export.tensor import Value, hstack


def encoded(encoder: TableEncoder, x: Features) -> Value:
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
