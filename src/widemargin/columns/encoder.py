"""Tables of any kind of column, to numbers."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY
from functools import lru_cache
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import _check_feature_names_in, check_array, validate_data

from widemargin.columns.dates import DateFeatures
from widemargin.data.fields import Field, Kind, Overrides, Schema, plain_schema, restored_schema
from widemargin.data.frames import (
    TableLike,
    apply_schema,
    infer_table,
    is_frame,
    is_list_of_texts,
    is_record,
)
from widemargin.data.levels import FEWEST_IN_THE_CLEAR, digest_parts
from widemargin.data.table import Column, Table
from widemargin.engine.rows import Floats
from widemargin.estimator import Estimator, Positions
from widemargin.state import State, checked, restore_input

_FEW_CATEGORIES = 32


class TableEncoder(TransformerMixin, Estimator):
    """Find the kind of each column of a table, and encode it as numbers.

    It takes pandas, Polars and Arrow tables and arrays, and reads them as the commands read
    files. A later frame's columns are matched by name. A frame's id columns are left out.

    A missing number becomes its column's mean in training. A date becomes a trend and its places
    in the day, the week and the year. Categories are one-hot encoded: a gap is a category of its
    own, and one that training lacked is 0 in all of its column's outputs. A column of more than 32
    categories keeps only those that repeat, and at most the commonest 256.

    The output has the numeric columns in order, then the dates, then each column's categories.

    Parameters
    ----------
    text_columns : tuple of int, default=()
        The positions, from 0, of columns that hold categories whatever they look like. If any
        are given, no column is taken for an id.

    Attributes
    ----------
    means_ : ndarray of shape (n_numeric_outputs,)
    categories_ : list of list of str
        For each column of categories, those that have an output. A gap is "". In a model file,
        a category of fewer than 5 rows is a digest.
    """

    text_columns: Positions = ()
    _: KW_ONLY
    _fitted_attribute = "schema_"
    _most_categories: ClassVar = 256

    def fit(self, X: TableLike, y: None = None) -> Self:
        """Find the kinds, the means and the categories."""
        self._fit(X)
        return self

    def transform(self, X: TableLike) -> Floats:
        """The rows as finite numbers, in float64."""
        self._check_fitted()
        return self._transformed(X)

    def _transformed(self, X: TableLike) -> Floats:
        """An array, whatever output scikit-learn is set to."""
        is_read = isinstance(X, Table) and X.shape[1] == self.schema_.n_features
        cells = X if is_read or is_frame(X) or is_record(X) else self._checked(X, reset=False)
        return self._encoded(apply_schema(cells, self.schema_))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """A number keeps its name, a category is as `colour=red`, and a date as `sold:trend`."""
        self._check_fitted()
        return np.array(self._names(input_features), object)

    def _fit(self, X: TableLike) -> Table:
        self._validate_params()
        X = self._checked(X, reset=True)
        self._check_positions()
        overrides = Overrides(categorical=tuple(int(at) + 1 for at in self.text_columns))
        table, _ = infer_table(X, overrides, keep_all=bool(self.text_columns))
        self._adopt(table.schema)
        self._dates = DateFeatures.fit([column for _, column in _of_kind(table, Kind.DATE)])
        numbers = self._numbers(table)
        known = np.maximum(np.sum(~np.isnan(numbers), axis=0), 1)
        self.means_ = np.nansum(numbers / known, axis=0)
        pairs = self._categorical(table)
        self.categories_ = [_kept(_counts(*pair), self._most_categories) for pair in pairs]
        self._common_levels = [
            level
            for pair in _of_kind(table, Kind.CATEGORY)
            for level, count in _counts(*pair).items()
            if count >= FEWEST_IN_THE_CLEAR
        ]
        return table

    def _encoded(self, table: Table) -> Floats:
        return np.concatenate(self._blocks(table, self._numbers(table)), axis=1)

    def _blocks(self, table: Table, numbers: NDArray[Any]) -> list[NDArray[Any]]:
        return [np.where(np.isnan(numbers), self.means_, numbers), self._indicators(table)]

    def _indicators(self, table: Table) -> NDArray[np.bool]:
        schema, outputs, starts = self._last_lookup
        if schema is not table.schema:
            outputs, starts = self._lookup(table)
            self._last_lookup[:] = table.schema, outputs, starts
        width = sum(map(len, self.categories_))
        indicators = np.zeros((len(table), 1 + width), bool)
        if width:
            codes = np.array([table.columns[at] for at in self._category_places])
            indicators[np.arange(len(table)), outputs[starts + codes]] = True
        return indicators[:, 1:]

    def _lookup(self, table: Table) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Each level's indicator from 1, or else 0, and where each column's levels start."""
        parts, first = [np.zeros(1, np.intp)], 1
        for (field, _), own in zip(self._categorical(table), self.categories_, strict=True):
            found = places(field, np.arange(-1, len(field.levels)), own)
            parts.append(np.where(found < 0, 0, first + found))
            first += len(own)
        return np.concatenate(parts), 1 + np.cumsum([*map(len, parts)])[:-1, None]

    def _names(self, input_features: ArrayLike | None) -> list[str]:
        return self._names_from(self._titles(input_features))

    def _names_from(self, titles: Sequence[str]) -> list[str]:
        schema = self.schema_
        kinds = [field.kind for field in schema.features for _ in range(field.size)]
        names = [title for title, kind in zip(titles, kinds, strict=True) if kind.is_numeric]
        dates = [titles[at] for at in schema.columns_of(Kind.DATE)]
        names += [name for name, _ in self._dates.transform([np.empty(0)] * len(dates), dates)]
        pairs = zip(self._category_columns(), self.categories_, strict=True)
        names += [f"{titles[at]}={category}" for at, categories in pairs for category in categories]
        return names

    def _titles(self, input_features: ArrayLike | None) -> Sequence[str]:
        if input_features is None:
            numbered = [f"x{at}" for at in range(self.schema_.n_features)]
            return self.schema_.feature_titles if self.schema_.has_names else numbered
        given = list(map(str, _check_feature_names_in(self, input_features)))
        return given if len(given) == self.schema_.n_features else self.schema_.feature_titles

    def _checked(self, X: TableLike, *, reset: bool) -> TableLike:
        """scikit-learn's checks of an array, and its record of the input's width and names."""
        if not (isinstance(X, Table) or is_frame(X)):
            X = np.array(X, object) if isinstance(X, list | tuple) else X
            X = np.asarray(X)[:, None] if is_list_of_texts(X) else X
            X = check_array(X, dtype=None, ensure_all_finite=False, estimator=self)
            if X.dtype == object and dict in set(map(type, X.flat)):
                raise TypeError("Each cell of the argument must be a string or a number, not dict.")
        if reset or not hasattr(self, "feature_names_in_"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        return X

    def _check_positions(self) -> None:
        if len({*self.text_columns} & {*range(self.n_features_in_)}) != len(self.text_columns):
            raise ValueError(
                f"text_columns must be distinct positions from 0 to {self.n_features_in_ - 1}, "
                f"not {self.text_columns}."
            )

    def _category_columns(self) -> list[int]:
        """Those of `text_columns` come in the order given."""
        categories = dict.fromkeys(self.schema_.columns_of(Kind.CATEGORY))
        return [*dict.fromkeys(int(c) for c in self.text_columns if c in categories) | categories]

    def _categorical(self, table: Table) -> list[tuple[Field, Column]]:
        fields = table.schema.features
        return [(fields[at], table.columns[at]) for at in self._category_places]

    def _adopt(self, schema: Schema) -> None:
        """Where each kind is among a table's columns is found once, and not for each row."""
        self.schema_, self._last_lookup = schema, list[Any]([None] * 3)
        self._number_places = [at for at, it in enumerate(schema.features) if it.kind.is_numeric]
        owners = [at for at, field in enumerate(schema.features) for _ in range(field.size)]
        self._category_places = [owners[at] for at in self._category_columns()]

    def _numbers(self, table: Table) -> Floats:
        """With NaN for a gap."""
        columns = [table.columns[at] for at in self._number_places]
        if len(self._dates.spans):
            dates = [column for _, column in _of_kind(table, Kind.DATE)]
            columns += [column for _, column in self._dates.transform(dates, [""] * len(dates))]
        if len(table) == 1 and columns:
            return np.concatenate(columns, axis=None, dtype=np.float64)[None]
        return np.column_stack([np.empty((len(table), 0)), *columns])

    def _fitted_state(self) -> State:
        return super()._fitted_state() | {
            "means": self.means_,
            "categories": self.categories_,
            "schema": plain_schema(self.schema_),
            "dates": vars(self._dates),
        }

    def _restore(self, state: State) -> None:
        restore_input(self, state)
        self.categories_ = [[str(name) for name in names] for names in state["categories"]]
        schema, self.means_ = restored_schema(state["schema"]), checked(state, "means", (None,))
        if schema.n_features > len(self.means_) + len(schema.fields):
            raise ValueError("its means do not match its columns")
        self._adopt(schema)
        self._dates = DateFeatures.restored(state["dates"], len(schema.columns_of(Kind.DATE)))
        levels = (level for field in schema.features for level in field.levels)
        self._common_levels = [level for level in levels if not digest_parts(level)]
        if len(self._names(None)) != len(self.means_) + sum(map(len, self.categories_)):
            raise ValueError("its means do not match its columns")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _of_kind(table: Table, kind: Kind) -> Iterator[tuple[Field, Column]]:
    return ((field, column) for field, column in table.items() if field.kind is kind)


def places(field: Field, codes: Column, categories: Sequence[str]) -> NDArray[np.intp]:
    """Each row's position among `categories`, or -1. A gap's category is the empty one."""
    return _places(field.levels, tuple(categories)).take(codes)


@lru_cache(maxsize=256)
def _places(levels: tuple[str, ...], categories: tuple[str, ...]) -> NDArray[np.intp]:
    positions = {category: at for at, category in enumerate(categories)}
    return np.array([positions.get(level, -1) for level in (*levels, "")])


def _counts(field: Field, codes: Column) -> dict[str, int]:
    sizes = np.bincount(codes + 1, minlength=len(field.levels) + 1).tolist()
    return {name: size for name, size in zip(("", *field.levels), sizes, strict=True) if size}


def _kept(counts: dict[str, int], most: int) -> list[str]:
    if len(counts) <= _FEW_CATEGORIES:
        return sorted(counts)
    commonest = sorted(counts, key=lambda name: (-counts[name], name))[:most]
    return sorted(name for name in commonest if counts[name] > 1)
