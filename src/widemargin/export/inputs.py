"""The graph's inputs: one for each column of the training table, or one matrix."""

import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from widemargin.data.fields import Field, Kind, Schema
from widemargin.data.levels import digest, digest_parts, respellings, usual_spellings
from widemargin.data.phrases import listed
from widemargin.data.words import NUMBER, TEXT_GAPS
from widemargin.errors import UnexportableError
from widemargin.export.graph import Graph, Value, hstack


@dataclass(frozen=True)
class Features:
    """Rows on their way through a pipeline. Once they are encoded, they are all numbers."""

    numbers: Value
    """The numeric columns side by side, with NaN for a gap, or None."""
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
    numbers, dates, categories = list[Value](), list[Value](), list[Value]()
    for at, field in zip(schema.feature_positions, schema.features, strict=True):
        name = schema.title(at)
        if field.kind is Kind.CATEGORY:
            categories.append(graph.input(name, object))
        elif field.kind is Kind.VECTOR:
            numbers.append(graph.input(name, np.float64, field.size))
        elif field.kind is not Kind.TEXT:
            unit = "seconds since 1970 in UTC" * (field.kind is Kind.DATE)
            column = graph.input(name, np.float64, unit=unit).unsqueeze(1)
            (dates if field.kind is Kind.DATE else numbers).append(column)
    matrix = _with_gaps(hstack(*numbers), schema, np.float64) if numbers else None
    return Features(matrix, dates, categories)


def matrix_input(graph: Graph, width: int, schema: Schema | None, dtype: DTypeLike) -> Features:
    if schema and not schema.is_numeric:
        others = [at for at in schema.feature_positions if not schema.fields[at].kind.is_numeric]
        raise UnexportableError(
            f"one matrix holds only numbers, and so not {listed([*map(schema.title, others)])}. "
            "Use --inputs columns."
        )
    matrix = graph.input("X", dtype, width).astype(float)
    return Features(_with_gaps(matrix, schema, dtype) if schema else matrix)


def filled(numbers: Value, means: Sequence[float]) -> Value:
    return np.isnan(numbers).choose(np.array(means), numbers)


def level_codes(strings: Value, field: Field) -> Value:
    """Each string's position among the field's levels, then a gap, and then anything else."""
    gap, strings = len(field.levels), _stripped(strings)
    codes = {level: code for code, level in enumerate(field.levels)}
    hidden = {code: parts for level, code in codes.items() if (parts := digest_parts(level))}
    clear = {level: code for level, code in codes.items() if code not in hidden}
    spellings = respellings(set().union(*map(usual_spellings, clear)), field.levels)
    known = (
        {spelling: codes[level] for spelling, level in spellings.items()}
        | dict.fromkeys([*TEXT_GAPS, *field.missing], gap)
        | clear
    )
    known = {other: known[key] for key in sorted(known) for other in _untidy_forms(key)} | known
    found = _looked_up(strings, "keys_strings", known, gap + 1)
    for salt in sorted({parts[0] for parts in hidden.values()}):
        own = {code: hashes for code, (its, *hashes) in hidden.items() if its == salt}
        # Another spelling counts only if no second level shares it.
        shared = Counter(digest_parts(digest(level, salt))[2] for level in clear)
        shared.update(hashes[1] for hashes in own.values())
        table = {
            it: code for code, hashes in own.items() if shared[hashes[1]] == 1 for it in hashes
        }
        table |= {hashes[0]: code for code, hashes in own.items()}
        signed = {key - (key >> 63 << 64): code for key, code in table.items()}
        matched = _looked_up(_hashes(strings, salt), "keys_int64s", signed, gap + 1)
        found = np.minimum(found, matched)
    return found


def _looked_up(x: Value, keys: str, table: Mapping[Any, int], default: int) -> Value:
    entries = {keys: [*table], "values_int64s": [*table.values()], "default_int64": default}
    return x.apply("LabelEncoder", domain="ai.onnx.ml", **entries)


def _stripped(strings: Value) -> Value:
    """Without the spaces at their ends. Blanks alone split into no column, so one is added."""
    shape = strings.unsqueeze(1).apply("Shape")
    blanks = strings.graph.apply("Expand", np.array([[""]], object), shape)
    return hstack(strings.apply("StringSplit", maxsplit=0), blanks).take(0, 1)


def _hashes(strings: Value, salt: int) -> Value:
    """As in `data.levels`, but signed."""
    high, low = (
        strings.apply("MurmurHash3", domain="com.microsoft", seed=salt + at, positive=at)
        for at in (0, 1)
    )
    return high.astype(np.int64) * 2**32 + low.astype(np.int64)


def _untidy_forms(text: str) -> list[str]:
    """Some that the readers would tidy to this text, and that `_stripped` leaves as they are."""
    padded = [form for pad in "\t\xa0\r\n" for form in (pad + text, text + pad)]
    return [*padded, text.replace(" ", "\xa0"), unicodedata.normalize("NFD", text)]


def _with_gaps(numbers: Value, schema: Schema, dtype: DTypeLike) -> Value:
    """NaN in place of the codes that stand for a gap, which arrive rounded to `dtype`."""
    numeric = [field for field in schema.features if field.kind.is_numeric]
    marks = [() if f.kind is Kind.VECTOR else f.missing for f in numeric for _ in range(f.size)]
    for mark in sorted(filter(NUMBER.fullmatch, set().union(*marks))):
        codes = np.array([float(mark) if mark in own else np.nan for own in marks], dtype)
        numbers = (numbers == codes.astype(float)).choose(np.nan, numbers)
    return numbers
