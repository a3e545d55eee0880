"""The graph's inputs: one for each column of the training table, or one matrix."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import respellings
from widemargin.data.phrases import listed
from widemargin.data.words import NUMBER, TEXT_GAPS
from widemargin.engine.parts import UnexportableError
from widemargin.export.graph import Graph, Value


@dataclass(frozen=True)
class Features:
    """Rows on their way through a pipeline. Once they are encoded, they are all numbers."""

    numbers: Value | None
    """The numeric columns side by side, with NaN for a gap."""
    dates: Sequence[Value] = ()
    """Seconds since 1970, as [row][1]."""
    categories: Sequence[Value] = ()
    """Strings, as [row]."""

    @property
    def matrix(self) -> Value:
        if self.numbers is None or self.dates or self.categories:
            raise UnexportableError("it has no step that encodes its categories and dates.")
        return self.numbers


def column_inputs(graph: Graph, schema: Schema) -> Features:
    """A column of free text gets no input. A model that reads it is refused."""
    numbers: list[Value] = []
    dates: list[Value] = []
    categories: list[Value] = []
    for at, field in zip(schema.feature_positions, schema.features, strict=True):
        name = schema.title(at)
        if field.kind is Kind.CATEGORY:
            categories.append(graph.input(name, object))
        elif field.kind is Kind.VECTOR:
            numbers.append(graph.input(name, np.float64, field.size))
        elif field.kind is not Kind.TEXT:
            unit = "seconds since 1970 in UTC" * (field.kind is Kind.DATE)
            column = graph.apply("Unsqueeze", graph.input(name, np.float64, unit=unit), [1])
            (dates if field.kind is Kind.DATE else numbers).append(column)
    if not numbers:
        return Features(None, dates, categories)
    matrix = graph.apply("Concat", *numbers, axis=1)
    return Features(_with_gaps(graph, matrix, schema, np.float64), dates, categories)


def matrix_input(graph: Graph, width: int, schema: Schema | None) -> Features:
    if schema and not schema.is_numeric:
        others = [at for at in schema.feature_positions if not schema.fields[at].kind.is_numeric]
        raise UnexportableError(
            f"one matrix holds only numbers, and so not {listed([*map(schema.title, others)])}. "
            "Use --inputs columns."
        )
    matrix = graph.as_float64(graph.input("X", np.float32, width))
    return Features(_with_gaps(graph, matrix, schema, np.float32) if schema else matrix)


def filled(graph: Graph, numbers: Value, means: Sequence[float]) -> Value:
    return graph.apply("Where", graph.apply("IsNaN", numbers), np.array(means), numbers)


def level_codes(graph: Graph, strings: Value, field: Field) -> Value:
    """Each string's position among the field's levels, then a gap, and then anything else."""
    codes = {level: code for code, level in enumerate(field.levels)}
    spellings = respellings(_usual_spellings(field.levels), field.levels)
    codes = (
        {spelling: codes[level] for spelling, level in spellings.items()}
        | dict.fromkeys([*TEXT_GAPS, *field.missing], len(codes))
        | codes
    )
    keys = sorted(codes)
    return graph.apply(
        "LabelEncoder",
        strings,
        domain="ai.onnx.ml",
        keys_strings=keys,
        values_int64s=[codes[key] for key in keys],
        default_int64=len(field.levels) + 1,
    )


def _usual_spellings(levels: Sequence[str]) -> set[str]:
    """What other programs make of the levels. A graph can only look whole strings up."""
    cased = {change(level) for level in levels for change in (str.lower, str.upper, str.title)}
    numbers = {str(float(level)) for level in levels if NUMBER.fullmatch(level)}
    return cased | numbers | {number.removesuffix(".0") for number in numbers}


def _with_gaps(graph: Graph, numbers: Value, schema: Schema, dtype: DTypeLike) -> Value:
    """NaN in place of the codes that stand for a gap, which arrive rounded to `dtype`."""
    numeric = [field for field in schema.features if field.kind.is_numeric]
    marks = [() if f.kind is Kind.VECTOR else f.missing for f in numeric for _ in range(f.size)]
    for mark in sorted(filter(NUMBER.fullmatch, set().union(*marks))):
        codes = np.array([float(mark) if mark in own else np.nan for own in marks], dtype)
        is_gap = graph.apply("Equal", numbers, codes.astype(np.float64))
        numbers = graph.apply("Where", is_gap, np.nan, numbers)
    return numbers
