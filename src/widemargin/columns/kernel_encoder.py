"""Labelled tables to numbers whose distances suit a kernel."""

from numbers import Integral
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils._param_validation import StrOptions
from sklearn.utils.validation import validate_data

from widemargin.columns.dates import DAY
from widemargin.columns.encoder import TableEncoder, places
from widemargin.columns.level_means import LevelMeans, centred_targets, cross_fitted
from widemargin.columns.warps import Floats
from widemargin.data.fields import Field, Kind
from widemargin.data.frames import TableLike
from widemargin.data.table import Column, Table
from widemargin.estimator import Flag, Seed
from widemargin.state import State, checked

_OPEN_DAYS = 36_525
"""An open trend goes on for a century. Dates beyond that stand for "never"."""


class KernelEncoder(TableEncoder):
    """`TableEncoder`'s outputs, and then what they lose: the gaps, and the rarer categories.

    A number that has gaps in training gets an indicator of them. A column of more than 32
    categories keeps an indicator for the commonest 32 only. It gains each category's frequency and
    its mean label, which `fit_transform` takes from other rows than the one that it encodes.

    Parameters
    ----------
    text_columns : tuple of int, default=()
        As for `TableEncoder`.
    regression : bool, default=False
        Whether the labels are a quantity. The mean is then of their ranks.
    trends : bool or "open", default=True
        If False, each date's trend is 0, and only its cycles tell. An open trend goes on past
        the training dates, for a model with a linear part.
    id_column : int, optional
        The position, from 0, of a column of categories that names the rows' groups. It gets one
        output, the last: the group's number, or -1 for one that the table lacked.
    random_state : int, RandomState or None, default=0
        Deals the folds of `fit_transform`.
    """

    regression: Flag = False
    trends: Annotated[bool | str, "boolean", StrOptions({"open"})] = True
    id_column: Annotated[int | None, Integral, None] = None
    random_state: Seed = 0
    _needs_labels = True
    _most_categories: ClassVar = 32

    def fit(self, X: TableLike, y: ArrayLike | None = None) -> Self:
        """Find the kinds, the gaps, the categories and their mean labels."""
        self._fit_labelled(X, y)
        return self

    def fit_transform(self, X: TableLike, y: ArrayLike | None = None) -> Floats:
        """Fit, and encode the same rows so that none of them holds its own label."""
        table, targets = self._fit_labelled(X, y)
        order = check_random_state(self.random_state).permutation(len(table))
        means = [cross_fitted(*pair, targets, order) for pair in self._many_levelled(table)]
        return np.hstack(self._blocks(table, self._numbers(table), means))

    def _fit_labelled(self, X: TableLike, y: ArrayLike | None) -> tuple[Table, Floats]:
        labels = validate_data(self, y=y, y_numeric=self.regression, multi_output=self.regression)
        table = self._fit(X)
        if self.trends == "open":
            self._dates.spans[:, 1] += _OPEN_DAYS * DAY
        self._ids = [level for field, _ in self._id(table) for level in field.levels]
        check_consistent_length(table, labels)
        targets = centred_targets(labels, regression=self.regression)
        self._gapped = np.flatnonzero(np.isnan(self._numbers(table)).any(axis=0))
        counts = [len(np.unique(codes)) for _, codes in self._categorical(table)]
        self._many = np.flatnonzero(np.greater(counts, self._most_categories))
        self._means = [LevelMeans.fit(*pair, targets) for pair in self._many_levelled(table)]
        return table, targets

    def trend_columns(self) -> tuple[int, ...]:
        """The positions of the dates' trends among the outputs."""
        n_dates = len(self._dates.spans)
        first = sum(field.size for field in self.schema_.features if field.kind.is_numeric)
        features = self._dates.transform([np.empty(0)] * n_dates, [""] * n_dates)
        return tuple(at for at, (name, _) in enumerate(features, first) if name == ":trend")

    def _numbers(self, table: Table) -> NDArray[np.float64]:
        numbers = super()._numbers(table)
        if not self.trends:
            numbers[:, list(self.trend_columns())] *= 0
        return numbers

    def _category_columns(self) -> list[int]:
        return [at for at in super()._category_columns() if at != self.id_column]

    def _id(self, table: Table) -> list[tuple[Field, Column]]:
        """Empty without an id column."""
        if self.id_column is None:
            return []
        categories = (pair for pair in table.items() if pair[0].kind is Kind.CATEGORY)
        pairs = zip(self.schema_.columns_of(Kind.CATEGORY), categories, strict=True)
        if not (found := [pair for at, pair in pairs if at == self.id_column]):
            raise ValueError(f"id_column is {self.id_column}, which is no column of categories.")
        return found

    def _many_levelled(self, table: Table) -> list[tuple[Field, Column]]:
        categorical = self._categorical(table)
        return [categorical[at] for at in self._many]

    def _blocks(
        self, table: Table, numbers: Floats, means: list[Floats] | None = None
    ) -> list[NDArray[Any]]:
        blocks = super()._blocks(table, numbers)
        if len(self._gapped):
            blocks.append(np.isnan(numbers[:, self._gapped]))
        if self._means:
            pairs = zip(self._means, self._many_levelled(table), strict=True)
            blocks += means or [own.transform(*pair) for own, pair in pairs]
        return blocks + [places(*pair, self._ids)[:, None] for pair in self._id(table)]

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[Any]:
        """The further outputs are named as `age:missing`, `town:frequency` and `town:mean1`."""
        names = list(super().get_feature_names_out(input_features))
        names += [f"{names[at]}:missing" for at in self._gapped]
        titles, columns = self._titles(input_features), self._category_columns()
        for at, means in zip(self._many, self._means, strict=True):
            parts = ["frequency", *(f"mean{k}" for k in range(1, means.values.shape[1]))]
            names += [f"{titles[columns[at]]}:{part}" for part in parts]
        names += [] if self.id_column is None else [f"{titles[self.id_column]}:number"]
        return np.array(names, object)

    def _fitted_state(self) -> State:
        own = {"gapped": self._gapped, "many": self._many, "levels": list(map(vars, self._means))}
        return {**super()._fitted_state(), **own, "ids": {"levels": self._ids}}

    def _restore(self, state: State) -> None:
        super()._restore(state)
        self._means = [
            LevelMeans([*map(str, s["levels"])], checked(s, "values", (len(s["levels"]), None)))
            for s in state["levels"]
        ]
        self._ids = [] if self.id_column is None else [*map(str, state["ids"]["levels"])]
        self._gapped = checked(state, "gapped", (None,), "i")
        self._many = checked(state, "many", (len(self._means),), "i")
        for positions, among in ((self._gapped, self.means_), (self._many, self.categories_)):
            if not np.isin(positions, np.arange(len(among))).all():
                raise ValueError("it encodes columns that it does not have")
