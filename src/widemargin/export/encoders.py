"""The table encoders in an ONNX graph. Each function follows its original in `columns/`."""

from collections.abc import Iterator, Sequence

import numpy as np

from widemargin.columns.dates import DAY, YEAR_DAYS, DateFeatures, subtracted_pairs
from widemargin.columns.encoder import TableEncoder, places
from widemargin.columns.kernel_encoder import KernelEncoder
from widemargin.data.fields import Field, Kind
from widemargin.errors import UnexportableError
from widemargin.export.graph import Graph, Value
from widemargin.export.inputs import Features, filled, level_codes


def encoded(encoder: TableEncoder, graph: Graph, x: Features) -> Value:
    apply, schema = graph.apply, encoder.schema_
    positions = schema.columns_of(Kind.CATEGORY)
    if (len(positions), len(schema.columns_of(Kind.DATE))) != (len(x.categories), len(x.dates)):
        raise UnexportableError("its encoders disagree about the kinds of its columns.")
    fields = [field for field in schema.features if field.kind is Kind.CATEGORY]
    coded = {
        at: (field, level_codes(graph, strings, field))
        for at, field, strings in zip(positions, fields, x.categories, strict=True)
    }
    categorical = [coded[at] for at in encoder._category_columns()]

    def looked_up(field: Field, codes: Value, names: Sequence[str]) -> Value:
        """`places` for each row."""
        known = places(field, np.arange(len(field.levels) + 1), names)
        return apply("Gather", np.append(known, -1), codes)

    blocks = []
    for column, names in zip(categorical, encoder.categories_, strict=True):
        place = apply("Unsqueeze", looked_up(*column, names), [1])
        blocks.append(graph.as_float64(apply("Equal", place, np.arange(len(names)))))
    if len(encoder.means_):
        trends = bool(getattr(encoder, "trends", True))
        columns = [x.numbers, *_date_features(encoder._dates, graph, x.dates, trends=trends)]
        numbers = apply("Concat", *filter(None, columns), axis=1)
        blocks.insert(0, filled(graph, numbers, encoder.means_))
    if isinstance(encoder, KernelEncoder):
        if len(encoder._gapped):
            gapped = apply("Gather", numbers, encoder._gapped, axis=1)
            blocks.append(graph.as_float64(apply("IsNaN", gapped)))
        for at, means in zip(encoder._many, encoder._means, strict=True):
            table = np.pad(means.values, ((0, 1), (0, 0)))
            blocks.append(apply("Gather", table, looked_up(*categorical[at], means.levels)))
        if encoder.id_column is not None:
            number = looked_up(*coded[encoder.id_column], encoder._ids)
            blocks.append(graph.as_float64(apply("Unsqueeze", number, [1])))
    return apply("Concat", *blocks, axis=1)


def _date_features(
    features: DateFeatures, graph: Graph, columns: Sequence[Value], *, trends: bool
) -> Iterator[Value]:
    apply, day = graph.apply, float(DAY)

    def whole(value: Value, period: float) -> Value:
        return apply("Floor", apply("Div", value, period))

    def remainder(value: Value, period: float) -> Value:
        return apply("Sub", value, apply("Mul", whole(value, period), period))

    def circle(value: Value, period: float) -> Iterator[Value]:
        angle = apply("Mul", value, 2 * np.pi / period)
        yield apply("Sin", angle)
        yield apply("Sin", apply("Add", angle, np.pi / 2))  # onnxruntime 1.19 has no float64 Cos.

    for seconds, (first, last), (has_hours, has_weeks, has_years) in zip(
        columns, features.spans, features.cycles, strict=True
    ):
        days = whole(seconds, day)
        # Clip need not keep a NaN, so the gaps are added back.
        held = apply("Add", apply("Clip", seconds, first, last), apply("Sub", seconds, seconds))
        yield apply("Mul", apply("Sub", held, first), trends / day)
        if has_hours:
            yield from circle(remainder(seconds, day), day)
        if has_weeks:
            weekday = remainder(apply("Add", days, 3.0), 7.0)
            yield from circle(weekday, 7.0)
            yield whole(weekday, 5.0)
        if has_years:
            yield from circle(days, YEAR_DAYS)
    for a, b in subtracted_pairs(len(columns)):
        yield apply("Div", apply("Sub", columns[b], columns[a]), day)
